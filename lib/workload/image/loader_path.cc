#include "lib/workload/image/loader_path.h"

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "lib/check/libcuda_choice.h"
#include "lib/check/validate.h"
#include "lib/workload/image/libcuda_reader.h"
#include "lib/workload/image/root_files.h"

namespace launchgate {
namespace {

using absl::StrCat;

constexpr std::string_view kLoaderConfig = "etc/ld.so.conf";
// Real images have a few dozen.
constexpr int kMostLoaderConfigLines = 4096;

std::string AbsolutePath(std::string_view path) {
  return Printable(StrCat("/", absl::StripSuffix(path, "/")), kLongestLibcudaPath - 3);
}

class LibcudaFinder {
 public:
  LibcudaFinder(const Files& files, v1::ContainerImage* image) : files_(files), image_(*image) {}

  void Find() {
    for (const auto& [path, content] : files_) {
      if (content->libcuda == nullptr) continue;
      if (image_.libcudas_size() == kLongestLibcudaList) {
        return image_.set_unknown_reason("it has too many libcudas to judge");
      }
      by_path_[path] = &(*image_.add_libcudas() = *content->libcuda);
      by_path_[path]->set_path(AbsolutePath(path));
      // A file with hard links was read under only one of its names.
      if (const auto version = LibcudaVersionInName(path); !version.empty())
        by_path_[path]->set_version(version);
    }
    if (by_path_.empty()) return;
    AddFolders();
    for (const std::string_view folder : {kToolkitCompatFolder, kToolkitCompatFolderOnOrin}) {
      MarkIfOnlyLibcuda(folder);
    }
    // The toolkit writes this line into an image that has no ld.so.conf.
    const Content* top = FindFile(files_, kLoaderConfig);
    ReadConfig(kLoaderConfig,
               top != nullptr ? std::string_view(top->text) : "include ld.so.conf.d/*.conf");
  }

 private:
  v1::Libcuda* LibcudaAt(std::string_view path) const {
    const auto found = by_path_.find(FollowLinks(files_, path).value_or(""));
    return found != by_path_.end() ? found->second : nullptr;
  }

  void AddFolders() {
    // The links, by the folder or file that each leads to.
    std::multimap<std::string, std::string_view> links;
    for (const auto& [path, content] : files_) {
      if (content->link_target.empty()) continue;
      if (auto target = FollowLinks(files_, path)) links.emplace(*std::move(target), path);
    }
    for (const auto& [path, content] : files_) {
      const auto [folder, name] = SplitPath(path);
      v1::Libcuda* libcuda = name == "libcuda.so.1" ? LibcudaAt(path) : nullptr;
      if (libcuda != nullptr) AddNamesOfFolder(std::string(folder), links, libcuda);
    }
  }

  // Adds the folder, and each path that reaches the folder through links.
  static void AddNamesOfFolder(std::string folder,
                               const std::multimap<std::string, std::string_view>& links,
                               v1::Libcuda* libcuda) {
    std::vector<std::string> names = {std::move(folder)};
    for (size_t i = 0; i < names.size() && libcuda->folders_size() < kLongestLibcudaList; ++i) {
      const std::string name = names[i];
      libcuda->add_folders(AbsolutePath(name));
      for (size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1)) {
        const auto [first, last] = links.equal_range(name.substr(0, end));
        for (auto link = first; link != last && names.size() < kLongestLibcudaList; ++link) {
          std::string other = StrCat(link->second, name.substr(end));
          if (std::ranges::count(names, other) == 0) names.push_back(std::move(other));
        }
      }
    }
  }

  void MarkIfOnlyLibcuda(std::string_view folder) {
    std::vector<std::string> paths = ListFolder(files_, folder);
    std::erase_if(paths, [&](const std::string& path) {
      return !by_path_.contains(path) || LibcudaVersionInName(path).empty();
    });
    if (paths.size() == 1) by_path_[paths[0]]->set_toolkit_folder(folder);
  }

  // Goes through the folders in ldconfig's order. Returns false once the search has ended.
  bool ReadConfig(std::string_view path, std::string_view text) {
    if (!configs_read_.emplace(path).second) return true;
    for (std::string_view line : absl::StrSplit(text, '\n')) {
      line = absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
      if (line.empty()) continue;
      if (++lines_ > kMostLoaderConfigLines) {
        image_.set_unknown_reason("its ld.so.conf is too long to judge");
        return false;
      }
      const std::vector<std::string_view> words =
          absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
      if (words[0] != "include" && !VisitFolder(line, path)) return false;
      for (size_t i = 1; words[0] == "include" && i < words.size(); ++i) {
        if (!Include(StrCat(words[i].starts_with('/') ? "" : SplitPath(path).first, words[i])))
          return false;
      }
    }
    return true;
  }

  bool Include(const std::string& pattern) {
    const auto [folder, glob] = SplitPath(pattern);
    return std::ranges::all_of(ListFolder(files_, folder), [&](const std::string& path) {
      const std::string name(SplitPath(path).second);
      const Content* content = FindFile(files_, path);
      return content == nullptr || name.starts_with('.') || !MatchesGlob(std::string(glob), name) ||
             ReadConfig(path, content->text);
    });
  }

  // ldconfig links the soname to a folder's newest libcuda, whether or not the image has that link.
  bool VisitFolder(std::string_view folder, std::string_view config) {
    if (IsSystemLibraryFolder(image_, folder)) return false;
    v1::Libcuda* newest = nullptr;
    for (const std::string& path : ListFolder(files_, folder)) {
      v1::Libcuda* libcuda =
          SplitPath(path).second.starts_with("libcuda.so") ? LibcudaAt(path) : nullptr;
      if (libcuda != nullptr && (newest == nullptr || libcuda->version() > newest->version())) {
        newest = libcuda;
      }
    }
    if (newest != nullptr) newest->set_listed_by(AbsolutePath(config));
    return newest == nullptr;
  }

  const Files& files_;
  v1::ContainerImage& image_;
  std::map<std::string, v1::Libcuda*> by_path_;
  std::set<std::string> configs_read_;
  int lines_ = 0;
};

}  // namespace

bool IsLoaderConfig(std::string_view path) { return absl::StrContains(path, kLoaderConfig); }

void FindLibcudas(const Files& files, v1::ContainerImage* image) {
  LibcudaFinder(files, image).Find();
}

}  // namespace launchgate
