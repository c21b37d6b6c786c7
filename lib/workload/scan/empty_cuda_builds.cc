#include "lib/workload/scan/empty_cuda_builds.h"

#include <algorithm>

#include "lib/check/known_libraries.h"
#include "lib/check/packages.h"

namespace launchgate {

void EmptyCudaBuilds::AddHostBinary(const v1::Package& owner,
                                    const std::vector<std::string>& linked) {
  if (IsCudaBuild(owner)) linked_[PackageTitle(owner)].insert(linked.begin(), linked.end());
}

std::vector<std::string> EmptyCudaBuilds::Notes(const v1::Workload& workload) const {
  std::set<std::string> owners;
  std::set<std::string> sonames;
  for (const v1::Part& part : workload.parts()) {
    owners.insert(PackageTitle(part.package()));
    sonames.insert(part.soname());
  }
  const auto has_gpu_code = [&](const std::string& soname) {
    return sonames.contains(soname) || IsNvidiaLibrary(soname);
  };
  std::vector<std::string> notes;
  for (const auto& [title, linked] : linked_) {
    if (owners.contains(title) || std::ranges::any_of(linked, has_gpu_code)) continue;
    notes.push_back(title + " is labelled as a CUDA build, but has no GPU code and links none");
  }
  return notes;
}

}  // namespace launchgate
