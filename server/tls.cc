#include "server/tls.h"

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "grpcpp/security/auth_metadata_processor.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/pem/pem.h"

namespace launchgate {
namespace {

// Refuses each call of a client that showed no certificate. If the handshake refused it, the client
// would see only a closed socket. A certificate that is not trusted does fail the handshake.
class CertificateCheck final : public grpc::AuthMetadataProcessor {
 public:
  explicit CertificateCheck(std::string tenant_property)
      : tenant_property_(std::move(tenant_property)) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata&, grpc::AuthContext* context, OutputMetadata*,
                       OutputMetadata*) override {
    if (context->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME).empty()) {
      return Refuse(
          "the daemon needs a client certificate (--tls-client-ca), and the client showed none");
    }
    if (!tenant_property_.empty() && CertifiedName(*context, tenant_property_).empty()) {
      return Refuse(
          "the client's certificate lacks the name that the daemon takes as its tenant "
          "(--tenant-from-certificate)");
    }
    return grpc::Status::OK;
  }

 private:
  static grpc::Status Refuse(const std::string& why) {
    LOG_EVERY_N_SEC(WARNING, 10) << "a call was refused: " << why;
    return {grpc::UNAUTHENTICATED, why};
  }

  const std::string tenant_property_;
};

}  // namespace

std::string CertifiedName(const grpc::AuthContext& context, std::string_view property) {
  const std::vector<grpc::string_ref> values = context.FindPropertyValues(std::string(property));
  return values.empty() ? "" : AsUtf8({values.front().data(), values.front().size()});
}

absl::StatusOr<std::unique_ptr<Tls>> Tls::Load(const TlsOptions& options) {
  std::unique_ptr<Tls> tls(new Tls(options));
  ABSL_RETURN_IF_ERROR(tls->Read());
  ABSL_ASSIGN_OR_RETURN(auto settings,
                        grpc::experimental::TlsServerCredentialsOptions::Create(tls->provider_));
  if (!options.client_ca.empty()) {
    settings.set_root_certificate_provider(tls->provider_);
    settings.set_cert_request_type(GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  tls->credentials_ = grpc::experimental::TlsServerCredentials(settings);
  if (!options.client_ca.empty()) {
    tls->credentials_->SetAuthMetadataProcessor(
        std::make_shared<CertificateCheck>(options.tenant_property));
  }
  return tls;
}

absl::Status Tls::Read() {
  next_read_ = After(Seconds(options_.reload_seconds));
  Files files;
  for (const auto& [path, text] :
       {std::pair(&options_.cert, &files.cert), std::pair(&options_.key, &files.key),
        std::pair(&options_.client_ca, &files.client_ca)}) {
    if (path->empty()) continue;
    ABSL_ASSIGN_OR_RETURN(*text, ReadTextFile(*path), _.SetPrepend() << "TLS: ");
  }
  if (!served_.cert.empty() && files == served_) return absl::OkStatus();
  const auto unusable = [](const auto&... words) {
    return absl::InvalidArgumentError(absl::StrCat("TLS: ", words...));
  };
  if (!IsCertificateChain(files.cert)) {
    return unusable(options_.cert, " is not a PEM certificate chain");
  }
  if (!IsStrongEnough(files.cert)) {
    return unusable(options_.cert, " has a key or a signature that is too weak");
  }
  if (!IsKeyOf(files.key, files.cert)) {
    return unusable(options_.key, " is not the key of the certificate ", options_.cert);
  }
  if (!options_.client_ca.empty()) {
    if (!IsCertificateChain(files.client_ca)) {
      return unusable(options_.client_ca, " has no PEM certificate, or a damaged one");
    }
    ABSL_RETURN_IF_ERROR(provider_->UpdateRoot(files.client_ca));
  }
  ABSL_RETURN_IF_ERROR(provider_->UpdateIdentityKeyCertPair(
      std::vector<grpc::experimental::IdentityKeyOrSignerCertPair>{{files.key, files.cert}}));
  served_ = std::move(files);
  return absl::OkStatus();
}

void Tls::ReloadIfDue() {
  if (Clock::now() < next_read_) return;
  if (const absl::Status status = Read(); !status.ok()) {
    LOG_EVERY_N_SEC(ERROR, 60) << status.message() << ". Going on with the files as last read.";
  }
}

}  // namespace launchgate
