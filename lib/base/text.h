#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace launchgate {

// Of UTF-8.
inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Untrusted text as valid UTF-8 with no control characters, so that it is safe in a proto
// string, a log and a terminal. Anything past `max_bytes` becomes "...".
std::string Printable(std::string_view text, size_t max_bytes = std::string_view::npos);

// The text itself if it is valid UTF-8, as a proto string must be, and otherwise Printable(text).
std::string AsUtf8(std::string_view text);

// Valid UTF-8 that is longer than `max_bytes` gets "..." in place of its middle.
std::string Abridged(std::string_view text, size_t max_bytes);

// "512 B", "1.5 MiB".
std::string HumanBytes(uint64_t bytes);

// "1 block", "2 blocks".
std::string Counted(uint64_t count, std::string_view noun);

// "a, b and 3 more", for the first of `count` names.
std::string FirstOf(std::span<const std::string> names, size_t count);

// Whether all of `text` matches a shell's pattern, in which `*` also crosses `/`.
bool MatchesGlob(const std::string& pattern, const std::string& text);

// "12.4" as 124, and back. Parsing gives 0 for anything that is not MAJOR.MINOR.
int ParseVersion(std::string_view text);
std::string VersionText(int64_t version);

}  // namespace launchgate
