#include "lib/run/faults.h"

#include <ranges>

#include "absl/strings/str_cat.h"
#include "lib/run/diagnosis.h"
#include "lib/workload/kernel_list.h"

namespace launchgate {
namespace {

constexpr size_t kMostLaunchesListed = 32;

// Goes on from "a kernel".
std::string_view WhatKernelDid(CUresult error) {
  switch (error) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
      return "read or wrote an illegal address";
    case CUDA_ERROR_MISALIGNED_ADDRESS:
      return "read or wrote a misaligned address";
    case CUDA_ERROR_ASSERT:
      return "failed an assert";
    case CUDA_ERROR_LAUNCH_TIMEOUT:
      return "ran past the GPU's time limit";
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
      return "overran or damaged its stack";
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
      return "met an illegal instruction";
    case CUDA_ERROR_LAUNCH_FAILED:
      return "trapped or faulted";
    default:
      return "faulted";
  }
}

std::string_view HowToFindLine(CUresult error) {
  return error == CUDA_ERROR_ASSERT
             ? "the assert's own line in the job's output says what did not hold, often an index's "
               "range"
             : "compute-sanitizer finds the line, in code built with -lineinfo";
}

}  // namespace

void RecentLaunches::Add(uint64_t number, const std::shared_ptr<TracedKernel>& kernel,
                         const trace::Shape& shape) {
  const Launch launch(kernel, shape);
  std::erase_if(launches_,
                [&](const auto& known) { return known.first < number && known.second == launch; });
  launches_.emplace(number, launch);
  if (launches_.size() > kMostLaunchesListed) launches_.erase(std::prev(launches_.end()));
}

void RecentLaunches::WriteTo(v1::Diagnosis* diagnosis) const {
  for (const auto& [kernel, shape] : launches_ | std::views::values) {
    v1::RecentLaunch& launch = *diagnosis->add_launched_before();
    launch.set_is_graph(kernel == nullptr);
    if (kernel == nullptr) continue;
    launch.set_kernel_title(KernelTitleOf(kernel->facts.name()));
    if (kernel->code != nullptr) *launch.mutable_source() = kernel->code->source();
    (*launch.mutable_launch() = kernel->LaunchOf(shape, {})).set_kernel(kernel->facts.name());
  }
}

v1::Diagnosis DiagnoseFault(const trace::Record& fault, const RecentLaunches& recent) {
  if (trace::IsHardwareFault(fault.result)) {
    return MakeDiagnosis(v1::PROBLEM_HARDWARE_FAULT,
                         "the GPU reported an error of its memory or its links",
                         "show the node's operator the Xid lines of `dmesg`, and use another GPU");
  }
  const std::string_view did = WhatKernelDid(fault.result);
  if (fault.ran_alone) {
    const std::string_view which = fault.handle != 0 ? "this kernel " : "a kernel of a CUDA graph ";
    return MakeDiagnosis(v1::PROBLEM_KERNEL_FAULT, absl::StrCat(which, did),
                         HowToFindLine(fault.result));
  }
  v1::Diagnosis diagnosis = MakeDiagnosis(
      v1::PROBLEM_KERNEL_FAULT, absl::StrCat("a kernel ", did),
      absl::StrCat(fault.launches_block
                       ? "CUDA_LAUNCH_BLOCKING=1 could not single the kernel out, as when threads "
                         "launch at once; "
                       : "run again with CUDA_LAUNCH_BLOCKING=1, and launchgate names the kernel; ",
                   HowToFindLine(fault.result)));
  recent.WriteTo(&diagnosis);
  return diagnosis;
}

}  // namespace launchgate
