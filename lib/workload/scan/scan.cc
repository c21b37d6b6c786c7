#include "launchgate/scan.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/strings/str_join.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/check/compilers.h"
#include "lib/module/file_kind.h"
#include "lib/workload/image/pull.h"
#include "lib/workload/image/reference.h"
#include "lib/workload/image/root_image.h"
#include "lib/workload/scan/collector.h"
#include "lib/workload/scan/file_reader.h"
#include "lib/workload/scan/folder_reader.h"
#include "lib/workload/scan/linked_libraries.h"
#include "lib/workload/scan/no_gpu_code.h"
#include "lib/workload/scan/saved_workload.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;
using absl::StrCat;

constexpr size_t kMissingShown = 8;
constexpr uint64_t kLargestModuleBytes = uint64_t{1} << 30;

// One of the caller's paths while the scan reads it: a saved workload, a folder, a file or an image
// to fetch.
struct Source {
  std::string path;
  std::optional<v1::Workload> saved;
  std::optional<Files> folder;
  bool is_image_root = false;
  Content file;
  // The file is a module, or a binary that can be opened again.
  bool is_code_file = false;
  // A fault of the file is its part's `error`, and does not end the scan.
  bool may_be_unreadable = false;
  // The bytes of a module that came through a pipe.
  std::optional<std::string> piped;
  Files linked;
  std::vector<std::string> missing;
  // The platforms of an image that was fetched.
  std::vector<ContainerImage> pulled;
};

absl::Status NotACodeFile() {
  return absl::InvalidArgumentError(
      "it is no module, program or shared library; `launchgate check` reads packages");
}

absl::Status WhyNotRead(std::string_view head) {
  if (KindOfFile(head) == FileKind::kJson) {
    return absl::InvalidArgumentError("it is JSON, but no workload that --save wrote");
  }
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
  PathScanner(const ScanOptions& options, Accepted accepted)
      : accepted_(accepted), context_(options) {}

  absl::StatusOr<ScannedFiles> Scan(const std::vector<std::string>& paths) {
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
    context_.layers.Store();
    for (Source& source : sources_) {
      ABSL_RETURN_IF_ERROR(context_.budget.status());
      ABSL_RETURN_IF_ERROR(WithPrefix(source.path, Collect(&source)));
    }
    ABSL_RETURN_IF_ERROR(context_.budget.status());
    collector_.NoteUnknownArchives();
    const std::vector<std::string> empty_builds = collector_.NoteEmptyCudaBuilds();
    const auto holds_something = [](const v1::Part& part) {
      return !part.fatbins().empty() || !part.error().empty() || CompilerOf(part).has_value();
    };
    if (std::ranges::any_of(collector_.so_far().parts(), holds_something)) {
      ScannedFiles scanned = collector_.Finish();
      scanned.named = std::move(named_);
      return scanned;
    }
    return NothingToJudge(paths, empty_builds);
  }

  // Whether the cache hid a file that can be read again. From a pipe, that file stays an error.
  bool needs_fresh_scan() const { return context_.layers.had_false_hit() && !read_pipe_; }

 private:
  absl::Status NothingToJudge(const std::vector<std::string>& paths,
                              const std::vector<std::string>& empty_builds) const {
    const v1::Workload& found = collector_.so_far();
    std::string message = StrCat("no GPU code in ", absl::StrJoin(paths, ", "), ": ");
    if (!empty_builds.empty()) {
      message += empty_builds[0];
    } else {
      absl::StrAppend(
          &message, "no fatbin, cubin or PTX, and no Triton kernel",
          context_.options.check.ignore().empty() ? "" : " that is not ignored",
          ". Its kernels, if any, are compiled at run time or are in a library that it loads",
          found.notes().empty() ? "" : "; " + found.notes(0));
    }
    for (const v1::ContainerImage& image : found.container_images()) {
      if (!image.unknown_reason().empty())
        return absl::UnimplementedError(StrCat(message, "; ", image.unknown_reason()));
    }
    return collector_.skipped_an_archive() ? absl::UnimplementedError(message)
                                           : NoGpuCode(message, found);
  }

  bool IsNew(const std::string& path) {
    std::error_code unknown;
    const fs::path canonical = fs::canonical(path, unknown);
    return seen_.insert(unknown ? path : canonical.native()).second;
  }

  absl::Status Start(Source* source) {
    std::string path = source->path == "-" ? "/dev/stdin" : source->path;
    std::error_code error;
    const std::optional<std::string> reference = ImageReference(path);
    if (accepted_ == Accepted::kOneCodeFile && (reference || fs::is_directory(path, error))) {
      return NotACodeFile();
    }
    if (reference.has_value()) {
      context_.ReportProgress(path);
      ABSL_ASSIGN_OR_RETURN(source->pulled, PullImage(*reference, context_));
      return absl::OkStatus();
    }
    if (path.starts_with(kRootPrefix) && !fs::exists(path, error)) {
      if (accepted_ == Accepted::kOneCodeFile) return NotACodeFile();
      path.erase(0, kRootPrefix.size());
      source->is_image_root = true;
    }
    if (source->is_image_root || fs::is_directory(path, error)) {
      source->is_image_root |= fs::is_directory(fs::path(path) / kApptainerFolder, error);
      ABSL_ASSIGN_OR_RETURN(
          source->folder,
          ReadFolder(path, source->path, source->is_image_root ? Links::kList : Links::kFollow,
                     context_));
      return absl::OkStatus();
    }
    if (error == std::errc::no_such_file_or_directory && path.find(':') != std::string::npos) {
      return absl::NotFoundError("there is no such file; for an image, put docker:// in front");
    }
    ABSL_RETURN_IF_ERROR(context_.budget.AddEntries(1));
    ABSL_ASSIGN_OR_RETURN(const std::shared_ptr<Input> input, Input::Open(path, context_.budget));
    read_pipe_ |= input->is_stream();
    const FileKind kind = KindOfFile(input->head());
    const bool is_unknown = kind == FileKind::kOther || kind == FileKind::kZeros ||
                            (kind == FileKind::kJson && !IsSavedWorkload(input->head()));
    const bool is_module = is_unknown || kind == FileKind::kPtx || kind == FileKind::kCubin ||
                           kind == FileKind::kFatbin;
    source->is_code_file = is_module || (kind == FileKind::kHostBinary && !input->is_stream());
    if (accepted_ == Accepted::kOneCodeFile && !source->is_code_file) return NotACodeFile();
    source->may_be_unreadable = is_module && accepted_ != Accepted::kKnownKinds;
    if (is_module && input->is_stream() && (!is_unknown || source->may_be_unreadable)) {
      ABSL_ASSIGN_OR_RETURN(const uint64_t size, input->Size());
      ABSL_ASSIGN_OR_RETURN(source->piped, input->ReadAt(0, std::min(size, kLargestModuleBytes)));
    }
    source->file = is_unknown || kind == FileKind::kForeign
                       ? Content{.error = WhyNotRead(input->head())}
                       : ReadContent(input, path, kNamed, context_);
    if (source->may_be_unreadable) return absl::OkStatus();
    if (!IsSavedWorkload(source->file.text)) return source->file.error;
    ABSL_ASSIGN_OR_RETURN(source->saved, ParseSavedWorkload(std::exchange(source->file.text, {})));
    return absl::OkStatus();
  }

  // Also reads what a program links, and what a library with no GPU code of its own links.
  void FollowLinks(Source* source) {
    const PendingPart* code = source->file.code.get();
    if (code == nullptr || accepted_ == Accepted::kOneCodeFile ||
        (!code->is_program && !std::ranges::all_of(code->part.fatbins(), &v1::FatbinFacts::bare)))
      return;
    LinkedLibraries libraries = FindLinkedLibraries(source->path);
    for (const std::string& path : libraries.found) {
      if (IsNew(path)) source->linked[path] = ReadFileLater(path, context_);
    }
    source->missing = std::move(libraries.missing);
  }

  absl::Status Collect(Source* source) {
    if (source->saved.has_value()) return collector_.AddSaved(*std::move(source->saved));
    for (ContainerImage& image : source->pulled) {
      ABSL_RETURN_IF_ERROR(collector_.AddImage(source->path, std::move(image)));
    }
    if (!source->pulled.empty()) return absl::OkStatus();
    if (source->is_image_root) {
      v1::ContainerImage facts;
      facts.set_format(v1::CONTAINER_FORMAT_FOLDER);
      return collector_.AddImage(source->path, ImageOfRoot(facts, *std::move(source->folder)));
    }
    if (std::error_code unknown; source->folder.has_value()) {
      return collector_.AddFiles(source->path, *source->folder,
                                 fs::canonical(source->path, unknown).filename());
    }
    const int first = collector_.so_far().parts_size();
    const absl::Status status = collector_.AddFile(source->path, source->file);
    // Sound code that is too new or too large to read is unknown.
    if (!absl::IsUnimplemented(status) && !source->may_be_unreadable) {
      ABSL_RETURN_IF_ERROR(status);
    }
    collector_.AddUnreadable(source->path, status);
    if (source->is_code_file && (status.ok() || source->may_be_unreadable) &&
        collector_.so_far().parts_size() != first) {
      NamedFile& named = named_[first] = {std::optional<Module>(std::move(source->piped))};
      if (source->file.code != nullptr) named.fatbin_ranges = source->file.code->fatbin_ranges;
    }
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

  const Accepted accepted_;
  std::map<uint32_t, NamedFile> named_;
  std::vector<Source> sources_;
  ScanContext context_;
  Collector collector_{context_};
  std::set<std::string> seen_;
  bool read_pipe_ = false;
};

}  // namespace

absl::StatusOr<ScannedFiles> ScanFiles(const std::vector<std::string>& paths,
                                       const ScanOptions& options, Accepted accepted) {
  if (paths.empty()) return absl::InvalidArgumentError("give a path");
  {
    PathScanner scanner(options, accepted);
    absl::StatusOr<ScannedFiles> scanned = scanner.Scan(paths);
    if (!scanner.needs_fresh_scan()) return scanned;
  }
  ScanOptions uncached = options;
  uncached.cache = {};
  return PathScanner(uncached, accepted).Scan(paths);
}

absl::StatusOr<v1::Workload> ScanWorkload(const std::vector<std::string>& paths,
                                          const ScanOptions& options) {
  ABSL_ASSIGN_OR_RETURN(ScannedFiles scanned, ScanFiles(paths, options, Accepted::kKnownKinds));
  return std::move(scanned.facts);
}

}  // namespace launchgate
