#include "lib/base/digest.h"

#include <openssl/sha.h>

#include <array>

#include "absl/strings/escaping.h"

namespace launchgate {

std::string Sha256(std::string_view bytes) {
  std::array<char, SHA256_DIGEST_LENGTH> sum{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(sum.data()));
  return absl::BytesToHexString({sum.data(), sum.size()});
}

}  // namespace launchgate
