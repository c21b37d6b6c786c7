#pragma once

#include <map>
#include <string>

#include "grpc/health/v1/health.pb.h"
#include "lib/admission/snapshot.h"
#include "lib/base/mutex.h"
#include "server/watch_streams.h"

namespace launchgate {

// What gRPC's health protocol reports: "" and the service's name while some GPU is usable, each
// GPU's UUID, and "liveness". gRPC's own service cannot read a request that was left compressed.
// Thread-safe.
class Health {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  Health();

  absl::Status Check(const Request& request, Response* response) const;
  WatchStream* Watch(const Request& request);

  void Publish(const Snapshot& snapshot);
  // Nothing is serving from now on, and every stream ends.
  void Close();

 private:
  struct Subject {
    void Set(Response::ServingStatus status);

    Response latest;
    WatchStreams streams;
  };

  mutable Mutex mutex_;
  std::map<std::string, Subject> subjects_ ABSL_GUARDED_BY(mutex_);
  // Stands for the unknown names that have no place among those.
  Subject unknown_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace launchgate
