#include "lib/admission/tenant_stats.h"

#include <algorithm>

#include "lib/base/text.h"

namespace launchgate {

std::shared_ptr<Tenant> TenantStats::Find(std::string_view name) {
  if (name.empty() || name == none_->label) return none_;
  if (name == other_->label) return other_;
  const std::string label = Printable(name);
  {
    const ReaderMutexLock lock(mutex_);
    if (const auto found = named_.find(label); found != named_.end()) return found->second.tenant;
    if (named_.size() >= max_tenants_) return other_;
  }
  const MutexLock lock(mutex_);
  if (named_.size() >= max_tenants_ && !named_.contains(label)) return other_;
  return Place(label).tenant;
}

std::shared_ptr<Tenant> TenantStats::FindRejected(std::string_view name, Clock::time_point now) {
  if (name.empty() || name == none_->label || name == other_->label) return Find(name);
  const std::string label = Printable(name);
  const MutexLock lock(mutex_);
  if (named_.size() >= max_tenants_ && !named_.contains(label)) {
    const auto calmest = std::ranges::min_element(
        named_, {}, [](const auto& labelled) { return labelled.second.last_reject; });
    if (calmest == named_.end() || calmest->second.last_reject > now - kRejectKeepsPlace) {
      return other_;
    }
    named_.erase(calmest);
  }
  Entry& entry = Place(label);
  entry.last_reject = now;
  return entry.tenant;
}

TenantStats::Entry& TenantStats::Place(const std::string& label) {
  Entry& entry = named_[label];
  if (entry.tenant == nullptr) entry.tenant = std::make_shared<Tenant>(label);
  return entry;
}

std::vector<std::shared_ptr<const Tenant>> TenantStats::Collect(Clock::time_point now) {
  std::vector<std::shared_ptr<const Tenant>> tenants = {none_, other_};
  const MutexLock lock(mutex_);
  absl::erase_if(named_, [&](auto& labelled) {
    Entry& entry = labelled.second;
    uint64_t verdicts = 0;
    for (const Counter& counter : entry.tenant->verdicts) verdicts += counter.value();
    if (std::exchange(entry.verdicts, verdicts) != verdicts) entry.since = now;
    const bool idle = now - entry.since >= kLongestIdle;
    if (!idle) tenants.push_back(entry.tenant);
    return idle;
  });
  return tenants;
}

}  // namespace launchgate
