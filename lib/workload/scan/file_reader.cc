#include "lib/workload/scan/file_reader.h"

#include <array>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/workload/scan/archive_reader.h"
#include "lib/workload/scan/container_image.h"
#include "lib/workload/scan/decompressor.h"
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
// libarchive unpacks this much of a zip's member to give its first byte.
constexpr uint64_t kFirstBlockBytes = 256 << 10;
// The memory that a listing takes for an entry, beyond its name: with content, and without.
constexpr uint64_t kListedBytes = 256;
constexpr uint64_t kHashedBytes = 32;

absl::Status ReadIfTriton(Input& input, const std::string& path, Content* content) {
  content->is_garbled_code = path.ends_with(".cubin") || path.ends_with(".ptx");
  if (!path.ends_with(".json") || !MayBeTritonMetadata(input.head())) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::string text, input.ReadAt(0, kLargestJsonBytes));
  content->triton_launch = ReadTritonMetadata(text);
  return absl::OkStatus();
}

absl::Status ReadJson(Input& input, const std::string& path, int depth, ScanContext& context,
                      Content* content) {
  // A saved workload that is compressed lies at depth 1.
  const bool saved = (depth == kNamed || depth == 1) && IsSavedWorkload(input.head());
  if (saved || MayDescribeImage(path)) {
    const uint64_t most = saved ? context.budget.limits().image_bytes : kLargestJsonBytes;
    ABSL_ASSIGN_OR_RETURN(content->json, input.ReadAt(0, most));
    return context.budget.Keep(content->json.size());
  }
  return ReadIfTriton(input, path, content);
}

absl::Status ReadMetadata(Input& input, const std::string& path, ScanContext& context,
                          Content* content) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, input.ReadAt(0, kLargestMetadataBytes));
  content->package = std::make_unique<PackageMetadata>(ReadPackageMetadata(path, text));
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
  if (input->head().empty()) *content = {.archive = std::make_unique<Listing>()};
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
    content->archive = std::make_unique<Listing>(std::move(listing_));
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
    } else if (member.type == Type::kSymbolicLink && name.ends_with("/layer.tar")) {
      // `docker save` stores a layer that it has met before as such a link.
      const fs::path target = (fs::path(name).parent_path() / member.target).lexically_normal();
      if (listing_.files.contains(target)) content = listing_.files[target];
      if (content == nullptr) waiting_links_.emplace(target, name);
    }
    listing_.is_folder[HashOfPath(name)] = member.type == Type::kFolder;
    if (content == nullptr) {
      listing_.files.erase(name);
      return context_.budget.Keep(kHashedBytes +
                                  (member.type == Type::kSymbolicLink ? 2 * name.size() : 0));
    }
    listing_.files[name] = content;
    while (const auto link = waiting_links_.extract(name)) listing_.files[link.mapped()] = content;
    return context_.budget.Keep(name.size() + kListedBytes);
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
  // Links to layers that are yet to come, by their targets.
  std::multimap<std::string, std::string> waiting_links_;
};

absl::Status Read(const std::shared_ptr<Input>& input, const std::string& path, int depth,
                  ScanContext& context, Content* content) {
  const std::string name = fs::path(path).filename();
  context.ReportProgress(name);
  content->is_compat_driver = !CompatDriverVersion(path).empty();
  if (content->is_compat_driver) return absl::OkStatus();
  const FileKind kind = KindOfFile(input->head());
  const bool is_text = kind == FileKind::kJson || kind == FileKind::kOther;
  if (is_text && depth != kNamed && IsPackageMetadata(path)) {
    return ReadMetadata(*input, path, context, content);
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
      content->archive = std::make_unique<Listing>();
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

std::string_view CompatDriverVersion(std::string_view path) {
  constexpr std::string_view kName = "compat/libcuda.so.";
  constexpr std::string_view kNameInNgcImages = "compat/lib.real/libcuda.so.";
  for (const std::string_view name : {kName, kNameInNgcImages}) {
    const size_t at = path.rfind(name);
    if (at == std::string_view::npos) continue;
    const std::string_view version = path.substr(at + name.size());
    const bool is_number =
        std::ranges::all_of(version, [](char c) { return absl::ascii_isdigit(c) || c == '.'; });
    if (is_number && version.find('.') == 3) return version;
  }
  return "";
}

}  // namespace launchgate
