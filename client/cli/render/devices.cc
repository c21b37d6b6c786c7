#include "launchgate/devices.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/render/command_text.h"
#include "client/cli/render/verdict.h"
#include "lib/base/text.h"

namespace launchgate::cli {
namespace {

using absl::StrAppend;
using absl::StrCat;

std::string StateText(const v1::Device& device) {
  std::string text = EnumWords(v1::DeviceState_Name(device.state()), "DEVICE_STATE_");
  if (!device.state_reason().empty()) StrAppend(&text, ": ", Printable(device.state_reason()));
  return text;
}

std::string Capability(const v1::CudaDeviceCaps& caps) {
  return StrCat(caps.compute_major(), ".", caps.compute_minor());
}

std::string FeaturesText(const v1::CudaDeviceCaps& caps) {
  std::vector<std::string_view> features;
  for (const auto& [present, name] : {std::pair{caps.cooperative_launch(), "cooperative launch"},
                                      {caps.cluster_launch(), "clusters"},
                                      {caps.derived().tensor_cores(), "tensor cores"},
                                      {caps.derived().f16(), "f16"},
                                      {caps.derived().bf16(), "bf16"},
                                      {caps.mig(), "MIG"},
                                      {caps.mps(), "MPS"}}) {
    if (present) features.emplace_back(name);
  }
  return features.empty() ? "none" : absl::StrJoin(features, ", ");
}

std::string MemoryText(const v1::Device& device) {
  const v1::CudaDeviceCaps& caps = device.caps();
  if (caps.total_memory_bytes() == 0) return "not known";
  std::string text = HumanBytes(caps.total_memory_bytes());
  if (device.has_free_memory_bytes()) {
    StrAppend(&text, ", ", HumanBytes(device.free_memory_bytes()), " free");
  }
  if (const uint64_t peak = caps.derived().peak_bandwidth_bytes_per_second(); peak != 0) {
    StrAppend(&text, ", ", peak / 1'000'000'000, " GB/s at peak");
  }
  return text;
}

std::string DeviceBlock(const v1::Device& device) {
  const v1::CudaDeviceCaps& caps = device.caps();
  Table rows = {
      {"state", StrCat(StateText(device), device.context_held() ? ", context held" : "", ", ",
                       EnumWords(v1::ComputeMode_Name(caps.compute_mode()), "COMPUTE_MODE_"),
                       " compute mode")},
      {"source", Printable(StrCat(SourceText(device.source()), " ", device.profile()))},
      {"compute",
       StrCat(Capability(caps), " (", Printable(caps.derived().native_sm()), "), ",
              caps.sm_count() != 0 ? Counted(caps.sm_count(), "SM") : "SM count not known")},
      {"memory", MemoryText(device)},
      {"a block",
       absl::StrFormat("%d threads, %d registers, %d shared bytes (%d with opt-in)",
                       caps.max_threads_per_block(), caps.registers_per_block(),
                       caps.shared_bytes_per_block(), caps.shared_bytes_per_block_opt_in())},
      {"an SM", absl::StrFormat("%d threads, %d registers, %d shared bytes, %d blocks",
                                caps.max_threads_per_sm(), caps.registers_per_sm(),
                                caps.shared_bytes_per_sm(), caps.max_blocks_per_sm())},
      {"features", FeaturesText(caps)},
  };
  if (caps.mps_replicas() != 0) {
    rows.push_back({"share", StrCat("1/", caps.mps_replicas(),
                                    " by MPS: the SMs and the total memory are one pod's")});
  }
  if (!caps.driver_cuda_version().empty()) {
    rows.push_back({"driver", Printable(StrCat(caps.driver_version(),
                                               caps.driver_version().empty() ? "" : ", ", "CUDA ",
                                               caps.driver_cuda_version()))});
  }
  return StrCat(caps.ordinal(), "  ", Printable(caps.name()), "  ", Printable(caps.uuid()), "\n",
                Aligned(rows, "   "));
}

}  // namespace

std::string NodeText(const v1::ListDevicesResponse& node) {
  std::string text;
  for (const v1::Device& device : node.devices()) StrAppend(&text, DeviceBlock(device), "\n");
  if (!node.node_name().empty()) StrAppend(&text, "node ", Printable(node.node_name()), ", ");
  if (node.fingerprint().empty())
    return text + "no fingerprint: a fault or the driver hides some capabilities\n";
  return StrCat(text, "fingerprint ", Printable(node.fingerprint()), "\n");
}

std::string ProfilesText(const v1::ListDevicesResponse& all) {
  Table rows = {{"PROFILE", "GPU", "CC", "SMS", "SHARED OPT-IN", "MEMORY", "SOURCE"}};
  for (const v1::Device& device : all.devices()) {
    const v1::CudaDeviceCaps& caps = device.caps();
    rows.push_back({device.profile(), caps.name(), Capability(caps), StrCat(caps.sm_count()),
                    StrCat(caps.shared_bytes_per_block_opt_in()),
                    HumanBytes(caps.total_memory_bytes()),
                    StrCat(SourceText(device.source()), ": ", device.provenance())});
  }
  return Aligned(rows);
}

std::string StatesText(const google::protobuf::RepeatedPtrField<v1::Device>& devices) {
  Table rows;
  for (const v1::Device& device : devices) {
    rows.push_back({RequestName(device), Printable(device.caps().name()),
                    Printable(device.caps().uuid()), StateText(device)});
  }
  return Aligned(rows);
}

}  // namespace launchgate::cli
