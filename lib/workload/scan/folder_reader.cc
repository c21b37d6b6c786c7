#include "lib/workload/scan/folder_reader.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <filesystem>

#include "absl/container/flat_hash_set.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/check.h"
#include "lib/check/packages.h"
#include "lib/workload/scan/file_reader.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;

// Linux makes up the files of these file systems as they are read, and some never end.
bool IsKernelsOwn(const fs::path& path) {
  struct statfs system{};
  return statfs(path.c_str(), &system) == 0 &&
         (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
          system.f_type == TRACEFS_MAGIC || system.f_type == DEBUGFS_MAGIC);
}

class Walker {
 public:
  Walker(fs::path root, fs::path shown_as, Links links, ScanContext& context)
      : root_(std::move(root)),
        shown_as_(std::move(shown_as)),
        follows_links_(links == Links::kFollow),
        context_(context) {}

  absl::StatusOr<Files> Walk() {
    // The folders above the root count as seen, so that a link to one of them is not followed.
    std::error_code error;
    for (fs::path above = fs::canonical(root_, error); !error; above = above.parent_path()) {
      if (struct stat status{}; stat(above.c_str(), &status) == 0) IsNew(status);
      if (!above.has_relative_path()) break;
    }
    ABSL_RETURN_IF_ERROR(List(""));
    // Links are followed last, so that a file within the folder is known by its own path.
    while (!folders_.empty() || !links_.empty()) {
      ABSL_RETURN_IF_ERROR(context_.budget.status());
      const bool is_link = folders_.empty();
      std::deque<fs::path>& queue = is_link ? links_ : folders_;
      const fs::path next = std::move(queue.front());
      queue.pop_front();
      if (IsKernelsOwn(root_ / next)) continue;
      if (is_link) {
        Visit(next, /*follow=*/true);
      } else {
        AddError(next, List(next));
      }
    }
    if (follows_links_) AddRecordsBesideRoot();
    // The largest files go first, so that no thread is left with a large file at the end.
    std::ranges::sort(to_read_, std::greater());
    for (const auto& [bytes, path] : to_read_) files_[path] = ReadFileLater(root_ / path, context_);
    for (const auto& [file, names] : hard_links_) {
      for (const std::string& name : names) files_[name] = files_[names.front()];
    }
    return std::move(files_);
  }

 private:
  bool IsNew(const struct stat& status) {
    return seen_.emplace(status.st_dev, status.st_ino).second;
  }

  // The RECORD of a Python package lies beside the package's folder.
  void AddRecordsBesideRoot() {
    std::error_code error;
    const fs::path parent = fs::canonical(root_, error).parent_path();
    if (!IsSitePackages(parent.filename().native())) return;
    for (fs::directory_iterator entry(parent, error), end; !error && entry != end;
         entry.increment(error)) {
      const fs::path record = ".." / entry->path().filename() / "RECORD";
      if (IsPackageMetadata(record.native()) && access((root_ / record).c_str(), R_OK) == 0) {
        Visit(record, /*follow=*/true);
      }
    }
  }

  void AddError(const fs::path& path, const absl::Status& error) {
    if (!error.ok()) files_[path] = std::make_shared<const Content>(Content{.error = error});
  }

  absl::Status List(const fs::path& folder) {
    std::vector<fs::path> names;
    std::error_code error;
    for (fs::directory_iterator entry(root_ / folder, error), end; !error && entry != end;
         entry.increment(error)) {
      ABSL_RETURN_IF_ERROR(context_.budget.AddEntries(1));
      names.push_back(folder / entry->path().filename());
    }
    if (error) return absl::ErrnoToStatus(error.value(), "cannot list the folder");
    std::ranges::sort(names);
    for (const fs::path& name : names) Visit(name, /*follow=*/false);
    context_.ReportProgress(folder.filename().native());
    return absl::OkStatus();
  }

  void Visit(const fs::path& path, bool follow) {
    struct stat status{};
    if ((follow ? stat : lstat)((root_ / path).c_str(), &status) != 0) {
      // A link that leads nowhere holds no code. One behind a closed folder may.
      if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) {
        AddError(path, absl::ErrnoToStatus(errno, "cannot open"));
      } else if (follow && path.extension() == ".json") {
        files_[path] = std::make_shared<const Content>(Content{.is_broken_link = true});
      }
    } else if (S_ISLNK(status.st_mode) && follows_links_) {
      links_.push_back(path);
    } else if (std::error_code gone; S_ISLNK(status.st_mode)) {
      files_[path] = std::make_shared<const Content>(
          Content{.link_target = fs::read_symlink(root_ / path, gone)});
    } else if (S_ISDIR(status.st_mode) && IsNew(status)) {
      folders_.push_back(path);
    } else if (S_ISREG(status.st_mode) &&
               !IsIgnored(context_.options.check, Printable((shown_as_ / path).native()))) {
      AddFile(path, status);
    }
  }

  void AddFile(const fs::path& path, const struct stat& status) {
    if (IsNew(status)) to_read_.emplace_back(status.st_size, path);
    // In an image's root, the loader may reach a file by any of its names.
    if (!follows_links_ && status.st_nlink > 1)
      hard_links_[{status.st_dev, status.st_ino}].push_back(path);
  }

  const fs::path root_;
  const fs::path shown_as_;
  const bool follows_links_;
  ScanContext& context_;
  absl::flat_hash_set<std::pair<dev_t, ino_t>> seen_;
  std::map<std::pair<dev_t, ino_t>, std::vector<std::string>> hard_links_;
  std::deque<fs::path> folders_;
  std::deque<fs::path> links_;
  std::vector<std::pair<off_t, std::string>> to_read_;
  Files files_;
};

}  // namespace

absl::StatusOr<Files> ReadFolder(const std::string& folder, const std::string& shown_as,
                                 Links links, ScanContext& context) {
  return Walker(folder, shown_as, links, context).Walk();
}

std::shared_ptr<const Content> ReadFileLater(std::string path, ScanContext& context) {
  auto content = std::make_shared<Content>();
  context.pool.Submit([content, path = std::move(path), &context] {
    if (!context.budget.status().ok()) return;
    const auto input = Input::Open(path, context.budget);
    *content =
        input.ok() ? ReadContent(*input, path, 0, context) : Content{.error = input.status()};
  });
  return content;
}

}  // namespace launchgate
