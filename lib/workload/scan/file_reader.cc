#include "lib/workload/scan/file_reader.h"

#include <filesystem>

#include "absl/strings/match.h"
#include "lib/base/status.h"
#include "lib/workload/image/layouts.h"
#include "lib/workload/image/libcuda_reader.h"
#include "lib/workload/image/loader_path.h"
#include "lib/workload/image/root_image.h"
#include "lib/workload/scan/layer_reader.h"
#include "lib/workload/scan/packed_reader.h"
#include "lib/workload/scan/saved_workload.h"
#include "lib/workload/scan/triton_metadata.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;

// conda's record of a package of 100,000 files has about half of this.
constexpr uint64_t kLargestMetadataBytes = 64 << 20;
constexpr uint64_t kLargestTritonBytes = 4 << 20;
constexpr uint64_t kLargestSettingsBytes = 256 << 10;

absl::Status ReadIfTriton(Input& input, const std::string& path, Content* content) {
  content->is_garbled_code = path.ends_with(".cubin") || path.ends_with(".ptx");
  if (!path.ends_with(".json") || !MayBeTritonMetadata(input.head())) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::string text, input.ReadAt(0, kLargestTritonBytes));
  content->triton_launch = ReadTritonMetadata(text);
  return absl::OkStatus();
}

absl::Status KeepText(Input& input, uint64_t most_bytes, ScanContext& context, Content* content) {
  ABSL_ASSIGN_OR_RETURN(content->text, input.ReadAt(0, most_bytes));
  return context.budget.Keep(content->text.size());
}

absl::Status ReadJson(Input& input, const std::string& path, int depth, ScanContext& context,
                      Content* content) {
  // A saved workload that is compressed lies at depth 1.
  const bool saved = (depth == kNamed || depth == 1) && IsSavedWorkload(input.head());
  if (saved) return KeepText(input, context.budget.limits().image_bytes, context, content);
  if (MayDescribeImage(path, input.head())) {
    return KeepText(input, kLargestManifestBytes, context, content);
  }
  return ReadIfTriton(input, path, content);
}

absl::Status ReadMetadata(Input& input, const std::string& path, ScanContext& context,
                          Content* content) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, input.ReadAt(0, kLargestMetadataBytes));
  content->package = std::make_shared<PackageMetadata>(ReadPackageMetadata(path, text));
  return context.budget.Keep(content->package->files.size() * kHashedBytes +
                             content->package->dpkg_versions.size() * kListedBytes);
}

absl::Status KeepOnlyLinks(ScanContext& context, Content* content) {
  content->host_links = std::move(content->code->links);
  content->code = nullptr;
  uint64_t bytes = 0;
  for (const std::string& soname : *content->host_links) bytes += soname.size() + kHashedBytes;
  return context.budget.Keep(bytes);
}

absl::Status Read(const std::shared_ptr<Input>& input, const std::string& path, int depth,
                  ScanContext& context, Content* content) {
  const std::string name = fs::path(path).filename();
  context.ReportProgress(name);
  if (depth != kNamed && IsLibcuda(path, input->head())) {
    ABSL_ASSIGN_OR_RETURN(v1::Libcuda libcuda, ReadLibcuda(*input, path));
    content->libcuda = std::make_shared<const v1::Libcuda>(std::move(libcuda));
    return absl::OkStatus();
  }
  const FileKind kind = KindOfFile(input->head());
  const bool is_text = kind == FileKind::kJson || kind == FileKind::kOther;
  if (is_text && depth != kNamed && IsPackageMetadata(path)) {
    return ReadMetadata(*input, path, context, content);
  }
  if (is_text && depth != kNamed && (IsLoaderConfig(path) || IsEnvironmentFile(path))) {
    return KeepText(*input, kLargestSettingsBytes, context, content);
  }
  const bool may_be_tar =
      kind == FileKind::kTar || kind == FileKind::kCompressed || kind == FileKind::kZeros;
  if (may_be_tar && depth != kNamed && MayBeLayer(path)) {
    *content = ReadLayer([&] { return input->Next(); }, DigestInName(path), depth, context);
    return absl::OkStatus();
  }
  switch (kind) {
    case FileKind::kPtx:
    case FileKind::kCubin:
    case FileKind::kFatbin:
    case FileKind::kHostBinary: {
      ABSL_ASSIGN_OR_RETURN(content->code, ReadCode(input, kind, name, context));
      // A file that was named stays, for what it links.
      if (BearsOnGpu(content->code->part) || depth == kNamed) return absl::OkStatus();
      return KeepOnlyLinks(context, content);
    }
    case FileKind::kZip:
    case FileKind::kTar:
    case FileKind::kAr:
    case FileKind::kCompressed:
    case FileKind::kSquashFs:
    case FileKind::kSif:
      if (const int most = context.budget.limits().depth; depth >= most) {
        return context.budget.EndAtLimit(absl::StrCat("archives lie over ", most, " deep"));
      }
      return ReadPacked(*input, kind, path, std::max(depth, 0), context, content);
    case FileKind::kZeros:
      if (path.ends_with(".cubin")) return ReadIfTriton(*input, path, content);
      // A download that has not finished may start so too.
      if (fs::path(name).extension() == ".so" || absl::StrContains(name, ".so.")) {
        return absl::DataLossError("the library starts with nothing but zeros");
      }
      content->is_unknown_archive = depth != kNamed && HasArchiveName(path) &&
                                    !absl::StrContains(name, ".tar") && !name.ends_with(".tgz");
      if (!content->is_unknown_archive) content->archive = std::make_shared<Listing>();
      return absl::OkStatus();
    case FileKind::kJson:
      return ReadJson(*input, path, depth, context, content);
    case FileKind::kForeignThatMayHoldCode:
      return absl::UnimplementedError(WhyUnreadable(input->head()));
    default:
      content->is_unknown_archive = HasArchiveName(path);
      // Metadata in the wrong encoding must not leave its kernel to be judged with no launch.
      return ReadIfTriton(*input, path, content);
  }
}

}  // namespace

Content ReadContent(const std::shared_ptr<Input>& input, const std::string& path, int depth,
                    ScanContext& context) {
  Content content;
  const absl::Status status = Read(input, path, depth, context, &content);
  return status.ok() ? std::move(content) : Content{.error = status};
}

}  // namespace launchgate
