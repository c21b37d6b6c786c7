#include "lib/workload/image/root_image.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/workload/image/root_files.h"
#include "lib/workload/image/shell_variables.h"

namespace launchgate {
namespace {

constexpr std::string_view kApptainerScripts = ".singularity.d/env/";
constexpr std::string_view kEnrootEnvironment = "etc/environment";

// Apptainer's shell reads the scripts in the order of their names.
std::vector<std::string> VariablesOfScripts(const Files& files,
                                            const std::vector<std::string>& scripts) {
  ShellVariables variables;
  for (const std::string& path : scripts) {
    const Content* script = FindFile(files, path);
    if (script != nullptr && path.ends_with(".sh")) variables.Read(script->text);
  }
  return variables.All();
}

// Each line is NAME=VALUE, and the value has spaces with or without quotes.
std::vector<std::string> VariablesOfList(const Content* list) {
  std::vector<std::string> variables;
  if (list == nullptr) return variables;
  for (const std::string_view line : absl::StrSplit(list->text, '\n')) {
    variables.push_back(
        absl::StrReplaceAll(absl::StripAsciiWhitespace(line), {{"\"", ""}, {"'", ""}}));
  }
  return variables;
}

}  // namespace

bool IsEnvironmentFile(std::string_view path) {
  return SandboxOfScript(path).has_value() || path.ends_with(kEnrootEnvironment);
}

std::optional<std::string_view> SandboxOfScript(std::string_view path) {
  std::string_view folder = SplitPath(path).first;
  if (!absl::ConsumeSuffix(&folder, kApptainerScripts)) return std::nullopt;
  return absl::StripSuffix(folder, "/");
}

ContainerImage ImageOfRoot(v1::ContainerImage facts, Files files) {
  const std::vector<std::string> scripts = ListFolder(files, kApptainerScripts);
  if (!scripts.empty()) facts.set_format(v1::CONTAINER_FORMAT_APPTAINER);
  SetEnvironment(facts.format() == v1::CONTAINER_FORMAT_APPTAINER
                     ? VariablesOfScripts(files, scripts)
                     : VariablesOfList(FindFile(files, kEnrootEnvironment)),
                 &facts);
  return {"", std::move(facts), std::move(files)};
}

}  // namespace launchgate
