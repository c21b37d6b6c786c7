#include "lib/device/caps.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "lib/base/architectures.h"
#include "lib/base/arithmetic.h"
#include "lib/base/capability.h"
#include "lib/base/digest.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

absl::Status CheckRanges(v1::Source source, const v1::CudaDeviceCaps& caps) {
  absl::Status status;
  const auto within = [&](std::string_view name, int64_t value, int64_t low, int64_t high) {
    if (value >= low && value <= high) return;
    status.Update(absl::InvalidArgumentError(
        absl::StrCat(name, " is ", value, ", and must be from ", low, " to ", high)));
  };
  const int64_t least_if_live = source == v1::SOURCE_LIVE && !caps.mig() ? 1 : 0;
  const int64_t least_if_measured = source == v1::SOURCE_PUBLISHED ? 0 : 1;
  within("compute_major", caps.compute_major(), 1, 99);
  within("compute_minor", caps.compute_minor(), 0, 9);
  within("total_memory_bytes", static_cast<int64_t>(caps.total_memory_bytes()), least_if_measured,
         INT64_MAX);
  within("warp_size", caps.warp_size(), 1, kMostWarpSize);
  within("max_threads_per_block", caps.max_threads_per_block(), caps.warp_size(),
         kMostThreadsPerBlock);
  within("max_threads_per_sm", caps.max_threads_per_sm(), caps.warp_size(), kMostThreadsPerSm);
  within("the number of axes of max_block", caps.max_block_size(), 3, 3);
  within("the number of axes of max_grid", caps.max_grid_size(), 3, 3);
  for (const int extent : caps.max_block()) within("an axis of max_block", extent, 1, INT32_MAX);
  for (const int extent : caps.max_grid()) within("an axis of max_grid", extent, 1, INT32_MAX);
  within("max_blocks_per_sm", caps.max_blocks_per_sm(), 1, kMostBlocksPerSm);
  within("sm_count", caps.sm_count(), least_if_measured, 1 << 16);
  within("shared_bytes_per_block", caps.shared_bytes_per_block(), 1, kMostSmBytes);
  within("shared_bytes_per_block_opt_in", caps.shared_bytes_per_block_opt_in(),
         caps.shared_bytes_per_block(), kMostSmBytes);
  within("reserved_shared_bytes_per_block", caps.reserved_shared_bytes_per_block(), 0,
         kMostSmBytes);
  within("shared_bytes_per_sm", caps.shared_bytes_per_sm(), 1, kMostSmBytes);
  within("registers_per_block", caps.registers_per_block(), 1, kMostSmBytes);
  within("registers_per_sm", caps.registers_per_sm(), 1, kMostSmBytes);
  within("registers_per_thread", caps.registers_per_thread(), 1, 1024);
  within("copy_engines", caps.copy_engines(), 0, INT32_MAX);
  within("l2_bytes", caps.l2_bytes(), least_if_live, INT32_MAX);
  within("memory_clock_khz", caps.memory_clock_khz(), least_if_live, INT32_MAX);
  within("memory_bus_bits", caps.memory_bus_bits(), least_if_live, INT32_MAX);
  for (int row = 0; row < caps.cluster_table_size(); ++row) {
    const v1::ClusterOccupancy& entry = caps.cluster_table(row);
    within("blocks_per_sm in a row of cluster_table", entry.blocks_per_sm(), row + 1, row + 1);
    within("the length of a row of cluster_table", entry.active_clusters_size(), 1, 1024);
    for (const int count : entry.active_clusters()) within("active_clusters", count, 0, INT32_MAX);
  }
  return status;
}

void Derive(v1::CudaDeviceCaps* caps) {
  const int capability = CapabilityOf(*caps);
  caps->clear_derived();
  v1::DerivedCaps* derived = caps->mutable_derived();
  derived->set_native_sm(absl::StrCat("sm_", capability));
  derived->set_ptx_target(PtxTarget(capability));
  // Two transfers a cycle, of eight bits a byte.
  derived->set_peak_bandwidth_bytes_per_second(
      SaturatingProduct(uint64_t{250} * caps->memory_clock_khz(), caps->memory_bus_bits()));
  derived->set_f16(capability >= 53);
  derived->set_bf16(capability >= 80);
  derived->set_tensor_cores(capability >= 70);
  derived->set_tensor_memory_columns(ArchitectureOf(capability).tensor_memory_columns);

  v1::NeutralProfile* neutral = derived->mutable_neutral();
  neutral->set_max_workgroup_invocations(caps->max_threads_per_block());
  *neutral->mutable_max_workgroup_size() = caps->max_block();
  *neutral->mutable_max_workgroup_count() = caps->max_grid();
  neutral->set_max_workgroup_memory_bytes(caps->shared_bytes_per_block());
  neutral->set_subgroup_size(caps->warp_size());
  neutral->set_compute_units(caps->sm_count());
  neutral->set_shared_memory_banks(32);
  neutral->set_shared_memory_bank_bytes(4);
}

// The fields are listed by hand, so that a new one does not change every node's fingerprint.
std::string VerdictFigures(const v1::CudaDeviceCaps& c) {
  std::string text = absl::StrJoin(
      std::tuple(c.name(), c.compute_major(), c.compute_minor(), c.total_memory_bytes(),
                 c.driver_version(), c.driver_cuda_version(), static_cast<int>(c.compute_mode()),
                 c.max_threads_per_block(), c.max_threads_per_sm(),
                 absl::StrJoin(c.max_block(), "x"), absl::StrJoin(c.max_grid(), "x"),
                 c.max_blocks_per_sm(), c.warp_size(), c.sm_count(), c.shared_bytes_per_block(),
                 c.shared_bytes_per_block_opt_in(), c.reserved_shared_bytes_per_block(),
                 c.shared_bytes_per_sm(), c.registers_per_block(), c.registers_per_sm(),
                 c.cooperative_launch(), c.cluster_launch()),
      ",");
  for (const v1::ClusterOccupancy& row : c.cluster_table()) {
    absl::StrAppend(&text, ";", absl::StrJoin(row.active_clusters(), ","));
  }
  if (c.mps_replicas() != 0) absl::StrAppend(&text, ";mps=", c.mps_replicas());
  return text;
}

// The driver gives out pairs of SMs, rounding down, and on Hopper at least a portable cluster's.
int SmsOfShare(const v1::CudaDeviceCaps& caps, int percent) {
  const int least = CapabilityOf(caps) == 90 ? 8 : 2;
  return std::min(std::max(caps.sm_count() * percent / 100 / 2 * 2, least), caps.sm_count());
}

}  // namespace

absl::Status CompleteCaps(v1::Source source, v1::CudaDeviceCaps* caps) {
  if (caps->name().empty()) return absl::InvalidArgumentError("the device's name is empty");
  if (!caps->driver_cuda_version().empty() && ParseVersion(caps->driver_cuda_version()) == 0) {
    return absl::InvalidArgumentError("driver_cuda_version is not MAJOR.MINOR");
  }
  ABSL_RETURN_IF_ERROR(CheckRanges(source, *caps));
  Derive(caps);
  return absl::OkStatus();
}

void SetArchitectureLimits(v1::CudaDeviceCaps* caps) {
  const int capability = CapabilityOf(*caps);
  Architecture limits = kArchitectures.front();
  for (const Architecture& row : kArchitectures) {
    if (row.compute_capability <= capability) limits = row;
  }
  caps->set_compute_mode(v1::COMPUTE_MODE_DEFAULT);
  caps->set_max_threads_per_block(kMaxThreadsPerBlock);
  caps->mutable_max_block()->Assign(kMaxBlock.begin(), kMaxBlock.end());
  caps->mutable_max_grid()->Assign(kMaxGrid.begin(), kMaxGrid.end());
  caps->set_max_threads_per_sm(limits.max_threads_per_sm);
  caps->set_max_blocks_per_sm(limits.max_blocks_per_sm);
  caps->set_warp_size(32);
  caps->set_shared_bytes_per_block(48 * 1024);
  caps->set_shared_bytes_per_block_opt_in(limits.shared_bytes_per_block_opt_in);
  caps->set_shared_bytes_per_sm(limits.shared_bytes_per_sm);
  caps->set_reserved_shared_bytes_per_block(capability >= 80 ? 1024 : 0);
  caps->set_registers_per_block(limits.registers_per_block);
  caps->set_registers_per_sm(65536);
  caps->set_registers_per_thread(kMaxRegistersPerThread);
  caps->set_cooperative_launch(capability >= 60);
  caps->set_cluster_launch(capability >= 90);
  caps->set_concurrent_kernels(true);
}

void ApplyMpsShare(int replicas, v1::Device* device) {
  v1::CudaDeviceCaps& caps = *device->mutable_caps();
  if (replicas == 0 || caps.mig() || caps.mps_replicas() != 0) return;
  caps.set_mps(true);
  caps.set_mps_replicas(replicas);
  caps.set_sm_count(SmsOfShare(caps, 100 / replicas));
  caps.mutable_derived()->mutable_neutral()->set_compute_units(caps.sm_count());
  // The device plugin's memory limit is in whole MiB.
  caps.set_total_memory_bytes(caps.total_memory_bytes() / replicas >> 20 << 20);
  // The cluster table holds only for the whole GPU.
  caps.clear_cluster_table();
}

std::string PtxTarget(int compute_capability) {
  return absl::StrCat("sm_", compute_capability, compute_capability >= 90 ? "a" : "");
}

v1::Launch WithStatedDriver(const v1::Device& device, v1::Launch launch) {
  if (launch.driver_cuda_version().empty()) launch.set_driver_cuda_version(device.stated_driver());
  return launch;
}

std::string WhyUnusable(const v1::Device& device) {
  const bool drained = device.state() == v1::DEVICE_STATE_DRAINED;
  return absl::StrCat("the GPU is ", drained ? "" : "unhealthy: ", device.state_reason());
}

bool IsUsable(const v1::Device& device) {
  return device.state() == v1::DEVICE_STATE_READY ||
         device.state() == v1::DEVICE_STATE_CONTEXT_FAILED;
}

void KeepClusterTable(const v1::Device& before, v1::Device* now) {
  if (!now->caps_incomplete() || before.caps_incomplete() ||
      before.caps().uuid() != now->caps().uuid()) {
    return;
  }
  v1::CudaDeviceCaps caps = now->caps();
  *caps.mutable_cluster_table() = before.caps().cluster_table();
  if (VerdictFigures(caps) != VerdictFigures(before.caps())) return;
  *now->mutable_caps() = std::move(caps);
  now->set_caps_incomplete(false);
}

std::string Fingerprint(const google::protobuf::RepeatedPtrField<v1::Device>& devices) {
  std::set<std::string> kinds;
  for (const v1::Device& device : devices) {
    if (device.caps_incomplete()) return "";
    kinds.insert(VerdictFigures(device.caps()));
  }
  return Sha256(absl::StrJoin(kinds, "\n")).substr(0, 16);
}

}  // namespace launchgate
