#include "server/health.h"

#include "launchgate/v1/service.grpc.pb.h"
#include "lib/device/caps.h"

namespace launchgate {
namespace {

constexpr size_t kMostSubjects = 256;
constexpr size_t kLongestSubject = 64;

}  // namespace

void Health::Subject::Set(Response::ServingStatus status) {
  if (latest.status() == status) return;
  latest.set_status(status);
  streams.Publish(latest);
}

Health::Health() { unknown_.Set(Response::SERVICE_UNKNOWN); }

absl::Status Health::Check(const Request& request, Response* response) const {
  const MutexLock lock(mutex_);
  const auto found = subjects_.find(request.service());
  if (found == subjects_.end() || found->second.latest.status() == Response::SERVICE_UNKNOWN) {
    return absl::NotFoundError("service name unknown");
  }
  *response = found->second.latest;
  return absl::OkStatus();
}

WatchStream* Health::Watch(const Request& request) {
  const MutexLock lock(mutex_);
  const std::string& name = request.service();
  if (!subjects_.contains(name)) {
    if (closed_ || subjects_.size() >= kMostSubjects || name.size() > kLongestSubject) {
      return unknown_.streams.Open();
    }
    // It may be the UUID of a GPU that a resume will find.
    subjects_[name].Set(Response::SERVICE_UNKNOWN);
  }
  return subjects_[name].streams.Open();
}

void Health::Publish(const Snapshot& snapshot) {
  std::map<std::string, bool> serving = {{"liveness", true}};
  for (const Snapshot::Entry& entry : snapshot.entries) {
    for (const std::string& name : {entry.device.caps().uuid(), std::string(),
                                    std::string(v1::LaunchGateService::service_full_name())}) {
      serving[name] = serving[name] || IsUsable(entry.device);
    }
  }
  const MutexLock lock(mutex_);
  if (closed_) return;
  for (const auto& entry : serving) subjects_.try_emplace(entry.first);
  // A GPU that a resume did not find again stays listed, as not serving.
  for (auto& [name, subject] : subjects_) {
    if (subject.latest.status() == Response::SERVICE_UNKNOWN && !serving.contains(name)) continue;
    subject.Set(serving[name] ? Response::SERVING : Response::NOT_SERVING);
  }
}

void Health::Close() {
  const MutexLock lock(mutex_);
  closed_ = true;
  for (auto& [name, subject] : subjects_) {
    subject.Set(Response::NOT_SERVING);
    subject.streams.Close();
  }
  unknown_.streams.Close();
}

}  // namespace launchgate
