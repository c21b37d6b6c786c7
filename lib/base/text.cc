#include "lib/base/text.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "utf8_validity.h"

namespace launchgate {

std::string Printable(std::string_view text, size_t max_bytes) {
  const std::string_view kept = text.substr(0, max_bytes);
  if (kept.size() == text.size() &&
      std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
    return std::string(text);
  }
  const size_t valid = utf8_range::SpanStructurallyValid(kept);
  // U+0080 to U+009F are control characters too.
  const auto starts_c1 = [&](size_t i) {
    return kept[i] == '\xc2' && i + 1 < kept.size() && static_cast<uint8_t>(kept[i + 1]) < 0xa0;
  };
  std::string out;
  out.reserve(kept.size());
  for (size_t i = 0; i < kept.size(); ++i) {
    const auto byte = static_cast<uint8_t>(kept[i]);
    const bool plain = byte < 0x80 ? absl::ascii_isprint(byte)
                                   : i < valid && !starts_c1(i) && (i == 0 || !starts_c1(i - 1));
    if (plain) {
      out += kept[i];
    } else {
      absl::StrAppendFormat(&out, "\\x%02x", byte);
    }
  }
  if (kept.size() < text.size()) out += "...";
  return out;
}

std::string AsUtf8(std::string_view text) {
  return utf8_range::IsStructurallyValid(text) ? std::string(text) : Printable(text);
}

std::string Abridged(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  const auto character_start = [text](size_t at) {
    return utf8_range::SpanStructurallyValid(text.substr(0, at));
  };
  return absl::StrCat(text.substr(0, character_start(max_bytes / 2)), "...",
                      text.substr(character_start(text.size() - max_bytes / 2)));
}

std::string HumanBytes(uint64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB"};
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return absl::StrFormat("%.1f %s", value, kUnits[unit]);
}

std::string Counted(uint64_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with("ch") ? "es" : "s";
  return absl::StrCat(count, " ", noun, count == 1 ? "" : plural);
}

std::string FirstOf(std::span<const std::string> names, size_t count) {
  return absl::StrCat(
      absl::StrJoin(names, ", "),
      count > names.size() ? absl::StrCat(" and ", count - names.size(), " more") : "");
}

bool MatchesGlob(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

int ParseVersion(std::string_view text) {
  const auto number = [](std::string_view digits, int* value) {
    return digits.size() <= 2 && std::ranges::all_of(digits, absl::ascii_isdigit) &&
           absl::SimpleAtoi(digits, value);
  };
  const size_t dot = text.find('.');
  int major = 0;
  int minor = 0;
  if (dot == std::string_view::npos || !number(text.substr(0, dot), &major) ||
      !number(text.substr(dot + 1), &minor)) {
    return 0;
  }
  // NVIDIA has never used a two-digit minor. Should it, the order of majors still holds.
  return major * 10 + std::min(minor, 9);
}

std::string VersionText(int64_t version) { return absl::StrCat(version / 10, ".", version % 10); }

}  // namespace launchgate
