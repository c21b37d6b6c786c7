// Adds up the ways in which a container image may start on one GPU, and words their gaps.
#pragma once

#include <optional>
#include <vector>

#include "lib/check/start_rules.h"

namespace launchgate {

class StartUp {
 public:
  // `rules` and `caps` must outlive the object.
  StartUp(const StartRules& rules, const v1::CudaDeviceCaps& caps, const v1::DriverVersion& driver);

  // The oldest and the newest libcuda that a container may get and use. Null is the node's.
  const v1::Libcuda* oldest_libcuda() const { return oldest_; }
  const v1::Libcuda* newest_libcuda() const { return newest_; }

  // `code_cuda` is the CUDA release that the image's code needs.
  std::vector<v1::Gap> Gaps(int code_cuda) const;
  // For code whose verdict differs between the oldest libcuda and the newest.
  v1::Gap GapOfUnsureLibcuda() const;
  // For code that fails on the node's driver, where the image has a libcuda that nothing loads.
  std::optional<v1::Gap> FindUnusedLibcuda(int code_cuda) const;

 private:
  std::vector<StartScenario> StartsOn(const NodeDriver& driver) const;
  int CudaOfStart(const v1::Libcuda* libcuda) const;
  // "under the container toolkit's CDI mode, ", or empty where these starts are of every runtime.
  std::string Circumstances(const std::vector<const StartScenario*>& starts) const;
  // Every branch from `working_branch` on starts the image and loads its code; 0 if none is sure
  // to.
  v1::Gap GapOf(const std::vector<const StartScenario*>& starts, int code_cuda,
                int working_branch) const;

  const StartRules& rules_;
  const v1::CudaDeviceCaps& caps_;
  const std::optional<NodeDriver> known_driver_;
  // The newest for the GPU, if none is known.
  const NodeDriver driver_;
  const std::vector<StartScenario> starts_;
  // An admit if the container starts in every way, and a reject if it fails in every way.
  v1::Decision decision_ = v1::DECISION_UNKNOWN;
  // No driver is known, and the container fares better on an older one than on the newest.
  bool driver_decides_ = false;
  const v1::Libcuda* oldest_ = nullptr;
  const v1::Libcuda* newest_ = nullptr;
};

}  // namespace launchgate
