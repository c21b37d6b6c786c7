#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "launchgate/v1/kernel.pb.h"
#include "launchgate/worker/v1/worker.pb.h"
#include "lib/module/compiler.h"

namespace launchgate {

// The facts of any bytes, as one GPU's driver would load them. Kernels are sorted by name. A module
// that would not load has a failure in its facts. An error means that nothing is known. It is
// either CannotJudge (OUT_OF_RANGE for an image over the limit) or a fault of the compiler.
absl::StatusOr<v1::ModuleFacts> AnalyseModule(const std::string& module,
                                              const worker::v1::Compile& task, Compiler& compiler);

}  // namespace launchgate
