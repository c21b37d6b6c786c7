#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>

#include "absl/container/node_hash_map.h"
#include "lib/base/mutex.h"

namespace launchgate {

struct CacheUsage {
  uint64_t bytes = 0;
  uint64_t entries = 0;
  uint64_t evictions = 0;
};

// A cache bounded in bytes. It evicts by the second-chance (clock) algorithm, so a look-up only
// sets a flag and readers never wait for one another. Thread-safe.
template <typename Key, typename Value>
class Cache {
 public:
  explicit Cache(uint64_t max_bytes) : max_bytes_(max_bytes) {}

  uint64_t max_bytes() const { return max_bytes_; }

  // Null on a miss.
  std::shared_ptr<const Value> Find(const Key& key) const {
    const ReaderMutexLock lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    found->second.used.store(true, std::memory_order_relaxed);
    return found->second.value;
  }

  // `heap_bytes` is the memory that the key and the value own. An entry that is already there
  // stays, and a value larger than the whole cache is not kept.
  void Insert(const Key& key, std::shared_ptr<const Value> value, uint64_t heap_bytes) {
    const uint64_t bytes = heap_bytes + sizeof(Key) + kEntryOverhead;
    const MutexLock lock(mutex_);
    if (bytes > max_bytes_ || entries_.contains(key)) return;
    while (bytes_ + bytes > max_bytes_) EvictOrSpareOldest();
    auto& added = *entries_.try_emplace(key).first;
    added.second.value = std::move(value);
    added.second.bytes = bytes;
    queue_.push_back(&added);
    bytes_ += bytes;
  }

  CacheUsage usage() const {
    const ReaderMutexLock lock(mutex_);
    return {bytes_, entries_.size(), evictions_};
  }

 private:
  // The entry, its slots in the map and the queue, and the shared pointer's count.
  static constexpr uint64_t kEntryOverhead = 128;

  struct Entry {
    std::shared_ptr<const Value> value;
    uint64_t bytes = 0;
    mutable std::atomic<bool> used = false;
  };
  using Map = absl::node_hash_map<Key, Entry>;

  void EvictOrSpareOldest() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const typename Map::value_type* oldest = queue_.front();
    queue_.pop_front();
    if (oldest->second.used.exchange(false)) return queue_.push_back(oldest);
    bytes_ -= oldest->second.bytes;
    ++evictions_;
    entries_.erase(entries_.find(oldest->first));
  }

  const uint64_t max_bytes_;
  mutable SharedMutex mutex_;
  Map entries_ ABSL_GUARDED_BY(mutex_);
  // Oldest first.
  std::deque<const typename Map::value_type*> queue_ ABSL_GUARDED_BY(mutex_);
  uint64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t evictions_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace launchgate
