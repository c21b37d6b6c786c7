#include "lib/trace/outbox.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "lib/trace/clock.h"
#include "lib/trace/queries.h"

namespace launchgate::trace {
namespace {

constexpr int kMostDevices = 256;

// The state has no destructor, since a job can call the driver while it exits.
constinit struct {
  Channel channel;
  // Guards the channel and the next two.
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  LaunchTable table;
  bool table_is_stale = false;

  std::array<std::atomic<bool>, kMostDevices> device_sent{};
} outbox;

// Holds the outbox's mutex for a scope. std::mutex would need the C++ library.
class Lock {
 public:
  Lock() { pthread_mutex_lock(&outbox.mutex); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { pthread_mutex_unlock(&outbox.mutex); }
};

void ResetOutboxInChild() {
  outbox.mutex = PTHREAD_MUTEX_INITIALIZER;
  outbox.channel.Forget();
  outbox.table.Close();
  for (std::atomic<bool>& sent : outbox.device_sent) sent = false;
}

// A signal handler may call exit() while its thread holds any lock, so this function waits for
// none.
void NoteExit(int status, void* /*unused*/) {
  if (pthread_mutex_trylock(&outbox.mutex) != 0) return;
  if (Counters* counters = outbox.table.counters()) counters->exit = {Nanoseconds(), status & 0xff};
  pthread_mutex_unlock(&outbox.mutex);
}

[[gnu::constructor]] void StartOutbox() {
  on_exit(NoteExit, nullptr);
  outbox.channel.ReadEnvironment();
  pthread_atfork(nullptr, nullptr, ResetOutboxInChild);
}

// Needs the mutex.
void SendLocked(Record record, Tail tail = {}, int fd = -1) {
  Counters* counters = outbox.table.counters();
  record.moment = {Nanoseconds(), counters != nullptr ? counters->launches : 0};
  const bool sent = outbox.channel.Send(record, tail, fd);
  if (counters != nullptr) counters->gave_up |= !sent;
}

// Opens a new table if it is missing, stale or full. Returns whether one is open. Needs the mutex.
bool ReadyTable() {
  if (outbox.table.counters() != nullptr && !outbox.table_is_stale && !outbox.table.full()) {
    return true;
  }
  const int fd = outbox.table.Open();
  outbox.table_is_stale = false;
  SendLocked({Event::kCounters}, {}, fd);
  if (fd >= 0) close(fd);
  return outbox.table.counters() != nullptr;
}

}  // namespace

bool IsRecording() { return !outbox.channel.closed(); }

Record RecordOf(const Call& call, Event event, const void* handle) {
  Record record{.event = event,
                .through_runtime = call.refused_by_runtime,
                .result = call.result,
                .handle = Number(handle),
                .nanoseconds = call.nanoseconds};
  std::strncpy(record.call.data(), call.name, record.call.size() - 1);
  if (call.result != CUDA_SUCCESS) {
    const char* error = call.error != nullptr ? call.error : ErrorName(call.result);
    std::strncpy(record.error.data(), error, record.error.size() - 1);
  }
  return record;
}

void Send(const Record& record, Tail tail, int fd) {
  const Lock lock;
  if (outbox.table.counters() == nullptr || record.event == Event::kFault) ReadyTable();
  SendLocked(record, tail, fd);
}

int SendDevice(int device) {
  if (device < 0 || device >= kMostDevices) return -1;
  if (outbox.device_sent[device]) return device;
  DeviceInfo info;
  if (!QueryDevice(device, &info)) return -1;
  Send({.event = Event::kDevice, .device = device},
       {{reinterpret_cast<const char*>(&info), sizeof info}});
  outbox.device_sent[device] = true;
  return device;
}

void SendLaunch(const KernelKey& key, Record record, std::string_view kernel_name) {
  const Lock lock;
  if (ReadyTable()) {
    // Another thread may have sent the launch since CountLaunch missed it.
    if (outbox.table.Count(key, record.shape)) return;
    outbox.table.Add(key, &record);
  }
  SendLocked(record, {kernel_name});
}

bool CountLaunch(const KernelKey& key, const Shape& shape) {
  const Lock lock;
  return !outbox.table_is_stale && outbox.table.Count(key, shape);
}

void CountGraphLaunch(CUresult result) {
  const Lock lock;
  outbox.table.CountGraphLaunch(result);
}

void CountFaultedLaunch() {
  const Lock lock;
  if (Counters* counters = outbox.table.counters()) ++counters->faulted_launches;
}

void StartNewCounters() {
  const Lock lock;
  outbox.table_is_stale = true;
}

void RecordGap() {
  const Undisturbed undisturbed;
  const Lock lock;
  if (ReadyTable()) outbox.table.counters()->gave_up = true;
}

}  // namespace launchgate::trace
