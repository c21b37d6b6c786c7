#include "server/transport/connection.h"

#include <sys/socket.h>

#include "absl/log/log.h"
#include "lib/base/status.h"
#include "server/transport/upload_gate.h"

namespace launchgate {
namespace {

using grpc_event_engine::experimental::Slice;
using grpc_event_engine::experimental::SliceBuffer;
using Endpoint = EventEngine::Endpoint;
using Callback = absl::AnyInvocable<void(absl::Status)>;

std::string TakeText(SliceBuffer& buffer) {
  std::string text(buffer.Length(), '\0');
  if (!text.empty()) buffer.MoveFirstNBytesIntoBuffer(text.size(), text.data());
  return text;
}

void Append(std::string_view text, SliceBuffer& buffer) {
  if (!text.empty()) buffer.Append(Slice::FromCopiedBuffer(text));
}

// Moves bytes between a socket and gRPC. Read and Write keep to Endpoint's contract: they return
// true where they finished at once, and otherwise call back later, on one of the engine's threads.
// The socket does the same, so it can be called with the mutex held.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(std::unique_ptr<Endpoint> socket, TransportOptions transport,
             std::shared_ptr<EventEngine> engine)
      : transport_(std::move(transport)),
        engine_(std::move(engine)),
        socket_(std::move(socket)),
        gate_(*transport_.budget, {[this] { engine_->Run(IfAlive(&Connection::OnGrant)); }},
              transport_.max_request_bytes) {
    if (transport_.tls != nullptr && socket_->GetLocalAddress().address()->sa_family != AF_UNIX) {
      tls_ = transport_.tls->NewSession();
    }
  }

  bool Read(Callback on_read, SliceBuffer* buffer) {
    const MutexLock lock(mutex_);
    buffer->Clear();
    read_into_ = buffer;
    on_read_ = std::move(on_read);
    return FinishAtOnce(ReadSome(), on_read_);
  }

  bool Write(Callback on_written, SliceBuffer* frames) {
    const MutexLock lock(mutex_);
    on_written_ = std::move(on_written);
    if (gate_.has_streams()) {
      Queue(gate_.Filter(TakeText(*frames)));
    } else if (tls_ != nullptr) {
      Queue(TakeText(*frames));
    } else {
      frames->MoveFirstNBytesIntoSliceBuffer(frames->Length(), queued_);
    }
    return FinishAtOnce(Flush(), on_written_);
  }

  void Close() {
    const MutexLock lock(mutex_);
    Fail(absl::CancelledError("the connection was closed"));
  }

 private:
  // A task that does nothing once the connection is gone.
  absl::AnyInvocable<void()> IfAlive(void (Connection::*task)()) {
    return [weak = weak_from_this(), task] {
      if (const std::shared_ptr<Connection> self = weak.lock()) (*self.*task)();
    };
  }

  // An error is never returned, only passed to the callback.
  bool FinishAtOnce(bool finished, Callback& callback) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (!finished) return false;
    Callback taken = std::exchange(callback, nullptr);
    if (status_.ok()) return true;
    engine_->Run([taken = std::move(taken), status = status_]() mutable { taken(status); });
    return false;
  }

  // Ending the socket fails the read and the write that it has in hand.
  void Fail(const absl::Status& status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (status.ok()) return;
    status_.Update(status);
    socket_.reset();
    gate_.Close();
  }

  // Reads until there is something for gRPC, or an error. False where the socket will call back.
  bool ReadSome() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    while (status_.ok() && read_into_->Length() == 0) {
      auto on_read = [self = shared_from_this()](const absl::Status& s) { self->OnRead(s); };
      if (!socket_->Read(std::move(on_read), &received_, {})) return false;
      Fail(Deliver());
    }
    return true;
  }

  void OnRead(const absl::Status& status) {
    mutex_.lock();
    Fail(status);
    if (status_.ok()) Fail(Deliver());
    UnlockAndFinish(ReadSome(), on_read_);
  }

  // Moves what the socket has read to gRPC's buffer.
  absl::Status Deliver() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (tls_ == nullptr) {
      read_into_->Swap(received_);
    } else {
      std::string plain;
      const absl::Status status = tls_->Decrypt(TakeText(received_), plain);
      Append(tls_->TakeOutput(), queued_);
      Flush();
      ABSL_RETURN_IF_ERROR(status);
      Append(plain, *read_into_);
    }
    for (size_t i = 0; i < read_into_->Count() && status_.ok(); ++i) {
      ABSL_RETURN_IF_ERROR(gate_.Receive((*read_into_)[i].as_string_view()));
    }
    return absl::OkStatus();
  }

  void Queue(std::string_view frames) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (tls_ == nullptr) return Append(frames, queued_);
    // gRPC would wait for an answer, and so hold up the daemon's end.
    if (!tls_->established() && BeginsWithGoAway(frames)) {
      return Fail(absl::CancelledError("the handshake never ended"));
    }
    Fail(tls_->Encrypt(frames));
    Append(tls_->TakeOutput(), queued_);
  }

  // Writes all that is queued. False where the socket will call back.
  bool Flush() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (!writing_ && status_.ok() && queued_.Length() != 0) {
      sending_.Clear();
      sending_.Swap(queued_);
      auto on_written = [self = shared_from_this()](const absl::Status& s) { self->OnWritten(s); };
      writing_ = !socket_->Write(std::move(on_written), &sending_, {});
    }
    return !writing_;
  }

  void OnWritten(const absl::Status& status) {
    mutex_.lock();
    writing_ = false;
    Fail(status);
    UnlockAndFinish(Flush(), on_written_);
  }

  void UnlockAndFinish(bool finished, Callback& callback) ABSL_UNLOCK_FUNCTION(mutex_) {
    Callback taken = finished ? std::exchange(callback, nullptr) : nullptr;
    const absl::Status status = status_;
    mutex_.unlock();
    if (taken) taken(status);
  }

  void OnGrant() {
    const MutexLock lock(mutex_);
    Queue(gate_.TakeGranted());
    Flush();
    WatchProgress();
  }

  void WatchProgress() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (progress_then_.has_value() || !gate_.awaits_bytes()) return;
    progress_then_ = gate_.progress();
    engine_->RunAfter(std::chrono::duration_cast<EventEngine::Duration>(transport_.upload_timeout),
                      IfAlive(&Connection::CheckProgress));
  }

  void CheckProgress() {
    const MutexLock lock(mutex_);
    const uint64_t progress = gate_.progress() - *std::exchange(progress_then_, std::nullopt);
    if (progress < UploadGate::kFullProgress && gate_.awaits_bytes() &&
        transport_.budget->usage().waiting != 0) {
      LOG_EVERY_N_SEC(WARNING, 10) << "dropped a client whose upload stalled while others waited "
                                      "(--upload-timeout-seconds)";
      Fail(absl::DeadlineExceededError("the upload stalled"));
    }
    WatchProgress();
  }

  const TransportOptions transport_;
  const std::shared_ptr<EventEngine> engine_;

  Mutex mutex_;
  // The socket is null once the status is an error.
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<Endpoint> socket_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<TlsSession> tls_ ABSL_GUARDED_BY(mutex_);
  UploadGate gate_ ABSL_GUARDED_BY(mutex_);
  // The gate's progress when the timer was set; nothing while none is.
  std::optional<uint64_t> progress_then_ ABSL_GUARDED_BY(mutex_);

  SliceBuffer received_ ABSL_GUARDED_BY(mutex_);
  SliceBuffer* read_into_ ABSL_GUARDED_BY(mutex_) = nullptr;
  Callback on_read_ ABSL_GUARDED_BY(mutex_);

  SliceBuffer queued_ ABSL_GUARDED_BY(mutex_);
  SliceBuffer sending_ ABSL_GUARDED_BY(mutex_);
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  Callback on_written_ ABSL_GUARDED_BY(mutex_);
};

// gRPC's handle on a Connection, which lives on until the socket has made its last callback.
class ConnectionEndpoint final : public Endpoint {
 public:
  ConnectionEndpoint(std::unique_ptr<Endpoint> socket, const TransportOptions& transport,
                     std::shared_ptr<EventEngine> engine)
      : peer_(socket->GetPeerAddress()),
        local_(socket->GetLocalAddress()),
        connection_(std::make_shared<Connection>(std::move(socket), transport, std::move(engine))) {
  }
  ~ConnectionEndpoint() override { connection_->Close(); }

  bool Read(Callback on_read, SliceBuffer* buffer, ReadArgs) override {
    return connection_->Read(std::move(on_read), buffer);
  }
  bool Write(Callback on_written, SliceBuffer* data, WriteArgs) override {
    return connection_->Write(std::move(on_written), data);
  }
  const EventEngine::ResolvedAddress& GetPeerAddress() const override { return peer_; }
  const EventEngine::ResolvedAddress& GetLocalAddress() const override { return local_; }
  std::shared_ptr<TelemetryInfo> GetTelemetryInfo() const override { return nullptr; }

 private:
  const EventEngine::ResolvedAddress peer_;
  const EventEngine::ResolvedAddress local_;
  const std::shared_ptr<Connection> connection_;
};

}  // namespace

std::unique_ptr<Endpoint> WrapConnection(std::unique_ptr<Endpoint> socket,
                                         const TransportOptions& transport,
                                         std::shared_ptr<EventEngine> engine) {
  return std::make_unique<ConnectionEndpoint>(std::move(socket), transport, std::move(engine));
}

}  // namespace launchgate
