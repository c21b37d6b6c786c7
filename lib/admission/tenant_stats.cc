#include "lib/admission/tenant_stats.h"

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
  Entry& entry = named_[label];
  if (entry.tenant == nullptr) entry.tenant = std::make_shared<Tenant>(label);
  return entry.tenant;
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
