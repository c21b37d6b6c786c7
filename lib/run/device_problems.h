// Says why a process whose driver is in order gets no GPU, or no context on one.
#pragma once

#include <cuda.h>

#include <optional>
#include <string>

#include "lib/run/diagnosis.h"
#include "lib/run/node.h"

namespace launchgate {

inline constexpr std::string_view kAskForGpus =
    "ask for a GPU (docker run --gpus, a pod's nvidia.com/gpu limit, Slurm's --gpus, apptainer "
    "--nv), or run on a node that has one and NVIDIA's driver";
inline constexpr std::string_view kSeeKernelLog = "see `nvidia-smi`, and the NVRM lines of `dmesg`";

// For cuInit's errors of no device or an invalid one. `visible_devices` is CUDA_VISIBLE_DEVICES.
v1::Diagnosis DiagnoseNoDevice(CUresult error, const std::optional<std::string>& visible_devices,
                               const NodeFacts& node);

v1::Diagnosis DiagnoseContext(CUresult error, int compute_mode, const NodeFacts& node);

}  // namespace launchgate
