#include "client/c/launch.h"

#include <algorithm>
#include <cstring>

#include "lib/policy/assess/contract.h"
#include "lib/policy/assess/driver_versions.h"

namespace launchgate {
namespace {

constexpr std::string_view kWrongSize =
    "struct_size is wrong: call the struct's init function, and use a library that is no older "
    "than check.h";
// 99.9.
constexpr uint32_t kHighestVersion = 999;

std::optional<uint64_t> IfSet(uint64_t value) {
  return value != LAUNCHGATE_UNSET ? std::optional(value) : std::nullopt;
}

std::string_view ReadContract(const launchgate_contract& in, ContractSpec* out) {
  if (in.struct_size != sizeof in) return kWrongSize;
  out->exact_block = ShapeOf(in.exact_block);
  out->max_block = ShapeOf(in.max_block);
  out->cluster = ShapeOf(in.cluster);
  out->rank = in.rank;
  if (in.cooperative >= 0) out->cooperative = in.cooperative != 0;
  out->min_dynamic_shared_bytes = in.min_dynamic_shared_bytes;
  out->max_dynamic_shared_bytes = in.max_dynamic_shared_bytes;
  out->dynamic_shared_alignment = in.dynamic_shared_alignment;
  out->max_spill_bytes = IfSet(in.max_spill_bytes);
  out->max_registers = std::min<uint64_t>(in.max_registers, UINT32_MAX);
  out->max_local_bytes = std::min<uint64_t>(in.max_local_bytes, UINT32_MAX);
  out->min_occupancy = in.min_occupancy;
  out->coordinates_fit_32_bits = in.coordinates_fit_32_bits;
  return ContractFault(*out);
}

std::string_view ReadVersions(const launchgate_launch& in, LaunchSpec* spec) {
  if (std::max(in.min_compute_capability, in.driver_cuda_version) > kHighestVersion) {
    return "a version is major * 10 + minor, such as 124";
  }
  spec->min_compute_capability = in.min_compute_capability;
  spec->driver_cuda_version = in.driver_cuda_version;
  if (in.driver_branch == 0) return {};
  if (in.driver_cuda_version != 0) return "give driver_cuda_version or driver_branch, not both";
  const int branch = in.driver_branch <= kHighestVersion ? in.driver_branch : 0;
  spec->driver_cuda_version = CudaOfBranch(branch);
  spec->driver_may_be_newer = BranchMayBeNewer(branch);
  if (spec->driver_cuda_version != 0) return {};
  return "driver_branch is the first number of a driver's version, such as 535";
}

// A caller with another size has another header, and launchgate_check will say so.
template <typename Struct>
void Initialize(Struct defaults, Struct* out, size_t size) {
  defaults.struct_size = size;
  std::memcpy(out, &defaults, std::min(size, sizeof defaults));
}

}  // namespace

std::string_view ReadLaunch(const launchgate_launch& launch, LaunchSpec* spec) {
  if (launch.struct_size != sizeof launch) return kWrongSize;
  spec->grid = ShapeOf(launch.grid);
  spec->block = ShapeOf(launch.block);
  spec->cluster = ShapeOf(launch.cluster);
  spec->dynamic_shared_bytes = launch.dynamic_shared_bytes;
  spec->shared_opt_in = launch.shared_opt_in;
  spec->non_portable_cluster = launch.non_portable_cluster;
  spec->cooperative = launch.cooperative;
  spec->requires_tensor_cores = launch.requires_tensor_cores;
  spec->shared_carveout_percent = launch.shared_carveout_percent;
  spec->sm_count = launch.sm_count;
  spec->tensor_memory_columns = launch.tensor_memory_columns;
  spec->memory_budget_bytes = launch.memory_budget_bytes;
  spec->shared_limit_bytes = IfSet(launch.shared_limit_bytes);
  spec->known_spill_bytes = IfSet(launch.known_spill_bytes);
  const std::string_view fault = ReadVersions(launch, spec);
  if (!fault.empty() || launch.contract == nullptr) return fault;
  return ReadContract(*launch.contract, &spec->contract.emplace(ContractSpec{}));
}

}  // namespace launchgate

void launchgate_launch_init(launchgate_launch* launch, size_t size) {
  launchgate::Initialize({.grid = {1, 1, 1},
                          .block = {1, 1, 1},
                          .shared_carveout_percent = -1,
                          .memory_budget_bytes = LAUNCHGATE_UNSET,
                          .shared_limit_bytes = LAUNCHGATE_UNSET,
                          .known_spill_bytes = LAUNCHGATE_UNSET},
                         launch, size);
}

void launchgate_contract_init(launchgate_contract* contract, size_t size) {
  launchgate::Initialize({.cooperative = -1,
                          .max_dynamic_shared_bytes = LAUNCHGATE_UNSET,
                          .max_spill_bytes = LAUNCHGATE_UNSET,
                          .max_registers = LAUNCHGATE_UNSET,
                          .max_local_bytes = LAUNCHGATE_UNSET},
                         contract, size);
}
