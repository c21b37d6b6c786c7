#include "client/cli/completion.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace launchgate::cli {
namespace {

constexpr std::string_view kBash = R"sh(_launchgate() {
  local current=${COMP_WORDS[COMP_CWORD]} word choices='' flags=''
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case $word in
@CASES@    esac
    [[ -n $flags ]] && break
  done
  case ${COMP_WORDS[COMP_CWORD-1]} in
    --profile | --pool) choices="all $("$1" profiles 2>/dev/null | awk 'NR > 1 { print $1 }')" ;;
    completion) choices='bash zsh' ;;
    *)
      if [[ -z $flags ]]; then
        choices='@COMMANDS@ --help --version'
      elif [[ $current == -* ]]; then
        choices=$flags
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}
complete -o default -F _launchgate launchgate
)sh";

constexpr std::string_view kZsh = R"sh(#compdef launchgate
_launchgate() {
  local word flags=''
  for word in ${words[2,CURRENT-1]}; do
    case $word in
@CASES@    esac
    [[ -n $flags ]] && break
  done
  case ${words[CURRENT-1]} in
    --profile | --pool)
      compadd -- all $(${words[1]} profiles 2>/dev/null | awk 'NR > 1 { print $1 }') || _files ;;
    completion) compadd -- bash zsh ;;
    *)
      if [[ -z $flags ]]; then
        compadd -- @COMMANDS@ --help --version
      elif [[ $PREFIX == -* ]]; then
        compadd -- ${=flags}
      else
        _files
      fi
      ;;
  esac
}
if [[ ${funcstack[1]} == _launchgate ]]; then _launchgate "$@"; else compdef _launchgate launchgate; fi
)sh";

}  // namespace

std::string CompletionScript(std::string_view shell, const std::vector<CommandFlags>& commands) {
  std::string cases;
  std::vector<std::string_view> names;
  for (const CommandFlags& command : commands) {
    names.emplace_back(command.name);
    absl::StrAppend(&cases, "      ", command.name, ") flags='", absl::StrJoin(command.flags, " "),
                    "' ;;\n");
  }
  return absl::StrReplaceAll(shell == "zsh" ? kZsh : kBash,
                             {{"@CASES@", cases}, {"@COMMANDS@", absl::StrJoin(names, " ")}});
}

}  // namespace launchgate::cli
