#include "client/cli/launch_flags.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "lib/workload/launch_fields.h"

namespace launchgate::cli {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

constexpr auto kHelp = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"kernel", "Mangled, demangled or a glob; needless if the module has one"},
    {"grid", "In blocks, as cuLaunchKernelEx takes it"},
    {"block", "In threads: 128, 16,16 or 16x16"},
    {"cluster", "In blocks"},
    {"dynamic_shared_bytes", "For each block"},
    {"shared_opt_in", "The launcher raises the kernel's dynamic shared limit to that size"},
    {"shared_limit_bytes", "The limit that the launcher set, where that is another size"},
    {"shared_carveout_percent", "The launcher's preferred carveout"},
    {"non_portable_cluster", "The launcher allows clusters of more than 8"},
    {"cooperative", "A cooperative launch"},
    {"min_compute_capability", "Refuse older GPUs, such as 8.0"},
    {"requires_tensor_cores", "Refuse GPUs without them"},
    {"sm_count", "The SMs that the job sees"},
    {"memory_budget_bytes", "The GPU memory that the job may use"},
    {"driver_cuda_version", "The node's driver, as CUDA 12.4 or as driver 535.104.05"},
    {"tensor_memory_columns", "What a block allocates"},
    {"known_spill_bytes", "From the build's log, for a binary that does not say"},
    {"confirm", "Have a live GPU's driver work out the occupancy too"},
    {"contract.exact_block", "The only block shape that is right"},
    {"contract.max_block", "The largest block, axis by axis"},
    {"contract.rank", "Grid and block are 1 past this many axes"},
    {"contract.exact_dynamic_shared_bytes", "The only size that is right"},
    {"contract.min_dynamic_shared_bytes", "The least that the kernel needs"},
    {"contract.max_dynamic_shared_bytes", "The most that the kernel allows"},
    {"contract.dynamic_shared_alignment", "Dynamic shared bytes are a multiple of this"},
    {"contract.cluster", "The only cluster shape that is right"},
    {"contract.cooperative", "The launch must be cooperative (=false: must not be)"},
    {"contract.coordinates_fit_32_bits", "Thread coordinates must fit 32 bits"},
    {"contract.min_occupancy", "Reject below this, as 0.25 or 25%"},
    {"contract.max_spill_bytes", "Reject a kernel that spills more"},
    {"contract.max_registers", "Reject a kernel with more registers a thread"},
    {"contract.max_local_bytes", "Reject a kernel with more local memory a thread"},
});

bool IsBytes(const FieldDescriptor& field) { return field.name().ends_with("_bytes"); }

std::string_view Placeholder(const FieldDescriptor& field) {
  if (field.is_repeated()) return "X[,Y[,Z]]";
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      return "";
    case FieldDescriptor::CPPTYPE_STRING:
      return IsVersion(field) ? "M.N" : "NAME";
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return "FRACTION";
    default:
      return IsBytes(field) ? "BYTES" : "N";
  }
}

void ListFields(const Descriptor& type, std::string_view prefix, std::vector<LaunchField>* fields) {
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    const std::string key = absl::StrCat(prefix, field.name());
    if (field.message_type() != nullptr) {
      ListFields(*field.message_type(), key + ".", fields);
      continue;
    }
    const auto* help = std::ranges::find(kHelp, key, &decltype(kHelp)::value_type::first);
    fields->push_back({key, Placeholder(field), help != kHelp.end() ? help->second : ""});
  }
}

}  // namespace

bool IsThreshold(const LaunchField& field) {
  return field.key == "contract.min_occupancy" || field.key == "contract.max_registers" ||
         field.key == "contract.max_local_bytes" || field.key == "contract.max_spill_bytes";
}

std::vector<LaunchField> LaunchFields() {
  std::vector<LaunchField> fields;
  ListFields(*v1::Launch::descriptor(), "", &fields);
  return fields;
}

}  // namespace launchgate::cli
