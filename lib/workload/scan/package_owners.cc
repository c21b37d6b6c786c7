#include "lib/workload/scan/package_owners.h"

namespace launchgate {

PackageOwners::PackageOwners(const Files& files, std::filesystem::path folder_name)
    : folder_name_(std::move(folder_name)) {
  for (const auto& [name, content] : files) {
    const PackageMetadata* metadata = content->package.get();
    if (metadata == nullptr || metadata->dpkg_versions.empty()) continue;
    RootOf(name, metadata->depth).dpkg_versions = metadata->dpkg_versions;
  }
  for (const auto& [name, content] : files) {
    const PackageMetadata* metadata = content->package.get();
    if (metadata == nullptr || metadata->package.name().empty()) continue;
    Root& root = RootOf(name, metadata->depth);
    v1::Package& package = packages_.emplace_back(metadata->package);
    if (package.manager() == v1::PACKAGE_MANAGER_DPKG) {
      package.set_version(root.dpkg_versions[package.name()]);
    }
    if (metadata->owns_every_file) root.owner_of_all = &package;
    for (const size_t file : metadata->files) root.by_file[file] = &package;
  }
}

PackageOwners::Root& PackageOwners::RootOf(const std::string& metadata_file, int depth) {
  std::filesystem::path root = (folder_name_ / metadata_file).lexically_normal();
  for (int i = 0; i < depth; ++i) root = root.parent_path();
  return roots_[root];
}

const v1::Package* PackageOwners::OwnerOf(const std::string& file) const {
  const std::filesystem::path path = folder_name_ / file;
  std::filesystem::path folder;
  // The outermost root wins: conda and dpkg also install the RECORD of a Python package.
  for (const std::filesystem::path& component : path) {
    if (const auto root = roots_.find(folder); root != roots_.end()) {
      if (root->second.owner_of_all != nullptr) return root->second.owner_of_all;
      const auto& by_file = root->second.by_file;
      const auto owner = by_file.find(HashOfPath(path.lexically_relative(folder).native()));
      if (owner != by_file.end()) return owner->second;
    }
    folder /= component;
  }
  return nullptr;
}

}  // namespace launchgate
