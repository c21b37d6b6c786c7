// Seeded properties of the policy. Under UBSan they also show that no input overflows.

#include "absl/strings/str_cat.h"
#include "lib/policy/assess/assess.h"
#include "lib/policy/plan.h"
#include "lib/policy/shape.h"
#include "lib/policy/verdict.h"
#include "tests/fixtures.h"
#include "tests/policy/draw.h"

namespace launchgate {
namespace {

bool HasClusterDirectives(const v1::KernelFacts& kernel) {
  return !kernel.required_cluster().empty() || kernel.explicit_cluster() ||
         kernel.max_cluster_rank() != 0;
}

template <typename Check>
void ForManyLaunches(int kernels, Check check) {
  const std::vector<v1::Device> devices = LoadProfiles({"all"}).value();
  Draw draw;
  for (int i = 0; i < kernels && !::testing::Test::HasFailure(); ++i) {
    const v1::ModuleFacts module = draw.Module();
    const ResolvedKernel kernel(devices[i % devices.size()], module, &module.kernels(0), "");
    for (int n = 0; n < 10; ++n) {
      const v1::Launch launch = draw.Launch();
      check(kernel, launch, ParseLaunch(launch).value(), draw);
    }
  }
}

TEST(Properties, EverySuggestionIsAdmittedAndHonest) {
  int suggestions = 0;
  int safe = 0;
  ForManyLaunches(5000, [&](const ResolvedKernel& resolved, const v1::Launch& launch,
                            const LaunchSpec& spec, Draw&) {
    v1::Verdict verdict;
    WriteVerdict(resolved, launch, spec, {}, &verdict);
    if (!verdict.has_suggestion()) return;
    ++suggestions;
    const LaunchSpec advised = ParseLaunch(verdict.suggestion().launch()).value();
    EXPECT_EQ(Assess(resolved.model, advised, {}).decision, v1::DECISION_ADMIT)
        << launch.DebugString();
    EXPECT_TRUE(advised.cooperative || !spec.cooperative);
    // All of a launch that a kernel can read, from its special registers.
    const auto observed = [](const LaunchSpec& s) {
      return std::tuple(s.grid, s.block, s.cluster, s.dynamic_shared_bytes, s.cooperative);
    };
    EXPECT_EQ(verdict.suggestion().safe(), observed(advised) == observed(spec))
        << launch.DebugString();
    safe += verdict.suggestion().safe() ? 1 : 0;
  });
  EXPECT_GT(suggestions, 10000);
  EXPECT_GT(safe, 500);
}

// Every other GPU is tried, with the same kernel or, where there are several images, any other.
TEST(Properties, WhatFailsOnAnyGpuIsAdmittedOnNone) {
  std::vector<std::string> names = BuiltInProfileNames();
  for (const Architecture& row : kArchitectures)
    names.push_back(absl::StrCat("sm_", row.compute_capability));
  const std::vector<v1::Device> devices = LoadProfiles(names).value();
  Draw draw;
  int claims = 0;
  for (size_t i = 0; i < 6000 && !HasFailure(); ++i) {
    v1::ModuleFacts module = draw.Module();
    const bool several = i % 3 != 0;
    for (int images = several ? 2 : 1; images > 0; --images) module.add_images();
    const v1::Launch launch = draw.Launch();
    const LaunchSpec spec = ParseLaunch(launch).value();
    v1::Verdict verdict;
    WriteBriefVerdict({devices[i % devices.size()], module, &module.kernels(0), ""}, spec, {},
                      &verdict);
    const auto& broken = verdict.violations();
    if (std::ranges::find(broken, v1::SCOPE_ANY_GPU, &v1::Violation::scope) == broken.end())
      continue;
    ++claims;
    for (const v1::Device& device : devices) {
      // Code with cluster directives does not load where there are no clusters.
      if (!several && !device.caps().cluster_launch() && HasClusterDirectives(module.kernels(0)))
        continue;
      const v1::ModuleFacts other = several ? draw.Module() : module;
      EXPECT_NE(
          Assess(ResolvedKernel(device, other, &other.kernels(0), "").model, spec, {}).decision,
          v1::DECISION_ADMIT)
          << device.profile() << launch.DebugString() << verdict.DebugString();
    }
  }
  EXPECT_GT(claims, 1500);
}

TEST(Properties, NoOverflowGetsALaunchAdmitted) {
  int admitted = 0;
  ForManyLaunches(10000, [&](const ResolvedKernel& resolved, const v1::Launch&,
                             const LaunchSpec& spec, Draw&) {
    const Assessment a = Assess(resolved.model, spec, {});
    EXPECT_LT(a.finding_count, a.finding_slots.size());
    if (a.decision != v1::DECISION_ADMIT) return;
    ++admitted;
    // In floating point, which cannot wrap.
    const auto product = [](const Dim3& d) { return static_cast<double>(d.x) * d.y * d.z; };
    EXPECT_LE(product(a.block), 1024);
    EXPECT_LE(product(a.block) * resolved.model.kernel.registers_per_thread, 65536);
    EXPECT_LE(product(a.cluster), 16);
    EXPECT_LE(
        static_cast<double>(spec.dynamic_shared_bytes) + resolved.model.kernel.static_shared_bytes,
        232448);
    EXPECT_GT(a.blocks_per_sm, 0U);
    EXPECT_TRUE(!spec.cooperative || product(spec.grid) <= 32.0 * resolved.model.device.sm_count);
  });
  EXPECT_GT(admitted, 5000);
}

// With a carveout the driver itself is not monotonic: it grows the carveout to fit one block.
TEST(Properties, AskingForMoreNeverRaisesOccupancy) {
  ForManyLaunches(5000, [](const ResolvedKernel& resolved, const v1::Launch&,
                           const LaunchSpec& spec, Draw& draw) {
    const BlockDemand demand = resolved.model.Demand(std::max<uint64_t>(Volume(spec.block), 1),
                                                     spec.dynamic_shared_bytes, -1);
    const auto grown = [](uint32_t value, uint64_t by) {
      return std::min<uint64_t>(SaturatingSum(value, by), UINT32_MAX);
    };
    std::array<BlockDemand, 4> more = {demand, demand, demand, demand};
    more[0].threads = SaturatingSum(demand.threads, draw.Number(200));
    more[1].dynamic_shared_bytes = SaturatingSum(demand.dynamic_shared_bytes, draw.Number(20000));
    more[2].registers_per_thread = grown(demand.registers_per_thread, draw.Number(40));
    more[3].barriers = grown(demand.barriers, draw.Number(4));
    for (const BlockDemand& larger : more) {
      EXPECT_LE(BlocksPerSm(resolved.model.device, larger).blocks,
                BlocksPerSm(resolved.model.device, demand).blocks);
    }
  });
}

TEST(Properties, PlannedSharedBytesAreExactlyTheMost) {
  int steps = 0;
  ForManyLaunches(
      100, [&](const ResolvedKernel& resolved, const v1::Launch& launch, LaunchSpec spec, Draw&) {
        v1::Plan plan;
        WritePlan(resolved, launch, spec, {}, &plan);
        spec.shared_opt_in = true;
        spec.shared_limit_bytes.reset();
        if (spec.shared_carveout_percent != -1) return;
        for (const v1::SharedMemoryStep& step : plan.shared_memory()) {
          ++steps;
          spec.dynamic_shared_bytes = step.max_dynamic_shared_bytes();
          EXPECT_GE(Assess(resolved.model, spec, {}).blocks_per_sm, step.blocks_per_sm());
          ++spec.dynamic_shared_bytes;
          EXPECT_LT(Assess(resolved.model, spec, {}).blocks_per_sm, step.blocks_per_sm());
        }
      });
  EXPECT_GT(steps, 500);
}

}  // namespace
}  // namespace launchgate
