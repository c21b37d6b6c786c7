#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "lib/admission/cache.h"
#include "lib/base/time.h"

namespace launchgate {

using ModuleBytes = std::shared_ptr<const std::string>;

// The bytes of modules, by digest: recent ones, those that a request or a compile holds, and those
// that a caller has been told to send. Thread-safe.
class ByteStore {
 public:
  // No upload is waited for longer than this.
  static constexpr Seconds kLongestUpload{30};

  struct Upload {
    // When its caller was told to send it.
    Clock::time_point asked;
    // Null if they never came.
    std::shared_future<ModuleBytes> bytes;
  };

  explicit ByteStore(uint64_t max_bytes) : cache_(max_bytes) {}

  // Null on a miss.
  ModuleBytes Find(const std::string& digest) const;

  // Returns the bytes even where they are too large to keep. With an `owner`, which the result
  // then keeps alive, only the cache gets a copy.
  ModuleBytes Insert(const std::string& digest, const std::string& bytes,
                     const std::shared_ptr<const void>& owner = nullptr);

  // The upload that was asked for within `patience`. Where there is none, this caller is to send
  // the bytes, and later callers join its upload.
  std::optional<Upload> JoinUpload(const std::string& digest, Seconds patience);

  CacheUsage usage() const { return cache_.usage(); }

 private:
  struct Expected {
    std::promise<ModuleBytes> promise;
    Upload upload{Clock::now(), promise.get_future()};
  };

  ModuleBytes FindInUse(const std::string& digest) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SweepIfDue() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Cache<std::string, std::string> cache_;

  mutable Mutex mutex_;
  absl::flat_hash_map<std::string, std::weak_ptr<const std::string>> in_use_
      ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, Expected> expected_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point next_sweep_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace launchgate
