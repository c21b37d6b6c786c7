// The package that a part belongs to.
#pragma once

#include <string>
#include <string_view>

#include "launchgate/v1/workload.pb.h"

namespace launchgate {

// A longer name, version or build string is cut.
inline constexpr size_t kLongestPackageField = 100;

v1::Package MakePackage(v1::PackageManager manager, std::string_view name,
                        std::string_view version = "", std::string_view build = "");

// From "flash_attn-2.8.3", with which the names of a wheel and of its dist-info folder start.
v1::Package PipPackageNamed(std::string_view name_and_version);

// Whether Python installs packages into a folder of this name.
inline bool IsSitePackages(std::string_view folder) {
  return folder == "site-packages" || folder == "dist-packages";
}

// The package that the scan found in metadata. Without that, the package that the part's path
// shows: a wheel, a conda package, a .deb, or a folder in site-packages. Has no name for neither.
v1::Package PackageOf(const v1::Part& part);

// "torch 2.5.1"; empty if the package has no name.
std::string PackageTitle(const v1::Package& package);

// Whether the name, the version or the build string says that the package is built with CUDA.
bool IsCudaBuild(const v1::Package& package);

}  // namespace launchgate
