#include "lib/run/traced_process.h"

#include <cstring>

#include "lib/base/text.h"
#include "lib/policy/assess/driver_versions.h"
#include "lib/policy/assess/model.h"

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

}  // namespace

void TracedProcess::Take(Message message) {
  switch (message.record.event) {
    case Event::kCounters:
      ReadCounters();
      counters_ = std::move(message.fd);
      if (!counters_.valid()) ledger_.AddGap("a process could not share its counts of launches");
      break;
    case Event::kDevice:
      return OnDevice(message);
    case Event::kLoad:
      return OnLoad(message);
    case Event::kUnload:
      return OnUnload(message.record.handle);
    case Event::kLookup:
      return OnLookup(message);
    case Event::kInit:
    case Event::kInstantiate:
      if (message.record.result != CUDA_SUCCESS) AddCall(message.record, nullptr, "");
      break;
    default:
      return OnKernelCall(message);
  }
}

std::optional<Call> TracedProcess::Finish() {
  ReadCounters();
  return std::move(last_failure_);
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
  if (record.result != CUDA_SUCCESS) return AddCall(record, loaded->code, "");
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
  if (record.result != CUDA_SUCCESS) {
    return AddCall(record, found.loaded != nullptr ? found.loaded->code : nullptr, found.name);
  }
  if (found.loaded != nullptr) {
    NoteUse(record, found.loaded.get());
    if (Find(record.handle).loaded != found.loaded) found.loaded->handles.push_back(record.handle);
  }
  handles_[record.handle] = std::move(found);
}

void TracedProcess::OnKernelCall(const Message& message) {
  const trace::Record& record = message.record;
  // Prefer the owner and name that the driver gave, since an enumerated kernel has no look-up. An
  // old driver gives neither, so fall back on the look-up.
  const Handle looked_up = Find(record.handle);
  std::shared_ptr<Loaded> loaded = Find(record.owner).loaded;
  if (loaded == nullptr) loaded = looked_up.loaded;
  AddCall(record, loaded != nullptr ? loaded->code : nullptr,
          message.tail.empty() ? looked_up.name : Printable(message.tail, kLongestName));
}

void TracedProcess::AddCall(const trace::Record& record, const std::shared_ptr<Code>& code,
                            const std::string& name) {
  const Gpu& gpu = gpus_[record.device];
  const Call call{ledger_.FindKernel(code, gpu.model, name), record, pid_, gpu.uuid};
  if (record.event != Event::kLoad && record.event != Event::kLookup) {
    call.kernel->Resolve(record.kernel);
  }
  const Ledger::Counts counts = ledger_.Add(call);
  AddTo(counts, 1);
  if (record.repeats_slot != trace::kNoSlot) repeats_[record.repeats_slot] = counts;
  if (record.overflow_slot != trace::kNoSlot) overflows_[record.overflow_slot] = call;
  if (record.result == CUDA_SUCCESS) return;
  last_failure_ = call;
  if (record.repeats_slot != trace::kNoSlot) failed_repeats_[record.repeats_slot] = call;
}

void TracedProcess::AddOverflow(const trace::Overflow& overflow, Call call) {
  AddTo(ledger_.CountsOfKernel(call), overflow.count);
  ledger_.totals().not_compared += overflow.count;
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

void TracedProcess::ReadCounters() {
  const auto repeats = std::exchange(repeats_, {});
  const auto failed_repeats = std::exchange(failed_repeats_, {});
  const auto overflows = std::exchange(overflows_, {});
  const Fd file = std::exchange(counters_, Fd());
  if (!file.valid()) return;
  const auto counters = std::make_unique<trace::Counters>();
  ReadInto(file.get(), 0, {reinterpret_cast<char*>(counters.get()), sizeof *counters})
      .IgnoreError();
  if (counters->gave_up) ledger_.AddGap("the tracer lost some of a process's calls");
  ledger_.totals().graph_launches += counters->graph_launches;
  for (const auto& [slot, counts] : repeats) {
    if (slot < counters->repeats.size()) AddTo(counts, counters->repeats[slot]);
  }
  for (const auto& [slot, call] : overflows) {
    if (slot < counters->overflows.size()) AddOverflow(counters->overflows[slot], call);
  }
  const trace::CountedFailure& failure = counters->failure;
  const auto& calls = failure.is_overflow ? overflows : failed_repeats;
  if (failure.is_last && calls.contains(failure.slot)) {
    trace::Shape& shape = (last_failure_ = calls.at(failure.slot))->record.shape = failure.shape;
    // An overflow has the function attributes of an earlier launch, which may since have changed.
    shape.has_other_risks |= failure.is_overflow;
  }
}

}  // namespace launchgate
