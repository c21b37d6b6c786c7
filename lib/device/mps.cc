#include "lib/device/mps.h"

#include <algorithm>

#include "lib/base/capability.h"

namespace launchgate {
namespace {

// The driver gives out pairs of SMs, rounding down, and on Hopper at least a portable cluster's.
int SmsOfShare(const v1::CudaDeviceCaps& caps, int percent) {
  const int least = CapabilityOf(caps) == 90 ? 8 : 2;
  return std::min(std::max(caps.sm_count() * percent / 100 / 2 * 2, least), caps.sm_count());
}

}  // namespace

void ApplyMpsShare(int replicas, v1::Device* device) {
  v1::CudaDeviceCaps& caps = *device->mutable_caps();
  if (replicas == 0 || caps.mig() || caps.mps_replicas() != 0) return;
  caps.set_mps(true);
  caps.set_mps_replicas(replicas);
  caps.set_sm_count(SmsOfShare(caps, 100 / replicas));
  caps.mutable_derived()->mutable_neutral()->set_compute_units(caps.sm_count());
  // The plugin's limit is in whole MiB.
  caps.set_total_memory_bytes(caps.total_memory_bytes() / replicas >> 20 << 20);
  // The table is the whole GPU's.
  caps.clear_cluster_table();
}

}  // namespace launchgate
