#include "lib/admission/live_gpu.h"

#include "absl/time/clock.h"
#include "lib/base/status.h"
#include "lib/device/caps.h"

namespace launchgate {
namespace {

// A context is tried again only every so many polls, since each try briefly takes GPU memory.
constexpr int kPollsBetweenContextTries = 10;
// A tenant's large allocation can hold up a poll for seconds.
constexpr Seconds kLongestPoll{5};
// A confirmation that takes longer is compiling, and free memory is read without the worker.
constexpr Seconds kQuickConfirmation{0.25};

void SetFreeMemory(const v1::Device& reading, v1::Device& device) {
  device.clear_free_memory_bytes();
  if (!reading.has_free_memory_bytes()) return;
  device.set_free_memory_bytes(reading.free_memory_bytes());
  device.set_free_memory_unix_ms(absl::ToUnixMillis(absl::Now()));
}

}  // namespace

LiveGpu::LiveGpu(const Options& options, Stats& stats, int ordinal, std::string uuid,
                 std::unique_ptr<WorkerProcess> worker)
    : options_(options), stats_(stats), uuid_(std::move(uuid)), worker_(std::move(worker)) {
  device_.set_source(v1::SOURCE_LIVE);
  device_.set_caps_incomplete(true);
  device_.mutable_caps()->set_ordinal(ordinal);
  device_.mutable_caps()->set_uuid(uuid_);
}

v1::Device LiveGpu::Probe() {
  const MutexLock turn(turn_);
  ProbeInTurn();
  return device();
}

void LiveGpu::StartPolling(Publish publish) {
  publish_ = std::move(publish);
  poller_ = std::thread([this] { PollLoop(); });
}

void LiveGpu::Close() {
  {
    const MutexLock lock(mutex_);
    closed_ = true;
  }
  closing_.notify_all();
  if (poller_.joinable()) poller_.join();
  const MutexLock turn(turn_);
  worker_.reset();
}

v1::Device LiveGpu::device() const {
  const MutexLock lock(mutex_);
  return device_;
}

void LiveGpu::Update(absl::FunctionRef<void(v1::Device&)> change) {
  const MutexLock lock(mutex_);
  change(device_);
  if (publish_ && !closed_) publish_(device_);
}

void LiveGpu::SetUnhealthy(const absl::Status& why) {
  Update([&](v1::Device& device) {
    device.set_state(v1::DEVICE_STATE_UNHEALTHY);
    device.set_state_reason(why.message());
    device.set_context_held(false);
    device.clear_free_memory_bytes();
  });
}

void LiveGpu::PollLoop() {
  const auto closed = [this] { return closed_.load(); };
  for (;;) {
    {
      const MutexLock lock(mutex_);
      if (closing_.wait_for(mutex_, options_.poll_interval, closed)) return;
    }
    std::unique_ptr<WorkerProcess> reader;
    Seconds patience = kQuickConfirmation;
    while (!turn_.TryLock(TurnQueue::Place::kFront, After(patience), closed)) {
      if (closed_) return;
      ReadMemory(reader);
      patience = options_.poll_interval;
    }
    const MutexLock turn(turn_, std::adopt_lock);
    Poll();
  }
}

absl::StatusOr<worker::v1::Reply> LiveGpu::Call(std::unique_ptr<WorkerProcess>& worker,
                                                const worker::v1::Request& request,
                                                std::string_view module) {
  if (closed_) return absl::CancelledError("the GPU is drained");
  if (worker == nullptr) {
    ABSL_ASSIGN_OR_RETURN(worker, WorkerProcess::Start(options_.worker_program, "device", uuid_));
  }
  const Seconds timeout = request.has_poll() || request.has_read_memory()
                              ? std::min(options_.device_timeout, kLongestPoll)
                              : options_.device_timeout;
  auto reply = worker->Call(request, module,
                            {timeout, "--device-timeout-seconds", options_.worker_memory_bytes,
                             [this] { return closed_.load(); }});
  if (!worker->alive()) {
    stats_.CountWorkerFailure(reply.status());
    worker.reset();
  }
  return reply;
}

void LiveGpu::ProbeInTurn() {
  worker::v1::Request request;
  request.mutable_probe()->set_hold_context(options_.hold_contexts);
  request.mutable_probe()->set_module_idle_seconds(options_.worker_idle.count());
  const absl::StatusOr<worker::v1::Reply> reply = Call(worker_, request);
  next_probe_ = After(options_.poll_interval * kPollsBetweenContextTries);
  if (!reply.ok()) {
    SetUnhealthy(reply.status());
    return worker_.reset();
  }
  Update([&](v1::Device& device) {
    const int ordinal = device.caps().ordinal();
    device = reply->device();
    device.mutable_caps()->set_ordinal(ordinal);
    SetFreeMemory(reply->device(), device);
  });
}

void LiveGpu::Poll() {
  const v1::Device before = device();
  // The driver's errors stick to a process, so the next probe needs a new one.
  if (!IsUsable(before)) worker_.reset();
  const bool retry =
      before.state() == v1::DEVICE_STATE_CONTEXT_FAILED && Clock::now() >= next_probe_;
  if (worker_ == nullptr || retry) return ProbeInTurn();
  worker::v1::Request request;
  request.mutable_poll();
  const absl::StatusOr<worker::v1::Reply> reply = Call(worker_, request);
  if (!reply.ok()) {
    // Before the worker is ended, which can take a while on a GPU that hangs.
    SetUnhealthy(reply.status());
    return worker_.reset();
  }
  if (const v1::CudaDeviceCaps& now = reply->device().caps();
      now.compute_mode() != before.caps().compute_mode() ||
      now.driver_version() != before.caps().driver_version()) {
    return ProbeInTurn();
  }
  Update([&](v1::Device& device) { SetFreeMemory(reply->device(), device); });
}

void LiveGpu::ReadMemory(std::unique_ptr<WorkerProcess>& reader) {
  if (!IsUsable(device())) return;
  worker::v1::Request request;
  request.mutable_read_memory()->set_uuid(uuid_);
  const absl::StatusOr<worker::v1::Reply> reply = Call(reader, request);
  if (!reply.ok()) return SetUnhealthy(reply.status());
  // Without NVML, the last reading serves until it is stale.
  if (!reply->device().has_free_memory_bytes()) return;
  Update([&](v1::Device& device) {
    if (IsUsable(device)) SetFreeMemory(reply->device(), device);
  });
}

absl::StatusOr<worker::v1::Reply> LiveGpu::Confirm(
    const worker::v1::Confirm& confirm, const Caller& caller,
    absl::FunctionRef<absl::StatusOr<ModuleBytes>()> bytes) {
  if (!turn_.TryLock(TurnQueue::Place::kBack, After(options_.device_timeout),
                     [&] { return !caller.CheckCancelled().ok(); })) {
    return absl::UnavailableError("the device worker is busy");
  }
  const MutexLock turn(turn_, std::adopt_lock);
  if (worker_ == nullptr) return absl::UnavailableError("the GPU is unhealthy or drained");
  worker::v1::Request request;
  *request.mutable_confirm() = confirm;
  absl::StatusOr<worker::v1::Reply> reply = Call(worker_, request);
  if (absl::IsNotFound(reply.status())) {
    ABSL_ASSIGN_OR_RETURN(const ModuleBytes module, bytes());
    reply = Call(worker_, request, *module);
  }
  // A module that kills the worker says nothing of the GPU, so a new worker takes over at once.
  if (worker_ == nullptr) ProbeInTurn();
  return reply;
}

}  // namespace launchgate
