#include "client/cli/render/progress.h"

#include <unistd.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/render/terminal.h"
#include "lib/base/text.h"

namespace launchgate::cli {
namespace {

constexpr Seconds kTerminalInterval{0.1};
constexpr Seconds kLogInterval{15};
// A line that wraps could not be drawn over.
constexpr size_t kLongestLine = 75;

}  // namespace

Progress::Progress()
    : on_terminal_(isatty(STDERR_FILENO) != 0),
      next_(on_terminal_ ? Clock::now() : After(kLogInterval)) {}

void Progress::Update(absl::FunctionRef<std::string()> line) {
  if (Clock::now() < next_) return;
  next_ = After(on_terminal_ ? kTerminalInterval : kLogInterval);
  const std::string text = Printable(line(), kLongestLine);
  PrintToStderr(on_terminal_ ? absl::StrCat("\r", text, "\033[K") : text + "\n");
  drawn_ = on_terminal_;
}

void Progress::Wipe() {
  if (std::exchange(drawn_, false)) PrintToStderr("\r\033[K");
}

}  // namespace launchgate::cli
