#include "lib/admission/decision_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <deque>
#include <map>

#include "absl/log/log.h"
#include "google/protobuf/util/time_util.h"
#include "lib/admission/stats.h"
#include "lib/base/file.h"
#include "lib/base/json.h"
#include "lib/base/mutex.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

using google::protobuf::util::TimeUtil;

constexpr size_t kMostQueued = 8192;
// So many lines of each tenant in a period are taken even when others flood the log.
constexpr uint64_t kAssuredLines = 5;
// The log is flooded once a period has had the full rate of so many tenants, or half of the queue
// is in use.
constexpr uint64_t kTenantsAtFullRate = 50;
// In a period. Further ones share the rate of "other".
constexpr size_t kMostTenants = 2048;
constexpr Seconds kRatePeriod{60};
constexpr Seconds kDropReportPeriod{1};
constexpr Seconds kLongestFlush{1};

Fd OpenDestination(const std::string& name) {
  if (name == "stdout" || name == "stderr") {
    return Fd(fcntl(name == "stdout" ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
  }
  // A named pipe with no reader is an error, and not a wait. Writes may wait.
  Fd fd(open(name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0640));
  return fd.valid() && fcntl(fd.get(), F_SETFL, O_APPEND) == 0 ? std::move(fd) : Fd();
}

}  // namespace

class DecisionLog::Writer {
 public:
  Writer(Fd fd, const Options& options)
      : fd_(std::move(fd)),
        node_(Printable(options.node_name)),
        lines_in_period_(options.decision_log_lines) {}

  uint64_t Room(const std::string& tenant) {
    const MutexLock lock(mutex_);
    return RoomLocked(AccountOf(tenant));
  }

  void Add(const std::string& name, std::vector<v1::DecisionLogLine> lines, uint64_t left_out) {
    const google::protobuf::Timestamp now = TimeUtil::GetCurrentTime();
    const MutexLock lock(mutex_);
    const std::string tenant = AccountOf(name);
    const size_t taken = std::min(lines.size(), RoomLocked(tenant));
    taken_[tenant] += taken;
    taken_by_all_ += taken;
    for (v1::DecisionLogLine& line : std::span(lines).first(taken)) {
      *line.mutable_time() = now;
      queue_.push_back({tenant, std::move(line)});
    }
    Drop(tenant, lines.size() - taken + left_out);
    if (taken != 0) changed_.notify_all();
  }

  void Run() {
    while (std::optional<Queued> next = Next()) {
      next->line.set_node(node_);
      const bool ok = Write(next->line);
      const MutexLock lock(mutex_);
      if (const uint64_t count = next->line.dropped(); count != 0) {
        if (!ok && !stopping_) unreported_[next->tenant] += count;
      } else if (ok) {
        written.Add();
      } else {
        Drop(next->tenant, 1);
      }
    }
  }

  // Returns whether Run has ended.
  bool Stop() {
    const Clock::time_point deadline = After(kLongestFlush);
    const MutexLock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
    while (!ended_ && Clock::now() < deadline) changed_.wait_until(mutex_, deadline);
    return ended_;
  }

  Counter written;
  Counter dropped;

 private:
  using ByTenant = std::map<std::string, uint64_t>;
  struct Queued {
    std::string tenant;
    v1::DecisionLogLine line;
  };

  // The name under which a tenant's lines are counted in this period.
  std::string AccountOf(const std::string& tenant) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (Clock::now() >= period_end_) {
      period_end_ = After(kRatePeriod);
      taken_.clear();
      taken_by_all_ = 0;
    }
    return Bounded(tenant.empty() ? "none" : tenant, taken_);
  }

  static std::string Bounded(const std::string& tenant, const ByTenant& counts) {
    return counts.size() < kMostTenants || counts.contains(tenant) ? tenant : "other";
  }

  uint64_t RoomLocked(const std::string& tenant) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const auto left = [](uint64_t most, uint64_t used) { return most - std::min(most, used); };
    const uint64_t taken = taken_[tenant];
    const uint64_t before_flood =
        std::min(left(kTenantsAtFullRate * lines_in_period_, taken_by_all_),
                 left(kMostQueued / 2, queue_.size()));
    return std::min({left(lines_in_period_, taken), left(kMostQueued, queue_.size()),
                     std::max(before_flood, left(kAssuredLines, taken))});
  }

  void Drop(const std::string& tenant, uint64_t count) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (count == 0) return;
    unreported_[Bounded(tenant, unreported_)] += count;
    dropped.Add(count);
  }

  void QueueDropCounts() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    for (const auto& [tenant, count] : std::exchange(unreported_, {})) {
      v1::DecisionLogLine& line = queue_.emplace_back(Queued{tenant}).line;
      *line.mutable_time() = TimeUtil::GetCurrentTime();
      line.set_tenant(tenant);
      line.set_dropped(std::min<uint64_t>(count, UINT32_MAX));
    }
    next_drop_report_ = After(kDropReportPeriod);
  }

  // Absent at the end.
  std::optional<Queued> Next() {
    const MutexLock lock(mutex_);
    for (;;) {
      if (Clock::now() >= next_drop_report_ && queue_.size() <= kMostQueued / 2) QueueDropCounts();
      if (stopping_ && queue_.empty()) QueueDropCounts();
      if (!queue_.empty()) break;
      if (stopping_) {
        ended_ = true;
        changed_.notify_all();
        return std::nullopt;
      }
      changed_.wait_until(mutex_, next_drop_report_);
    }
    Queued first = std::move(queue_.front());
    queue_.pop_front();
    return first;
  }

  bool Write(const v1::DecisionLogLine& line) {
    // A write that failed may have left half a line.
    const absl::Status status = WriteAll(fd_.get(), (failed_ ? "\n" : "") + ToJson(line) + "\n");
    LOG_IF(ERROR, !status.ok() && !failed_) << "the decision log: " << status.message();
    failed_ = !status.ok();
    return status.ok();
  }

  const Fd fd_;
  const std::string node_;
  const uint64_t lines_in_period_;
  // Only the thread uses it.
  bool failed_ = false;

  // Never held during a write.
  Mutex mutex_;
  CondVar changed_;
  std::deque<Queued> queue_ ABSL_GUARDED_BY(mutex_);
  // The lines of this period, and those dropped since the last count was queued.
  ByTenant taken_ ABSL_GUARDED_BY(mutex_);
  ByTenant unreported_ ABSL_GUARDED_BY(mutex_);
  uint64_t taken_by_all_ ABSL_GUARDED_BY(mutex_) = 0;
  Clock::time_point period_end_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point next_drop_report_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
};

absl::StatusOr<std::unique_ptr<DecisionLog>> DecisionLog::Open(const Options& options) {
  if (options.decision_log == "off") return nullptr;
  Fd fd = OpenDestination(options.decision_log);
  if (!fd.valid()) {
    return absl::ErrnoToStatus(errno, "--decision-log: cannot open " + options.decision_log);
  }
  return std::unique_ptr<DecisionLog>(
      new DecisionLog(std::make_shared<Writer>(std::move(fd), options)));
}

DecisionLog::DecisionLog(std::shared_ptr<Writer> writer)
    : writer_(std::move(writer)), thread_([writer = writer_] { writer->Run(); }) {}

DecisionLog::~DecisionLog() { writer_->Stop() ? thread_.join() : thread_.detach(); }

uint64_t DecisionLog::Room(const std::string& tenant) { return writer_->Room(tenant); }

void DecisionLog::Add(const std::string& tenant, std::vector<v1::DecisionLogLine> lines,
                      uint64_t left_out) {
  writer_->Add(tenant, std::move(lines), left_out);
}

uint64_t DecisionLog::written() const { return writer_->written.value(); }

uint64_t DecisionLog::dropped() const { return writer_->dropped.value(); }

}  // namespace launchgate
