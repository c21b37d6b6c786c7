#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "launchgate/v1/decision_log.pb.h"
#include "lib/admission/options.h"

namespace launchgate {

// Writes lines of JSON on a thread of its own, so that no request waits for the log's reader. What
// is over a tenant's rate, or cannot be written, is dropped and counted. Thread-safe.
//
// Each tenant has its own rate, whether or not it has a place in the metrics, and room is kept for
// its first few lines in each minute.
class DecisionLog {
 public:
  // Null where the log is off.
  static absl::StatusOr<std::unique_ptr<DecisionLog>> Open(const Options& options);
  // Waits a second at most for what is still queued.
  ~DecisionLog();

  // How many lines of this tenant would be taken now.
  uint64_t Room(const std::string& tenant);
  // `left_out` is how many more there would have been.
  void Add(const std::string& tenant, std::vector<v1::DecisionLogLine> lines, uint64_t left_out);

  uint64_t written() const;
  uint64_t dropped() const;

 private:
  class Writer;
  explicit DecisionLog(std::shared_ptr<Writer> writer);

  // Shared with the thread, which outlives this if it is stuck in a write.
  const std::shared_ptr<Writer> writer_;
  std::thread thread_;
};

}  // namespace launchgate
