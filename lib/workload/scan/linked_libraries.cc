#include "lib/workload/scan/linked_libraries.h"

#include <deque>
#include <filesystem>
#include <optional>
#include <set>

#include "absl/strings/match.h"
#include "lib/workload/scan/loader_paths.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;

// Far above any real program's. It bounds the search for a crafted one.
constexpr size_t kMostLibraries = 2048;

struct Library {
  LoadableFile file;
  // The DT_RPATH folders of the files that led to it.
  Folders inherited;
};

bool HoldsNoKernels(std::string_view soname) {
  return soname.starts_with("libcuda.so") || soname.starts_with("libcudart") ||
         soname.starts_with("libnvidia-");
}

}  // namespace

LinkedLibraries FindLinkedLibraries(const std::string& path) {
  LinkedLibraries result;
  Folders system;
  for (const ConfiguredFolder& each : ConfiguredFolders()) system.push_back(each.folder);
  AddFolders(kDefaultLibraryFolders, "", &system);
  std::set<std::string> asked;
  std::deque<Library> queue;
  if (std::optional<LoadableFile> first = OpenLoadable(path)) queue.push_back({*std::move(first)});
  for (; !queue.empty(); queue.pop_front()) {
    const auto& [user, inherited] = queue.front();
    const fs::path origin = user.path.parent_path();
    // The order is that of ld.so(8).
    Folders rpaths;
    if (user.links.runpath.empty()) AddFolders(user.links.rpath, origin, &rpaths);
    for (const std::string& folder : inherited) AddFolders(folder, origin, &rpaths);
    Folders folders = user.links.runpath.empty() ? rpaths : Folders();
    AddFolders(absl::NullSafeStringView(std::getenv("LD_LIBRARY_PATH")), origin, &folders);
    AddFolders(user.links.runpath, origin, &folders);
    folders.insert(folders.end(), system.begin(), system.end());
    for (const std::string& name : user.links.needed) {
      if (HoldsNoKernels(name) || asked.size() == kMostLibraries || !asked.insert(name).second) {
        continue;
      }
      std::optional<LoadableFile> library;
      for (const std::string& folder : absl::StrContains(name, '/') ? Folders{"."} : folders) {
        library = OpenLoadable(fs::path(folder) / name);
        if (library.has_value() && library->processor == user.processor) break;
        library.reset();
      }
      if (!library.has_value()) {
        result.missing.push_back(name);
        continue;
      }
      result.found.push_back(library->path);
      queue.push_back({*std::move(library), rpaths});
    }
  }
  return result;
}

}  // namespace launchgate
