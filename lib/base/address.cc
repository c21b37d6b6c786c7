#include "lib/base/address.h"

#include <arpa/inet.h>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace launchgate {

std::optional<std::string> UnixPath(std::string_view address) {
  if (!absl::ConsumePrefix(&address, "unix:") || address.empty()) return std::nullopt;
  return std::string(address.starts_with("///") ? address.substr(2) : address);
}

std::optional<HostPort> ParseHostPort(std::string_view address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon == std::string_view::npos || colon == 0 ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port > UINT16_MAX) {
    return std::nullopt;
  }
  return HostPort{std::string(address.substr(0, colon)), static_cast<uint16_t>(port)};
}

bool IsLoopback(const std::string& host) {
  in_addr v4{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET);
}

}  // namespace launchgate
