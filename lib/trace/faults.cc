#include "lib/trace/faults.h"

#include <atomic>
#include <cstdlib>

#include "lib/trace/queries.h"

namespace launchgate::trace {
namespace {

// Under CUDA_LAUNCH_BLOCKING=1 a launch waits for its kernel, and returns that kernel's fault.
constinit std::atomic<bool> launches_block = false;
// Counted only while launches block.
constinit std::atomic<int> running_launches = 0;
constinit std::atomic<bool> fault_was_sent = false;

void SendFirstFault(const Call& call, CUfunction kernel, const Shape& shape, bool is_launch) {
  // Read the count first: a launch that faulted stays counted until it has set the flag.
  const int running = running_launches;
  // Leave the fault to a running launch, which will return it too.
  if ((running > 0 && !is_launch) || fault_was_sent.exchange(true)) return;
  const Undisturbed undisturbed;
  Record record = RecordOf(call, Event::kFault, kernel);
  record.device = SendDevice(CurrentDevice());
  record.shape = shape;
  record.launches_block = launches_block;
  record.ran_alone = running == 1;
  StartNewCounters();
  Send(record);
}

}  // namespace

void ReadLaunchBlocking() {
  const char* value = std::getenv("CUDA_LAUNCH_BLOCKING");
  // The driver takes "01" as 1 too, and neither "2" nor "true".
  launches_block = value != nullptr && std::strtol(value, nullptr, 10) == 1;
}

RunningLaunch::RunningLaunch() {
  if (launches_block) ++running_launches;
}

RunningLaunch::~RunningLaunch() {
  if (launches_block) --running_launches;
}

void RecordFault(const Call& call) { SendFirstFault(call, nullptr, {}, /*is_launch=*/false); }

void RecordFaultAtLaunch(const Call& call, CUfunction kernel, const Shape& shape) {
  if (kernel != nullptr) CountFaultedLaunch();
  SendFirstFault(call, kernel, shape, /*is_launch=*/true);
}

}  // namespace launchgate::trace
