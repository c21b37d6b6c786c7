// Finds the files behind a job's command.

#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "launchgate/workload.h"
#include "lib/base/file.h"

namespace launchgate {
namespace {

using std::filesystem::path;

// Empty unless the program is in the `bin` of a venv or a conda environment.
path EnvironmentAround(const path& program) {
  std::error_code missing;
  const path folder = std::filesystem::absolute(program, missing).parent_path();
  const bool is_environment =
      folder.filename() == "bin" && (std::filesystem::exists(folder / "../pyvenv.cfg", missing) ||
                                     std::filesystem::exists(folder / "../conda-meta", missing));
  return is_environment ? folder.parent_path().lexically_normal() : path();
}

std::string OnPath(const std::string& name) {
  return absl::StrContains(name, '/') ? "" : FindProgram(name, {});
}

// The program that a script's first line names, also through `env`. Absent if the file is no
// script.
std::optional<path> InterpreterOf(const path& script) {
  constexpr uint64_t kLongestFirstLine = 256;
  const absl::StatusOr<Fd> file = OpenToRead(script);
  const std::string start = file.ok() ? ReadAt(file->get(), 0, kLongestFirstLine).value_or("") : "";
  // A SIF file starts as a script does, and then has NUL bytes.
  if (!start.starts_with("#!") || absl::StrContains(start, '\0')) return std::nullopt;
  const std::string line = start.substr(2, start.find('\n') - 2);
  const std::vector<std::string> words =
      absl::StrSplit(line, absl::ByAsciiWhitespace(), absl::SkipEmpty());
  for (const std::string& word : words) {
    if (path(word).filename() == "env" || word.starts_with('-')) continue;
    return word.starts_with('/') ? word : OnPath(word);
  }
  return path();
}

bool IsPython(const path& program) { return program.filename().string().starts_with("python"); }

}  // namespace

absl::StatusOr<std::string> PathOfProgram(const std::string& name) {
  std::error_code missing;
  const path program = name == "-" || std::filesystem::exists(name, missing) ? name : OnPath(name);
  if (!std::filesystem::is_regular_file(program, missing)) return name;
  path environment;
  if (const std::optional<path> interpreter = InterpreterOf(program)) {
    if (IsPython(*interpreter)) environment = EnvironmentAround(*interpreter);
    // pip starts a script with /bin/sh where the path of Python is long.
    if (environment.empty())
      environment = EnvironmentAround(std::filesystem::canonical(program, missing));
    if (environment.empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat(program.string(),
                       " is a script in no venv or conda environment; name the program or the "
                       "folder that it runs"));
    }
  } else if (IsPython(program)) {
    environment = EnvironmentAround(program);
  }
  return (environment.empty() ? program : environment).string();
}

}  // namespace launchgate
