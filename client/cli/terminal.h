// The standard streams, colour, tables and the progress bar.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "launchgate/v1/verdict.pb.h"

namespace launchgate::cli {

// A text file without its byte order mark. "-" is standard input.
absl::StatusOr<std::string> ReadInput(const std::string& path);

// To standard output, and to standard error.
void Print(std::string_view text);
void PrintAside(std::string_view text);

// In the decision's colour, if standard output is a terminal and NO_COLOR is not set.
std::string Tinted(v1::Decision decision, std::string_view text);

// "1 block", "2 blocks".
std::string Counted(uint64_t count, std::string_view noun);

// A string as JSON, with its quotes.
std::string JsonString(std::string_view text);

// "DEVICE_STATE_CONTEXT_FAILED" as "context failed", given its prefix.
std::string EnumWords(std::string_view name, std::string_view prefix);

// Columns as wide as their widest cell. Cells are already printable, and may be tinted.
using Table = std::vector<std::vector<std::string>>;
std::string Aligned(const Table& table, std::string_view indent = "");

// Drawn on standard error if that is a terminal, and wiped at the end. Safe from many threads.
class ProgressBar {
 public:
  ProgressBar(std::string_view title, uint64_t total, bool wanted);
  ~ProgressBar();

  void Advance();

 private:
  const std::string title_;
  const uint64_t total_;
  const bool shown_;
  std::mutex mutex_;
  uint64_t done_ = 0;
};

}  // namespace launchgate::cli
