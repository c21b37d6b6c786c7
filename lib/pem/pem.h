// Checks of the PEM text that TLS is given.
#pragma once

#include <string_view>

namespace launchgate {

// Whether the text has one certificate or more, and no damaged one.
bool IsCertificateChain(std::string_view pem);

// Whether OpenSSL would serve with the chain. It refuses weak keys and signatures.
bool IsStrongEnough(std::string_view chain);

// Whether `key` is the private key of the chain's first certificate, with no passphrase.
bool IsKeyOf(std::string_view key, std::string_view chain);

}  // namespace launchgate
