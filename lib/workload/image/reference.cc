#include "lib/workload/image/reference.h"

#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/address.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRegistry = "docker://";

std::string_view HostOf(std::string_view name) { return name.substr(0, name.find('/')); }

}  // namespace

std::optional<std::string> ImageReference(const std::string& path) {
  if (std::error_code ignored; fs::exists(fs::symlink_status(path, ignored))) return std::nullopt;
  if (path.starts_with(kRootPrefix)) return std::nullopt;
  for (const std::string_view transport :
       {kRegistry, {"docker-daemon:"}, {"containers-storage:"}}) {
    if (path.starts_with(transport)) return path;
  }
  // Any less could be a mistyped path, which should not be sent to a registry.
  const std::string_view host = HostOf(path);
  const bool names_host = host == "localhost" || (host.find_first_of(".:") != std::string::npos &&
                                                  !host.starts_with('.') && !host.ends_with(':'));
  if (!names_host || path.find(':', path.rfind('/')) == std::string::npos) return std::nullopt;
  return absl::StrCat(kRegistry, path);
}

bool IsInRegistry(std::string_view reference) { return reference.starts_with(kRegistry); }

bool IsOnLoopback(std::string_view reference) {
  if (!absl::ConsumePrefix(&reference, kRegistry) || !absl::StrContains(reference, '/'))
    return false;
  const std::string host(HostOf(reference));
  return IsLoopback(ParseHostPort(host).value_or(HostPort{host}).host);
}

std::string_view DigestOfReference(std::string_view reference) {
  const size_t at = reference.find('@');
  return at != std::string_view::npos ? reference.substr(at + 1) : "";
}

std::string WithDigest(std::string_view reference, std::string_view digest) {
  reference = reference.substr(0, reference.find('@'));
  const size_t last_part =
      absl::StrContains(reference, '/') ? reference.rfind('/') : reference.find(':') + 1;
  return absl::StrCat(reference.substr(0, reference.find(':', last_part)), "@", digest);
}

}  // namespace launchgate
