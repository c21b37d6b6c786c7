#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "absl/container/flat_hash_map.h"

namespace launchgate {

// A cache bounded in bytes. It evicts by second chance, so that a look-up only sets a flag and
// readers never wait for one another. Thread-safe.
template <typename Value>
class ClockCache {
 public:
  explicit ClockCache(uint64_t max_bytes) : max_bytes_(max_bytes) {}

  std::shared_ptr<const Value> Find(std::string_view key) const {
    const std::shared_lock lock(mutex_);
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return nullptr;
    found->second->used.store(true, std::memory_order_relaxed);
    return found->second->value;
  }

  // Keeps an entry that is already there. A value larger than the whole cache is not kept.
  void Insert(const std::string& key, std::shared_ptr<const Value> value, uint64_t value_bytes) {
    const uint64_t bytes = value_bytes + key.size() + kEntryOverhead;
    const std::scoped_lock lock(mutex_);
    if (bytes > max_bytes_ || by_key_.contains(key)) return;
    while (bytes_ + bytes > max_bytes_) {
      Entry& oldest = entries_.front();
      if (oldest.used.exchange(false)) {
        entries_.splice(entries_.end(), entries_, entries_.begin());
        continue;
      }
      bytes_ -= oldest.bytes;
      ++evictions_;
      by_key_.erase(oldest.key);
      entries_.pop_front();
    }
    const Entry& entry = entries_.emplace_back(key, std::move(value), bytes);
    by_key_.emplace(entry.key, &entry);
    bytes_ += bytes;
  }

  struct Use {
    uint64_t bytes = 0;
    uint64_t entries = 0;
    uint64_t evictions = 0;
  };

  Use use() const {
    const std::shared_lock lock(mutex_);
    return {bytes_, entries_.size(), evictions_};
  }

 private:
  // The list's node, the map's slot and the shared pointer's count.
  static constexpr uint64_t kEntryOverhead = 192;

  struct Entry {
    std::string key;
    std::shared_ptr<const Value> value;
    uint64_t bytes;
    mutable std::atomic<bool> used = false;
  };

  const uint64_t max_bytes_;
  mutable std::shared_mutex mutex_;
  std::list<Entry> entries_;
  absl::flat_hash_map<std::string_view, const Entry*> by_key_;
  uint64_t bytes_ = 0;
  uint64_t evictions_ = 0;
};

}  // namespace launchgate
