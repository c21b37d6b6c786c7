// Judges a workload on some devices.
#pragma once

#include <functional>

#include "launchgate/backend.h"
#include "launchgate/devices.h"
#include "launchgate/v1/report.pb.h"
#include "launchgate/workload.h"

namespace launchgate {

struct EvaluateOptions {
  // Memory that others hold now does not count against the workload.
  bool assume_idle = false;
  // If set, this function gets each launch's result in order, and the report keeps no result.
  std::function<void(const v1::LaunchResult&)> on_launch;
  // Never called, since a kernel is found from the facts. ScanOptions reports a scan's progress.
  std::function<void(const v1::Part&, size_t done, size_t total)> on_progress;
};

// Judges the listed launches, and the open launch on each part whose code is at hand:
//   - The open launch is asked of every kernel of a module if MeansEveryKernel.
//   - A launch with no shape gets its kernel's best block size and the smallest valid grid.
// If the workload has facts, CheckWorkload then decides, with those verdicts among the facts.
absl::StatusOr<v1::Report> Evaluate(const Backend& backend, const DeviceSelection& devices,
                                    const Workload& workload, const EvaluateOptions& options = {});

// Has the backend compile the PTX that ReadFacts kept: that of a named module, of a named kernel
// and of a Triton cache. Evaluate does this by itself.
absl::Status AddCompilerFacts(const Backend& backend, const DeviceSelection& devices,
                              Workload* workload);

// Lists each part's kernels: those that the open launch names, or all.
absl::StatusOr<v1::Report> InspectWorkload(const Backend& backend, const DeviceSelection& devices,
                                           const Workload& workload,
                                           const EvaluateOptions& options = {});

// As InspectWorkload with no device, for a workload that holds only facts.
absl::StatusOr<v1::Report> ListWorkload(const Workload& workload);

// A plan for the open launch on each part.
absl::StatusOr<v1::Report> PlanWorkload(const Backend& backend, const DeviceSelection& devices,
                                        const Workload& workload,
                                        const EvaluateOptions& options = {});

// Whether an open launch stands for each of a module's kernels, and not for its only one.
bool MeansEveryKernel(const v1::Launch& launch, const DeviceSelection& devices);

// The decision without the rejects for memory that others hold. Such a reject can hide an unknown,
// so ask with `assume_idle` where that is possible.
v1::Decision DecisionWhenIdle(const v1::Verdict& verdict);

void CountDecision(v1::Decision decision, v1::DecisionCounts* counts, uint64_t times = 1);

}  // namespace launchgate
