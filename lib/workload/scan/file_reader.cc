#include "lib/workload/scan/file_reader.h"

#include <array>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/workload/image/layouts.h"
#include "lib/workload/image/libcuda_reader.h"
#include "lib/workload/image/loader_path.h"
#include "lib/workload/image/root_files.h"
#include "lib/workload/scan/archive_reader.h"
#include "lib/workload/scan/decompressor.h"
#include "lib/workload/scan/layer_reader.h"
#include "lib/workload/scan/read_ahead.h"
#include "lib/workload/scan/saved_workload.h"
#include "lib/workload/scan/triton_metadata.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;

// Registries take no larger manifest.
constexpr uint64_t kLargestJsonBytes = 4 << 20;
// conda's record of a package of 100,000 files has about half of this.
constexpr uint64_t kLargestMetadataBytes = 64 << 20;
constexpr uint64_t kLargestSettingsBytes = 256 << 10;
// libarchive unpacks this much of a zip's member to give its first byte.
constexpr uint64_t kFirstBlockBytes = 256 << 10;
// The memory that a listing takes for an entry, beyond its name: with content, and without.
constexpr uint64_t kListedBytes = 128 + sizeof(Content);
constexpr uint64_t kHashedBytes = 32;

absl::Status ReadIfTriton(Input& input, const std::string& path, Content* content) {
  content->is_garbled_code = path.ends_with(".cubin") || path.ends_with(".ptx");
  if (!path.ends_with(".json") || !MayBeTritonMetadata(input.head())) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::string text, input.ReadAt(0, kLargestJsonBytes));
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
    return KeepText(input, kLargestJsonBytes, context, content);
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

bool HasArchiveName(std::string_view path) {
  constexpr auto kSuffixes =
      std::to_array<std::string_view>({".tar", ".tgz", ".whl", ".conda", ".sif", ".simg", ".sqsh",
                                       ".squashfs", ".iso", ".qcow2", ".cpio", ".erofs"});
  const fs::path name = fs::path(path).filename();
  return std::ranges::count(kSuffixes, name.extension().native()) != 0 ||
         name.stem().extension() == ".tar";
}

// Whether packed bytes are worth unpacking to their end. Damage at their start can make code look
// like data, so the name counts too. Other data, such as a model's weights, is passed over.
bool NeedsChecksum(const Content& content, std::string_view path) {
  constexpr auto kCodeSuffixes =
      std::to_array<std::string_view>({"so", "a", "cubin", "fatbin", "ptx"});
  const std::string name = fs::path(path).filename();
  const std::vector<std::string_view> pieces = absl::StrSplit(name, '.');
  return content.error.ok() &&
         (!content.empty() || HasArchiveName(path) ||
          !std::ranges::all_of(std::span(pieces).subspan(1), [&](std::string_view piece) {
            return std::ranges::count(kCodeSuffixes, piece) == 0;
          }));
}

absl::Status ReadCompressed(Input& packed, const std::string& path, int depth, ScanContext& context,
                            Content* content) {
  Decompressor decompressor(packed);
  ReadAhead stream([&] { return decompressor.Next(); });
  const auto pull = [&] { return stream.Next(); };
  ABSL_ASSIGN_OR_RETURN(const auto input, Input::FromStream(pull, std::nullopt, context.budget));
  // A compressed tar archive is one level deep.
  const bool is_tar = KindOfFile(input->head()) == FileKind::kTar;
  *content = ReadContent(input, path, is_tar ? depth : depth + 1, context);
  if (input->head().empty()) *content = {.archive = std::make_shared<Listing>()};
  if (content->archive != nullptr) content->archive->is_compressed = true;
  return NeedsChecksum(*content, path) ? input->Drain() : content->error;
}

class MemberReader {
 public:
  MemberReader(Input& input, FileKind kind, const std::string& path, int depth,
               ScanContext& context)
      : reader_(input, kind), kind_(kind), path_(path), depth_(depth), context_(context) {}

  absl::Status ReadAll(Content* content) {
    for (;;) {
      ABSL_ASSIGN_OR_RETURN(const std::optional<ArchiveMember> member, reader_.Next());
      if (!member.has_value()) break;
      ABSL_RETURN_IF_ERROR(context_.budget.AddEntry());
      ABSL_RETURN_IF_ERROR(Add(*member));
    }
    listing_.is_static_library = kind_ == FileKind::kAr;
    listing_.lacks_end = reader_.lacks_end();
    content->archive = std::make_shared<Listing>(std::move(listing_));
    return absl::OkStatus();
  }

 private:
  absl::Status Add(const ArchiveMember& member) {
    using Type = ArchiveMember::Type;
    std::string name = member.name;
    std::shared_ptr<const Content> content;
    if (IsWhiteout(name)) {
      listing_.whiteouts.push_back(name);
      return context_.budget.Keep(name.size() + kListedBytes);
    }
    if (member.type == Type::kFile) {
      // A static library's objects are known by the library's name. Their own names can repeat.
      ABSL_ASSIGN_OR_RETURN(Content read, ReadFile(member, kind_ == FileKind::kAr ? path_ : name));
      if (!read.empty()) content = std::make_shared<const Content>(std::move(read));
      if (kind_ == FileKind::kAr && listing_.files.contains(name)) {
        absl::StrAppend(&name, " (", listing_.files.size(), ")");
      }
    } else if (member.type == Type::kHardLink && listing_.files.contains(member.target)) {
      content = listing_.files[member.target];
    } else if (member.type == Type::kSymbolicLink) {
      content = std::make_shared<const Content>(Content{.link_target = member.target});
    }
    listing_.is_folder[HashOfPath(name)] = member.type == Type::kFolder;
    if (content == nullptr) {
      listing_.files.erase(name);
      return context_.budget.Keep(kHashedBytes);
    }
    listing_.files[name] = content;
    return context_.budget.Keep(name.size() + member.target.size() + kListedBytes);
  }

  // An error is the archive's own. A member's is in its content.
  absl::StatusOr<Content> ReadFile(const ArchiveMember& member, const std::string& path) {
    std::shared_ptr<Input> input;
    Content content;
    {
      ReadAhead stream([&] { return reader_.Read(); });
      // A tar archive's members need no unpacking.
      const auto pull = [&] { return kind_ == FileKind::kZip ? stream.Next() : reader_.Read(); };
      ABSL_ASSIGN_OR_RETURN(input, Input::FromStream(pull, member.size, context_.budget));
      content = ReadContent(input, path, depth_ + 1, context_);
      if (kind_ == FileKind::kZip && NeedsChecksum(content, path))
        content.error.Update(input->Drain());
    }
    ABSL_RETURN_IF_ERROR(reader_.status());
    // A member that is passed over may still have to be unpacked, so a bomb is refused by the size
    // that it declares.
    if (const uint64_t size = member.size.value_or(0); !input->has_file()) {
      ABSL_RETURN_IF_ERROR(context_.budget.Expand(
          reader_.is_sequential() ? size : std::min(size, kFirstBlockBytes)));
    }
    return content;
  }

  ArchiveReader reader_;
  const FileKind kind_;
  const std::string& path_;
  const int depth_;
  ScanContext& context_;
  Listing listing_;
};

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
  if (is_text && depth != kNamed && IsLoaderConfig(path)) {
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
      if (const int most = context.budget.limits().depth; depth >= most) {
        return context.budget.EndAtLimit(absl::StrCat("archives lie over ", most, " deep"));
      }
      if (kind == FileKind::kCompressed) {
        return ReadCompressed(*input, path, std::max(depth, 0), context, content);
      }
      return MemberReader(*input, kind, path, std::max(depth, 0), context).ReadAll(content);
    case FileKind::kZeros:
      if (path.ends_with(".cubin")) return ReadIfTriton(*input, path, content);
      content->archive = std::make_shared<Listing>();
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
