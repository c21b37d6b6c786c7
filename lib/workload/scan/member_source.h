#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace launchgate {

// PATH_MAX. Nothing longer could be unpacked.
inline constexpr size_t kLongestMemberName = 4096;

struct ArchiveMember {
  enum class Type : uint8_t { kFile, kFolder, kHardLink, kSymbolicLink, kSpecial };

  // The member's path, with no "./" or "/" in front and no "/" behind.
  std::string name;
  Type type = Type::kSpecial;
  // A hard link's target is a member's name; a symbolic link's is relative to its own folder.
  std::string target;
  std::optional<uint64_t> size;
};

// The members of an archive or of a file system, one after the other.
class MemberSource {
 public:
  virtual ~MemberSource() = default;

  // Moves to the next member. Returns nullopt after the last.
  virtual absl::StatusOr<std::optional<ArchiveMember>> Next() = 0;
  // The next bytes of the current member, as Input::Pull gives them.
  virtual absl::StatusOr<std::string_view> Read() = 0;

  // The first failure, which every later call gives again.
  virtual const absl::Status& status() const = 0;
  // Whether passing over a member still means unpacking it.
  virtual bool is_sequential() const = 0;
};

}  // namespace launchgate
