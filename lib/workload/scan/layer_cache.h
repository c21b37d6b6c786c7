// Keeps what scans found in the layers of container images, by the digest of each layer's bytes.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>

#include "lib/workload/scan/budget.h"
#include "lib/workload/scan/disk_cache.h"
#include "lib/workload/scan/kernel_table.h"

namespace launchgate {

struct Content;

// A hash of the source code that reads layers. The build defines it.
extern const char* const kReaderVersion;

// Safe from many threads. The arguments must outlive the cache.
class LayerCache {
 public:
  LayerCache(const ScanOptions& options, KernelTable& kernels, Budget& budget);

  // Null if no sound entry is there.
  std::shared_ptr<const Content> Find(const std::string& digest);

  // For a file that was passed over for the digest in its name, and turned out to have other bytes.
  void NoteFalseHit() { had_false_hit_ = true; }
  bool had_false_hit() const { return had_false_hit_; }

  // For a layer that was read to its end, and whose content has the digest of those bytes.
  void Remember(const Content& layer);
  // Writes the remembered layers, once the scan's tasks have ended. A scan that failed does so too,
  // so that the next one gets further.
  void Store();

 private:
  std::string KeyOf(const std::string& digest) const;

  const ScanOptions& options_;
  // Off with a compiler too, since what that makes of PTX depends on more than the layer.
  const bool is_on_;
  const DiskCache disk_;
  KernelTable& kernels_;
  Budget& budget_;
  std::atomic<bool> had_false_hit_ = false;
  Mutex mutex_;
  std::map<std::string, std::shared_ptr<const Content>> remembered_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace launchgate
