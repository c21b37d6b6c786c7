// A kernel that a job used on one kind of GPU, and the calls that it made with it.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>

#include "launchgate/v1/run.pb.h"
#include "lib/run/code.h"
#include "lib/trace/records.h"

namespace launchgate {

// One model of GPU, as the job's own driver describes it.
struct TracedGpu {
  static absl::StatusOr<TracedGpu> From(const trace::DeviceInfo& info);

  int compute_capability() const;

  // Marked as recorded, not live, so that the rules are those that `check` applies.
  v1::Device device;
  bool forces_jit = false;
};

// A distinct call with one kernel, and how often the job made it.
struct TracedLaunch {
  v1::CallKind kind{};
  std::string function;
  // The shape and attributes, without the kernel's name. Empty for a load.
  v1::Launch launch;
  // The name of the call's error. Empty for success.
  std::string error;
  uint32_t pid = 0;
  uint64_t count = 0;
  bool fatal = false;
};

struct TracedKernel {
  // Where the kernel's figures come from.
  enum class Basis : uint8_t {
    kNothing,
    // Only the driver's figures: the code was not seen or is unreadable, so directives are unknown.
    kDriver,
    // The driver's figures and the PTX's directives. Only the barriers are not known.
    kPtx,
    kCubin,
  };

  // `code` and `gpu` may be null. `name` is empty for a whole module.
  TracedKernel(std::shared_ptr<Code> code, const TracedGpu* gpu, std::string name);

  // Sets `basis`, `module` and `facts` from the code or the driver's `state`, unless already set.
  void Resolve(const trace::KernelState& state);

  v1::Launch LaunchOf(const trace::Shape& shape, const trace::KernelState& state) const;

  // Returns the report's entry for `launch`, with the verdict left unset.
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
  // The figures that the rules use. The name is set even if `basis` is kNothing.
  v1::KernelFacts facts;
  v1::KernelFacts by_driver;

  // Whether the ledger keeps this kernel to the job's end, rather than for one call.
  bool is_kept = false;
  // The kernel's first distinct calls. Of later ones, `largest` keeps the largest by each measure.
  std::map<std::string, TracedLaunch> launches;
  std::array<std::shared_ptr<const TracedLaunch>, trace::kMeasures> largest;
  std::array<double, trace::kMeasures> largest_measures{};
  // How many launches and new graph nodes of this kernel the driver accepted.
  uint64_t launch_count = 0;
};

// One record of a call, with its handles resolved.
struct Call {
  std::shared_ptr<TracedKernel> kernel;
  trace::Record record;
  uint32_t pid = 0;
  std::string device_uuid;
  // The CUDA runtime made the call.
  bool through_runtime = false;
  // For a failure whose cause lies outside the rules for a launch. Otherwise null.
  std::shared_ptr<const v1::Diagnosis> diagnosis;
};

}  // namespace launchgate
