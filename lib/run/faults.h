// Says what is known of a kernel that faulted as it ran. The call that returned the error is never
// blamed, unless it is a launch that waited for its own kernel.
#pragma once

#include <map>
#include <memory>

#include "launchgate/v1/run.pb.h"
#include "lib/run/kernel.h"

namespace launchgate {

// A process's last distinct launches.
class RecentLaunches {
 public:
  // `number` counts the process's launches. `kernel` is null for a graph.
  void Add(uint64_t number, const std::shared_ptr<TracedKernel>& kernel, const trace::Shape& shape);
  void WriteTo(v1::Diagnosis* diagnosis) const;

 private:
  using Launch = std::pair<std::shared_ptr<TracedKernel>, trace::Shape>;

  // By the number of each one's latest launch, newest first.
  std::map<uint64_t, Launch, std::greater<>> launches_;
};

// `fault` is a record of Event::kFault.
v1::Diagnosis DiagnoseFault(const trace::Record& fault, const RecentLaunches& recent);

}  // namespace launchgate
