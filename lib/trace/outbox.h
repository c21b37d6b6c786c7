// Everything that this process hands to the monitor goes through here: records, and counts in
// shared memory. Safe from many threads. No lock is held during a call of the driver or of the
// loader.
#pragma once

#include <cuda.h>
#include <pthread.h>

#include <cerrno>
#include <cstdint>

#include "lib/trace/channel.h"
#include "lib/trace/launch_table.h"

namespace launchgate::trace {

// One call of the driver.
struct Call {
  const char* name;
  // An address in the code that made the call.
  const void* caller;
  CUresult result = CUDA_SUCCESS;
  uint64_t nanoseconds = 0;
  // The error's name, if the driver is not to be asked for it. Otherwise null.
  const char* error = nullptr;
  // The CUDA runtime refused the call without asking the driver.
  bool refused_by_runtime = false;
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

// False once the monitor cannot be reached.
bool IsRecording();

inline uint64_t Number(const void* handle) { return reinterpret_cast<uint64_t>(handle); }
Record RecordOf(const Call& call, Event event, const void* handle = nullptr);

// The callers of these must be Undisturbed.

void Send(const Record& record, Tail tail = {}, int fd = -1);
// Describes a GPU to the monitor, once. Returns `device`, or -1 if it cannot be described.
int SendDevice(int device);
// Sends a launch that CountLaunch did not cover, and has its repeats counted.
void SendLaunch(const KernelKey& key, Record record, std::string_view kernel_name);

// Returns false if the launch is new, and so needs SendLaunch.
bool CountLaunch(const KernelKey& key, const Shape& shape);
void CountGraphLaunch(CUresult result);
void CountFaultedLaunch();

// Has the next new launch or fault start new counters, which makes the present ones final and
// forgets which launches were sent. Call it when a handle may come to stand for another kernel.
void StartNewCounters();

// Tells the monitor that some calls bypass the tracer.
void RecordGap();

}  // namespace launchgate::trace
