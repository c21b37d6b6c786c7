#include "server/watch_streams.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "lib/api/errors.h"
#include "server/encode.h"
#include "server/grpc_status.h"

namespace launchgate {
namespace {

constexpr size_t kMaxStreams = 4096;

}  // namespace

// Sends only the latest value, so a slow client skips readings.
class WatchStreams::Stream final : public WatchStream, public std::enable_shared_from_this<Stream> {
 public:
  explicit Stream(WatchStreams& owner) : owner_(owner) {}

  void Send(std::shared_ptr<const grpc::ByteBuffer> value) {
    mutex_.lock();
    next_ = std::move(value);
    UnlockAndAdvance();
  }

  void End(const grpc::Status& status) {
    mutex_.lock();
    ending_ = ending_.value_or(status);
    UnlockAndAdvance();
  }

  void OnWriteDone(bool ok) override {
    mutex_.lock();
    sending_ = nullptr;
    if (!ok) {
      next_ = nullptr;
      ending_ = grpc::Status::CANCELLED;
    }
    UnlockAndAdvance();
  }

  void OnCancel() override { End(grpc::Status::CANCELLED); }

  void OnDone() override {
    const std::shared_ptr<Stream> self = shared_from_this();
    const MutexLock lock(owner_.mutex_);
    owner_.streams_.erase(self);
  }

 private:
  // Starts the next write or the end, if one is due. It unlocks first, since gRPC may call back.
  void UnlockAndAdvance() ABSL_UNLOCK_FUNCTION(mutex_) {
    const bool idle = !finished_ && sending_ == nullptr;
    if (idle && next_ == nullptr && ending_.has_value()) {
      finished_ = true;
      const grpc::Status status = *ending_;
      mutex_.unlock();
      Finish(status);
    } else if (idle && next_ != nullptr) {
      sending_ = std::exchange(next_, nullptr);
      const grpc::ByteBuffer* message = sending_.get();
      mutex_.unlock();
      StartWrite(message);
    } else {
      mutex_.unlock();
    }
  }

  WatchStreams& owner_;
  Mutex mutex_;
  std::shared_ptr<const grpc::ByteBuffer> sending_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const grpc::ByteBuffer> next_ ABSL_GUARDED_BY(mutex_);
  std::optional<grpc::Status> ending_ ABSL_GUARDED_BY(mutex_);
  bool finished_ ABSL_GUARDED_BY(mutex_) = false;
};

WatchStream* WatchStreams::Open() {
  const auto stream = std::make_shared<Stream>(*this);
  // gRPC defers a reactor's operations until this returns, so it cannot call back under the lock.
  const MutexLock lock(mutex_);
  streams_.insert(stream);
  if (closed_) {
    stream->End(ToGrpcStatus(StoppingError()));
  } else if (streams_.size() > kMaxStreams) {
    stream->End(ToGrpcStatus(
        OverloadedError(absl::StrCat("the daemon has its ", kMaxStreams, " watch streams"),
                        v1::LIMIT_WATCH_STREAMS, kMaxStreams)));
  } else {
    stream->Send(latest_);
  }
  return stream.get();
}

void WatchStreams::Publish(const google::protobuf::MessageLite& value) {
  const auto encoded = std::make_shared<grpc::ByteBuffer>(Encode(value));
  std::set<std::shared_ptr<Stream>> streams;
  {
    const MutexLock lock(mutex_);
    latest_ = encoded;
    streams = streams_;
  }
  for (const auto& stream : streams) stream->Send(encoded);
}

void WatchStreams::Close() {
  std::set<std::shared_ptr<Stream>> streams;
  {
    const MutexLock lock(mutex_);
    closed_ = true;
    streams = streams_;
  }
  for (const auto& stream : streams) stream->End(ToGrpcStatus(StoppingError()));
}

}  // namespace launchgate
