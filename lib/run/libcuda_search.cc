#include "lib/run/libcuda_search.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/text.h"
#include "lib/check/libcuda_choice.h"
#include "lib/check/libcuda_fit.h"
#include "lib/workload/scan/loader_paths.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWslDriverFolder = "/usr/lib/wsl/lib";
constexpr std::string_view kThisLibcuda = "this libcuda";

// "/a/b/" and "/a/c/../b" are both "/a/b/". An empty entry of a list is the current folder.
fs::path Plain(const fs::path& folder) { return (folder / ".").lexically_normal(); }

// The folders of the files with this name in the loader's cache, which holds paths as C strings.
Folders FoldersInLoaderCache(const std::string& name) {
  Folders folders;
  for (const std::string_view path :
       absl::StrSplit(ReadFile("/etc/ld.so.cache").value_or(""), '\0')) {
    if (path.starts_with('/') && path.ends_with("/" + name)) {
      folders.push_back(fs::path(path).parent_path());
    }
  }
  return folders;
}

Folders RunPathOf(const fs::path& binary) {
  Folders folders;
  if (const std::optional<LoadableFile> file = OpenLoadable(binary)) {
    const ElfLinks& links = file->links;
    AddFolders(links.runpath.empty() ? links.rpath : links.runpath, binary.parent_path(), &folders);
  }
  return folders;
}

bool Lists(const Folders& folders, const fs::path& folder) {
  return std::ranges::count(folders, Plain(folder), Plain) != 0;
}

}  // namespace

Words WhyLibcudaWasLoaded(const ProcessSetup& setup) {
  const std::string& loaded = setup.libcuda_name;
  const fs::path folder = fs::path(loaded).parent_path();
  for (const std::string_view entry : absl::StrSplit(setup.preload, absl::ByAnyChar(": "))) {
    if (entry == loaded) {
      return {"LD_PRELOAD names this libcuda",
              absl::StrCat("take ", Printable(entry), " out of LD_PRELOAD")};
    }
  }
  if (setup.asked_names.contains(loaded)) {
    return {"the job opens this libcuda by its path",
            absl::StrCat("open ", kLibcudaSoname, " by its name alone")};
  }
  for (const std::string_view entry : absl::StrSplit(setup.library_path, absl::ByAnyChar(":;"))) {
    if (!setup.library_path.empty() && Plain(entry) == Plain(folder)) {
      return LoadedByLibraryPath(kThisLibcuda, entry.empty() ? "the empty entry" : entry);
    }
  }
  for (const std::string& binary : setup.files) {
    if (!Lists(RunPathOf(binary), folder)) continue;
    return {absl::StrCat("the rpath of ", Printable(binary), " puts ", kThisLibcuda, " first"),
            absl::StrCat("link ", Printable(fs::path(binary).filename().native()), " without ",
                         Printable(folder.native()), " in its rpath")};
  }
  for (const ConfiguredFolder& configured : ConfiguredFolders()) {
    if (Plain(configured.folder) != Plain(folder)) continue;
    Words words = LoadedByLdSoConf(kThisLibcuda, configured.folder, configured.listed_by);
    words.fix += ", and run ldconfig";
    return words;
  }
  return {"this libcuda is in one of the loader's own folders"};
}

std::vector<FoundLibrary> FindDriverLibrary(const ProcessSetup& setup, const std::string& name) {
  const fs::path asked = name;
  const std::string processor = OpenLoadable("/proc/self/exe").value_or(LoadableFile()).processor;
  std::vector<FoundLibrary> found;
  const auto search = [&](const Folders& folders, bool is_searched) {
    for (const std::string& folder : folders) {
      const fs::path path = folder / asked.filename();
      if (std::error_code error; !fs::exists(fs::symlink_status(path, error))) continue;
      const std::optional<LoadableFile> file = OpenLoadable(path);
      const bool loads = file.has_value() && file->processor == processor;
      found.push_back({folder, loads ? file->path.native() : "", is_searched});
    }
  };
  if (asked.has_parent_path()) {
    search({asked.parent_path()}, true);
    return found;
  }
  Folders listed;
  AddFolders(setup.library_path, "", &listed);
  search(listed, true);
  search(RunPathOf(setup.asker), true);
  search(FoldersInLoaderCache(name), true);
  Folders defaults;
  AddFolders(kDefaultLibraryFolders, "", &defaults);
  search(defaults, true);
  // The loader sees a folder of ld.so.conf only once ldconfig has run.
  for (const ConfiguredFolder& configured : ConfiguredFolders()) search({configured.folder}, false);
  search({std::string(kGkeDriverFolder), std::string(kWslDriverFolder)}, false);
  return found;
}

}  // namespace launchgate
