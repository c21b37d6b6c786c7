// Follows one process's attempts to start CUDA, and says why they failed.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "launchgate/v1/run.pb.h"
#include "lib/run/node.h"
#include "lib/run/process_setup.h"

namespace launchgate {

struct FailedStart {
  trace::Record record;
  v1::Diagnosis diagnosis;
};

class ProcessStart {
 public:
  explicit ProcessStart(Node& node) : node_(node) {}

  // Takes a record for ProcessSetup::Update. Returns the failure that the record shows, if any.
  std::optional<FailedStart> Take(const Message& message);
  // Call this after the last record. Returns a failure for which the driver returned no error.
  std::optional<FailedStart> Finish(bool has_called_driver);

  // For an error of cuInit, or one for which IsMissingJit holds.
  const v1::Diagnosis& Diagnose(CUresult error);

  const ProcessSetup& setup() const { return setup_; }

 private:
  FailedStart Failure(std::string_view function, std::string_view error,
                      v1::Diagnosis diagnosis) const;

  Node& node_;
  ProcessSetup setup_;
  bool has_called_init_ = false;
  // The moment and the tail of the latest record with a trace::SetupInfo.
  trace::Moment moment_;
  std::string tail_;
  // The diagnoses since that tail last changed, since a job may poll for a GPU.
  std::map<CUresult, v1::Diagnosis> diagnoses_;
};

}  // namespace launchgate
