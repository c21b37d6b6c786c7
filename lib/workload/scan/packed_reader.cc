#include "lib/workload/scan/packed_reader.h"

#include <array>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "lib/base/digest.h"
#include "lib/base/status.h"
#include "lib/workload/image/root_files.h"
#include "lib/workload/image/sif.h"
#include "lib/workload/image/squashfs_reader.h"
#include "lib/workload/scan/archive_reader.h"
#include "lib/workload/scan/decompressor.h"
#include "lib/workload/scan/file_reader.h"
#include "lib/workload/scan/read_ahead.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;

// libarchive unpacks this much of a zip's member to give its first byte.
constexpr uint64_t kFirstBlockBytes = 256 << 10;
constexpr uint64_t kDigestedChunkBytes = 256 << 10;

// Whether packed bytes are worth unpacking to their end. Damage at their start can make code look
// like data, so the name counts too. Other data, such as a model's weights, is passed over.
bool IsWorthVerifying(const Content& content, std::string_view path) {
  constexpr auto kCodeSuffixes =
      std::to_array<std::string_view>({"so", "a", "cubin", "fatbin", "ptx"});
  const std::string name = fs::path(path).filename();
  const std::vector<std::string_view> pieces = absl::StrSplit(name, '.');
  const std::span suffixes = std::span(pieces).subspan(1);
  return content.error.ok() &&
         (!content.empty() || HasArchiveName(path) ||
          std::ranges::find_first_of(suffixes, kCodeSuffixes) != suffixes.end());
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
  if (content->archive != nullptr && !content->archive->root.has_value())
    content->archive->is_compressed = true;
  return IsWorthVerifying(*content, path) ? input->Drain() : content->error;
}

class MemberReader {
 public:
  MemberReader(MemberSource& reader, FileKind kind, const std::string& path, int depth,
               ScanContext& context)
      : reader_(reader), kind_(kind), path_(path), depth_(depth), context_(context) {}

  absl::Status ReadAll(Content* content) {
    for (;;) {
      ABSL_ASSIGN_OR_RETURN(const std::optional<ArchiveMember> member, reader_.Next());
      if (!member.has_value()) break;
      ABSL_RETURN_IF_ERROR(context_.budget.AddEntries(1));
      ABSL_RETURN_IF_ERROR(Add(*member));
    }
    listing_.is_static_library = kind_ == FileKind::kAr;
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
      // Only a zip's members are unpacked here, which is worth a thread of its own.
      const auto pull = [&] { return kind_ == FileKind::kZip ? stream.Next() : reader_.Read(); };
      ABSL_ASSIGN_OR_RETURN(input, Input::FromStream(pull, member.size, context_.budget));
      content = ReadContent(input, path, depth_ + 1, context_);
      if (kind_ == FileKind::kZip && IsWorthVerifying(content, path))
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

  MemberSource& reader_;
  const FileKind kind_;
  const std::string& path_;
  const int depth_;
  ScanContext& context_;
  Listing listing_;
};

absl::Status ReadFileSystem(Input& input, FileKind kind, const std::string& path, int depth,
                            ScanContext& context, Content* content) {
  ABSL_ASSIGN_OR_RETURN(const uint64_t size, input.Size());
  SifSystem system;
  if (kind == FileKind::kSif) {
    ABSL_ASSIGN_OR_RETURN(system, FindSifSystem(input, size));
  }
  system.facts.set_format(kind == FileKind::kSif ? v1::CONTAINER_FORMAT_APPTAINER
                                                 : v1::CONTAINER_FORMAT_SQUASHFS);
  Digester digester;
  for (uint64_t offset = 0; offset < size; offset += kDigestedChunkBytes) {
    ABSL_RETURN_IF_ERROR(context.budget.status());
    ABSL_ASSIGN_OR_RETURN(const std::string bytes, input.ReadAt(offset, kDigestedChunkBytes));
    digester.Add(bytes);
  }
  const std::string digest = digester.Finish();
  if (const std::shared_ptr<const Content> cached = context.layers.Find(digest)) {
    *content = *cached;
    return absl::OkStatus();
  }
  ABSL_ASSIGN_OR_RETURN(Unsquashfs program,
                        Unsquashfs::Start(input.fd(), system.offset, context.budget));
  PseudoFileReader reader([&] { return program.Next(); }, context.budget);
  ABSL_RETURN_IF_ERROR(MemberReader(reader, kind, path, depth, context).ReadAll(content));
  content->digest = digest;
  system.facts.set_digest(digest);
  content->archive->root = std::move(system.facts);
  context.layers.Remember(*content);
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadPacked(Input& input, FileKind kind, const std::string& path, int depth,
                        ScanContext& context, Content* content) {
  if (kind == FileKind::kCompressed) return ReadCompressed(input, path, depth, context, content);
  if (kind == FileKind::kSquashFs || kind == FileKind::kSif) {
    return ReadFileSystem(input, kind, path, depth, context, content);
  }
  ArchiveReader reader(input, kind);
  ABSL_RETURN_IF_ERROR(MemberReader(reader, kind, path, depth, context).ReadAll(content));
  if (kind != FileKind::kTar) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const bool ends_well, reader.EndsWithZeros(context.budget));
  content->archive->lacks_end = !ends_well;
  return absl::OkStatus();
}

bool HasArchiveName(std::string_view path) {
  constexpr auto kSuffixes =
      std::to_array<std::string_view>({".tar", ".tgz", ".zip", ".whl", ".conda", ".sif", ".simg",
                                       ".sqsh", ".squashfs", ".iso", ".qcow2", ".cpio", ".erofs"});
  const fs::path name = fs::path(path).filename();
  return std::ranges::count(kSuffixes, name.extension().native()) != 0 ||
         name.stem().extension() == ".tar" || name.stem().extension() == ".cpio";
}

}  // namespace launchgate
