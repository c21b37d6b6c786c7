#pragma once

#include "launchgate/worker/v1/worker.pb.h"
#include "lib/admission/options.h"

namespace launchgate {

// What a compiler worker is told of the settings: which ptxas to use, and its limits.
inline worker::v1::Compile CompileTask(const Options& options, int compute_capability) {
  worker::v1::Compile task;
  task.set_compute_capability(compute_capability);
  task.set_ptxas(options.ptxas);
  task.set_prefer_built_in_ptxas(options.prefer_built_in_ptxas);
  task.set_max_image_bytes(options.max_image_bytes);
  task.set_max_output_bytes(options.max_output_bytes);
  task.set_max_memory_bytes(options.worker_memory_bytes);
  task.set_max_log_bytes(options.max_log_bytes);
  return task;
}

}  // namespace launchgate
