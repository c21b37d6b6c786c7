#pragma once

#include "lib/admission/request_modules.h"
#include "lib/policy/resolved_kernel.h"

namespace launchgate {

// Has a live GPU's driver work out a launch's occupancy, in the owned context. Thread-safe.
class Confirmer {
 public:
  Confirmer(const Options& options, Stats& stats) : stats_(stats), backoff_(options.backoff) {}

  struct Outcome {
    std::optional<DriverOccupancy> figures;
    // Why there are no figures, or how they differ from the calculator's; otherwise empty.
    std::string note;
  };

  // `asked` is whether the caller set `confirm`. A driver that cannot be asked is no error.
  absl::StatusOr<Outcome> Confirm(RequestModules& modules, size_t module, size_t device,
                                  const ResolvedKernel& kernel, const LaunchSpec& launch,
                                  bool asked);

 private:
  absl::StatusOr<DriverOccupancy> Ask(RequestModules& modules, size_t module, size_t device,
                                      const worker::v1::Confirm& request);

  Stats& stats_;
  // On an architecture that only the driver knows, every launch needs a figure.
  Cache<std::string, DriverOccupancy> answers_{2 << 20};
  Mutex mutex_;
  Backoff<std::string> backoff_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace launchgate
