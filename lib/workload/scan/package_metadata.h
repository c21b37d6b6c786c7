// Reads the files in which pip, conda and dpkg say which package owns a file.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "launchgate/v1/workload.pb.h"

namespace launchgate {

struct PackageMetadata {
  // Has no name if the metadata describes no single package.
  v1::Package package;
  // The package's root folder is this many path components above the metadata file.
  int depth = 2;
  // Hashes of the package's paths, relative to the root folder.
  std::vector<size_t> files;
  // An unpacked conda package owns all of its root folder.
  bool owns_every_file = false;
  // Only from dpkg's status file, since dpkg's lists of files give no version.
  std::map<std::string, std::string> dpkg_versions;
};

// Whether the path is that of a wheel's RECORD, conda's record or index, or dpkg's list or status.
bool IsPackageMetadata(std::string_view path);

// Damaged metadata lists fewer files, which then have no package.
PackageMetadata ReadPackageMetadata(std::string_view path, std::string_view text);

}  // namespace launchgate
