#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/admission/stats.h"
#include "lib/base/mutex.h"
#include "lib/base/time.h"

namespace launchgate {

// The verdicts that count under one value of the `tenant` label.
struct Tenant : VerdictCounts {
  explicit Tenant(std::string label) : label(std::move(label)) {}

  const std::string label;
  const std::chrono::system_clock::time_point start = std::chrono::system_clock::now();
};

// Verdicts by tenant, for a bounded number of tenants. Thread-safe.
class TenantStats {
 public:
  // A tenant that has had no verdict for so long gives up its place.
  static constexpr std::chrono::hours kLongestIdle{24};

  // A tenant that has had no reject for so long makes way for one that has.
  static constexpr std::chrono::hours kRejectKeepsPlace{1};

  explicit TenantStats(uint64_t max_tenants) : max_tenants_(max_tenants) {}

  // "none" for no name, and "other" for a new one when every place is taken.
  std::shared_ptr<Tenant> Find(std::string_view name);
  // The same for a tenant that is being rejected, which may take the place of one that is not.
  std::shared_ptr<Tenant> FindRejected(std::string_view name, Clock::time_point now);

  // Every tenant, once the idle ones are forgotten. Idleness is noticed only here.
  std::vector<std::shared_ptr<const Tenant>> Collect(Clock::time_point now);

 private:
  struct Entry {
    std::shared_ptr<Tenant> tenant;
    // What Collect last saw, and since when.
    uint64_t verdicts = UINT64_MAX;
    Clock::time_point since;
    Clock::time_point last_reject = Clock::time_point::min();
  };

  Entry& Place(const std::string& label) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const uint64_t max_tenants_;
  const std::shared_ptr<Tenant> none_ = std::make_shared<Tenant>("none");
  const std::shared_ptr<Tenant> other_ = std::make_shared<Tenant>("other");
  SharedMutex mutex_;
  // By label.
  absl::flat_hash_map<std::string, Entry> named_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace launchgate
