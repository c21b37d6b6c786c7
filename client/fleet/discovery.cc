// Turns files, DNS names and "all" into lists of nodes and pools.

#include <netdb.h>

#include <array>
#include <memory>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "launchgate/place.h"
#include "lib/base/address.h"
#include "lib/base/status.h"
#include "lib/base/text_file.h"
#include "lib/device/profiles.h"

namespace launchgate {
namespace {

using absl::StrCat;

// Adds every address of a name, such as a headless Service's.
absl::Status Resolve(const HostPort& service, std::vector<std::string>* nodes) {
  const auto& [name, port] = service;
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(name.c_str(), nullptr, &hints, &first); error != 0) {
    return absl::UnavailableError(StrCat("cannot resolve ", name, ": ", gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> host{};
    if (const int error = getnameinfo(entry->ai_addr, entry->ai_addrlen, host.data(), host.size(),
                                      nullptr, 0, NI_NUMERICHOST);
        error != 0) {
      return absl::UnavailableError(StrCat("cannot resolve ", name, ": ", gai_strerror(error)));
    }
    nodes->push_back(entry->ai_family == AF_INET6 ? StrCat("[", host.data(), "]:", port)
                                                  : StrCat(host.data(), ":", port));
  }
  return absl::OkStatus();
}

void DropRepeats(std::vector<std::string>* list) {
  std::set<std::string> seen;
  std::erase_if(*list, [&](const std::string& entry) { return !seen.insert(entry).second; });
}

absl::Status ReadNodesFile(const std::string& path, std::vector<std::string>* nodes) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path, kRecordLines));
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    line = absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
    if (!line.empty()) nodes->emplace_back(line);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<PlaceOptions> DiscoverFleet(PlaceOptions options, const FleetSources& sources) {
  const bool one_name =
      sources.dns.size() == 1 && options.nodes.empty() && sources.nodes_file.empty();
  if (!sources.nodes_file.empty()) {
    ABSL_RETURN_IF_ERROR(ReadNodesFile(sources.nodes_file, &options.nodes));
  }
  for (const std::string& name : sources.dns) {
    const std::optional<HostPort> service = ParseHostPort(name);
    if (!service.has_value() || service->port == 0) {
      return absl::InvalidArgumentError(StrCat("--dns is NAME:PORT, not ", name));
    }
    ABSL_RETURN_IF_ERROR(Resolve(*service, &options.nodes));
    // Daemons are dialled by address, but their certificate is for the name.
    ClientOptions& tls = options.client;
    if (one_name && tls.tls_server_name.empty() &&
        (tls.tls || !tls.tls_ca.empty() || !tls.tls_cert.empty())) {
      tls.tls_server_name = service->host;
    }
  }
  for (const std::string& pool : std::exchange(options.pools, {})) {
    if (pool != kAllDevices) {
      options.pools.push_back(pool);
      continue;
    }
    ABSL_ASSIGN_OR_RETURN(const std::vector<v1::Device> all, LoadProfiles({pool}));
    for (const v1::Device& device : all) options.pools.push_back(device.profile());
  }
  DropRepeats(&options.nodes);
  DropRepeats(&options.pools);
  return options;
}

}  // namespace launchgate
