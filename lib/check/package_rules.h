// Adds up the parts of a workload on one GPU, by package. docs/check.md states the rules.
#pragma once

#include <span>
#include <vector>

#include "lib/check/alternatives.h"
#include "lib/check/part_check.h"

namespace launchgate {

// The members must outlive the object.
class PackageRules {
 public:
  PackageRules(std::span<const Member> members, const v1::CheckOptions& options);

  // The oldest driver on the GPU that asks least of it.
  DriverNeed LeastNeed() const;

  // `answers` are in step with the members. Fills in the check's parts, packages, driver need,
  // decision and required memory.
  void AddUp(int compute_capability, std::vector<PartAnswer> answers, v1::DeviceCheck* check) const;

 private:
  // Returns for each member whether the job has reason to leave that part alone on this GPU.
  std::vector<bool> FindExcused(int compute_capability, std::span<const PartAnswer> answers) const;
  // Takes the least need among each list of alternatives, and the greatest of those.
  DriverNeed NeedOf(absl::FunctionRef<std::optional<DriverNeed>(size_t member)> own_need) const;
  // Whether these parts are installed packages of which nearly every kernel is sure to fail.
  bool FailsAsWhole(std::span<const size_t> parts, std::span<const PartAnswer> answers) const;
  // Adds the parts of a package that count to the tally, and returns the package's decision.
  v1::Decision AddUpPackage(std::span<const size_t> package, std::span<const PartAnswer> answers,
                            Tally* tally) const;

  const std::span<const Member> members_;
  const bool strict_;
  const std::vector<Alternatives> alternatives_;
  // The positions of each package's members. A part with no package is a list of its own.
  std::vector<std::vector<size_t>> packages_;
};

}  // namespace launchgate
