#include "lib/admission/registry.h"

#include <utility>

#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "lib/base/parallel.h"
#include "lib/base/status.h"
#include "lib/device/caps.h"
#include "lib/device/profiles.h"

namespace launchgate {
namespace {

// How late a poll may be before the last reading no longer counts.
constexpr Seconds kPollGrace{2};

std::string Label(const v1::Device& device) {
  return absl::StrCat("GPU ordinal ", device.caps().ordinal(), " (", device.caps().uuid(), ")");
}

void LogState(const v1::Device& device) {
  if (device.state() == v1::DEVICE_STATE_READY || device.state() == v1::DEVICE_STATE_DRAINED) {
    LOG(INFO) << Label(device) << ", " << device.caps().name() << ": "
              << v1::DeviceState_Name(device.state()) << " " << device.state_reason();
  } else {
    LOG(ERROR) << Label(device) << ": " << v1::DeviceState_Name(device.state()) << " "
               << device.state_reason();
  }
}

}  // namespace

Registry::~Registry() {
  const MutexLock lock(control_mutex_);
  CloseGpus();
}

std::shared_ptr<const Snapshot> Registry::snapshot() const {
  const ReaderMutexLock lock(snapshot_mutex_);
  return snapshot_;
}

void Registry::Listen(std::function<void(const Snapshot&)> listener) {
  const MutexLock lock(update_mutex_);
  listener_ = std::move(listener);
  if (listener_) listener_(*snapshot());
}

void Registry::Update(absl::FunctionRef<void(Snapshot&)> change) {
  const MutexLock lock(update_mutex_);
  const std::shared_ptr<const Snapshot> before = snapshot();
  const auto after = std::make_shared<Snapshot>(*before);
  change(*after);
  const std::string ptxas_version = FileVersion(options_.ptxas);
  for (size_t i = 0; i < after->entries.size(); ++i) {
    v1::Device& device = after->entries[i].device;
    const v1::Device& old =
        i < before->entries.size() ? before->entries[i].device : v1::Device::default_instance();
    ApplyMpsShare(options_.mps_replicas, &device);
    KeepClusterTable(old, &device);
    if (old.state() == device.state() &&
        old.caps().SerializeAsString() == device.caps().SerializeAsString()) {
      device.set_generation(old.generation());
    } else {
      // A generation comes from the clock, so that no restart repeats one.
      generation_ = std::max<uint64_t>(generation_ + 1, absl::ToUnixMicros(absl::Now()));
      device.set_generation(generation_);
      if (device.source() == v1::SOURCE_LIVE) LogState(device);
    }
    after->entries[i].compiler = CompilerOf(device, ptxas_version);
  }
  {
    const MutexLock swap(snapshot_mutex_);
    snapshot_ = after;
  }
  if (listener_) listener_(*after);
}

absl::StatusOr<Snapshot> Registry::Probe() {
  Snapshot probed;
  for (const v1::Device& device : profiles_) probed.entries.push_back({device});
  if (!profiles_.empty()) return probed;

  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<WorkerProcess> lister,
                        WorkerProcess::Start(options_.worker_program, "device", ""));
  worker::v1::Request request;
  request.mutable_enumerate();
  const auto listed = lister->Call(
      request, "",
      {options_.device_timeout, "--device-timeout-seconds", options_.worker_memory_bytes});
  ABSL_RETURN_IF_ERROR(WithPrefix("cannot open GPU ordinal 0 or any other", listed.status()));
  probed.unseen = FindUnseenDevices(*listed);
  LOG_IF(WARNING, !probed.unseen.compute_capabilities.empty())
      << "CUDA shows the daemon " << listed->uuids_size() << " of the node's "
      << listed->nvml_devices_size() << " MIG instances and GPUs; verdicts are for those alone";
  // A worker that sees a single GPU can stay on as its device worker, which saves a cuInit.
  if (listed->uuids_size() != 1) lister.reset();
  for (const std::string& uuid : listed->uuids()) {
    const int ordinal = static_cast<int>(probed.entries.size());
    probed.entries.push_back({.gpu = std::make_shared<LiveGpu>(options_, stats_, ordinal, uuid,
                                                               std::exchange(lister, nullptr))});
  }
  ParallelFor(probed.entries.size(), probed.entries.size(), [&](size_t i) {
    probed.entries[i].device = probed.entries[i].gpu->Probe();
    probed.entries[i].read_at = Clock::now();
  });
  return probed;
}

void Registry::Serve(Snapshot probed) {
  pool_.AllowDriver(true);
  for (const Snapshot::Entry& entry : probed.entries) {
    if (entry.gpu != nullptr) gpus_.push_back(entry.gpu);
  }
  // Polling starts inside the update, so that no request meets a GPU that is not polled.
  Update([&](Snapshot& snapshot) {
    snapshot = std::move(probed);
    for (size_t i = 0; i < snapshot.entries.size(); ++i) {
      if (const std::shared_ptr<LiveGpu>& gpu = snapshot.entries[i].gpu) {
        gpu->StartPolling([this, i](v1::Device device) { OnPoll(i, std::move(device)); });
      }
    }
  });
}

void Registry::OnPoll(size_t index, v1::Device device) {
  bool just_lost = false;
  Update([&](Snapshot& snapshot) {
    just_lost = !IsUsable(device) && IsUsable(snapshot.entries[index].device);
    snapshot.entries[index].device = std::move(device);
    snapshot.entries[index].read_at = Clock::now();
  });
  // A compiler worker that opened this GPU may also be serving others of its kind.
  if (just_lost) pool_.RetireDriverWorkers();
}

void Registry::CheckPtxas() {
  const std::shared_ptr<const Snapshot> now = snapshot();
  const CompilerId& compiler = now->entries.front().compiler;
  if (compiler.kind == CompilerId::Kind::kPtxas &&
      compiler.version != FileVersion(options_.ptxas)) {
    Update([](Snapshot&) {});
  }
}

void Registry::DropStaleReadings() {
  const auto is_stale = [this](const Snapshot::Entry& entry) {
    return entry.gpu != nullptr && entry.device.has_free_memory_bytes() &&
           Clock::now() - entry.read_at > options_.poll_interval + kPollGrace;
  };
  if (std::ranges::none_of(snapshot()->entries, is_stale)) return;
  Update([&](Snapshot& snapshot) {
    for (Snapshot::Entry& entry : snapshot.entries) {
      if (is_stale(entry)) entry.device.clear_free_memory_bytes();
    }
  });
}

absl::Status Registry::Start() {
  const MutexLock lock(control_mutex_);
  profiles_ = options_.devices;
  if (!options_.profiles.empty()) {
    ABSL_ASSIGN_OR_RETURN(profiles_, LoadProfiles(options_.profiles));
  }
  ABSL_ASSIGN_OR_RETURN(Snapshot probed, Probe());
  for (const Snapshot::Entry& entry : probed.entries) {
    const v1::Device& device = entry.device;
    if (options_.hold_contexts ? device.state() != v1::DEVICE_STATE_READY : !IsUsable(device)) {
      return absl::FailedPreconditionError(absl::StrCat(
          Label(device), ": ", device.state_reason(),
          IsUsable(device)
              ? ""
              : ". Check the GPU with `nvidia-smi -q`, or hide it with CUDA_VISIBLE_DEVICES"));
    }
  }
  Serve(std::move(probed));
  return absl::OkStatus();
}

void Registry::CloseGpus() {
  const std::vector<std::shared_ptr<LiveGpu>> gpus = std::exchange(gpus_, {});
  ParallelFor(gpus.size(), gpus.size(), [&](size_t i) { gpus[i]->Close(); });
}

absl::Status Registry::Drain() {
  const MutexLock lock(control_mutex_);
  drained_ = true;
  CloseGpus();
  Update([](Snapshot& snapshot) {
    for (Snapshot::Entry& entry : snapshot.entries) {
      entry.gpu = nullptr;
      entry.device.set_state(v1::DEVICE_STATE_DRAINED);
      entry.device.set_state_reason("drained by an administrator; `launchgate resume` ends that");
      entry.device.set_context_held(false);
      entry.device.clear_free_memory_bytes();
    }
  });
  pool_.AllowDriver(false);
  return CheckNoneStuckInDriver();
}

absl::Status Registry::Resume() {
  const MutexLock lock(control_mutex_);
  if (!drained_) return absl::OkStatus();
  absl::StatusOr<Snapshot> probed = Probe();
  if (!probed.ok()) return absl::FailedPreconditionError(probed.status().message());
  drained_ = false;
  Serve(*std::move(probed));
  return absl::OkStatus();
}

}  // namespace launchgate
