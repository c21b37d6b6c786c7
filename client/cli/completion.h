#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace launchgate::cli {

struct CommandFlags {
  std::string name;
  // With their dashes.
  std::vector<std::string> flags;
};

// A script for "bash" or "zsh".
std::string CompletionScript(std::string_view shell, const std::vector<CommandFlags>& commands);

}  // namespace launchgate::cli
