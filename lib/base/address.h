#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace launchgate {

// Added to a Unix socket's path, it gives that of the administrators' socket.
inline constexpr std::string_view kAdminSuffix = ".admin";

// The path of unix:PATH or unix://PATH.
std::optional<std::string> UnixPath(std::string_view address);

struct HostPort {
  // An IPv6 address keeps its brackets.
  std::string host;
  uint16_t port = 0;
};

std::optional<HostPort> ParseHostPort(std::string_view address);

bool IsLoopback(const std::string& host);

}  // namespace launchgate
