// TLS for the TCP listeners. It is not left to gRPC, since UploadGate has to read the plain text.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "lib/base/mutex.h"
#include "lib/base/time.h"

namespace launchgate {

// The server's side of one connection. It does no I/O. Not thread-safe.
class TlsSession {
 public:
  explicit TlsSession(SSL_CTX* context);

  // Adds the plain text of the client's next bytes to `plain`.
  absl::Status Decrypt(std::string_view received, std::string& plain);
  // Text that comes before the end of the handshake is kept until then.
  absl::Status Encrypt(std::string_view plain);
  bool established() const;
  // What is to be sent: the encrypted text, the handshake and alerts.
  std::string TakeOutput();

 private:
  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
  std::string unsent_;
};

// The certificate files, read again when they have grown old. Thread-safe.
class TlsContext {
 public:
  struct Files {
    std::string cert;
    std::string key;
    // If it is set, clients need a certificate from one of its authorities.
    std::string client_ca;
    Seconds reload;
  };

  static absl::StatusOr<std::unique_ptr<TlsContext>> Load(Files files);

  // While the files are unusable, as in the middle of a rotation, the last good ones serve.
  std::unique_ptr<TlsSession> NewSession();

 private:
  explicit TlsContext(Files files) : files_(std::move(files)) {}

  absl::Status Read() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Files files_;
  Mutex mutex_;
  std::shared_ptr<SSL_CTX> context_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point next_read_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace launchgate
