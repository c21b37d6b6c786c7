#pragma once

#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"

namespace launchgate {

// Splits PTX into words, directives, strings and punctuation. An opcode keeps its dots, so that the
// `.global` of `ld.global` is no directive. The last token is empty.
class PtxTokens {
 public:
  explicit PtxTokens(std::string_view text) : rest_(text) { Take(); }

  std::string_view Peek() const { return next_; }

  std::string_view Take() {
    SkipBlanks();
    const std::string_view token = rest_.substr(0, TokenLength());
    rest_.remove_prefix(token.size());
    return std::exchange(next_, token);
  }

  bool TakeIf(std::string_view token) { return next_ == token && !Take().empty(); }

  // Skips past the bracket that closes the one just taken.
  void SkipToClosing(std::string_view open, std::string_view close) {
    for (size_t depth = 1; depth != 0 && !next_.empty(); Take()) {
      if (next_ == open) ++depth;
      if (next_ == close) --depth;
    }
  }

  // The same for a brace, and many times faster, as it makes no tokens. `depth` are open.
  void SkipToClosingBrace(size_t depth) {
    if (next_.empty()) return;
    rest_ = {next_.data(), next_.size() + rest_.size()};
    while (depth != 0 && !rest_.empty()) {
      rest_.remove_prefix(FindBraceQuoteOrSlash());
      SkipBlanks();
      if (rest_.starts_with('{')) ++depth;
      if (rest_.starts_with('}')) --depth;
      rest_.remove_prefix(TokenLength());
    }
    Take();
  }

 private:
  size_t FindBraceQuoteOrSlash() const {
    constexpr size_t kStride = 32;
    const auto is_special = [](char c) {
      return (c == '{') | (c == '}') | (c == '"') | (c == '/');
    };
    size_t at = 0;
    // The compiler turns the inner loop into vector instructions.
    for (; at + kStride <= rest_.size(); at += kStride) {
      char any = 0;
      for (size_t i = 0; i < kStride; ++i) any |= is_special(rest_[at + i]);
      if (any != 0) break;
    }
    while (at < rest_.size() && is_special(rest_[at]) == 0) ++at;
    return at;
  }

  static bool InWord(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '$' || c == '%'; }

  size_t LengthThrough(std::string_view end, size_t from) const {
    const size_t at = rest_.find(end, from);
    return at == std::string_view::npos ? rest_.size() : at + end.size();
  }

  void SkipBlanks() {
    for (;;) {
      rest_ = absl::StripLeadingAsciiWhitespace(rest_);
      if (rest_.starts_with("//")) {
        rest_.remove_prefix(LengthThrough("\n", 2));
      } else if (rest_.starts_with("/*")) {
        rest_.remove_prefix(LengthThrough("*/", 2));
      } else {
        return;
      }
    }
  }

  size_t TokenLength() const {
    if (rest_.empty()) return 0;
    if (rest_[0] == '"') return LengthThrough("\"", 1);
    const bool directive = rest_[0] == '.';
    if (!directive && !InWord(rest_[0])) return 1;
    size_t length = 1;
    while (length < rest_.size() &&
           (InWord(rest_[length]) || (!directive && rest_[length] == '.'))) {
      ++length;
    }
    return length;
  }

  std::string_view rest_;
  std::string_view next_;
};

}  // namespace launchgate
