#include "server/transport/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "lib/base/status.h"
#include "lib/base/text_file.h"

namespace launchgate {
namespace {

// OpenSSL's reason for this thread's last failure.
absl::Status TlsError(std::string_view what) {
  const std::string_view reason =
      absl::NullSafeStringView(ERR_reason_error_string(ERR_get_error()));
  ERR_clear_error();
  return absl::InvalidArgumentError(absl::StrCat("TLS: ", what, " (", reason, ")"));
}

int ChooseHttp2(SSL*, const unsigned char** chosen, unsigned char* chosen_size,
                const unsigned char* offered, unsigned offered_size, void*) {
  static constexpr std::array<unsigned char, 3> kHttp2 = {2, 'h', '2'};
  const int result = SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size,
                                           kHttp2.data(), kHttp2.size(), offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

// What RFC 9113 asks of TLS under HTTP/2.
void SetProtocol(SSL_CTX* context) {
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
  SSL_CTX_set_alpn_select_cb(context, ChooseHttp2, nullptr);
  // No session is resumed, so every connection's certificate is checked.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context, 0);
}

}  // namespace

TlsSession::TlsSession(SSL_CTX* context) : ssl_(SSL_new(context), SSL_free) {
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_accept_state(ssl_.get());
}

absl::Status TlsSession::Decrypt(std::string_view received, std::string& plain) {
  ERR_clear_error();
  size_t count = 0;
  BIO_write_ex(SSL_get_rbio(ssl_.get()), received.data(), received.size(), &count);
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
  while (SSL_read_ex(ssl_.get(), record.data(), record.size(), &count) == 1) {
    plain.append(record.data(), count);
  }
  if (SSL_get_error(ssl_.get(), 0) != SSL_ERROR_WANT_READ) return TlsError("the connection ended");
  return Encrypt("");
}

bool TlsSession::established() const { return SSL_is_init_finished(ssl_.get()) == 1; }

absl::Status TlsSession::Encrypt(std::string_view plain) {
  unsent_ += plain;
  if (unsent_.empty() || !established()) return absl::OkStatus();
  const std::string text = std::exchange(unsent_, {});
  size_t count = 0;
  return SSL_write_ex(ssl_.get(), text.data(), text.size(), &count) == 1
             ? absl::OkStatus()
             : TlsError("cannot encrypt");
}

std::string TlsSession::TakeOutput() {
  BIO* from = SSL_get_wbio(ssl_.get());
  std::string output(BIO_ctrl_pending(from), '\0');
  size_t count = 0;
  BIO_read_ex(from, output.data(), output.size(), &count);
  return output;
}

absl::StatusOr<std::unique_ptr<TlsContext>> TlsContext::Load(Files files) {
  std::unique_ptr<TlsContext> context(new TlsContext(std::move(files)));
  const MutexLock lock(context->mutex_);
  ABSL_RETURN_IF_ERROR(context->Read());
  return context;
}

absl::Status TlsContext::Read() {
  next_read_ = After(files_.reload);
  for (const std::string& file : {files_.cert, files_.key, files_.client_ca}) {
    if (!file.empty()) {
      ABSL_RETURN_IF_ERROR(WithPrefix("TLS", ReadTextFile(file).status()));
    }
  }
  std::shared_ptr<SSL_CTX> read(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = read.get();
  SetProtocol(context);
  // Otherwise a key with a passphrase would be asked about on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context, files_.cert.c_str()) != 1) {
    return TlsError(absl::StrCat(files_.cert, " is not a PEM certificate chain"));
  }
  if (SSL_CTX_use_PrivateKey_file(context, files_.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return TlsError(absl::StrCat(files_.key, " is not the key of the certificate ", files_.cert));
  }
  if (!files_.client_ca.empty()) {
    STACK_OF(X509_NAME)* names = SSL_load_client_CA_file(files_.client_ca.c_str());
    SSL_CTX_set_client_CA_list(context, names);
    if (names == nullptr || SSL_CTX_load_verify_file(context, files_.client_ca.c_str()) != 1) {
      return TlsError(absl::StrCat(files_.client_ca, " has no PEM certificate"));
    }
    // The file may hold an intermediate authority without its root.
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  context_ = std::move(read);
  return absl::OkStatus();
}

std::unique_ptr<TlsSession> TlsContext::NewSession() {
  const MutexLock lock(mutex_);
  if (Clock::now() >= next_read_) {
    if (const absl::Status status = Read(); !status.ok()) {
      LOG_EVERY_N_SEC(ERROR, 60) << status.message() << ". Going on with the files as last read.";
    }
  }
  return std::make_unique<TlsSession>(context_.get());
}

}  // namespace launchgate
