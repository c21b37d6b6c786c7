#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "lib/base/time.h"

namespace launchgate::cli {

// One line on standard error. On a terminal it is drawn over ten times a second, and wiped at the
// end. A log gets a new line every 15 seconds.
class Progress {
 public:
  Progress();
  ~Progress() { Wipe(); }

  // `line` is called only if it is time to show it.
  void Update(absl::FunctionRef<std::string()> line);
  void Wipe();

 private:
  const bool on_terminal_;
  Clock::time_point next_;
  bool drawn_ = false;
};

}  // namespace launchgate::cli
