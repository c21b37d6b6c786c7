#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "lib/admission/options.h"
#include "server/tls.h"

namespace launchgate {

struct ServerOptions {
  Options core;
  std::vector<std::string> listen = {"unix:/run/launchgate/launchgate.sock"};
  mode_t socket_mode = 0660;
  std::string socket_group;
  std::string metrics_listen = "127.0.0.1:9474";
  // The address is the user's own, so failing to take it is an error.
  bool metrics_required = false;
  std::string nfd_file;
  TlsOptions tls;
  bool insecure = false;
  uint64_t max_connections = 8192;
  uint64_t max_waiting_requests = 512;
  uint64_t max_call_memory_bytes = 768 << 20;
  Seconds upload_timeout{10};
  Seconds shutdown{10};
};

// Returns an exit status where the program is to end at once, as after --help or bad usage.
std::optional<int> ParseFlags(int argc, char** argv, ServerOptions* options);

}  // namespace launchgate
