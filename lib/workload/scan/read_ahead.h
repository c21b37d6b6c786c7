#pragma once

#include <deque>
#include <string>
#include <thread>

#include "lib/base/mutex.h"
#include "lib/workload/scan/input.h"

namespace launchgate {

// Once a stream proves long, pulls it on a thread of its own, so that unpacking it and working on
// its bytes go on side by side. The destructor waits for that thread.
class ReadAhead {
 public:
  explicit ReadAhead(Input::Pull source) : source_(std::move(source)) {}
  ~ReadAhead();

  // Returns the next bytes, valid until the next call, and none at the stream's end.
  absl::StatusOr<std::string_view> Next();

 private:
  void Produce();

  const Input::Pull source_;
  uint64_t given_directly_ = 0;
  // Holds the bytes that Next last returned.
  std::string current_;

  Mutex mutex_;
  CondVar changed_;
  std::deque<std::string> full_ ABSL_GUARDED_BY(mutex_);
  std::string spare_ ABSL_GUARDED_BY(mutex_);
  // Set once the source has ended (OK) or failed.
  std::optional<absl::Status> outcome_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

}  // namespace launchgate
