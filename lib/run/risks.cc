// Finds the risks among the successful launches of a ledger.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/check/known_libraries.h"
#include "lib/policy/shape.h"
#include "lib/run/ledger.h"

namespace launchgate {
namespace {

using Launches = std::vector<const TracedLaunch*>;

constexpr int kMostOfEachKind = 100;
constexpr double kNearGridLimit = 0.5;
constexpr double kNearSharedLimit = 0.9;
constexpr double kLowOccupancy = 0.25;
// A kernel is worth tuning if it has this many launches, and this share of the job's.
constexpr uint64_t kFewestLaunches = 10;
constexpr double kLeastShare = 0.01;

v1::TracedCall WithVerdict(const TracedKernel& kernel, const TracedLaunch& launch) {
  v1::TracedCall call = kernel.Describe(launch);
  call.set_count(std::max<uint64_t>(call.count(), 1));
  *call.mutable_verdict() = VerdictOn(kernel, launch.launch);
  return call;
}

template <typename Measure>
const TracedLaunch& Largest(const Launches& launches, Measure measure) {
  return **std::ranges::max_element(launches, std::less(),
                                    [&](const TracedLaunch* each) { return measure(*each); });
}

void FindHazards(const TracedKernel& kernel, const Launches& launches, v1::RunReport* report) {
  const v1::Stub stub = kernel.facts.stub();
  const bool is_stub = stub != v1::STUB_UNSPECIFIED &&
                       !(stub == v1::STUB_RETURNS && IsOfCubOrThrust(kernel.facts.name()));
  // A graph node is made cooperative only after it is added, so its first record is no hazard.
  const bool has_cooperative_node = std::ranges::any_of(launches, [](const TracedLaunch* each) {
    return each->kind == v1::CALL_KIND_GRAPH_NODE && each->launch.cooperative();
  });
  const auto spoiled = std::ranges::find_if(launches, [&](const TracedLaunch* each) {
    return is_stub || (kernel.facts.syncs_grid() && !each->launch.cooperative() &&
                       !(each->kind == v1::CALL_KIND_GRAPH_NODE && has_cooperative_node));
  });
  if (spoiled == launches.end() || report->hazards_size() == kMostOfEachKind) return;
  v1::TracedCall& call = *report->add_hazards() = WithVerdict(kernel, **spoiled);
  if (is_stub) call.set_count(kernel.launch_count);
}

void FindNearLimits(const TracedKernel& kernel, const Launches& launches, v1::RunReport* report) {
  const auto add = [&](const TracedLaunch& launch, std::string what, uint64_t value, uint64_t limit,
                       double share) {
    if (static_cast<double>(value) <= share * static_cast<double>(limit)) return;
    if (report->near_limits_size() == kMostOfEachKind) return;
    v1::NearLimit* near = report->add_near_limits();
    *near->mutable_call() = WithVerdict(kernel, launch);
    near->set_what(std::move(what));
    near->set_value(value);
    near->set_limit(limit);
  };
  for (int axis = 0; axis < 3; ++axis) {
    const auto extent = [axis](const TracedLaunch& each) { return each.launch.grid(axis); };
    const TracedLaunch& launch = Largest(launches, extent);
    add(launch, absl::StrCat("grid.", AxisName(axis)), extent(launch),
        kernel.gpu->device.caps().max_grid(axis), kNearGridLimit);
  }
  // A shared memory size that never changes was chosen for the GPU, and will not grow with input.
  const auto shared = [](const TracedLaunch& each) { return each.launch.dynamic_shared_bytes(); };
  const TracedLaunch& launch = Largest(launches, shared);
  if (std::ranges::all_of(launches, [&](auto* each) { return shared(*each) == shared(launch); })) {
    return;
  }
  const v1::Envelope envelope = VerdictOn(kernel, launch.launch).envelope();
  const bool opts_in = launch.launch.shared_opt_in() || launch.launch.has_shared_limit_bytes();
  add(launch, "dynamic shared bytes", shared(launch),
      opts_in ? envelope.max_dynamic_shared_bytes_opt_in() : envelope.max_dynamic_shared_bytes(),
      kNearSharedLimit);
}

void FindInefficiency(const TracedKernel& kernel, const Launches& launches, v1::RunReport* report) {
  const auto all = static_cast<double>(report->launches() + report->graph_nodes());
  if (kernel.launch_count < kFewestLaunches ||
      static_cast<double>(kernel.launch_count) < kLeastShare * all) {
    return;
  }
  v1::TracedCall call =
      WithVerdict(kernel, Largest(launches, [](const TracedLaunch& each) { return each.count; }));
  const v1::Verdict& verdict = call.verdict();
  if (verdict.envelope().spill_bytes() == 0 &&
      (!verdict.has_occupancy() || verdict.occupancy().fraction() > kLowOccupancy)) {
    return;
  }
  call.set_count(kernel.launch_count);
  *report->add_inefficient() = std::move(call);
}

}  // namespace

void FindRisks(const Ledger& ledger, v1::RunReport* report) {
  for (const std::shared_ptr<TracedKernel>& kernel : ledger.kernels()) {
    Launches taken;
    bool was_tried = false;
    kernel->ForEachLaunch([&](const TracedLaunch& launch) {
      if (launch.error.empty()) taken.push_back(&launch);
      was_tried |= launch.kind == v1::CALL_KIND_LAUNCH || launch.kind == v1::CALL_KIND_GRAPH_NODE ||
                   (launch.kind == v1::CALL_KIND_FAULT && !launch.launch.grid().empty());
    });
    report->set_kernels(report->kernels() + was_tried);
    if (taken.empty()) continue;
    // NVIDIA's libraries fit their launches to the GPU, and a job can change nothing in them.
    if (kernel->basis == TracedKernel::Basis::kNothing ||
        (kernel->code != nullptr && kernel->code->is_nvidia())) {
      continue;
    }
    FindHazards(*kernel, taken, report);
    FindNearLimits(*kernel, taken, report);
    FindInefficiency(*kernel, taken, report);
  }
  std::ranges::stable_sort(*report->mutable_inefficient(), std::greater(), &v1::TracedCall::count);
  std::ranges::stable_sort(
      *report->mutable_near_limits(), std::greater(), [](const v1::NearLimit& near) {
        return static_cast<double>(near.value()) / static_cast<double>(near.limit());
      });
}

}  // namespace launchgate
