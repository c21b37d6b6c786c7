#include "lib/base/digest.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"

namespace launchgate {

std::string Sha256(std::string_view bytes) {
  std::array<char, SHA256_DIGEST_LENGTH> sum{};
  // Fetched once: SHA256() looks the algorithm up, under a lock, on every call.
  static const EVP_MD* const kAlgorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  // No input makes this fail. Going on would give every module the same digest.
  CHECK(EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(sum.data()),
                   nullptr, kAlgorithm, nullptr));
  return absl::BytesToHexString({sum.data(), sum.size()});
}

Digester::Digester(std::string_view like)
    : is_sha512_(like.starts_with("sha512:")), context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (context_ == nullptr ||
      EVP_DigestInit(context_.get(), is_sha512_ ? EVP_sha512() : EVP_sha256()) == 0) {
    throw std::bad_alloc();
  }
}

Digester& Digester::Add(std::string_view bytes) {
  CHECK(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
  return *this;
}

std::string Digester::Finish() {
  std::array<char, EVP_MAX_MD_SIZE> sum{};
  unsigned size = 0;
  CHECK(EVP_DigestFinal(context_.get(), reinterpret_cast<unsigned char*>(sum.data()), &size));
  return (is_sha512_ ? "sha512:" : "sha256:") + absl::BytesToHexString({sum.data(), size});
}

}  // namespace launchgate
