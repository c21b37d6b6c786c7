#include "lib/workload/scan/linked_libraries.h"

#include <glob.h>

#include <deque>
#include <filesystem>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lib/base/file.h"
#include "lib/module/elf.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;
using Folders = std::vector<std::string>;

// Far above any real program's. They bound the search for a crafted one.
constexpr size_t kMostLibraries = 2048;
constexpr size_t kMostFolders = 256;

struct Library {
  fs::path path;
  std::string processor;
  ElfLinks links;
  // The DT_RPATH folders of the files that led to it.
  Folders inherited;
};

std::optional<Library> OpenLibrary(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return std::nullopt;
  const absl::StatusOr<Fd> fd = OpenToRead(path);
  const std::string head = fd.ok() ? ReadAt(fd->get(), 0, 64).value_or("") : "";
  if (!IsElf(head)) return std::nullopt;
  const absl::StatusOr<ElfFile> elf = ElfFile::Open(fd->get());
  return Library{fs::canonical(path, error), ProcessorOfElf(head),
                 elf.ok() ? elf->Links() : ElfLinks()};
}

void AddFolders(std::string_view list, const fs::path& origin, Folders* folders) {
  for (const std::string_view folder : absl::StrSplit(list, ':', absl::SkipEmpty())) {
    if (folders->size() == kMostFolders) return;
    folders->push_back(absl::StrReplaceAll(
        folder, {{"$ORIGIN", origin.native()}, {"${ORIGIN}", origin.native()}}));
  }
}

// Those that ldconfig makes its cache from.
Folders SystemFolders() {
  Folders folders;
  glob_t files{};
  glob("/etc/ld.so.conf{,.d/*.conf}", GLOB_BRACE, nullptr, &files);
  for (size_t i = 0; i < files.gl_pathc; ++i) {
    for (const std::string_view line :
         absl::StrSplit(ReadFile(files.gl_pathv[i]).value_or(""), '\n')) {
      const std::string_view folder = absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
      if (folder.starts_with('/')) folders.emplace_back(folder);
    }
  }
  globfree(&files);
  folders.insert(folders.end(), {"/lib64", "/usr/lib64", "/lib", "/usr/lib"});
  return folders;
}

bool HoldsNoKernels(std::string_view soname) {
  return soname.starts_with("libcuda.so") || soname.starts_with("libcudart") ||
         soname.starts_with("libnvidia-");
}

}  // namespace

LinkedLibraries FindLinkedLibraries(const std::string& path) {
  LinkedLibraries result;
  const Folders system = SystemFolders();
  std::set<std::string> asked;
  std::deque<Library> queue;
  if (std::optional<Library> first = OpenLibrary(path)) queue.push_back(*std::move(first));
  for (; !queue.empty(); queue.pop_front()) {
    const Library& user = queue.front();
    const fs::path origin = user.path.parent_path();
    // The order is that of ld.so(8).
    Folders rpaths;
    if (user.links.runpath.empty()) AddFolders(user.links.rpath, origin, &rpaths);
    for (const std::string& folder : user.inherited) AddFolders(folder, origin, &rpaths);
    Folders folders = user.links.runpath.empty() ? rpaths : Folders();
    AddFolders(absl::NullSafeStringView(std::getenv("LD_LIBRARY_PATH")), origin, &folders);
    AddFolders(user.links.runpath, origin, &folders);
    folders.insert(folders.end(), system.begin(), system.end());
    for (const std::string& name : user.links.needed) {
      if (HoldsNoKernels(name) || asked.size() == kMostLibraries || !asked.insert(name).second) {
        continue;
      }
      std::optional<Library> library;
      for (const std::string& folder : absl::StrContains(name, '/') ? Folders{"."} : folders) {
        library = OpenLibrary(fs::path(folder) / name);
        if (library.has_value() && library->processor == user.processor) break;
        library.reset();
      }
      if (!library.has_value()) {
        result.missing.push_back(name);
        continue;
      }
      result.found.push_back(library->path);
      library->inherited = rpaths;
      queue.push_back(*std::move(library));
    }
  }
  return result;
}

}  // namespace launchgate
