#pragma once

#include "lib/admission/inquiry.h"
#include "lib/policy/model.h"

namespace launchgate {

// Has a live GPU's driver work out a launch's occupancy, in the owned context. Thread-safe.
class Confirmer {
 public:
  Confirmer(const Options& options, Stats& stats) : stats_(stats), backoff_(options.backoff) {}

  struct Outcome {
    std::optional<DriverOccupancy> figures;
    // Why there are no figures, or how they differ from the calculator's; otherwise empty.
    std::string remark;
  };

  // `asked` is whether the caller asked for it. An error is the whole request's.
  absl::StatusOr<Outcome> Confirm(Inquiry& inquiry, size_t module, size_t device,
                                  const KernelModel& model, const LaunchSpec& launch, bool asked);

 private:
  absl::StatusOr<DriverOccupancy> Ask(LiveGpu& gpu, const worker::v1::Confirm& question,
                                      const std::string& digest, std::string_view bytes);

  Stats& stats_;
  // On an architecture that only the driver knows, every launch needs a figure.
  ClockCache<DriverOccupancy> answers_{2 << 20};
  std::mutex mutex_;
  Backoff backoff_;
};

}  // namespace launchgate
