#include "lib/workload/scan/loader_paths.h"

#include <glob.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lib/base/file.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;

// Far above any real program's. It bounds the search for a crafted one.
constexpr size_t kMostFolders = 256;

}  // namespace

std::optional<LoadableFile> OpenLoadable(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return std::nullopt;
  const absl::StatusOr<Fd> fd = OpenToRead(path);
  const std::string head = fd.ok() ? ReadAt(fd->get(), 0, 64).value_or("") : "";
  if (!IsElf(head)) return std::nullopt;
  const absl::StatusOr<ElfFile> elf = ElfFile::Open(fd->get());
  return LoadableFile{fs::canonical(path, error), ProcessorOfElf(head),
                      elf.ok() ? elf->Links() : ElfLinks()};
}

void AddFolders(std::string_view list, const fs::path& origin, Folders* folders) {
  for (const std::string_view folder : absl::StrSplit(list, ':', absl::SkipEmpty())) {
    if (folders->size() == kMostFolders) return;
    folders->push_back(absl::StrReplaceAll(
        folder, {{"$ORIGIN", origin.native()}, {"${ORIGIN}", origin.native()}}));
  }
}

std::vector<ConfiguredFolder> ConfiguredFolders() {
  std::vector<ConfiguredFolder> folders;
  glob_t files{};
  glob("/etc/ld.so.conf{,.d/*.conf}", GLOB_BRACE, nullptr, &files);
  for (size_t i = 0; i < files.gl_pathc; ++i) {
    for (const std::string_view line :
         absl::StrSplit(ReadFile(files.gl_pathv[i]).value_or(""), '\n')) {
      const std::string_view folder = absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
      if (folder.starts_with('/')) folders.push_back({std::string(folder), files.gl_pathv[i]});
    }
  }
  globfree(&files);
  return folders;
}

}  // namespace launchgate
