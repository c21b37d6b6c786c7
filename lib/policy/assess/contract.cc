#include "lib/policy/assess/contract.h"

#include <cmath>

#include "lib/policy/assess/volume.h"

namespace launchgate {
namespace {

void CheckAxes(const ContractSpec& contract, const KernelModel& model, const LaunchSpec& launch,
               const Assessment& shape, Findings& findings) {
  constexpr uint64_t kCoordinates = uint64_t{1} << 32;
  const bool grid_counts_clusters = model.kernel.blocks_are_clusters && shape.cluster != kNoShape;
  uint32_t rank = 1;
  for (int axis = 0; axis < 3; ++axis) {
    if (contract.max_block != kNoShape && shape.block[axis] > contract.max_block[axis]) {
      findings.Add(Rule::CONTRACT_MAX_BLOCK, shape.block[axis], contract.max_block[axis], axis);
    }
    const uint64_t blocks =
        uint64_t{launch.grid[axis]} * (grid_counts_clusters ? shape.cluster[axis] : 1);
    const uint64_t threads = SaturatingProduct(blocks, shape.block[axis]);
    if (threads > 1) rank = axis + 1;
    if (contract.coordinates_fit_32_bits && threads > kCoordinates) {
      findings.Add(Rule::CONTRACT_COORDINATES, threads, kCoordinates, axis);
    }
  }
  if (contract.rank != 0 && rank > contract.rank) {
    findings.Add(Rule::CONTRACT_RANK, rank, contract.rank);
  }
}

void CheckSharedBytes(const ContractSpec& contract, uint64_t bytes, Findings& findings) {
  const uint64_t nearest = std::min(std::max(bytes, contract.min_dynamic_shared_bytes),
                                    contract.max_dynamic_shared_bytes);
  if (nearest != bytes) findings.Add(Rule::CONTRACT_SHARED_BYTES, bytes, nearest);
  const uint64_t alignment = contract.dynamic_shared_alignment;
  if (alignment != 0 && bytes % alignment != 0) {
    findings.Add(Rule::CONTRACT_SHARED_ALIGNMENT, bytes, alignment);
  }
}

void CheckThresholds(const ContractSpec& contract, const KernelModel& model,
                     const LaunchSpec& launch, const Assessment& shape, Findings& findings) {
  if (shape.blocks_per_sm.has_value()) {
    const double fraction = model.OccupancyFraction(*shape.blocks_per_sm, shape.threads_per_block);
    if (fraction < contract.min_occupancy) {
      findings.Add(Rule::CONTRACT_OCCUPANCY, static_cast<uint64_t>(fraction * 100),
                   std::lround(std::min(contract.min_occupancy, 1.0) * 100));
    }
  }
  const KernelTraits& kernel = model.kernel;
  if (!kernel.found) return;
  if (kernel.registers_per_thread > contract.max_registers) {
    findings.Add(Rule::CONTRACT_REGISTERS, kernel.registers_per_thread, contract.max_registers);
  }
  const bool limits_local = contract.max_local_bytes != UINT32_MAX;
  if (model.module.compiled_for_stand_in) {
    if (limits_local || contract.max_registers != UINT32_MAX) {
      findings.AddUnknown(
          "the compiler here does not know this GPU, and so not what a thread uses on it");
    }
  } else if (limits_local && kernel.local_bytes_per_thread > contract.max_local_bytes) {
    findings.Add(Rule::CONTRACT_LOCAL_BYTES, kernel.local_bytes_per_thread,
                 contract.max_local_bytes);
  }
  if (!contract.max_spill_bytes.has_value()) return;
  const std::optional<uint64_t> spills = model.SpillBytes(launch);
  if (!spills.has_value()) {
    findings.AddUnknown(
        model.module.compiled_for_stand_in
            ? "the compiler here does not know this GPU, and so not what the kernel spills on it"
            : "the kernel uses local memory, and a binary does not say how much of it is spills");
  } else if (*spills > *contract.max_spill_bytes) {
    findings.Add(Rule::CONTRACT_SPILLS, *spills, *contract.max_spill_bytes);
  }
}

}  // namespace

std::string_view ContractFault(const ContractSpec& contract) {
  for (const Dim3& shape : {contract.exact_block, contract.max_block, contract.cluster}) {
    if (shape != kNoShape && Volume(shape) == 0) return "a shape of the contract has an axis of 0";
  }
  if (contract.rank > 3) return "contract.rank is 1, 2 or 3";
  if (!(contract.min_occupancy >= 0 && contract.min_occupancy <= 1)) {
    return "contract.min_occupancy is a fraction from 0 to 1";
  }
  if (contract.min_dynamic_shared_bytes > contract.max_dynamic_shared_bytes) {
    return "the contract's bounds on dynamic shared bytes allow no size";
  }
  return {};
}

void CheckContract(const ContractSpec& contract, const KernelModel& model, const LaunchSpec& launch,
                   const Assessment& shape, Findings& findings) {
  if (contract.exact_block != kNoShape) {
    findings.AddIfDifferent(Rule::CONTRACT_BLOCK, shape.block, contract.exact_block);
  }
  CheckAxes(contract, model, launch, shape, findings);
  CheckSharedBytes(contract, launch.dynamic_shared_bytes, findings);
  if (contract.cluster != kNoShape) {
    // To a kernel, no cluster is a cluster of one block.
    findings.AddIfDifferent(Rule::CONTRACT_CLUSTER,
                            shape.cluster == kNoShape ? Dim3{} : shape.cluster, contract.cluster);
  }
  if (contract.cooperative.value_or(launch.cooperative) != launch.cooperative) {
    findings.Add(Rule::CONTRACT_COOPERATIVE, launch.cooperative ? 1 : 0,
                 launch.cooperative ? 0 : 1);
  }
  CheckThresholds(contract, model, launch, shape, findings);
}

}  // namespace launchgate
