// What the command line said.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launchgate/client.h"

namespace launchgate::cli {

struct Options {
  std::string server;
  std::vector<std::string> profiles;
  std::string device;
  bool json = false;
  std::optional<double> timeout_seconds;
  ClientOptions client;
  LocalOptions local;

  // A module, an executable, a library or a Triton cache.
  std::string path;
  std::string batch;
  v1::Launch launch;

  // plan
  std::string html;

  // health
  std::string service;

  // place
  std::vector<std::string> nodes;
  std::string nodes_file;
  std::vector<std::string> dns;
  std::vector<std::string> pools;
  bool affinity = false;
  std::string manifest;
  bool dra = false;
};

}  // namespace launchgate::cli
