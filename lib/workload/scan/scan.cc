#include "launchgate/scan.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/strings/str_join.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/module/not_a_module.h"
#include "lib/workload/scan/collector.h"
#include "lib/workload/scan/file_reader.h"
#include "lib/workload/scan/folder_reader.h"
#include "lib/workload/scan/linked_libraries.h"
#include "lib/workload/scan/registry.h"
#include "lib/workload/scan/saved_workload.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;
using absl::StrCat;

constexpr size_t kMissingShown = 8;

// One of the caller's paths, while it is read. It is a saved workload, a folder or a file.
struct Source {
  std::string path;
  std::optional<v1::Workload> saved;
  std::optional<Files> folder;
  Content file;
  Files linked;
  std::vector<std::string> missing;
  std::unique_ptr<PulledImage> pulled;
};

absl::Status WhyNotRead(std::string_view head) {
  if (const std::string_view why = WhyUnreadable(head); !why.empty()) {
    return absl::InvalidArgumentError(why);
  }
  if (head.empty()) return absl::InvalidArgumentError("the file is empty");
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
    return absl::InvalidArgumentError(
        "it is UTF-16 text: save a workload as UTF-8, and PTX as ASCII");
  }
  return absl::InvalidArgumentError(
      StrCat("it is no program, library, archive, image or saved workload; ",
             ExplainNotAModule(head).message()));
}

class PathScanner {
 public:
  explicit PathScanner(const ScanOptions& options) : context_(options) {}

  absl::StatusOr<v1::Workload> Scan(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      if (!IsNew(path)) continue;
      Source& source = sources_.emplace_back(Source{path});
      // An error must stop the tasks that are under way.
      if (const absl::Status status = Start(&source); !status.ok()) {
        context_.budget.End(WithPrefix(path, status)).IgnoreError();
        break;
      }
    }
    for (Source& source : sources_) FollowLinks(&source);
    context_.pool.Finish();
    for (Source& source : sources_) {
      ABSL_RETURN_IF_ERROR(context_.budget.status());
      ABSL_RETURN_IF_ERROR(WithPrefix(source.path, Collect(&source)));
    }
    ABSL_RETURN_IF_ERROR(context_.budget.status());
    const auto holds_something = [](const v1::Part& part) {
      return !part.fatbins().empty() || !part.error().empty();
    };
    if (std::ranges::any_of(collector_.so_far().parts(), holds_something))
      return collector_.Finish();
    return absl::OutOfRangeError(
        StrCat("no GPU code in ", absl::StrJoin(paths, ", "), ": no fatbin, cubin or PTX",
               context_.options.check.ignore().empty() ? "" : " that is not ignored",
               ". Its kernels, if any, are compiled at run time or are in a library that it loads",
               collector_.so_far().notes().empty() ? "" : "; " + collector_.so_far().notes(0)));
  }

 private:
  bool IsNew(const std::string& path) {
    std::error_code unknown;
    const fs::path canonical = fs::canonical(path, unknown);
    return seen_.insert(unknown ? path : canonical.native()).second;
  }

  absl::Status Start(Source* source) {
    std::string path = source->path == "-" ? "/dev/stdin" : source->path;
    if (const std::optional<std::string> reference = ImageReference(path)) {
      context_.ReportProgress(path);
      ABSL_ASSIGN_OR_RETURN(source->pulled, PulledImage::Pull(*reference, context_.processor()));
      path = source->pulled->layout();
    }
    std::error_code error;
    if (fs::is_directory(path, error)) {
      ABSL_ASSIGN_OR_RETURN(source->folder, ReadFolder(path, source->path, context_));
      return absl::OkStatus();
    }
    if (error == std::errc::no_such_file_or_directory && path.find(':') != std::string::npos) {
      return absl::NotFoundError("there is no such file; for an image, put docker:// in front");
    }
    ABSL_RETURN_IF_ERROR(context_.budget.AddEntry());
    ABSL_ASSIGN_OR_RETURN(const std::shared_ptr<Input> input, Input::Open(path, context_.budget));
    const FileKind kind = KindOfFile(input->head());
    if (kind == FileKind::kJson && !IsSavedWorkload(input->head())) {
      return absl::InvalidArgumentError("it is JSON, but no workload that --save wrote");
    }
    if (kind == FileKind::kOther || kind == FileKind::kForeign) return WhyNotRead(input->head());
    source->file = ReadContent(input, path, kNamed, context_);
    if (!IsSavedWorkload(source->file.json)) return source->file.error;
    ABSL_ASSIGN_OR_RETURN(source->saved, ParseSavedWorkload(std::exchange(source->file.json, {})));
    return absl::OkStatus();
  }

  // A library with code of its own is asked about alone.
  void FollowLinks(Source* source) {
    const PendingPart* code = source->file.code.get();
    if (code == nullptr || (!code->is_program && !code->part.fatbins().empty())) return;
    LinkedLibraries libraries = FindLinkedLibraries(source->path);
    for (const std::string& path : libraries.found) {
      if (IsNew(path)) source->linked[path] = ReadFileLater(path, context_);
    }
    source->missing = std::move(libraries.missing);
  }

  absl::Status Collect(Source* source) {
    if (source->saved.has_value()) return collector_.AddSaved(*std::move(source->saved));
    if (source->folder.has_value()) return collector_.AddFiles(source->path, *source->folder);
    const int first = collector_.so_far().parts_size();
    const absl::Status status = collector_.AddFile(source->path, source->file);
    // Sound code that is too new or too large to read is unknown.
    if (!absl::IsUnimplemented(status)) {
      ABSL_RETURN_IF_ERROR(status);
    }
    collector_.AddUnreadable(source->path, status);
    if (source->file.archive != nullptr) {
      ABSL_RETURN_IF_ERROR(CheckAnyIsRead(first));
    }
    for (const auto& [path, content] : source->linked) {
      collector_.AddUnreadable(path, collector_.AddFile(path, *content, /*linked=*/true));
    }
    if (const std::span missing(source->missing); !missing.empty()) {
      const auto shown = missing.first(std::min(missing.size(), kMissingShown));
      collector_.AddNote(Printable(StrCat(source->path, " links ", FirstOf(shown, missing.size()),
                                          ", not found here and so not judged"),
                                   1000));
    }
    return absl::OkStatus();
  }

  // An archive of which nothing can be read, such as a Windows wheel, is an error.
  absl::Status CheckAnyIsRead(int first_part) const {
    const auto& parts = collector_.so_far().parts();
    if (first_part == parts.size() ||
        std::any_of(parts.begin() + first_part, parts.end(),
                    [](const v1::Part& part) { return part.error().empty(); })) {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(StrCat(fs::path(parts[first_part].path()).filename().native(),
                                             ": ", parts[first_part].error()));
  }

  // Before the context, whose tasks read the images that these hold on disk.
  std::vector<Source> sources_;
  ScanContext context_;
  Collector collector_{context_};
  std::set<std::string> seen_;
};

}  // namespace

absl::StatusOr<v1::Workload> ScanWorkload(const std::vector<std::string>& paths,
                                          const ScanOptions& options) {
  if (paths.empty()) return absl::InvalidArgumentError("give a path");
  return PathScanner(options).Scan(paths);
}

}  // namespace launchgate
