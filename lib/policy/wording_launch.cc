// The wording of the violations that come from the launch: its shapes and its caller's demands.

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/policy/shape.h"
#include "lib/policy/wording.h"

namespace launchgate::wording {
namespace {

using absl::StrCat;

Words AxisOutOfRange(std::string_view what, const Finding& f) {
  return {StrCat(what, AxisName(f.axis), " is ", f.requested, ", outside 1 to ", f.limit),
          f.requested == 0 ? StrCat("skip the launch when there is no work, or make ", what,
                                    AxisName(f.axis), " at least 1")
                           : StrCat("make ", what, AxisName(f.axis), " at most ", f.limit,
                                    ", and move the rest to another axis or a loop")};
}

}  // namespace

Words GridAxis(const AssessedLaunch&, const Finding& f) { return AxisOutOfRange("grid.", f); }

Words BlockAxis(const AssessedLaunch&, const Finding& f) { return AxisOutOfRange("block.", f); }

Words DeviceThreads(const AssessedLaunch& at, const Finding& f) {
  return {StrCat("a block of ", f.requested, " threads is over the GPU's limit of ", f.limit),
          StrCat("use at most ", at.model.max_threads, " threads a block")};
}

Words Registers(const AssessedLaunch& at, const Finding& f) {
  const uint32_t registers = at.model.kernel.registers_per_thread;
  Words words{StrCat("a block of ", f.requested, " threads does not fit: at ", registers,
                     " registers a thread the most is ", f.limit),
              StrCat("use at most ", f.limit, " threads a block")};
  if (!at.model.occupancy_known) return words;
  const int64_t target = LargestPassing(1, registers, [&](int64_t count) {
    return BlocksPerSm(at.model.device, {f.requested, static_cast<uint32_t>(count)}).blocks > 0;
  });
  if (target > 0 && target < registers) {
    absl::StrAppend(&words.fix, ", or rebuild with at most ", target,
                    " registers a thread (__launch_bounds__(", f.requested,
                    ") or -maxrregcount=", target, ")");
  }
  return words;
}

Words LaunchBounds(const AssessedLaunch& at, const Finding& f) {
  return {StrCat("a block of ", f.requested,
                 " threads is over the kernel's launch bounds (.maxntid) of ", f.limit),
          StrCat("use at most ", at.model.max_threads,
                 " threads a block, or rebuild with larger __launch_bounds__")};
}

Words RequiredBlock(const AssessedLaunch& at, const Finding&) {
  return {StrCat("the block is ", ShapeText(at.assessment.block), ", and the kernel requires ",
                 ShapeText(at.model.kernel.required_block), " (.reqntid)"),
          StrCat("launch with block ", ShapeText(at.model.kernel.required_block))};
}

Words SharedLimit(const AssessedLaunch& at, const Finding& f) {
  if (at.launch.dynamic_shared_bytes <= f.limit) {
    return {StrCat("the launcher sets a limit of ", f.requested,
                   " dynamic shared bytes, and this GPU allows ", f.limit, " (",
                   at.model.device.shared_bytes_per_block_opt_in, " less ",
                   at.model.kernel.static_shared_bytes, " static), so cuFuncSetAttribute fails"),
            StrCat("set CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES to the launch's ",
                   at.launch.dynamic_shared_bytes, ", or to at most ", f.limit)};
  }
  return {StrCat(f.requested, " bytes of dynamic shared memory are ", f.requested - f.limit,
                 " over the ", f.limit, " that this GPU allows with opt-in (",
                 at.model.device.shared_bytes_per_block_opt_in, " less ",
                 at.model.kernel.static_shared_bytes, " static)"),
          StrCat("rework the kernel to need at most ", f.limit,
                 " bytes (smaller tiles, fewer stages), or use a GPU with more shared memory")};
}

Words SharedOptIn(const AssessedLaunch& at, const Finding& f) {
  return {StrCat(f.requested, " bytes of dynamic shared memory are over the ", f.limit,
                 " allowed without opt-in (", at.model.device.shared_bytes_per_block, " less ",
                 at.model.kernel.static_shared_bytes, " static)"),
          StrCat("set shared_opt_in: have the launcher set "
                 "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES to ",
                 f.requested)};
}

Words SharedAttribute(const AssessedLaunch&, const Finding& f) {
  return {StrCat(f.requested, " bytes of dynamic shared memory are over the limit of ", f.limit,
                 " that the launcher set"),
          StrCat("set CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES to at least ", f.requested,
                 "; it keeps its last value, so set it for the kernel's largest launch")};
}

Words Carveout(const AssessedLaunch& at, const Finding&) {
  return {StrCat("the shared memory carveout is ", at.launch.shared_carveout_percent,
                 " percent, outside 0 to 100"),
          "give 0 to 100, or leave shared_carveout_percent out"};
}

Words NoClusters(const AssessedLaunch& at, const Finding&) {
  return {StrCat(at.native_sm(), " has no thread block clusters"),
          "use a GPU of compute capability 9.0 or later, or a kernel that needs no cluster"};
}

Words ClusterAxis(const AssessedLaunch&, const Finding& f) {
  return {StrCat("cluster.", AxisName(f.axis), " is 0"),
          "make every axis at least 1, or all three 0 for no cluster"};
}

Words RequiredCluster(const AssessedLaunch& at, const Finding&) {
  return {StrCat("the cluster is ", ShapeText(at.assessment.cluster), ", and the kernel requires ",
                 ShapeText(at.model.kernel.required_cluster), " (.reqnctapercluster)"),
          StrCat("launch with cluster ", ShapeText(at.model.kernel.required_cluster),
                 ", or name none")};
}

Words ClusterMissing(const AssessedLaunch&, const Finding&) {
  return {"the kernel must be launched with a cluster shape (.explicitcluster)",
          "give the cluster shape that the kernel was written for"};
}

Words ClusterSize(const AssessedLaunch& at, const Finding& f) {
  std::string fix = StrCat("use at most ", f.limit, " blocks a cluster");
  if (f.requested <= at.model.MaxClusterSize(true)) {
    fix = StrCat("set non_portable_cluster, which allows ", at.model.MaxClusterSize(true),
                 " on this GPU");
  } else if (at.model.known_cluster_size == 0 && f.requested <= kLargestKnownClusterSize) {
    fix += "; non_portable_cluster may allow more, which was not measured for this GPU";
  }
  return {StrCat("a cluster of ", f.requested, " blocks is over the limit of ", f.limit), fix};
}

Words ClusterRank(const AssessedLaunch&, const Finding& f) {
  return {StrCat("a cluster of ", f.requested, " blocks is over the kernel's limit of ", f.limit,
                 " (.maxclusterrank)"),
          StrCat("use at most ", f.limit, " blocks a cluster")};
}

Words ClusterGrid(const AssessedLaunch&, const Finding& f) {
  return {
      StrCat("grid.", AxisName(f.axis), " is ", f.requested, ", which cluster.", AxisName(f.axis),
             " of ", f.limit, " does not divide"),
      StrCat("round grid.", AxisName(f.axis), " up to ", DivideUp(f.requested, f.limit) * f.limit,
             ", and have the extra blocks do nothing")};
}

Words ClusterResidency(const AssessedLaunch& at, const Finding&) {
  return {
      StrCat("not one cluster of ", Volume(at.assessment.cluster), " such blocks fits on this GPU"),
      "use a smaller cluster, or blocks that take less of an SM"};
}

Words NoCooperativeLaunch(const AssessedLaunch&, const Finding&) {
  return {"this GPU has no cooperative launch", "use a GPU that has it"};
}

Words CooperativeResidency(const AssessedLaunch& at, const Finding& f) {
  if (f.limit == 0) {
    return {StrCat("a cooperative launch needs all ", f.requested,
                   " blocks resident at once, and not one block fits"),
            "mend the other violations first"};
  }
  const uint64_t blocks_per_sm = std::max(at.assessment.blocks_per_sm.value_or(1), 1U);
  return {
      StrCat("a cooperative launch needs all ", f.requested,
             " blocks resident at once, and at most ", f.limit, " fit (",
             at.assessment.cluster != kNoShape
                 ? StrCat("in clusters of ", Volume(at.assessment.cluster))
                 : StrCat(blocks_per_sm, " on each of ", f.limit / blocks_per_sm, " SMs"),
             ")"),
      StrCat("use at most ", f.limit, " blocks, and loop over the rest of the work in the kernel")};
}

Words NoResidentBlock(const AssessedLaunch& at, const Finding&) {
  return {StrCat("not one block fits on an SM: it has ", at.assessment.threads_per_block,
                 " threads of ", at.model.kernel.registers_per_thread, " registers, ",
                 at.model.kernel.static_shared_bytes, " static and ",
                 at.launch.dynamic_shared_bytes, " dynamic shared bytes"),
          StrCat("use a smaller block, and at most ", at.model.device.shared_bytes_per_block_opt_in,
                 " shared bytes in all")};
}

Words ComputeProhibited(const AssessedLaunch&, const Finding&) {
  return {"the GPU's compute mode is prohibited, so no job can make a context",
          "use another GPU, or have an administrator change the compute mode"};
}

Words ComputeCapability(const AssessedLaunch& at, const Finding& f) {
  const std::string wanted = VersionText(static_cast<int64_t>(f.requested));
  return {StrCat("the job demands compute capability ", wanted, ", and this GPU has ",
                 VersionText(at.model.device.compute_capability)),
          StrCat("use a GPU of compute capability ", wanted, " or later")};
}

Words TensorCores(const AssessedLaunch&, const Finding&) {
  return {"the job demands tensor cores, and this GPU has none",
          "use a GPU with tensor cores (compute capability 7.0 or later)"};
}

Words TensorMemory(const AssessedLaunch&, const Finding& f) {
  return {
      StrCat("a block takes ", f.requested, " columns of tensor memory, and an SM has ", f.limit),
      f.limit == 0 ? "use a GPU with tensor memory (compute capability 10.x or 11.0)"
                   : StrCat("rebuild with tiles that need at most ", f.limit, " columns")};
}

Words ContractBlock(const AssessedLaunch& at, const Finding&) {
  return {StrCat("the block is ", ShapeText(at.assessment.block), ", and the contract wants ",
                 ShapeText(at.launch.contract->exact_block)),
          StrCat("launch with block ", ShapeText(at.launch.contract->exact_block))};
}

Words ContractMaxBlock(const AssessedLaunch& at, const Finding& f) {
  return {StrCat("block.", AxisName(f.axis), " is ", f.requested, ", and the contract allows ",
                 f.limit),
          StrCat("keep the block within ", ShapeText(at.launch.contract->max_block))};
}

Words ContractRank(const AssessedLaunch&, const Finding& f) {
  return {StrCat("the launch has rank ", f.requested, ", and the contract wants ", f.limit),
          StrCat("make grid and block 1 on every axis after the first ", f.limit)};
}

Words ContractSharedBytes(const AssessedLaunch&, const Finding& f) {
  const std::string_view bound = f.requested < f.limit ? "at least " : "at most ";
  return {StrCat("the launch has ", f.requested, " dynamic shared bytes, and the contract wants ",
                 bound, f.limit),
          StrCat("give ", bound, f.limit, " dynamic shared bytes")};
}

Words ContractAlignment(const AssessedLaunch&, const Finding& f) {
  return {StrCat(f.requested, " dynamic shared bytes are no multiple of the contract's ", f.limit),
          StrCat("round up to ", SaturatingProduct(DivideUp(f.requested, f.limit), f.limit))};
}

Words ContractCluster(const AssessedLaunch& at, const Finding&) {
  return {StrCat("the cluster is ",
                 at.assessment.cluster == kNoShape ? "missing" : ShapeText(at.assessment.cluster),
                 ", and the contract wants ", ShapeText(at.launch.contract->cluster)),
          StrCat("launch with cluster ", ShapeText(at.launch.contract->cluster))};
}

Words ContractCooperative(const AssessedLaunch&, const Finding& f) {
  return f.limit == 1 ? Words{"the contract wants a cooperative launch", "set cooperative"}
                      : Words{"the launch is cooperative, and the contract says it is not",
                              "check which of the two is right for this kernel"};
}

Words ContractCoordinates(const AssessedLaunch&, const Finding& f) {
  return {StrCat("the launch has ", f.requested, " threads along ", AxisName(f.axis),
                 ", and 32-bit coordinates reach ", f.limit),
          "split the launch, or index with 64 bits"};
}

Words ContractOccupancy(const AssessedLaunch&, const Finding& f) {
  return {StrCat("occupancy is ", f.requested, " percent, under the threshold of ", f.limit),
          "see `launchgate plan` for the block size, registers and shared bytes that reach it"};
}

Words ContractSpills(const AssessedLaunch&, const Finding& f) {
  return {StrCat("the kernel spills ", f.requested, " bytes, over the threshold of ", f.limit),
          "rebuild with more registers a thread, or fewer live values"};
}

Words ContractRegisters(const AssessedLaunch&, const Finding& f) {
  return {StrCat(f.requested, " registers a thread are over the threshold of ", f.limit),
          StrCat("rebuild with -maxrregcount=", f.limit, " or tighter __launch_bounds__")};
}

Words ContractLocalBytes(const AssessedLaunch&, const Finding& f) {
  return {
      StrCat(f.requested, " bytes of local memory a thread are over the threshold of ", f.limit),
      "rebuild with more registers a thread, or with smaller arrays on the stack"};
}

}  // namespace launchgate::wording
