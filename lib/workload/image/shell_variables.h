// Works out what a shell script's plain assignments set. No command is run.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace launchgate {

class ShellVariables {
 public:
  // Takes the lines NAME=WORD and `export NAME=WORD`, but none within a condition, a loop or a
  // function. A word may have quotes, $NAME, ${NAME}, ${NAME:-WORD} and ${NAME:+WORD}.
  void Read(std::string_view script);

  // Each is NAME=VALUE.
  std::vector<std::string> All() const;

 private:
  void Assign(std::string_view line);
  // These two consume the start of `rest`.
  std::string ReadWord(std::string_view* rest, std::string_view ends, int depth) const;
  std::string ReadAfterDollar(std::string_view* rest, int depth) const;

  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace launchgate
