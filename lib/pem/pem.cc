#include "lib/pem/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <memory>

namespace launchgate {
namespace {

using PemText = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

// Without it, OpenSSL would ask for a passphrase on the terminal.
int NoPassphrase(char*, int, int, void*) { return 0; }

PemText OpenPem(std::string_view pem) {
  ERR_clear_error();
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free};
}

Certificate NextCertificate(const PemText& text) {
  return {PEM_read_bio_X509(text.get(), nullptr, NoPassphrase, nullptr), X509_free};
}

}  // namespace

bool IsCertificateChain(std::string_view pem) {
  const PemText text = OpenPem(pem);
  int count = 0;
  while (NextCertificate(text) != nullptr) ++count;
  return count != 0 && ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
}

bool IsStrongEnough(std::string_view chain) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> trial(SSL_CTX_new(TLS_server_method()),
                                                                SSL_CTX_free);
  const PemText text = OpenPem(chain);
  while (const Certificate certificate = NextCertificate(text)) {
    if (SSL_CTX_use_certificate(trial.get(), certificate.get()) != 1) return false;
  }
  return true;
}

bool IsKeyOf(std::string_view key, std::string_view chain) {
  const Certificate certificate = NextCertificate(OpenPem(chain));
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> parsed(
      PEM_read_bio_PrivateKey(OpenPem(key).get(), nullptr, NoPassphrase, nullptr), EVP_PKEY_free);
  return certificate != nullptr && parsed != nullptr &&
         X509_check_private_key(certificate.get(), parsed.get()) == 1;
}

}  // namespace launchgate
