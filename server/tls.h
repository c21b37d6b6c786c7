#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "grpcpp/security/auth_context.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/security/tls_certificate_provider.h"
#include "lib/base/time.h"

namespace launchgate {

struct TlsOptions {
  // Empty for no TLS.
  std::string cert;
  std::string key;
  // If it is set, clients need a certificate from one of its authorities.
  std::string client_ca;
  unsigned reload_seconds = 10;
  // The property of gRPC's auth context that names a client's tenant; empty for none.
  std::string tenant_property;
};

// The first value of a property of the client's certificate, as UTF-8; empty if there is none.
std::string CertifiedName(const grpc::AuthContext& context, std::string_view property);

// gRPC's TLS, from files that may be replaced. gRPC's own file watcher is not used, since it takes
// a key that does not match its certificate, as in the middle of a rotation, and then fails every
// handshake. For one thread at a time.
class Tls {
 public:
  static absl::StatusOr<std::unique_ptr<Tls>> Load(const TlsOptions& options);

  const std::shared_ptr<grpc::ServerCredentials>& credentials() const { return credentials_; }

  // While the files are unusable, the last good ones serve.
  void ReloadIfDue();

 private:
  struct Files {
    std::string cert;
    std::string key;
    std::string client_ca;

    bool operator==(const Files&) const = default;
  };

  explicit Tls(TlsOptions options) : options_(std::move(options)) {}

  absl::Status Read();

  const TlsOptions options_;
  const std::shared_ptr<grpc::experimental::InMemoryCertificateProvider> provider_ =
      std::make_shared<grpc::experimental::InMemoryCertificateProvider>();
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  Files served_;
  Clock::time_point next_read_;
};

}  // namespace launchgate
