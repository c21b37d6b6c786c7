#include "lib/trace/recorder.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "lib/trace/channel.h"
#include "lib/trace/hash.h"
#include "lib/trace/image.h"
#include "lib/trace/launch_table.h"
#include "lib/trace/queries.h"

namespace launchgate::trace {
namespace {

constexpr int kMostDevices = 256;

// The state has no destructor, since a job can call the driver while it exits.
constinit struct {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  // The mutex guards these three.
  Channel channel;
  LaunchTable table;
  // A module has been unloaded, so a handle in the table may now be another kernel's.
  bool table_is_stale = false;

  std::array<std::atomic<bool>, kMostDevices> device_sent{};
  std::atomic<uint64_t> loads = 0;
  // Hashes of the look-ups already sent, since some jobs repeat a look-up for each launch.
  std::array<std::atomic<uint64_t>, 1 << 12> lookups{};
} state;

[[gnu::tls_model("initial-exec")]] constinit thread_local uint32_t launches_of_thread = 0;

// Holds a mutex for a scope. std::mutex would need the C++ library.
class Lock {
 public:
  explicit Lock(pthread_mutex_t& mutex) : mutex_(mutex) { pthread_mutex_lock(&mutex_); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { pthread_mutex_unlock(&mutex_); }

 private:
  pthread_mutex_t& mutex_;
};

// For a scope, preserves errno and keeps the thread from being cancelled in the tracer's syscalls.
class Undisturbed {
 public:
  Undisturbed() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  Undisturbed(const Undisturbed&) = delete;
  Undisturbed& operator=(const Undisturbed&) = delete;
  ~Undisturbed() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  const int errno_ = errno;
  int cancel_state_ = 0;
};

void ResetInChild() {
  state.mutex = PTHREAD_MUTEX_INITIALIZER;
  state.channel.Forget();
  state.table.Close();
  for (std::atomic<bool>& sent : state.device_sent) sent = false;
  ++state.loads;
}

[[gnu::constructor]] void Start() {
  state.channel.ReadEnvironment();
  pthread_atfork(nullptr, nullptr, ResetInChild);
}

// The caller must hold `state.mutex`.
void SendLocked(const Record& record, std::string_view tail = {}, int fd = -1) {
  const bool sent = state.channel.Send(record, tail, fd);
  if (Counters* counters = state.table.counters()) {
    counters->gave_up |= !sent;
    counters->failure.is_last &= record.result == CUDA_SUCCESS;
  }
}

// Opens a new table if it is missing, stale or full. Returns whether one is open. Needs the mutex.
bool ReadyTable() {
  if (state.table.counters() != nullptr && !state.table_is_stale && !state.table.full())
    return true;
  const int fd = state.table.Open();
  state.table_is_stale = false;
  SendLocked({Event::kCounters}, {}, fd);
  if (fd >= 0) close(fd);
  return state.table.counters() != nullptr;
}

void Send(const Record& record, std::string_view tail = {}, int fd = -1) {
  const Lock lock(state.mutex);
  if (state.table.counters() == nullptr) ReadyTable();
  SendLocked(record, tail, fd);
}

// Describes a GPU to the monitor, once. Returns `device`, or -1 if it cannot be described.
int SendDevice(int device) {
  if (device < 0 || device >= kMostDevices) return -1;
  if (state.device_sent[device]) return device;
  DeviceInfo info;
  if (!QueryDevice(device, &info)) return -1;
  Send({.event = Event::kDevice, .device = device},
       {reinterpret_cast<const char*>(&info), sizeof info});
  state.device_sent[device] = true;
  return device;
}

uint64_t Number(const void* handle) { return reinterpret_cast<uint64_t>(handle); }

Record RecordOf(const Call& call, Event event, const void* handle = nullptr) {
  Record record{.event = event, .result = call.result, .handle = Number(handle)};
  record.nanoseconds = call.nanoseconds;
  std::strncpy(record.call.data(), call.name, record.call.size() - 1);
  if (call.result != CUDA_SUCCESS) {
    const char* error = call.error != nullptr ? call.error : ErrorName(call.result);
    std::strncpy(record.error.data(), error, record.error.size() - 1);
  }
  return record;
}

void SendLoad(const Call& call, const void* handle, const Image& image) {
  Record record = RecordOf(call, Event::kLoad, handle);
  record.device = SendDevice(CurrentDevice());
  record.origin = image.origin;
  record.through_runtime = image.through_runtime;
  record.is_library = std::string_view(call.name).starts_with("cuLibrary");
  record.file_offset = image.file_offset;
  Send(record, image.bytes, image.fd);
  ++state.loads;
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

[[gnu::noinline]] void SendLaunch(const Call& call, const KernelKey& key, CUfunction kernel,
                                  const Shape& shape, CUstream stream) {
  const Undisturbed undisturbed;
  Record record = RecordOf(call, static_cast<Event>(key.event), kernel);
  record.device = SendDevice(CurrentDevice());
  record.shape = shape;
  const char* name = DescribeKernel(kernel, &record);
  if (call.result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE ||
      call.result == CUDA_ERROR_INVALID_CLUSTER_SIZE) {
    record.sm_count = SmCountOf(stream);
  }
  const Lock lock(state.mutex);
  if (ReadyTable()) state.table.Add(key, &record);
  SendLocked(record, name);
}

}  // namespace

bool IsRecording() { return !state.channel.closed(); }

void RecordCall(const Call& call, Event event) {
  const Undisturbed undisturbed;
  Send(RecordOf(call, event));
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
  const Lock lock(state.mutex);
  state.table_is_stale = true;
}

void RecordLookup(const Call& call, const void* handle, const void* owner, const char* name) {
  const uint64_t hash = HashOf(std::array{Number(handle), Number(owner), state.loads.load()});
  std::atomic<uint64_t>& sent = state.lookups[hash % state.lookups.size()];
  if (handle != nullptr && sent == hash) return;
  const Undisturbed undisturbed;
  Record record = RecordOf(call, Event::kLookup, handle);
  record.owner = Number(owner);
  record.device = SendDevice(CurrentDevice());
  Send(record, name != nullptr ? name : "");
  sent = hash;
}

void RecordFailedAttribute(const Call& call, CUfunction kernel, CUfunction_attribute attribute,
                           int value, int device) {
  const Undisturbed undisturbed;
  Record record = RecordOf(call, Event::kSetAttribute, kernel);
  record.device = SendDevice(device >= 0 ? device : CurrentDevice());
  record.attribute = attribute;
  record.value = value;
  const char* name = DescribeKernel(kernel, &record);
  Send(record, name);
}

void RecordLaunch(const Call& call, Event event, CUfunction kernel, const Shape& shape,
                  CUstream stream) {
  ++launches_of_thread;
  const KernelKey key{Number(kernel), Number(CurrentContext()), static_cast<uint32_t>(event),
                      call.result};
  {
    const Lock lock(state.mutex);
    if (!state.table_is_stale && state.table.Count(key, shape)) return;
  }
  SendLaunch(call, key, kernel, shape, stream);
}

uint32_t LaunchesOfThread() { return launches_of_thread; }

void CountGraphLaunch() {
  const Lock lock(state.mutex);
  if (Counters* counters = state.table.counters()) ++counters->graph_launches;
}

void RecordGap() {
  const Undisturbed undisturbed;
  const Lock lock(state.mutex);
  if (ReadyTable()) state.table.counters()->gave_up = true;
}

}  // namespace launchgate::trace
