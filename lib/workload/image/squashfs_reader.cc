#include "lib/workload/image/squashfs_reader.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lib/base/parallel.h"
#include "lib/base/status.h"

namespace launchgate {
namespace {

constexpr std::string_view kStartOfData = "START OF DATA - DO NOT MODIFY";
// The scan itself reads on one thread, and keeps no more of these busy.
constexpr int kMostUnpackingThreads = 4;

absl::Status BadListing() {
  return absl::DataLossError(
      "the SquashFS file system is damaged: its listing does not fit its data");
}

// After its name, a line has one of these. Returns nullopt for any other text.
//   D TIME MODE USER GROUP
//   R TIME MODE USER GROUP SIZE OFFSET IS_SPARSE
//   S TIME MODE USER GROUP TARGET
//   L NAME_OF_THE_SAME_FILE
// B, C and I are devices, pipes and sockets.
std::optional<ArchiveMember> ParseEntry(std::string name, std::string_view rest, uint64_t* offset) {
  using Type = ArchiveMember::Type;
  const std::vector<std::string_view> fields = absl::StrSplit(rest, absl::MaxSplits(' ', 5));
  ArchiveMember member{.name = std::move(name)};
  if (fields[0] == "L" && fields.size() > 1) {
    member.type = Type::kHardLink;
    member.target = absl::StrReplaceAll(rest.substr(2), {{"\\\\", "\\"}, {"\\", ""}});
  } else if (fields[0] == "D" && fields.size() == 5) {
    member.type = Type::kFolder;
  } else if (fields.size() != 6) {
    return std::nullopt;
  } else if (fields[0] == "S") {
    member.type = Type::kSymbolicLink;
    member.target = fields[5];
  } else if (fields[0] == "R") {
    const std::vector<std::string_view> numbers = absl::StrSplit(fields[5], ' ');
    member.type = Type::kFile;
    if (numbers.size() < 2 || !absl::SimpleAtoi(numbers[0], &member.size.emplace()) ||
        !absl::SimpleAtoi(numbers[1], offset)) {
      return std::nullopt;
    }
  }
  return member;
}

}  // namespace

absl::StatusOr<std::optional<ArchiveMember>> PseudoFileReader::Next() {
  if (status_.ok()) status_ = Advance();
  ABSL_RETURN_IF_ERROR(status_);
  if (members_.empty()) return std::nullopt;
  ArchiveMember member = std::move(members_.front());
  members_.pop_front();
  left_of_member_ = member.size.value_or(0);
  return member;
}

absl::Status PseudoFileReader::Advance() {
  if (!std::exchange(is_listed_, true)) {
    ABSL_RETURN_IF_ERROR(ReadListing());
  }
  while (left_of_member_ != 0) ABSL_RETURN_IF_ERROR(Read().status());
  if (!members_.empty()) return absl::OkStatus();
  if (pending_.empty()) {
    ABSL_ASSIGN_OR_RETURN(pending_, output_());
  }
  return pending_.empty() ? absl::OkStatus() : BadListing();
}

absl::StatusOr<std::string_view> PseudoFileReader::Read() {
  ABSL_RETURN_IF_ERROR(status_);
  if (left_of_member_ == 0) return std::string_view();
  absl::StatusOr<std::string_view> bytes = Take(left_of_member_);
  status_ = bytes.status();
  left_of_member_ -= bytes.value_or("").size();
  return bytes;
}

absl::Status PseudoFileReader::ReadListing() {
  uint64_t data_bytes = 0;
  for (;;) {
    // A name has a backslash before each space and line break. A link's target has none, so a line
    // that is no entry may be the rest of a target.
    ABSL_ASSIGN_OR_RETURN(std::string name, ReadUntil(' ', /*has_escapes=*/true));
    ABSL_ASSIGN_OR_RETURN(const std::string rest, ReadUntil('\n', /*has_escapes=*/false));
    if (name == "#" && rest == kStartOfData) return ReadUntil('\n', /*has_escapes=*/false).status();
    ABSL_RETURN_IF_ERROR(budget_.Keep(sizeof(ArchiveMember) + name.size() + rest.size()));
    uint64_t offset = data_bytes;
    std::optional<ArchiveMember> member = ParseEntry(std::move(name), rest, &offset);
    if (offset != data_bytes) return BadListing();
    if (!member.has_value() || member->name == "/") continue;
    data_bytes += member->size.value_or(0);
    members_.push_back(*std::move(member));
  }
}

absl::StatusOr<std::string> PseudoFileReader::ReadUntil(char end, bool has_escapes) {
  std::string text;
  for (bool is_escaped = false;;) {
    ABSL_ASSIGN_OR_RETURN(const std::string_view next, Take(1));
    const bool was_escaped =
        std::exchange(is_escaped, !is_escaped && has_escapes && next[0] == '\\');
    if (!was_escaped && next[0] == end) return text;
    if (!was_escaped && next[0] == '\n') {
      text.clear();
    } else if (!is_escaped && text.size() < 2 * kLongestMemberName) {
      text += next;
    }
  }
}

absl::StatusOr<std::string_view> PseudoFileReader::Take(uint64_t most) {
  if (pending_.empty()) {
    ABSL_ASSIGN_OR_RETURN(pending_, output_());
    if (pending_.empty()) return BadListing();
  }
  const std::string_view taken = pending_.substr(0, most);
  pending_.remove_prefix(taken.size());
  return taken;
}

absl::StatusOr<Unsquashfs> Unsquashfs::Start(int fd, uint64_t offset, Budget& budget) {
  const std::string program = FindProgram("unsquashfs", HelperFolder());
  if (program.empty()) {
    return absl::FailedPreconditionError("reading SquashFS needs unsquashfs 4.7 or later on PATH");
  }
  ABSL_ASSIGN_OR_RETURN(
      std::unique_ptr<ChildProcess> process,
      ChildProcess::Start(
          {.arguments = {program, "-strict-errors", "-no-xattrs", "-mem", "64M", "-processors",
                         absl::StrCat(std::min(UsableCpus(), kMostUnpackingThreads)), "-offset",
                         absl::StrCat(offset), "-pf", "-", "/proc/self/fd/0"},
           .input = fd}));
  return Unsquashfs(std::move(process), budget);
}

Unsquashfs::Unsquashfs(std::unique_ptr<ChildProcess> process, Budget& budget)
    : process_(std::move(process)),
      output_(process_->TakeOutput(), [&budget] { return budget.status(); }) {}

absl::StatusOr<std::string_view> Unsquashfs::Next() {
  ABSL_ASSIGN_OR_RETURN(const std::string_view bytes, output_.Next());
  if (bytes.empty()) {
    ABSL_RETURN_IF_ERROR(
        WithPrefix("the SquashFS file system cannot be read: unsquashfs failed", process_->Wait()));
  }
  return bytes;
}

}  // namespace launchgate
