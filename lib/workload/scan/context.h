#pragma once

#include <algorithm>

#include "launchgate/scan.h"
#include "lib/base/parallel.h"
#include "lib/base/task_pool.h"
#include "lib/workload/scan/budget.h"
#include "lib/workload/scan/buffer_pool.h"
#include "lib/workload/scan/kernel_table.h"

namespace launchgate {

// What the threads of one scan share.
class ScanContext {
 public:
  explicit ScanContext(const ScanOptions& options)
      : options(options), budget(options.limits), pool(std::min(UsableCpus(), kMostThreads)) {}

  // Whose platform is taken of an image. It may be empty.
  const std::string& processor() const {
    const bool by_device = options.check.processor().empty() && !options.devices.empty();
    return by_device ? options.devices.front().processor() : options.check.processor();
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
