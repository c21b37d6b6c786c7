// The standard streams, colour and tables.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launchgate/v1/verdict.pb.h"

namespace launchgate::cli {

void Print(std::string_view text);
void PrintToStderr(std::string_view text);

// In the decision's colour, if standard output is a terminal and NO_COLOR is not set.
std::string Colored(v1::Decision decision, std::string_view text);

// "DEVICE_STATE_CONTEXT_FAILED" as "context failed", given its prefix.
std::string EnumWords(std::string_view name, std::string_view prefix);

// Columns as wide as their widest cell. Cells are already printable, and may be coloured.
using Table = std::vector<std::vector<std::string>>;
std::string Aligned(const Table& table, std::string_view indent = "");

}  // namespace launchgate::cli
