#include "launchgate/launch.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/policy/assess/contract.h"
#include "lib/policy/assess/driver_versions.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

absl::Status ReadShape(std::string_view name, const Axes& axes, Dim3* shape) {
  if (axes.size() > 3) {
    return absl::InvalidArgumentError(
        absl::StrCat(name, " has ", axes.size(), " axes; give at most 3"));
  }
  *shape = ShapeOf(axes);
  return absl::OkStatus();
}

absl::Status ReadContractShape(std::string_view name, const Axes& axes, Dim3* shape) {
  ABSL_RETURN_IF_ERROR(ReadShape(name, axes, shape));
  if (!axes.empty() && Volume(*shape) == 0) {
    return absl::InvalidArgumentError(absl::StrCat(name, " has an axis of 0"));
  }
  return absl::OkStatus();
}

absl::Status ReadVersion(std::string_view name, std::string_view text, int* version) {
  if (text.empty()) return absl::OkStatus();
  *version = ParseVersion(text);
  if (*version != 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(name, " is \"", Printable(text, 32), R"("; write MAJOR.MINOR, such as "9.0")"));
}

// Takes a CUDA version, or a driver's own: "535", "570.86", "535.104.05".
absl::Status ReadDriverVersion(std::string_view text, LaunchSpec* spec) {
  if (text.empty()) return absl::OkStatus();
  spec->driver_cuda_version = ParseVersion(text);
  const std::vector<std::string_view> numbers = absl::StrSplit(text, '.');
  const auto is_number = [](std::string_view digits) {
    return !digits.empty() && std::ranges::all_of(digits, absl::ascii_isdigit);
  };
  if (int branch = 0; numbers.size() <= 3 && numbers[0].size() == 3 &&
                      std::ranges::all_of(numbers, is_number) &&
                      absl::SimpleAtoi(numbers[0], &branch)) {
    spec->driver_cuda_version = CudaOfBranch(branch);
    spec->driver_may_be_newer = BranchMayBeNewer(branch);
  }
  if (spec->driver_cuda_version != 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "driver_cuda_version is \"", Printable(text, 32),
      R"("; write CUDA's MAJOR.MINOR, such as "12.4", or the driver's version, such as "535.104.05")"));
}

absl::Status ReadContract(const v1::Contract& in, ContractSpec* out) {
  ABSL_RETURN_IF_ERROR(
      ReadContractShape("contract.exact_block", in.exact_block(), &out->exact_block));
  ABSL_RETURN_IF_ERROR(ReadContractShape("contract.max_block", in.max_block(), &out->max_block));
  ABSL_RETURN_IF_ERROR(ReadContractShape("contract.cluster", in.cluster(), &out->cluster));
  out->rank = in.rank();
  out->min_dynamic_shared_bytes = in.min_dynamic_shared_bytes();
  if (in.has_max_dynamic_shared_bytes()) {
    out->max_dynamic_shared_bytes = in.max_dynamic_shared_bytes();
  }
  if (in.has_exact_dynamic_shared_bytes()) {
    const uint64_t exact = in.exact_dynamic_shared_bytes();
    out->min_dynamic_shared_bytes = std::max(out->min_dynamic_shared_bytes, exact);
    out->max_dynamic_shared_bytes = std::min(out->max_dynamic_shared_bytes, exact);
  }
  out->dynamic_shared_alignment = in.dynamic_shared_alignment();
  if (in.has_cooperative()) out->cooperative = in.cooperative();
  out->coordinates_fit_32_bits = in.coordinates_fit_32_bits();
  out->min_occupancy = in.min_occupancy();
  if (in.has_max_registers()) out->max_registers = in.max_registers();
  if (in.has_max_local_bytes()) {
    out->max_local_bytes = std::min<uint64_t>(in.max_local_bytes(), UINT32_MAX);
  }
  if (in.has_max_spill_bytes()) out->max_spill_bytes = in.max_spill_bytes();
  const std::string_view fault = ContractFault(*out);
  return fault.empty() ? absl::OkStatus() : absl::InvalidArgumentError(fault);
}

}  // namespace

absl::StatusOr<LaunchSpec> ParseLaunch(const v1::Launch& launch) {
  if (launch.grid().empty()) return absl::InvalidArgumentError("the launch has no grid");
  if (launch.block().empty()) return absl::InvalidArgumentError("the launch has no block");
  if (launch.has_sm_count() && launch.sm_count() == 0) {
    return absl::InvalidArgumentError("sm_count is 0; leave it out for the whole device");
  }
  LaunchSpec spec;
  ABSL_RETURN_IF_ERROR(ReadShape("grid", launch.grid(), &spec.grid));
  ABSL_RETURN_IF_ERROR(ReadShape("block", launch.block(), &spec.block));
  ABSL_RETURN_IF_ERROR(ReadShape("cluster", launch.cluster(), &spec.cluster));
  ABSL_RETURN_IF_ERROR(ReadVersion("min_compute_capability", launch.min_compute_capability(),
                                   &spec.min_compute_capability));
  ABSL_RETURN_IF_ERROR(ReadDriverVersion(launch.driver_cuda_version(), &spec));
  if (launch.has_contract()) {
    ABSL_RETURN_IF_ERROR(ReadContract(launch.contract(), &spec.contract.emplace(ContractSpec{})));
  }
  spec.dynamic_shared_bytes = launch.dynamic_shared_bytes();
  spec.shared_opt_in = launch.shared_opt_in();
  if (launch.has_shared_limit_bytes()) spec.shared_limit_bytes = launch.shared_limit_bytes();
  if (launch.has_shared_carveout_percent()) {
    spec.shared_carveout_percent = launch.shared_carveout_percent();
  }
  spec.non_portable_cluster = launch.non_portable_cluster();
  spec.cooperative = launch.cooperative();
  spec.requires_tensor_cores = launch.requires_tensor_cores();
  if (launch.has_known_spill_bytes()) spec.known_spill_bytes = launch.known_spill_bytes();
  spec.sm_count = launch.sm_count();
  if (launch.has_memory_budget_bytes()) spec.memory_budget_bytes = launch.memory_budget_bytes();
  spec.tensor_memory_columns = launch.tensor_memory_columns();
  return spec;
}

std::string ShapeText(const Dim3& shape) {
  return absl::StrCat("[", shape.x, ", ", shape.y, ", ", shape.z, "]");
}

void CopyAdjustableFields(const LaunchSpec& spec, v1::Launch* launch) {
  SetShape(spec.grid, launch->mutable_grid());
  SetShape(spec.block, launch->mutable_block());
  launch->clear_cluster();
  if (spec.cluster != kNoShape) SetShape(spec.cluster, launch->mutable_cluster());
  launch->set_dynamic_shared_bytes(spec.dynamic_shared_bytes);
  launch->set_shared_opt_in(spec.shared_opt_in);
  if (spec.shared_limit_bytes.has_value()) launch->set_shared_limit_bytes(*spec.shared_limit_bytes);
  if (spec.shared_carveout_percent == -1) launch->clear_shared_carveout_percent();
  launch->set_non_portable_cluster(spec.non_portable_cluster);
  launch->set_cooperative(spec.cooperative);
}

}  // namespace launchgate
