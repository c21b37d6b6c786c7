// Prepared checks take short cuts, in C++ and in C. These hold them equal to the rules.

#include "lib/policy/assess/prepared_model.h"

#include "absl/strings/str_cat.h"
#include "lib/policy/assess/assess.h"
#include "lib/policy/assess/blob.h"
#include "lib/policy/resolved_kernel.h"
#include "tests/c_library.h"
#include "tests/fixtures.h"
#include "tests/policy/draw.h"

namespace launchgate {
namespace {

std::vector<v1::Device> EveryKindOfDevice() {
  std::vector<std::string> names = BuiltInProfileNames();
  for (const int capability : {50, 60, 90, 107, 130})
    names.push_back(absl::StrCat("sm_", capability));
  std::vector<v1::Device> devices = LoadProfiles(names).value();
  // Figures that no GPU has, and that a saved profile may.
  v1::CudaDeviceCaps* odd = devices.emplace_back(Profile("h100-sxm")).mutable_caps();
  odd->set_warp_size(24);
  odd->set_max_threads_per_block(2000);
  odd->set_shared_bytes_per_block(40001);
  odd->set_reserved_shared_bytes_per_block(1000);
  odd->set_cooperative_launch(false);
  return devices;
}

// What Draw leaves alone, since it bears only on the short cuts.
void Vary(Draw& draw, v1::KernelFacts* kernel, v1::Device* device) {
  kernel->set_uses_tensor_memory(draw.OneIn(8));
  kernel->set_syncs_grid(draw.OneIn(8));
  if (draw.OneIn(8)) kernel->set_stub(static_cast<v1::Stub>(1));
  if (draw.OneIn(4)) kernel->set_spill_bytes(draw.Number(100));
  if (draw.OneIn(2)) device->set_source(v1::SOURCE_LIVE);
  if (draw.OneIn(30)) device->mutable_caps()->set_compute_mode(v1::COMPUTE_MODE_PROHIBITED);
}

void Vary(Draw& draw, const KernelModel& model, LaunchSpec* spec) {
  if (model.kernel.required_block != kNoShape && draw.OneIn(2)) {
    spec->block = model.kernel.required_block;
  }
  if (draw.OneIn(10))
    spec->dynamic_shared_bytes = model.MaxDynamicSharedBytes(*spec) + draw.Number(2) - 1;
  if (draw.OneIn(2) && spec->cluster != kNoShape) {
    for (int axis = 0; axis < 3; ++axis) spec->grid[axis] = spec->cluster[axis] * draw.Number(40);
  }
  // In C that value means "not set".
  if (spec->shared_limit_bytes == LAUNCHGATE_UNSET) --*spec->shared_limit_bytes;
  if (draw.OneIn(20)) spec->memory_budget_bytes = draw.Number(2000);
  if (draw.OneIn(20)) spec->min_compute_capability = 90;
  if (draw.OneIn(20)) spec->driver_cuda_version = 110;
  if (draw.OneIn(20)) spec->tensor_memory_columns = 512;
  if (draw.OneIn(20)) spec->known_spill_bytes = 8;
  spec->requires_tensor_cores = draw.OneIn(20);
  if (!spec->contract.has_value()) return;
  if (draw.OneIn(4)) spec->contract->min_occupancy = 0.5;
  if (draw.OneIn(4)) spec->contract->max_registers = 64;
  if (draw.OneIn(4)) spec->contract->max_local_bytes = 64;
  if (draw.OneIn(4)) spec->contract->max_spill_bytes = 4;
}

std::string BlobOf(const BlobContents& contents) {
  std::string blob(WriteBlob(contents, {}), '\0');
  WriteBlob(contents, blob);
  return blob;
}

auto Figures(const Assessment& a) {
  std::vector<std::tuple<int, int, uint64_t, uint64_t>> findings;
  for (const Finding& f : a.findings()) findings.emplace_back(f.code, f.axis, f.requested, f.limit);
  const auto& [decision, reason, error, stub, grid_sync_fails, block, cluster, grid_blocks, threads,
               blocks_per_sm, limiters, clusters, resident, local, available, count, slots] = a;
  return std::tuple(decision, reason, error, stub, grid_sync_fails, block, cluster, grid_blocks,
                    threads, blocks_per_sm, limiters, clusters, resident, local, available,
                    findings);
}

void ExpectSame(const launchgate_result& result, const Assessment& a) {
  EXPECT_EQ(static_cast<int>(result.decision), a.decision);
  EXPECT_EQ(result.reason, a.unknown_reason);
  EXPECT_EQ(result.stub, a.stub);
  EXPECT_EQ(result.grid_sync_fails, a.grid_sync_fails);
  EXPECT_EQ(result.driver_error, a.driver_error);
  const auto figure = [](std::optional<uint64_t> known) {
    return known.value_or(LAUNCHGATE_UNSET);
  };
  EXPECT_EQ(result.blocks_per_sm, figure(a.blocks_per_sm));
  EXPECT_EQ(result.active_clusters, figure(a.active_clusters));
  EXPECT_EQ(result.resident_blocks, figure(a.resident_blocks));
  ASSERT_EQ(result.violation_count, a.finding_count);
  for (size_t i = 0; i < a.finding_count; ++i) {
    const auto& [code, scope, axis, requested, limit] = result.violations[i];
    const Finding& f = a.finding_slots[i];
    EXPECT_EQ(std::tuple(code, axis, requested, limit),
              std::tuple(f.code, f.axis, f.requested, f.limit));
  }
}

TEST(PreparedModel, GivesWhatTheRulesGiveAndSoDoesTheCLibrary) {
  const std::vector<v1::Device> devices = EveryKindOfDevice();
  // The one with a cluster table.
  const v1::Device h100 = Profile("h100-sxm");
  Draw draw;
  int plain = 0;
  int plain_clusters = 0;
  for (size_t i = 0; i < 1000; ++i) {
    v1::ModuleFacts module = draw.Module();
    v1::Device device = i % 3 == 0 ? h100 : devices[i % devices.size()];
    Vary(draw, module.mutable_kernels(0), &device);
    if (draw.OneIn(30)) module.set_relocatable(true);
    if (draw.OneIn(30)) module.set_stand_in_target("sm_75");
    const ResolvedKernel resolved(device, module, &module.kernels(0), "");
    const KernelModel& model = resolved.model;
    const PreparedModel prepared(model);
    const CKernel c_kernel = OpenBlob(BlobOf({model.device, model.module, model.kernel}));
    for (int n = 0; n < 200; ++n) {
      LaunchSpec spec = ParseLaunch(draw.Launch()).value();
      Vary(draw, model, &spec);
      const uint64_t free = draw.OneIn(8) ? draw.Number(2000) : uint64_t{1} << 34;
      device.set_free_memory_bytes(free);
      if (free == PreparedModel::kNoReading) device.clear_free_memory_bytes();
      const Assessment expected = Assess(model, spec, ConditionsOf(device));
      EXPECT_EQ(Figures(prepared.Assess(spec, free)), Figures(expected));
      if (PreparedModel::IsPlain(spec)) {
        const PlainLaunch part = PreparedModel::PlainPartOf(spec);
        plain += spec.cluster == kNoShape && prepared.AdmitPlain(part, free).resident_blocks != 0
                     ? 1
                     : 0;
        plain_clusters +=
            prepared.AdmitClusters(part, spec.cluster, free).resident_blocks != 0 ? 1 : 0;
      }

      launchgate_result result;
      launchgate_kernel_update(c_kernel.get(), 0, free);
      EXPECT_EQ(CheckInC(c_kernel, spec, &result), expected.decision == kAdmit);
      ExpectSame(result, expected);
      ASSERT_FALSE(HasFailure()) << device.profile() << module.DebugString() << n;
    }
  }
  EXPECT_GT(plain, 4000);
  EXPECT_GT(plain_clusters, 200);
}

TEST(PreparedModel, ItsTableHasTheCalculatorsAnswers) {
  Draw draw;
  for (const v1::Device& device : EveryKindOfDevice()) {
    const v1::ModuleFacts module = draw.Module();
    const ResolvedKernel resolved(device, module, &module.kernels(0), "");
    const KernelModel& model = resolved.model;
    if (!model.occupancy_known) continue;
    const OccupancyTable table(model.device, model.Demand(1, 0, -1));
    int misses = 0;
    for (uint32_t bytes = 0; bytes <= model.max_dynamic_shared_opt_in;
         bytes += draw.OneIn(2) ? 1 : 30) {
      const uint32_t threads = 1 + bytes * 7 % 1024;
      const std::optional<BlockCount> found = table.Find(threads, bytes);
      misses += found.has_value() ? 0 : 1;
      if (!found.has_value()) continue;
      ASSERT_EQ(found, BlocksPerSm(model.device, model.Demand(threads, bytes, -1)))
          << device.profile() << " " << threads << " " << bytes;
    }
    EXPECT_EQ(misses == 0, model.device.warp_size == 32) << device.profile();
  }
}

}  // namespace
}  // namespace launchgate
