// liblaunchgate_check for the tests and the benchmark, which have their launches as messages.
#pragma once

#include <memory>
#include <string_view>

#include "launchgate/check.h"
#include "launchgate/launch.h"

namespace launchgate {

using CKernel = std::unique_ptr<launchgate_kernel, decltype(&launchgate_kernel_close)>;

// Null where the blob is refused.
inline CKernel OpenBlob(std::string_view blob, launchgate_status* status = nullptr) {
  launchgate_kernel* kernel = nullptr;
  const launchgate_status opened = launchgate_kernel_open(blob.data(), blob.size(), &kernel);
  if (status != nullptr) *status = opened;
  return {kernel, launchgate_kernel_close};
}

inline void CopyShape(const Dim3& shape, uint32_t (&axes)[3]) {
  for (int axis = 0; axis < 3; ++axis) axes[axis] = shape[axis];
}

// All but the contract.
inline launchgate_launch ToC(const LaunchSpec& spec) {
  launchgate_launch launch;
  launchgate_launch_init(&launch, sizeof launch);
  CopyShape(spec.grid, launch.grid);
  CopyShape(spec.block, launch.block);
  CopyShape(spec.cluster, launch.cluster);
  launch.dynamic_shared_bytes = spec.dynamic_shared_bytes;
  launch.shared_opt_in = spec.shared_opt_in;
  launch.non_portable_cluster = spec.non_portable_cluster;
  launch.cooperative = spec.cooperative;
  launch.requires_tensor_cores = spec.requires_tensor_cores;
  launch.shared_carveout_percent = spec.shared_carveout_percent;
  launch.sm_count = spec.sm_count;
  launch.tensor_memory_columns = spec.tensor_memory_columns;
  launch.min_compute_capability = spec.min_compute_capability;
  launch.driver_cuda_version = spec.driver_cuda_version;
  launch.memory_budget_bytes = spec.memory_budget_bytes;
  launch.shared_limit_bytes = spec.shared_limit_bytes.value_or(LAUNCHGATE_UNSET);
  launch.known_spill_bytes = spec.known_spill_bytes.value_or(LAUNCHGATE_UNSET);
  return launch;
}

inline launchgate_contract ToC(const ContractSpec& spec) {
  launchgate_contract contract;
  launchgate_contract_init(&contract, sizeof contract);
  CopyShape(spec.exact_block, contract.exact_block);
  CopyShape(spec.max_block, contract.max_block);
  CopyShape(spec.cluster, contract.cluster);
  contract.rank = spec.rank;
  if (spec.cooperative.has_value()) contract.cooperative = *spec.cooperative ? 1 : 0;
  contract.min_dynamic_shared_bytes = spec.min_dynamic_shared_bytes;
  contract.max_dynamic_shared_bytes = spec.max_dynamic_shared_bytes;
  contract.dynamic_shared_alignment = spec.dynamic_shared_alignment;
  contract.max_spill_bytes = spec.max_spill_bytes.value_or(LAUNCHGATE_UNSET);
  contract.max_registers = spec.max_registers;
  contract.max_local_bytes = spec.max_local_bytes;
  contract.min_occupancy = spec.min_occupancy;
  contract.coordinates_fit_32_bits = spec.coordinates_fit_32_bits;
  return contract;
}

inline bool CheckInC(const CKernel& kernel, const LaunchSpec& spec, launchgate_result* result) {
  launchgate_launch launch = ToC(spec);
  const launchgate_contract contract = ToC(spec.contract.value_or(ContractSpec{}));
  if (spec.contract.has_value()) launch.contract = &contract;
  return launchgate_check(kernel.get(), &launch, result);
}

}  // namespace launchgate
