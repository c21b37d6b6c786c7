// What the command line said.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launchgate/audit.h"
#include "launchgate/client.h"
#include "launchgate/scan.h"

namespace launchgate::cli {

struct Options {
  std::string server;
  std::vector<std::string> profiles;
  std::string device;
  // For check, place and audit.
  std::string site;
  bool json = false;
  std::optional<double> timeout_seconds;
  ClientOptions client;
  LocalOptions local;

  // Only check and place take several.
  std::vector<std::string> paths;
  std::string batch;
  v1::Launch launch;

  // How a scanned workload is judged.
  std::vector<std::string> ignore;
  std::vector<std::string> ignore_kernels;
  std::vector<std::string> require;
  bool strict = false;
  std::string processor;

  // How a container image is started and read.
  v1::ContainerRuntime runtime = v1::CONTAINER_RUNTIME_UNSPECIFIED;
  std::vector<std::string> environment;
  // With no folder, the default one is used.
  LayerCacheOptions cache;
  bool no_cache = false;
  PullOptions pull;

  // check
  bool compile = false;
  bool verbose = false;
  std::string save;
  std::string baseline;
  bool only_named = false;
  std::vector<std::string> accept;
  std::string markdown;
  std::string junit;

  // run, which also has `save`
  std::vector<std::string> command;
  std::string report;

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
  bool allow_unknown = false;
  std::string node_list;
  std::optional<LabelSet> labels;
  bool each = false;
  bool slurm = false;
  std::string constraint;

  // audit, whose driver draft-site also takes
  Supposition supposition;
};

}  // namespace launchgate::cli
