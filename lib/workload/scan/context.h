#pragma once

#include <algorithm>

#include "launchgate/scan.h"
#include "lib/base/parallel.h"
#include "lib/base/processor.h"
#include "lib/base/task_pool.h"
#include "lib/workload/scan/budget.h"
#include "lib/workload/scan/buffer_pool.h"
#include "lib/workload/scan/kernel_table.h"
#include "lib/workload/scan/layer_cache.h"

namespace launchgate {

// What the threads of one scan share.
class ScanContext {
 public:
  explicit ScanContext(const ScanOptions& options)
      : options(options),
        budget(options.limits, options.cancelled),
        pool(std::min(UsableCpus(), kMostThreads)) {}

  // The processors of the hosts whose platforms are read of an image.
  std::vector<std::string> Hosts() const {
    std::vector<std::string> hosts;
    hosts.reserve(options.devices.size());
    for (const v1::Device& device : options.devices) hosts.push_back(device.processor());
    if (!options.check.processor().empty()) hosts = {options.check.processor()};
    if (hosts.empty() || options.all_platforms) {
      hosts.insert(hosts.end(), kGpuHostProcessors.begin(), kGpuHostProcessors.end());
    }
    return hosts;
  }

  void ReportProgress(std::string_view name, uint64_t more_images = 0) {
    if (!options.on_progress) return;
    const MutexLock lock(mutex_);
    images_ += more_images;
    options.on_progress({budget.entries(), images_, name});
  }

  const ScanOptions& options;
  Budget budget;
  KernelTable kernels;
  LayerCache layers{options, kernels, budget};
  BufferPool buffers{kImageMemoryBytes};

 private:
  static constexpr int kMostThreads = 16;
  // Or one image, if that is larger.
  static constexpr size_t kImageMemoryBytes = 256 << 20;

  Mutex mutex_;
  uint64_t images_ ABSL_GUARDED_BY(mutex_) = 0;

 public:
  // Last, since its tasks use all the rest.
  TaskPool pool;
};

}  // namespace launchgate
