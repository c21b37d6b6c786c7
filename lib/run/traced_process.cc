#include "lib/run/traced_process.h"

#include <cstring>

#include "lib/base/text.h"
#include "lib/policy/assess/driver_versions.h"
#include "lib/policy/assess/model.h"
#include "lib/run/device_problems.h"
#include "lib/run/start_problems.h"

namespace launchgate {
namespace {

using trace::Event;

constexpr size_t kLongestName = 16384;

void AddTo(const Ledger::Counts& counts, uint64_t more) {
  for (uint64_t* count : counts) *count += more;
}

bool IsBeforeCuda13(const v1::ModuleFacts& module) {
  const int ptx = ParseVersion(module.ptx_version());
  const int cuda = ptx != 0 ? FirstCudaWithPtx(ptx) : ParseVersion(module.toolkit_version());
  return cuda != 0 && cuda < 130;
}

// A process can send the others without calling a driver.
bool ShowsCallOfDriver(Event event) {
  return event != Event::kCounters && event != Event::kOpenDriver && event != Event::kFindDriver &&
         event != Event::kFiles;
}

}  // namespace

void TracedProcess::Take(Message message) {
  const trace::Record& record = message.record;
  message.record.moment.launches += end_.launches;
  has_called_driver_ |= ShowsCallOfDriver(record.event);
  // Only the first call to return a fault is told of, by a record of its own.
  if (trace::IsFault(record.result) && record.event != Event::kFault) return;
  switch (record.event) {
    case Event::kCounters:
      ReadCounters();
      counters_ = std::move(message.fd);
      if (!counters_.valid()) ledger_.AddGap("a process could not share its counts of launches");
      break;
    case Event::kOpenDriver:
    case Event::kFindDriver:
    case Event::kInit:
    case Event::kFiles:
      return AddFailedStart(start_.Take(message));
    case Event::kDevice:
      return OnDevice(message);
    case Event::kContext:
      return AddCall(record, {},
                     DiagnoseContext(record.result, record.compute_mode,
                                     ledger_.node().Facts(gpus_[record.device].uuid)));
    case Event::kLoad:
      return OnLoad(message);
    case Event::kUnload:
      return OnUnload(record.handle);
    case Event::kLookup:
      return OnLookup(message);
    case Event::kLink:
      return OnLink(message);
    case Event::kInstantiate:
      return AddCall(record);
    case Event::kOutOfMemory:
      return record.result != CUDA_SUCCESS ? AddCall(record) : end_.ForgetLackOfMemory();
    case Event::kFault:
      return OnFault(record);
    case Event::kSetAttribute:
    case Event::kLaunch:
    case Event::kAddNode:
    case Event::kChangeNode:
      return OnKernelCall(message);
  }
}

void TracedProcess::Disconnect(uint64_t newest_connection) {
  end_.newest_connection_at_end = newest_connection;
  end_.time = Clock::now();
}

ProcessEnd TracedProcess::Finish() {
  ReadCounters();
  AddFailedStart(start_.Finish(has_called_driver_));
  ledger_.AddLoadedFiles(setup().files);
  // A runtime that gives up has called the driver, though none of those calls is recorded.
  if (has_called_driver_ || (end_.failure.has_value() && !setup().libcuda_name.empty())) {
    ++ledger_.totals().processes;
  }
  return std::move(end_);
}

void TracedProcess::AddFailedStart(std::optional<FailedStart> failure) {
  if (failure.has_value()) AddCall(failure->record, {}, std::move(failure->diagnosis));
}

void TracedProcess::OnDevice(const Message& message) {
  trace::DeviceInfo info;
  if (message.tail.size() != sizeof info) return;
  std::memcpy(&info, message.tail.data(), sizeof info);
  absl::StatusOr<TracedGpu> gpu = TracedGpu::From(info);
  if (!gpu.ok()) {
    return ledger_.AddGap("a GPU's figures make no sense: " + Printable(gpu.status().message()));
  }
  Gpu& known = gpus_[message.record.device];
  known.uuid = gpu->device.caps().uuid();
  known.model = ledger_.AddGpu(*std::move(gpu));
}

TracedProcess::Handle TracedProcess::Find(uint64_t handle) const {
  const auto found = handles_.find(handle);
  return found != handles_.end() ? found->second : Handle();
}

void TracedProcess::NoteUse(const trace::Record& record, Loaded* loaded) {
  const TracedGpu* gpu = gpus_[record.device].model;
  if (gpu == nullptr) return;
  const Code& code = *loaded->code;
  const std::optional<size_t> chosen = code.Choose(gpu->compute_capability(), gpu->forces_jit);
  if (!chosen.has_value()) return;
  const v1::Part& host = code.file().part;
  if (loaded->through_runtime && host.cuda_runtime() == 0 && !code.is_nvidia() &&
      IsBeforeCuda13(code.image(*chosen).module)) {
    ledger_.AddStaticRuntime(host.path());
  }
  if (code.kinds()[*chosen].format != v1::MODULE_FORMAT_PTX) return;
  ledger_.AddJit(code.source(),
                 std::exchange(loaded->jit_is_counted, true) ? 0 : code.ImageBytes(*chosen),
                 std::exchange(loaded->load_nanoseconds, 0) + record.nanoseconds);
}

void TracedProcess::OnLoad(Message& message) {
  const trace::Record& record = message.record;
  ++ledger_.totals().loads;
  const auto loaded =
      std::make_shared<Loaded>(ledger_.codes().Add(message), record.through_runtime);
  if (record.result != CUDA_SUCCESS) return AddCall(record, {loaded});
  // The handle may be reused: destroying a context frees its modules with no unload call.
  OnUnload(record.handle);
  loaded->handles.push_back(record.handle);
  handles_[record.handle] = {loaded};
  if (record.is_library) {
    loaded->load_nanoseconds = record.nanoseconds;
  } else {
    NoteUse(record, loaded.get());
  }
}

void TracedProcess::OnUnload(uint64_t handle) {
  const std::shared_ptr<Loaded> loaded = Find(handle).loaded;
  if (loaded == nullptr || loaded->handles.front() != handle) return;
  for (const uint64_t each : loaded->handles) {
    if (Find(each).loaded == loaded) handles_.erase(each);
  }
}

void TracedProcess::OnLookup(const Message& message) {
  const trace::Record& record = message.record;
  Handle found = Find(record.owner);
  if (!message.tail.empty()) found.name = Printable(message.tail, kLongestName);
  if (record.result != CUDA_SUCCESS) return AddCall(record, found);
  if (found.loaded != nullptr) NoteUse(record, found.loaded.get());
  Remember(record.handle, std::move(found));
}

void TracedProcess::Remember(uint64_t handle, Handle meaning) {
  if (meaning.loaded != nullptr && Find(handle).loaded != meaning.loaded) {
    meaning.loaded->handles.push_back(handle);
  }
  handles_[handle] = std::move(meaning);
}

void TracedProcess::OnLink(Message& message) {
  const trace::Record& record = message.record;
  const std::string log = message.tail.substr(0, record.log_bytes);
  message.tail.erase(0, record.log_bytes);
  const auto input = std::make_shared<Loaded>(ledger_.codes().Add(message));
  if (record.result == CUDA_SUCCESS) return NoteUse(record, input.get());
  AddCall(record, {input}, DiagnoseLink(log));
}

void TracedProcess::OnKernelCall(const Message& message) {
  const trace::Record& record = message.record;
  // Prefer the owner and name that the driver gave, since an enumerated kernel has no look-up. An
  // old driver gives neither, so fall back on the look-up.
  Handle kernel = Find(record.handle);
  if (std::shared_ptr<Loaded> owner = Find(record.owner).loaded) kernel.loaded = std::move(owner);
  if (!message.tail.empty()) kernel.name = Printable(message.tail, kLongestName);
  // After a fault the driver names no kernel, so keep what it says now.
  if (!message.tail.empty()) Remember(record.handle, kernel);
  AddCall(record, kernel);
}

void TracedProcess::OnFault(const trace::Record& record) {
  AddCall(record, record.ran_alone ? Find(record.handle) : Handle(),
          DiagnoseFault(record, recent_));
}

void TracedProcess::AddCall(const trace::Record& record, const Handle& subject,
                            std::optional<v1::Diagnosis> diagnosis) {
  const Gpu& gpu = gpus_[record.device];
  const Loaded* loaded = subject.loaded.get();
  Call call{ledger_.FindKernel(loaded != nullptr ? loaded->code : nullptr, gpu.model, subject.name),
            record, pid_, gpu.uuid,
            record.through_runtime || (loaded != nullptr && loaded->through_runtime)};
  if (IsMissingJit(record.result)) diagnosis = start_.Diagnose(record.result);
  if (diagnosis.has_value())
    call.diagnosis = std::make_shared<v1::Diagnosis>(*std::move(diagnosis));
  if (trace::HasShape(record.event) || record.event == Event::kSetAttribute ||
      record.event == Event::kFault) {
    call.kernel->Resolve(record.kernel);
  }
  const Ledger::Counts counts = ledger_.Add(call);
  AddTo(counts, 1);
  if (record.repeats_slot != trace::kNoSlot) repeats_[record.repeats_slot] = {call, counts};
  if (record.overflow_slot != trace::kNoSlot) overflows_[record.overflow_slot] = call;
  if (record.result != CUDA_SUCCESS) end_.NoteFailure(std::move(call));
}

void TracedProcess::AddOverflow(const trace::Overflow& overflow, Call call) {
  AddTo(ledger_.CountsOfKernel(call), overflow.tally.count);
  ledger_.totals().not_compared += overflow.tally.count;
  const trace::KernelState first = call.record.kernel;
  for (size_t i = 0; i < trace::kMeasures; ++i) {
    const trace::Shape& shape = overflow.largest[i];
    const auto* earliest = std::ranges::find(overflow.largest, shape);
    if (trace::Measures(shape)[i] == 0 || earliest != &shape) continue;
    call.record.shape = shape;
    trace::KernelState& state = call.record.kernel = first;
    // `state` is from an earlier launch. If this launch worked, the job had raised the limits.
    if (call.record.result == CUDA_SUCCESS) {
      state.shared_limit_bytes = std::max<int64_t>(first.shared_limit_bytes, shape.shared_bytes);
      state.non_portable_cluster |=
          shape.cluster[0] * shape.cluster[1] * shape.cluster[2] > kPortableClusterSize;
    } else {
      call.record.shape.has_other_risks = true;
    }
    ledger_.Add(call);
  }
}

void TracedProcess::NoteCountedFailure(const trace::CountedFailure& failure) {
  if (!(failure.is_overflow ? overflows_.contains(failure.slot)
                            : repeats_.contains(failure.slot))) {
    return;
  }
  Call call = failure.is_overflow ? overflows_[failure.slot] : repeats_[failure.slot].call;
  call.record.moment = {failure.moment.nanoseconds, end_.launches + failure.moment.launches};
  call.record.shape = failure.shape;
  // An overflow has the function attributes of an earlier launch, which may since have changed.
  call.record.shape.has_other_risks |= failure.is_overflow;
  end_.NoteFailure(std::move(call));
}

void TracedProcess::ReadCounters() {
  if (const Fd file = std::exchange(counters_, Fd()); file.valid()) {
    const auto counters = std::make_unique<trace::Counters>();
    ReadInto(file.get(), 0, {reinterpret_cast<char*>(counters.get()), sizeof *counters})
        .IgnoreError();
    AddCounters(*counters);
  }
  repeats_.clear();
  overflows_.clear();
}

void TracedProcess::AddCounters(const trace::Counters& counters) {
  if (counters.gave_up) ledger_.AddGap("the tracer lost some of a process's calls");
  const auto note_latest = [&](const trace::Tally& tally, const Call& call,
                               const trace::Shape& shape) {
    if (tally.latest != 0) recent_.Add(end_.launches + tally.latest, call.kernel, shape);
  };
  ledger_.totals().launches += counters.faulted_launches;
  ledger_.totals().graph_launches += counters.graphs.count;
  note_latest(counters.graphs, {}, {});
  for (const auto& [slot, repeat] : repeats_) {
    if (slot >= counters.repeats.size()) continue;
    AddTo(repeat.counts, counters.repeats[slot].count);
    note_latest(counters.repeats[slot], repeat.call, repeat.call.record.shape);
  }
  for (const auto& [slot, call] : overflows_) {
    if (slot >= counters.overflows.size()) continue;
    const trace::Overflow& overflow = counters.overflows[slot];
    AddOverflow(overflow, call);
    note_latest(overflow.tally, call, overflow.latest_shape);
  }
  if (counters.failure.is_set) NoteCountedFailure(counters.failure);
  end_.launches += counters.launches;
  if (counters.exit.nanoseconds == 0) return;
  end_.exit_status = counters.exit.status;
  end_.time = TimeOf(counters.exit.nanoseconds);
}

}  // namespace launchgate
