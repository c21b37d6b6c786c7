// Finds the packages that call themselves CUDA builds, and hold only code for the CPU.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "launchgate/v1/workload.pb.h"

namespace launchgate {

class EmptyCudaBuilds {
 public:
  // Tells of one program or library that has no GPU code, and of the libraries that it links.
  void AddHostBinary(const v1::Package& owner, const std::vector<std::string>& linked);

  // A note for each such package that owns no part of the workload, and links no CUDA library.
  std::vector<std::string> Notes(const v1::Workload& workload) const;

 private:
  // By the title of a CUDA build, the sonames that its binaries link.
  std::map<std::string, std::set<std::string>> linked_;
};

}  // namespace launchgate
