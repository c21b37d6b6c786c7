// Where this machine's dynamic loader looks for libraries.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/module/elf.h"

namespace launchgate {

using Folders = std::vector<std::string>;

// The loader searches these last.
inline constexpr std::string_view kDefaultLibraryFolders = "/lib64:/usr/lib64:/lib:/usr/lib";

struct LoadableFile {
  // With no link in it.
  std::filesystem::path path;
  std::string processor;
  ElfLinks links;
};

// Returns nullopt unless `path` leads to an ELF file.
std::optional<LoadableFile> OpenLoadable(const std::filesystem::path& path);

// Adds the folders of a list such as an rpath, with `origin` in place of $ORIGIN.
void AddFolders(std::string_view list, const std::filesystem::path& origin, Folders* folders);

struct ConfiguredFolder {
  std::string folder;
  // The file of ld.so.conf that lists the folder.
  std::string listed_by;
};

// The folders that ldconfig makes its cache from, apart from the default ones.
std::vector<ConfiguredFolder> ConfiguredFolders();

}  // namespace launchgate
