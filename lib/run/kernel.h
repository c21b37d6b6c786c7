// A kernel that a job used on one kind of GPU, and the calls that it made with it.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "launchgate/v1/run.pb.h"
#include "lib/run/code.h"
#include "lib/trace/records.h"

namespace launchgate {

// One model of GPU, as the job's own driver describes it.
struct TracedGpu {
  static absl::StatusOr<TracedGpu> From(const trace::DeviceInfo& info);

  int compute_capability() const;

  // It is not live, so that the rules are those that `check` applies.
  v1::Device device;
  bool forces_jit = false;
};

// Equal calls of one kernel.
struct TracedLaunch {
  v1::CallKind kind{};
  std::string function;
  // Without the kernel's name. A load has none.
  v1::Launch launch;
  // Empty for success.
  std::string error;
  uint32_t pid = 0;
  uint64_t count = 0;
  bool fatal = false;
};

struct TracedKernel {
  // Where the kernel's figures come from.
  enum class Basis : uint8_t {
    kNothing,
    // Its code was not seen or cannot be read, so its directives are not known.
    kDriver,
    // The driver's figures and the PTX's directives. Only the barriers are not known.
    kPtx,
    kCubin,
  };

  // `code` and `gpu` may be null. `name` is empty for a whole module.
  TracedKernel(std::shared_ptr<Code> code, const TracedGpu* gpu, std::string name);

  // Reads the kernel's figures, unless they are known.
  void Resolve(const trace::KernelState& state);

  v1::Launch LaunchOf(const trace::Shape& shape, const trace::KernelState& state) const;

  // With no verdict.
  v1::TracedCall Describe(const TracedLaunch& launch) const;

  // Calls visit(const TracedLaunch&) for each launch that is kept.
  template <typename Visit>
  void ForEachLaunch(Visit visit) const {
    for (const auto& [key, launch] : launches) visit(launch);
    for (size_t i = 0; i < largest.size(); ++i) {
      const auto first = std::find(largest.begin(), largest.end(), largest[i]);
      if (largest[i] != nullptr && first == largest.begin() + i) visit(*largest[i]);
    }
  }

  const std::shared_ptr<Code> code;
  const TracedGpu* const gpu;
  Basis basis = Basis::kNothing;
  v1::ModuleFacts module;
  // It always has the name.
  v1::KernelFacts facts;
  v1::KernelFacts by_driver;

  // The job holds it to the end, and not only for one call.
  bool is_kept = false;
  // Its first distinct calls. Of the rest, the largest by each of trace::Measures().
  std::map<std::string, TracedLaunch> launches;
  std::array<std::shared_ptr<const TracedLaunch>, trace::kMeasures> largest;
  std::array<double, trace::kMeasures> largest_measures{};
  // All that the driver took, and the graph nodes.
  uint64_t launch_count = 0;
};

// One record of a call, with its handles resolved.
struct Call {
  std::shared_ptr<TracedKernel> kernel;
  trace::Record record;
  uint32_t pid = 0;
  std::string device_uuid;
};

}  // namespace launchgate
