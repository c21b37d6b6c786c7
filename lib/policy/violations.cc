#include "lib/policy/violations.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/policy/driver_versions.h"
#include "lib/policy/kernel_names.h"
#include "lib/policy/shape.h"

namespace launchgate {
namespace {

using absl::StrCat;

struct Words {
  std::string message;
  std::string fix;
};

std::string_view Axis(const Finding& finding) {
  return std::string_view("xyz").substr(finding.axis, 1);
}

std::string Bytes(uint64_t bytes) { return StrCat(bytes, " bytes (", HumanBytes(bytes), ")"); }

Words MissingKernel(const KernelModel& model) {
  if (model.has_kernel) {
    return {StrCat("the kernel is relocatable code that needs ", model.kernel.unresolved_symbol(),
                   ", which nothing defines"),
            "link the device code (nvcc -dlink) and pass the result"};
  }
  if (model.module.kernels().empty()) {
    return {"the module has no kernels", "pass a module with a __global__ function (a PTX .entry)"};
  }
  Words words{StrCat("the module has no kernel named \"", Printable(model.name, 200), "\"; it has ",
                     ListKernels(model.module)),
              "name one of the module's kernels"};
  if (const v1::KernelFacts* near = NearestKernel(model.module, model.name)) {
    words.fix = StrCat("did you mean ", near->name());
    if (!near->demangled_name().empty()) absl::StrAppend(&words.fix, " (", ShortName(*near), ")");
    words.fix += '?';
  }
  return words;
}

Words NewerPtx(const KernelModel& model, const Finding& f) {
  if (f.limit == 0 || f.requested == 0) {
    return {model.module.failure().message(), model.module.failure().fix()};
  }
  const int ptx = static_cast<int>(f.requested);
  const int64_t needed =
      LargestPassing(90, 139, [&](int64_t v) { return NewestPtx(static_cast<int>(v)) < ptx; }) + 1;
  return {StrCat("the PTX is .version ", VersionText(ptx), ", and the driver compiles at most ",
                 VersionText(static_cast<int64_t>(f.limit))),
          StrCat("rebuild for PTX ", VersionText(static_cast<int64_t>(f.limit)),
                 " or older, ship a cubin for ", model.caps.derived().native_sm(), ", or use ",
                 needed < 140 ? StrCat("a driver for CUDA ", VersionText(needed), " or later")
                              : "a newer driver")};
}

Words TooManyRegisters(const KernelModel& model, const Finding& f) {
  const uint32_t registers = model.kernel.registers_per_thread();
  Words words{StrCat("a block of ", f.requested, " threads does not fit: at ", registers,
                     " registers a thread the most is ", f.limit),
              StrCat("use at most ", f.limit, " threads a block")};
  if (!model.occupancy_known) return words;
  const int64_t target = LargestPassing(1, registers, [&](int64_t count) {
    return BlocksPerSm(model.caps, {f.requested, static_cast<uint32_t>(count)}).blocks > 0;
  });
  if (target > 0 && target < registers) {
    absl::StrAppend(&words.fix, ", or rebuild with at most ", target,
                    " registers a thread (__launch_bounds__(", f.requested,
                    ") or -maxrregcount=", target, ")");
  }
  return words;
}

// Whether the job would fit if others did not hold the memory.
bool MemoryIsTaken(const Judged& judged, const Finding& f) {
  return f.requested <=
         std::min(judged.model.caps.total_memory_bytes(), judged.launch.memory_budget_bytes);
}

std::string MemoryFix(const Judged& judged, const Finding& f, std::string_view rebuild) {
  return StrCat(MemoryIsTaken(judged, f) ? "wait until " : "use a GPU or a budget where ",
                Bytes(f.requested - f.limit), " more are free, or ", rebuild);
}

Words LocalReservation(const Judged& judged, const Finding& f) {
  const KernelModel& model = judged.model;
  const uint64_t threads = model.ResidentThreads(judged.launch);
  const uint64_t room = f.limit - std::min(f.limit, model.module.global_bytes());
  return {StrCat("the driver reserves ", model.kernel.local_bytes_per_thread(),
                 " bytes of local memory for each of the ", threads,
                 " threads that the SMs hold, whatever the grid; with globals that is ",
                 Bytes(f.requested), ", and ", Bytes(f.limit), " are available"),
          MemoryFix(judged, f,
                    StrCat("rebuild with at most ", std::max(room / threads, kDefaultStackBytes),
                           " local bytes a thread"))};
}

Words CooperativeResidency(const Judged& judged, const Finding& f) {
  const Assessment& a = judged.assessment;
  if (f.limit == 0) {
    return {StrCat("a cooperative launch needs all ", f.requested,
                   " blocks resident at once, and not one block fits"),
            "mend the other violations first"};
  }
  const uint64_t blocks_per_sm = std::max(a.blocks_per_sm.value_or(1), 1U);
  return {
      StrCat("a cooperative launch needs all ", f.requested,
             " blocks resident at once, and at most ", f.limit, " fit (",
             a.cluster != kNoShape
                 ? StrCat("in clusters of ", Volume(a.cluster))
                 : StrCat(blocks_per_sm, " on each of ", f.limit / blocks_per_sm, " SMs"),
             ")"),
      StrCat("use at most ", f.limit, " blocks, and loop over the rest of the work in the kernel")};
}

Words AboutModule(const Judged& judged, const Finding& f) {
  const KernelModel& model = judged.model;
  const auto requested = static_cast<int64_t>(f.requested);
  const auto limit = static_cast<int64_t>(f.limit);
  switch (f.code) {
    case v1::CODE_PTX_VERSION:
      return NewerPtx(model, f);
    case v1::CODE_DRIVER_VERSION:
      if (requested < FirstCudaFor(model.compute_capability)) {
        return {StrCat("a driver for CUDA ", VersionText(requested), " does not run ",
                       model.caps.derived().native_sm()),
                StrCat("use a driver for CUDA ", VersionText(limit), " or later")};
      }
      return {StrCat("the cubin was built with CUDA ", VersionText(model.toolkit_version),
                     ", and the driver is for CUDA ", VersionText(requested)),
              StrCat("rebuild with CUDA ", requested / 10, ", or use a driver for CUDA ",
                     VersionText(limit), " or later")};
    case v1::CODE_KERNEL_NOT_FOUND:
      return MissingKernel(model);
    case v1::CODE_GLOBAL_MEMORY:
      return {StrCat("the module's globals take ", Bytes(f.requested), " at load, and ",
                     Bytes(f.limit), " are available"),
              MemoryFix(judged, f, "rebuild with smaller __device__ arrays")};
    default:
      return {model.module.failure().message(), model.module.failure().fix()};
  }
}

Words AboutBlock(const Judged& judged, const Finding& f) {
  const KernelModel& model = judged.model;
  switch (f.code) {
    case v1::CODE_GRID_DIM:
    case v1::CODE_BLOCK_DIM: {
      const std::string_view what = f.code == v1::CODE_GRID_DIM ? "grid." : "block.";
      return {StrCat(what, Axis(f), " is ", f.requested, ", outside 1 to ", f.limit),
              f.requested == 0 ? StrCat("skip the launch when there is no work, or make ", what,
                                        Axis(f), " at least 1")
                               : StrCat("make ", what, Axis(f), " at most ", f.limit,
                                        ", and move the rest to another axis or a loop")};
    }
    case v1::CODE_THREADS_DEVICE:
      return {StrCat("a block of ", f.requested, " threads is over the GPU's limit of ", f.limit),
              StrCat("use at most ", model.max_threads, " threads a block")};
    case v1::CODE_THREADS_REGISTERS:
      return TooManyRegisters(model, f);
    case v1::CODE_THREADS_LAUNCH_BOUNDS:
      return {StrCat("a block of ", f.requested,
                     " threads is over the kernel's launch bounds (.maxntid) of ", f.limit),
              StrCat("use at most ", model.max_threads,
                     " threads a block, or rebuild with larger __launch_bounds__")};
    case v1::CODE_REQUIRED_BLOCK:
      return {StrCat("the block is ", ShapeText(judged.assessment.block),
                     ", and the kernel requires ", ShapeText(model.required_block), " (.reqntid)"),
              StrCat("launch with block ", ShapeText(model.required_block))};
    case v1::CODE_SHARED_MEMORY_LIMIT:
      return {StrCat(f.requested, " bytes of dynamic shared memory are ", f.requested - f.limit,
                     " over the ", f.limit, " that this GPU allows with opt-in (",
                     model.caps.shared_bytes_per_block_opt_in(), " less ",
                     model.kernel.static_shared_bytes(), " static)"),
              StrCat("rework the kernel to need at most ", f.limit,
                     " bytes (smaller tiles, fewer stages), or use a GPU with more shared memory")};
    case v1::CODE_SHARED_MEMORY_NEEDS_OPT_IN:
      return {StrCat(f.requested, " bytes of dynamic shared memory are over the ", f.limit,
                     " allowed without opt-in (", model.caps.shared_bytes_per_block(), " less ",
                     model.kernel.static_shared_bytes(), " static)"),
              StrCat("set shared_opt_in: have the launcher set "
                     "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES to ",
                     f.requested)};
    case v1::CODE_SHARED_MEMORY_CARVEOUT:
      return {StrCat("the shared memory carveout is ", judged.launch.shared_carveout_percent,
                     " percent, outside 0 to 100"),
              "give 0 to 100, or leave shared_carveout_percent out"};
    case v1::CODE_LOCAL_MEMORY_PER_THREAD:
      return {
          StrCat(f.requested, " bytes of local memory a thread are over the limit of ", f.limit),
          StrCat("rebuild with ", f.requested - f.limit,
                 " bytes less: move large arrays to global memory")};
    default:
      return LocalReservation(judged, f);
  }
}

Words AboutCluster(const Judged& judged, const Finding& f) {
  const KernelModel& model = judged.model;
  switch (f.code) {
    case v1::CODE_CLUSTER_UNSUPPORTED:
      return {StrCat(model.caps.derived().native_sm(), " has no thread block clusters"),
              "use a GPU of compute capability 9.0 or later, or a kernel that needs no cluster"};
    case v1::CODE_CLUSTER_DIM:
      return {StrCat("cluster.", Axis(f), " is 0"),
              "make every axis at least 1, or all three 0 for no cluster"};
    case v1::CODE_CLUSTER_REQUIRED_SHAPE:
      return {StrCat("the cluster is ", ShapeText(judged.assessment.cluster),
                     ", and the kernel requires ", ShapeText(model.required_cluster),
                     " (.reqnctapercluster)"),
              StrCat("launch with cluster ", ShapeText(model.required_cluster), ", or name none")};
    case v1::CODE_CLUSTER_MISSING:
      return {"the kernel must be launched with a cluster shape (.explicitcluster)",
              "give the cluster shape that the kernel was written for"};
    case v1::CODE_CLUSTER_SIZE: {
      std::string fix = StrCat("use at most ", f.limit, " blocks a cluster");
      if (f.requested <= model.MaxClusterSize(true)) {
        fix = StrCat("set non_portable_cluster, which allows ", model.MaxClusterSize(true),
                     " on this GPU");
      } else if (model.measured_cluster_size == 0 && f.requested <= kLargestKnownClusterSize) {
        fix += "; non_portable_cluster may allow more, which was not measured for this GPU";
      }
      return {StrCat("a cluster of ", f.requested, " blocks is over the limit of ", f.limit), fix};
    }
    case v1::CODE_CLUSTER_RANK:
      return {StrCat("a cluster of ", f.requested, " blocks is over the kernel's limit of ",
                     f.limit, " (.maxclusterrank)"),
              StrCat("use at most ", f.limit, " blocks a cluster")};
    case v1::CODE_CLUSTER_GRID:
      return {StrCat("grid.", Axis(f), " is ", f.requested, ", which cluster.", Axis(f), " of ",
                     f.limit, " does not divide"),
              StrCat("round grid.", Axis(f), " up to ", DivideUp(f.requested, f.limit) * f.limit,
                     ", and have the extra blocks do nothing")};
    default:
      return {StrCat("not one cluster of ", Volume(judged.assessment.cluster),
                     " such blocks fits on this GPU"),
              "use a smaller cluster, or blocks that take less of an SM"};
  }
}

Words AboutDevice(const Judged& judged, const Finding& f) {
  const KernelModel& model = judged.model;
  switch (f.code) {
    case v1::CODE_COOPERATIVE_UNSUPPORTED:
      return {"this GPU has no cooperative launch", "use a GPU that has it"};
    case v1::CODE_COOPERATIVE_RESIDENCY:
      return CooperativeResidency(judged, f);
    case v1::CODE_NO_RESIDENT_BLOCK:
      return {StrCat("not one block fits on an SM: it has ", judged.assessment.threads_per_block,
                     " threads of ", model.kernel.registers_per_thread(), " registers, ",
                     model.kernel.static_shared_bytes(), " static and ",
                     judged.launch.dynamic_shared_bytes, " dynamic shared bytes"),
              StrCat("use a smaller block, and at most ",
                     model.caps.shared_bytes_per_block_opt_in(), " shared bytes in all")};
    case v1::CODE_COMPUTE_PROHIBITED:
      return {"the GPU's compute mode is prohibited, so no job can make a context",
              "use another GPU, or have an administrator change the compute mode"};
    case v1::CODE_COMPUTE_CAPABILITY: {
      const std::string wanted = VersionText(static_cast<int64_t>(f.requested));
      return {StrCat("the job demands compute capability ", wanted, ", and this GPU has ",
                     VersionText(model.compute_capability)),
              StrCat("use a GPU of compute capability ", wanted, " or later")};
    }
    case v1::CODE_TENSOR_CORES:
      return {"the job demands tensor cores, and this GPU has none",
              "use a GPU with tensor cores (compute capability 7.0 or later)"};
    default:
      return {StrCat("a block takes ", f.requested, " columns of tensor memory, and an SM has ",
                     f.limit),
              f.limit == 0 ? "use a GPU with tensor memory (sm_100, sm_103 or sm_110)"
                           : StrCat("rebuild with tiles that need at most ", f.limit, " columns")};
  }
}

Words AboutContract(const ContractSpec& contract, const Assessment& a, const Finding& f) {
  switch (f.code) {
    case v1::CODE_CONTRACT_BLOCK:
      return {StrCat("the block is ", ShapeText(a.block), ", and the contract wants ",
                     ShapeText(contract.exact_block)),
              StrCat("launch with block ", ShapeText(contract.exact_block))};
    case v1::CODE_CONTRACT_MAX_BLOCK:
      return {StrCat("block.", Axis(f), " is ", f.requested, ", and the contract allows ", f.limit),
              StrCat("keep the block within ", ShapeText(contract.max_block))};
    case v1::CODE_CONTRACT_RANK:
      return {StrCat("the launch has rank ", f.requested, ", and the contract wants ", f.limit),
              StrCat("make grid and block 1 on every axis after the first ", f.limit)};
    case v1::CODE_CONTRACT_SHARED_BYTES: {
      const std::string_view bound = f.requested < f.limit ? "at least " : "at most ";
      return {StrCat("the launch has ", f.requested,
                     " dynamic shared bytes, and the contract wants ", bound, f.limit),
              StrCat("give ", bound, f.limit, " dynamic shared bytes")};
    }
    case v1::CODE_CONTRACT_SHARED_ALIGNMENT:
      return {
          StrCat(f.requested, " dynamic shared bytes are no multiple of the contract's ", f.limit),
          StrCat("round up to ", SaturatingProduct(DivideUp(f.requested, f.limit), f.limit))};
    case v1::CODE_CONTRACT_CLUSTER:
      return {StrCat("the cluster is ", a.cluster == kNoShape ? "missing" : ShapeText(a.cluster),
                     ", and the contract wants ", ShapeText(contract.cluster)),
              StrCat("launch with cluster ", ShapeText(contract.cluster))};
    case v1::CODE_CONTRACT_COOPERATIVE:
      return f.limit == 1 ? Words{"the contract wants a cooperative launch", "set cooperative"}
                          : Words{"the launch is cooperative, and the contract says it is not",
                                  "check which of the two is right for this kernel"};
    case v1::CODE_CONTRACT_COORDINATES:
      return {StrCat("the launch has ", f.requested, " threads along ", Axis(f),
                     ", and 32-bit coordinates reach ", f.limit),
              "split the launch, or index with 64 bits"};
    case v1::CODE_CONTRACT_OCCUPANCY:
      return {StrCat("occupancy is ", f.requested, " percent, under the threshold of ", f.limit),
              "see `launchgate plan` for the block size, registers and shared bytes that reach it"};
    default:
      return {StrCat("the kernel spills ", f.requested, " bytes, over the threshold of ", f.limit),
              "rebuild with more registers a thread, or fewer live values"};
  }
}

v1::Scope ScopeOf(const Judged& judged, const Finding& f) {
  const auto any_gpu_if = [](bool always) {
    return always ? v1::SCOPE_ANY_GPU : v1::SCOPE_THIS_GPU;
  };
  switch (f.code) {
    case v1::CODE_GLOBAL_MEMORY:
    case v1::CODE_LOCAL_MEMORY_RESERVATION:
      return MemoryIsTaken(judged, f) ? v1::SCOPE_NOW : v1::SCOPE_THIS_GPU;
    case v1::CODE_MODULE_COMPILE:
      return any_gpu_if(judged.model.module.failure().on_any_gpu());
    case v1::CODE_CLUSTER_SIZE:
      return any_gpu_if(f.requested > (judged.launch.non_portable_cluster ? kLargestKnownClusterSize
                                                                          : kPortableClusterSize));
    case v1::CODE_KERNEL_NOT_FOUND:
    case v1::CODE_MODULE_DAMAGED:
      // Another image of a fatbin can hold other kernels.
      return any_gpu_if(judged.model.module.images_size() <= 1);
    case v1::CODE_NO_IMAGE:
    case v1::CODE_PTX_VERSION:
    case v1::CODE_DRIVER_VERSION:
    case v1::CODE_THREADS_REGISTERS:
    case v1::CODE_SHARED_MEMORY_LIMIT:
    case v1::CODE_CLUSTER_UNSUPPORTED:
    case v1::CODE_CLUSTER_RESIDENCY:
    case v1::CODE_CONTRACT_OCCUPANCY:
    case v1::CODE_CONTRACT_SPILLS:
      return v1::SCOPE_THIS_GPU;
    default:
      return any_gpu_if(f.code < v1::CODE_COOPERATIVE_UNSUPPORTED ||
                        f.code > v1::CODE_TENSOR_MEMORY);
  }
}

int64_t Figure(uint64_t value) {
  return static_cast<int64_t>(std::min<uint64_t>(value, INT64_MAX));
}

}  // namespace

void SetFigures(const Judged& judged, const Finding& finding, v1::Violation* violation) {
  violation->set_code(finding.code);
  violation->set_scope(ScopeOf(judged, finding));
  if (finding.requested == 0 && finding.limit == 0) return;
  violation->set_requested(finding.code == v1::CODE_SHARED_MEMORY_CARVEOUT
                               ? judged.launch.shared_carveout_percent
                               : Figure(finding.requested));
  violation->set_limit(Figure(finding.limit));
}

void SetWords(const Judged& judged, const Finding& finding, v1::Violation* violation) {
  Words words;
  if (finding.code < v1::CODE_GRID_DIM) {
    words = AboutModule(judged, finding);
  } else if (finding.code < v1::CODE_CLUSTER_UNSUPPORTED) {
    words = AboutBlock(judged, finding);
  } else if (finding.code < v1::CODE_COOPERATIVE_UNSUPPORTED) {
    words = AboutCluster(judged, finding);
  } else if (finding.code < v1::CODE_CONTRACT_BLOCK) {
    words = AboutDevice(judged, finding);
  } else if (judged.launch.contract.has_value()) {
    words = AboutContract(*judged.launch.contract, judged.assessment, finding);
  }
  violation->set_message(std::move(words.message));
  violation->set_fix(std::move(words.fix));
}

}  // namespace launchgate
