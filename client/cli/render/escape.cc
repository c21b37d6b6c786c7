#include "client/cli/render/escape.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace launchgate::cli {

std::string XmlEscaped(std::string_view text) {
  // XML has no way to write the last two, U+FFFE and U+FFFF.
  return absl::StrReplaceAll(text, {{"&", "&amp;"},
                                    {"<", "&lt;"},
                                    {">", "&gt;"},
                                    {"\"", "&quot;"},
                                    {"'", "&#39;"},
                                    {"\xef\xbf\xbe", R"(\xef\xbf\xbe)"},
                                    {"\xef\xbf\xbf", R"(\xef\xbf\xbf)"}});
}

std::string MarkdownCode(std::string_view text) {
  // A code span would have to change its backticks and, in a table, its bars and backslashes.
  std::string code = "<code>";
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool inside_word = c == '_' && i != 0 && i + 1 < text.size() &&
                             absl::ascii_isalnum(text[i - 1]) && absl::ascii_isalnum(text[i + 1]);
    const bool starts_link = c == '.' && text.substr(0, i).ends_with("www");
    if (absl::ascii_ispunct(c) && !inside_word &&
        (starts_link || !absl::StrContains("./-+,()", c))) {
      absl::StrAppend(&code, "&#", static_cast<int>(c), ";");
    } else {
      code += c;
    }
  }
  return code + "</code>";
}

std::string ShellWord(std::string_view text) {
  const bool plain = std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-:,").find(c) != std::string_view::npos;
  });
  return plain ? std::string(text) : "'" + absl::StrReplaceAll(text, {{"'", R"('\'')"}}) + "'";
}

}  // namespace launchgate::cli
