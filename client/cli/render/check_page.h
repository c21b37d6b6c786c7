// A workload's report, laid out once for the terminal and for Markdown.
#pragma once

#include <string>
#include <vector>

#include "client/cli/render/terminal.h"
#include "launchgate/v1/report.pb.h"

namespace launchgate::cli {

// The table's first columns: a name, and its number of kernels.
inline constexpr size_t kNameColumns = 2;

// All of its text is printable, and none is coloured.
struct CheckPage {
  struct Cell {
    bool operator==(const Cell&) const = default;

    std::string text;
    // Set for a verdict. Any other cell may hold a name from a file.
    v1::Decision decision = v1::DECISION_UNSPECIFIED;
  };
  struct Section {
    // Empty for the lines about the whole.
    std::string heading;
    Table rows;
  };

  // The verdicts and the regressions, counted. It holds no name from a file.
  std::string headline;
  // The folder that the parts' names are relative to; empty if they are whole paths.
  std::string folder;
  // The parts are of container images for several processors, and may share paths.
  bool names_processors = false;
  // The first row is the heading.
  std::vector<std::vector<Cell>> table;
  std::string footnote;
  std::vector<Section> sections;
};

// Unless `verbose`, like rows become one, and only as many findings are told as fit a screen.
CheckPage MakeCheckPage(const v1::CheckReport& report, const std::vector<v1::Device>& devices,
                        bool verbose);

std::string PageText(const CheckPage& page);
std::string PageMarkdown(const CheckPage& page);

// A suite for each GPU, with a case for the whole and one for each part; and a suite for the
// baseline. A reject is a failure, an unknown an error, and a part that does not count is skipped.
std::string JunitXml(const v1::CheckReport& report, const std::vector<v1::Device>& devices,
                     bool verbose);

}  // namespace launchgate::cli
