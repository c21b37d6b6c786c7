#include "client/cli/commands/interrupt_guard.h"

#include <algorithm>
#include <csignal>

#include "lib/workload/image/reference.h"

namespace launchgate::cli {
namespace {

std::atomic<int> received_signal = 0;

void NoteInterrupt(int number) {
  received_signal = number;
  InterruptGuard::interrupted = true;
  // The next such signal does not wait.
  std::signal(number, SIG_DFL);
}

}  // namespace

InterruptGuard::InterruptGuard(const std::vector<std::string>& paths) {
  const auto is_fetched = [](const std::string& path) { return ImageReference(path).has_value(); };
  if (std::ranges::none_of(paths, is_fetched)) return;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, NoteInterrupt) == SIG_IGN) {
      std::signal(number, SIG_IGN);
    } else {
      caught_signals_.push_back(number);
    }
  }
}

InterruptGuard::~InterruptGuard() {
  for (const int number : caught_signals_) std::signal(number, SIG_DFL);
  if (received_signal != 0) std::raise(received_signal);
}

}  // namespace launchgate::cli
