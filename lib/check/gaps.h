// Collects and words the gaps of one part on one GPU. A gap is a reason why kernels may not work.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "launchgate/v1/check.pb.h"
#include "lib/base/capability.h"
#include "lib/check/device_rules.h"
#include "lib/check/missing_kernels.h"

namespace launchgate {

class GapList {
 public:
  GapList(const PartIndex& index, const DeviceRules& rules) : index_(index), rules_(rules) {}

  // Each method returns the gap with its wording, made on first use. The caller adds the kernels.
  v1::Gap* Missing(const MissingKernels& missing);
  v1::Gap* NotKnown(std::string_view why, v1::MissingFact missing = {});
  v1::Gap* KernelNotFound(std::string_view name);
  v1::Gap* NoKernel();
  v1::Gap* Violated(v1::GapKind kind, const v1::Violation& violation,
                    std::string_view driver_error);
  v1::Gap* Add(v1::Gap gap);

  // Adds a kernel that fails a threshold or a block that all kernels must pass. All that fail one
  // rule share a gap, which has the words and the figures of the worst.
  void AddFailedDemand(const v1::Violation& violation, std::string_view driver_error,
                       uint32_t kernel);

  // Sorts the gaps: the worst kinds first, then hints, then those furthest past a limit or with
  // most kernels.
  void MoveTo(v1::PartCheck* check);

 private:
  struct FailedDemand {
    v1::Gap gap;
    uint32_t worst_kernel = 0;
    bool figures_differ = false;
  };

  v1::Gap* Worded(v1::GapKind kind, v1::Code code, std::string_view message, std::string_view fix,
                  std::string_view driver_error = "");
  v1::Gap Excused(const MissingKernels& missing) const;
  void Finish(v1::Gap* gap) const;
  int capability() const { return CapabilityOf(rules_.device().caps()); }

  const PartIndex& index_;
  const DeviceRules& rules_;
  std::map<std::tuple<v1::GapKind, std::string, v1::GapRemedy>, v1::Gap> gaps_;
  std::map<v1::Code, FailedDemand> failed_demands_;
};

// How far a figure is past its limit.
double Excess(const v1::Violation& violation);

// What starts the message of a gap whose kernels have different figures.
inline constexpr std::string_view kAtWorst = "at worst, ";

}  // namespace launchgate
