#include "lib/workload/image/shell_variables.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/check/validate.h"

namespace launchgate {
namespace {

constexpr int kDeepestWord = 16;
constexpr size_t kMostVariables = 1024;

std::string_view TakeFront(std::string_view* rest, size_t size) {
  const std::string_view front = rest->substr(0, size);
  rest->remove_prefix(front.size());
  return front;
}

std::string_view TakeName(std::string_view* rest) {
  const auto is_of_name = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  return TakeFront(rest, std::ranges::find_if_not(*rest, is_of_name) - rest->begin());
}

// How many more blocks are open after a line than before.
int BlocksOpened(std::string_view line) {
  int opened = 0;
  for (std::string_view command : absl::StrSplit(line, ';')) {
    command = absl::StripAsciiWhitespace(command);
    const std::string_view word = command.substr(0, command.find_first_of(" \t"));
    if (word == "if" || word == "case" || word == "for" || word == "while" ||
        command.ends_with('{'))
      ++opened;
    if (word == "fi" || word == "esac" || word == "done" || word == "}") --opened;
  }
  return opened;
}

}  // namespace

void ShellVariables::Read(std::string_view script) {
  const std::string joined = absl::StrReplaceAll(script, {{"\\\n", ""}});
  int open_blocks = 0;
  for (std::string_view line : absl::StrSplit(joined, '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (line.starts_with('#')) continue;
    if (open_blocks == 0) Assign(line);
    open_blocks = std::max(open_blocks + BlocksOpened(line), 0);
  }
}

void ShellVariables::Assign(std::string_view line) {
  for (;;) {
    line = absl::StripLeadingAsciiWhitespace(line);
    const std::string_view name = TakeName(&line);
    if (name == "export" || (name.empty() && absl::ConsumePrefix(&line, ";"))) continue;
    if (name.empty() || !absl::ConsumePrefix(&line, "=") || values_.size() == kMostVariables)
      return;
    std::string value = ReadWord(&line, " \t;", 0);
    values_[std::string(name)] = std::move(value);
  }
}

std::string ShellVariables::ReadWord(std::string_view* rest, std::string_view ends,
                                     int depth) const {
  std::string word;
  while (!rest->empty() && !absl::StrContains(ends, rest->front()) && depth < kDeepestWord &&
         word.size() <= kLargestEnvironmentBytes) {
    const char next = TakeFront(rest, 1)[0];
    if (next == '\\') {
      word += TakeFront(rest, 1);
    } else if (next == '$') {
      word += ReadAfterDollar(rest, depth + 1);
    } else if (next == '"') {
      word += ReadWord(rest, "\"", depth + 1);
      TakeFront(rest, 1);
    } else if (next == '\'' && ends != "\"") {
      word += TakeFront(rest, rest->find('\''));
      TakeFront(rest, 1);
    } else {
      word += next;
    }
  }
  word.resize(std::min(word.size(), kLargestEnvironmentBytes + 1));
  return word;
}

std::string ShellVariables::ReadAfterDollar(std::string_view* rest, int depth) const {
  const bool has_braces = absl::ConsumePrefix(rest, "{");
  const auto found = values_.find(TakeName(rest));
  std::string value = found != values_.end() ? found->second : "";
  if (!has_braces) return value;
  absl::ConsumePrefix(rest, ":");
  const bool if_empty = absl::ConsumePrefix(rest, "-");
  const bool if_set = !if_empty && absl::ConsumePrefix(rest, "+");
  std::string word = ReadWord(rest, "}", depth);
  TakeFront(rest, 1);
  return (value.empty() ? if_empty : if_set) ? word : value;
}

std::vector<std::string> ShellVariables::All() const {
  std::vector<std::string> variables;
  variables.reserve(values_.size());
  for (const auto& [name, value] : values_) variables.push_back(absl::StrCat(name, "=", value));
  return variables;
}

}  // namespace launchgate
