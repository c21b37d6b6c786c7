#include "lib/run/device_problems.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace launchgate {

using absl::StrCat;

v1::Diagnosis DiagnoseNoDevice(CUresult error, const std::optional<std::string>& visible_devices,
                               const NodeFacts& node) {
  if (node.gpu_count == 0U) {
    return MakeDiagnosis(v1::PROBLEM_NO_DEVICE,
                         "the job has been given no GPU, or the node has none", kAskForGpus);
  }
  const std::string value(absl::StripAsciiWhitespace(visible_devices.value_or("")));
  const std::string variable =
      StrCat("CUDA_VISIBLE_DEVICES is ", value.empty() ? "empty" : StrCat("\"", value, "\""));
  constexpr std::string_view kSetVariable =
      "unset CUDA_VISIBLE_DEVICES, or list in it the indices (from 0) or UUIDs that "
      "`nvidia-smi -L` shows inside the job";
  if (visible_devices.has_value() && (value.empty() || value.starts_with('-'))) {
    return MakeDiagnosis(v1::PROBLEM_HIDDEN_DEVICES, variable + ", which hides every GPU",
                         kSetVariable);
  }
  if (node.driver_version.empty()) {
    return MakeDiagnosis(v1::PROBLEM_NO_DEVICE,
                         "no NVIDIA kernel driver is loaded, or the job cannot reach one",
                         kAskForGpus);
  }
  if (!visible_devices.has_value()) {
    return MakeDiagnosis(v1::PROBLEM_NO_DEVICE, "the driver finds no GPU that the job can use",
                         StrCat("if the GPU is in MIG mode, give the job an instance; otherwise ",
                                kAskForGpus, "; or ", kSeeKernelLog));
  }
  return MakeDiagnosis(
      v1::PROBLEM_WRONG_DEVICES,
      StrCat(variable,
             error == CUDA_ERROR_INVALID_DEVICE
                 ? ", which the driver refuses, as when a GPU is named twice"
                 : ", whose first entry names no GPU",
             node.gpu_count.has_value() ? "; the job has " + Counted(*node.gpu_count, "GPU") : ""),
      kSetVariable);
}

v1::Diagnosis DiagnoseContext(CUresult error, int compute_mode, const NodeFacts& node) {
  constexpr std::string_view kHolders =
      "`nvidia-smi --query-compute-apps=pid,process_name,used_memory --format=csv` lists";
  if (error == CUDA_ERROR_OUT_OF_MEMORY) {
    return MakeDiagnosis(
        v1::PROBLEM_NO_MEMORY_FOR_CONTEXT,
        StrCat("the GPU has too little free memory for a context, which takes some hundreds of MiB",
               node.free_bytes.has_value() ? StrCat("; ", HumanBytes(*node.free_bytes), " is free")
                                           : ""),
        StrCat("use another GPU, or end one of the processes that ", kHolders));
  }
  if (error == CUDA_ERROR_DEVICE_UNAVAILABLE && compute_mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS) {
    return MakeDiagnosis(
        v1::PROBLEM_COMPUTE_MODE,
        "the GPU is in exclusive-process mode, and another process has a context on it",
        StrCat("give each process a GPU of its own, share the GPU through MPS, or "
               "wait for the process that ",
               kHolders));
  }
  if (compute_mode == CU_COMPUTEMODE_PROHIBITED) {
    return MakeDiagnosis(
        v1::PROBLEM_COMPUTE_MODE, "the GPU's compute mode prohibits all contexts",
        "use another GPU, or have the node's operator run `nvidia-smi -c DEFAULT`");
  }
  if (error == CUDA_ERROR_INVALID_DEVICE) {
    return MakeDiagnosis(v1::PROBLEM_WRONG_DEVICES, "the process has no GPU with this index",
                         "count the visible GPUs from 0, whatever CUDA_VISIBLE_DEVICES calls them");
  }
  if (error == CUDA_ERROR_NOT_INITIALIZED) {
    return MakeDiagnosis(v1::PROBLEM_OTHER, "CUDA has not started in this process",
                         "call cuInit first, in a process that was not forked after such a call");
  }
  return MakeDiagnosis(v1::PROBLEM_OTHER, "the driver makes no context on this GPU", kSeeKernelLog);
}

}  // namespace launchgate
