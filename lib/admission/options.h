#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "launchgate/v1/device.pb.h"
#include "lib/base/time.h"

namespace launchgate {

// The core's settings. Each is a flag of launchgated, which says what it means.
struct Options {
  // Empty for the node's own GPUs.
  std::vector<std::string> profiles;
  // No flag: profiles that the caller has loaded, in place of `profiles`.
  std::vector<v1::Device> devices;
  bool hold_contexts = true;
  // 0 where MPS does not share the GPUs.
  int mps_replicas = 0;
  std::string node_name;
  // These three get a default for this machine when they are left empty or 0.
  std::string worker_program;
  std::string ptxas;
  int workers = 0;
  // No flag: it is set where `ptxas` was left empty.
  bool prefer_built_in_ptxas = false;

  // "stdout", "stderr", "off" or a file. Only the daemon has one by default.
  std::string decision_log = "off";
  uint64_t decision_log_lines = 300;
  uint64_t max_tenants = 50;
  std::string default_tenant;
  std::string default_job;

  Seconds worker_idle{30};
  Seconds compile_timeout{60};
  Seconds backoff{10};
  Seconds poll_interval{1};
  Seconds device_timeout{30};

  uint64_t worker_memory_bytes = uint64_t{2} << 30;
  uint64_t max_output_bytes = 256 << 20;
  uint64_t max_log_bytes = 4096;
  uint64_t max_module_bytes = 256 << 20;
  uint64_t max_image_bytes = 256 << 20;
  uint64_t max_batch = 10000;
  uint64_t max_name_bytes = 16384;
  uint64_t max_queue_jobs = 256;
  uint64_t max_queue_bytes = 512 << 20;
  // Room for 10,000 small modules, with the idle daemon still under 64 MiB.
  uint64_t cache_bytes = 32 << 20;
};

}  // namespace launchgate
