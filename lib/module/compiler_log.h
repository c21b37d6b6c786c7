#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"

namespace launchgate {

// Reads the output of `ptxas -v`, which is also the form of the driver's JIT logs, piece by piece.
// Of a log of any length it keeps every kernel's figures, and only the first errors.
class CompilerLog {
 public:
  struct Function {
    std::optional<uint32_t> barriers;
    uint64_t spill_bytes = 0;
  };

  explicit CompilerLog(size_t max_error_bytes) : max_error_bytes_(max_error_bytes) {}

  void Feed(std::string_view text);
  // Takes in a last line that has no line break.
  void Finish() { Feed("\n"); }

  // Null for a function that the log does not mention.
  const Function* Find(std::string_view name) const;
  uint64_t global_bytes() const { return global_bytes_; }

  // Printable, as in "line 28: Instruction 'x' not supported; ...". Empty if there are none.
  std::string Errors() const;
  uint32_t first_error_line() const { return first_error_line_; }
  // The compiler ran out of memory or could not use its files, which says nothing of the module.
  bool starved() const { return starved_; }

 private:
  void ReadLine(std::string_view line);
  void ReadInfo(std::string_view info);
  void ReadError(std::string_view place, std::string_view message);

  size_t max_error_bytes_;
  std::string line_;
  absl::flat_hash_map<std::string, Function> functions_;
  std::string entry_;
  std::string described_;
  uint64_t global_bytes_ = 0;
  std::string errors_;
  uint64_t errors_left_out_ = 0;
  uint32_t first_error_line_ = 0;
  bool starved_ = false;
};

}  // namespace launchgate
