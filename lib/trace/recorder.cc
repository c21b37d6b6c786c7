#include "lib/trace/recorder.h"

#include <algorithm>
#include <atomic>

#include "lib/trace/faults.h"
#include "lib/trace/hash.h"
#include "lib/trace/image.h"
#include "lib/trace/queries.h"

namespace launchgate::trace {
namespace {

// Changes whenever a handle may have come to stand for something else.
constinit std::atomic<uint64_t> handle_epoch = 0;
// Hashes of the look-ups already sent, since some jobs repeat a look-up for each launch.
constinit std::array<std::atomic<uint64_t>, 1 << 12> lookups_sent{};

[[gnu::tls_model("initial-exec")]] constinit thread_local uint32_t launches_of_thread = 0;

[[gnu::constructor]] void StartRecorder() {
  pthread_atfork(nullptr, nullptr, [] { ++handle_epoch; });
}

void SendImage(Record record, const Image& image, std::string_view error_log = {}) {
  record.device = SendDevice(CurrentDevice());
  record.origin = image.origin;
  record.through_runtime = image.through_runtime;
  record.file_offset = image.file_offset;
  Send(record, {error_log, image.bytes}, image.fd);
}

void SendLoad(const Call& call, const void* handle, const Image& image) {
  Record record = RecordOf(call, Event::kLoad, handle);
  record.is_library = std::string_view(call.name).starts_with("cuLibrary");
  SendImage(record, image);
  ++handle_epoch;
}

// Whether `result` shows that the handle is safe to query. The driver would follow a stray pointer.
bool HandleWasValid(CUresult result) {
  constexpr std::array kResults = {CUDA_SUCCESS,
                                   CUDA_ERROR_INVALID_VALUE,
                                   CUDA_ERROR_OUT_OF_MEMORY,
                                   CUDA_ERROR_NO_BINARY_FOR_GPU,
                                   CUDA_ERROR_INVALID_PTX,
                                   CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
                                   CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                                   CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
                                   CUDA_ERROR_INVALID_CLUSTER_SIZE,
                                   CUDA_ERROR_NOT_SUPPORTED};
  return std::ranges::count(kResults, result) != 0;
}

const char* DescribeKernel(CUfunction kernel, Record* record) {
  return kernel != nullptr && HandleWasValid(record->result) ? QueryKernel(kernel, record) : "";
}

[[gnu::noinline]] void RecordNewLaunch(const Call& call, const KernelKey& key, CUfunction kernel,
                                       const Shape& shape, CUstream stream) {
  const auto event = static_cast<Event>(key.event);
  if (IsFault(call.result)) {
    if (event == Event::kLaunch) RecordFaultAtLaunch(call, kernel, shape);
    return;
  }
  const Undisturbed undisturbed;
  Record record = RecordOf(call, event, kernel);
  record.device = SendDevice(CurrentDevice());
  record.shape = shape;
  const char* name = DescribeKernel(kernel, &record);
  if (call.result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE ||
      call.result == CUDA_ERROR_INVALID_CLUSTER_SIZE) {
    record.sm_count = SmCountOf(stream);
  }
  SendLaunch(key, record, name);
}

}  // namespace

void RecordCall(const Call& call, Event event) {
  const Undisturbed undisturbed;
  Record record = RecordOf(call, event);
  record.device = SendDevice(CurrentDevice());
  Send(record);
}

void RecordNewContext(const Call& call, CUdevice device) {
  const Undisturbed undisturbed;
  const int described = SendDevice(device);
  if (call.result == CUDA_SUCCESS) return;
  Record record = RecordOf(call, Event::kContext);
  record.device = described;
  record.compute_mode = ComputeModeOf(device);
  Send(record);
}

void RecordContextEnd() {
  StartNewCounters();
  ++handle_epoch;
}

void RecordLoad(const Call& call, const void* handle, const void* image) {
  const Undisturbed undisturbed;
  SendLoad(call, handle, Image(image, call.caller, call.result));
}

void RecordLoadOfFile(const Call& call, const void* handle, const char* path) {
  const Undisturbed undisturbed;
  SendLoad(call, handle, Image(path));
}

void RecordUnload(const Call& call, const void* handle) {
  const Undisturbed undisturbed;
  Send(RecordOf(call, Event::kUnload, handle));
  StartNewCounters();
}

void RecordLookup(const Call& call, const void* handle, const void* owner, const char* name) {
  const uint64_t hash = HashOf(std::array{Number(handle), Number(owner), handle_epoch.load()});
  std::atomic<uint64_t>& sent = lookups_sent[hash % lookups_sent.size()];
  if (handle != nullptr && sent == hash) return;
  const Undisturbed undisturbed;
  Record record = RecordOf(call, Event::kLookup, handle);
  record.owner = Number(owner);
  record.device = SendDevice(CurrentDevice());
  Send(record, {name != nullptr ? name : ""});
  sent = hash;
}

void RecordLink(const Call& call, const LinkInput& input, std::string_view error_log) {
  if (call.result == CUDA_SUCCESS && input.bytes.empty() && input.path == nullptr) return;
  const Undisturbed undisturbed;
  if (call.result == CUDA_SUCCESS) error_log = {};
  Record record = RecordOf(call, Event::kLink);
  record.log_bytes = error_log.size();
  SendImage(record, input.path != nullptr ? Image(input.path) : Image(input.bytes, call.caller),
            error_log);
}

void RecordFailedAttribute(const Call& call, CUfunction kernel, CUfunction_attribute attribute,
                           int value, int device) {
  const Undisturbed undisturbed;
  Record record = RecordOf(call, Event::kSetAttribute, kernel);
  record.device = SendDevice(device >= 0 ? device : CurrentDevice());
  record.attribute = attribute;
  record.value = value;
  const char* name = DescribeKernel(kernel, &record);
  Send(record, {name});
}

[[gnu::flatten]] void RecordLaunch(const Call& call, Event event, CUfunction kernel,
                                   const Shape& shape, CUstream stream) {
  ++launches_of_thread;
  const KernelKey key{Number(kernel), Number(CurrentContext()), static_cast<uint32_t>(event),
                      call.result};
  if (!CountLaunch(key, shape)) RecordNewLaunch(call, key, kernel, shape, stream);
}

uint32_t LaunchesOfThread() { return launches_of_thread; }

}  // namespace launchgate::trace
