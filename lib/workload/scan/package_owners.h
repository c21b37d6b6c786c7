// Finds the package that owns each file of one folder, archive or container image.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "lib/workload/scan/content.h"

namespace launchgate {

class PackageOwners {
 public:
  // `folder_name` is needed only if some metadata lies outside the folder, under "../".
  PackageOwners(const Files& files, std::filesystem::path folder_name);

  // Null if no metadata lists the file. The package lives as long as this object.
  const v1::Package* OwnerOf(const std::string& file) const;

 private:
  // The packages that are installed under one folder.
  struct Root {
    absl::flat_hash_map<size_t, const v1::Package*> by_file;
    const v1::Package* owner_of_all = nullptr;
    std::map<std::string, std::string> dpkg_versions;
  };

  Root& RootOf(const std::string& metadata_file, int depth);

  const std::filesystem::path folder_name_;
  std::map<std::filesystem::path, Root> roots_;
  std::deque<v1::Package> packages_;
};

}  // namespace launchgate
