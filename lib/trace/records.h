// What the tracer in a job's process hands to the monitor of `launchgate run`: a stream of records
// on a Unix socket, and counters in shared memory. Both ends come from the same build.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "lib/cuda/attributes.h"

namespace launchgate::trace {

inline constexpr char kTracerFile[] = "liblaunchgate_trace.so";
// The environment variable that holds the name of the monitor's abstract socket.
inline constexpr char kSocketVariable[] = "LAUNCHGATE_TRACE_SOCKET";

// What a record is about. A record may come with a descriptor, and be followed by bytes: its tail.
enum class Event : uint8_t {
  // Comes with the descriptor of new Counters. The previous Counters will not change again.
  kCounters,
  // The tail is a DeviceInfo.
  kDevice,
  // The tail has the paths of newly loaded files, each ended by a NUL.
  kFiles,
  // For the next three, the tail is a SetupInfo and then its texts.
  // The job is about to dlopen a libcuda.
  kOpenDriver,
  // dlsym found its first driver function, or was asked for cuGetProcAddress.
  kFindDriver,
  // cuInit returned, or a forked child got its first error for the lack of a cuInit.
  kInit,
  // A context could not be made.
  kContext,
  // The tail is the image, except for Origin::kBinary. May come with a file's descriptor.
  kLoad,
  kUnload,
  // `handle` was looked up in `owner`. The tail is the kernel's name, if the call took one.
  kLookup,
  // For these four, the tail is the kernel's name, if the driver gives it.
  kSetAttribute,
  kLaunch,
  kAddNode,
  kChangeNode,
  // A graph's instantiation. Sent only on failure.
  kInstantiate,
  // An input of the driver's linker, or any failed call of the linker. The tail is the linker's
  // error log, and then the input as for kLoad.
  kLink,
  // A call with no hook ran out of memory, or its function has succeeded since.
  kOutOfMemory,
  // The first call to return a fault. The counters that hold the launches before it are final.
  kFault,
};

inline bool HasShape(Event event) {
  return event == Event::kLaunch || event == Event::kAddNode || event == Event::kChangeNode;
}

// Whether the GPU has failed, rather than a kernel's code.
inline bool IsHardwareFault(CUresult result) {
  return result == CUDA_ERROR_ECC_UNCORRECTABLE || result == CUDA_ERROR_NVLINK_UNCORRECTABLE ||
         result == CUDA_ERROR_CONTAINED;
}

// Whether `result` tells of a fault in work that ran earlier. Nearly every later call of the
// process returns the same error, so the call that returns it is seldom the cause.
inline bool IsFault(CUresult result) {
  constexpr std::array kOfKernels = {CUDA_ERROR_ILLEGAL_ADDRESS,
                                     CUDA_ERROR_LAUNCH_TIMEOUT,
                                     CUDA_ERROR_ASSERT,
                                     CUDA_ERROR_HARDWARE_STACK_ERROR,
                                     CUDA_ERROR_ILLEGAL_INSTRUCTION,
                                     CUDA_ERROR_MISALIGNED_ADDRESS,
                                     CUDA_ERROR_INVALID_ADDRESS_SPACE,
                                     CUDA_ERROR_INVALID_PC,
                                     CUDA_ERROR_LAUNCH_FAILED,
                                     CUDA_ERROR_TENSOR_MEMORY_LEAK};
  return std::ranges::count(kOfKernels, result) != 0 || IsHardwareFault(result);
}

// Where a loaded image lay, and what the record's descriptor is.
enum class Origin : uint8_t {
  // In the program or library of the descriptor, at `file_offset`.
  kBinary,
  // In that binary too, but sent as bytes: the image is writable, not a fatbin, or not in the file.
  kBinaryData,
  // On the heap. The descriptor is of the binary that made the call.
  kHeap,
  // In a file that the job named.
  kFile,
};

using Axes = std::array<uint32_t, 3>;

// A launch's configuration. It has no padding, so that it can be hashed as bytes.
struct Shape {
  bool operator==(const Shape&) const = default;

  Axes grid{};
  Axes block{};
  // All zeros if the launch sets no cluster.
  Axes cluster{};
  uint32_t shared_bytes = 0;
  // The shared memory carveout that the launch itself sets, in percent, or -1 for none.
  int16_t carveout = -1;
  bool cooperative = false;
  // The call failed, and the cause may lie outside the shape, such as in the kernel's arguments.
  bool has_other_risks = false;
};

// The measures by which a kernel's largest shapes are chosen: axes, shared memory and volumes.
inline constexpr size_t kMeasures = 11;
inline std::array<double, kMeasures> Measures(const Shape& shape) {
  const auto volume = [](const Axes& axes) { return 1.0 * axes[0] * axes[1] * axes[2]; };
  return {1.0 * shape.grid[0],
          1.0 * shape.grid[1],
          1.0 * shape.grid[2],
          1.0 * shape.block[0],
          1.0 * shape.block[1],
          1.0 * shape.block[2],
          1.0 * shape.shared_bytes,
          volume(shape.grid),
          volume(shape.block),
          volume(shape.cluster),
          shape.cooperative ? volume(shape.grid) : 0};
}

// Raises each entry of `largest` that `shape` exceeds, and calls on_raised(index) for it.
template <typename OnRaised>
void RaiseMeasures(const Shape& shape, std::array<double, kMeasures>* largest, OnRaised on_raised) {
  const std::array<double, kMeasures> measures = Measures(shape);
  for (size_t i = 0; i < kMeasures; ++i) {
    if (measures[i] <= (*largest)[i]) continue;
    (*largest)[i] = measures[i];
    on_raised(i);
  }
}

// Once a kernel has this many shapes, its new ones are only counted, and the largest are kept.
inline constexpr uint32_t kShapesOfKernel = 256;

// A kernel's function attributes, as the job's own driver gives them after the call.
struct KernelState {
  bool known = false;
  int registers = 0;
  int static_shared_bytes = 0;
  int local_bytes = 0;
  int max_threads = 0;
  int shared_limit_bytes = 0;
  int carveout = -1;
  int non_portable_cluster = 0;
  std::array<int, 3> required_cluster{};
};

struct DeviceInfo {
  std::array<char, 256> name{};
  CUuuid uuid{};
  size_t memory_bytes = 0;
  // The driver's CUDA version, such as 13000 for 13.0.
  int driver_version = 0;
  // Whether the job has CUDA_FORCE_PTX_JIT=1.
  bool forces_jit = false;
  AttributeValues attributes{};
};

// How a process came by its driver.
struct SetupInfo {
  // What cuDriverGetVersion returns, if a libcuda is loaded.
  CUresult version_result = CUDA_SUCCESS;
  int driver_version = 0;
  bool forked_after_init = false;
  bool has_visible_devices = false;
};

// The texts after a SetupInfo, each ended by a NUL.
enum SetupText : uint8_t {
  // The loader's name for the libcuda, and its real path. Both are empty if none is loaded.
  kLibcudaName,
  kLibcudaFile,
  // For kOpenDriver: the name that is passed to dlopen.
  kAskedName,
  // The binary that called dlopen or cuInit, or that looked up cuGetProcAddress.
  kCallerFile,
  // LD_LIBRARY_PATH and LD_PRELOAD as the process started, and CUDA_VISIBLE_DEVICES as it is now.
  kLibraryPath,
  kPreload,
  kVisibleDevices,
  kSetupTexts,
};

// Where a failed call lies among a process's other calls.
struct Moment {
  // On CLOCK_MONOTONIC.
  uint64_t nanoseconds = 0;
  // Counters::launches at that time.
  uint64_t launches = 0;
};

inline constexpr uint32_t kNoSlot = UINT32_MAX;

struct Record {
  Event event{};
  // For kLoad: where the image lay, and whether cuLibrary* loaded it.
  Origin origin = Origin::kHeap;
  bool is_library = false;
  // The CUDA runtime made this load, or refused this launch by itself.
  bool through_runtime = false;
  // For kFault: the call is a launch that waited for its own work, while no other launch ran.
  bool ran_alone = false;
  // For kFault: CUDA_LAUNCH_BLOCKING is 1.
  bool launches_block = false;
  CUresult result = CUDA_SUCCESS;
  Moment moment;
  // The name of the function that was called, and the name of its error.
  std::array<char, 40> call{};
  std::array<char, 56> error{};
  // The GPU's ordinal, which a kDevice record has described, or -1.
  int device = -1;
  // The call's module, library, function or kernel, and the handle that contains it.
  uint64_t handle = 0;
  uint64_t owner = 0;
  // How long a load or a look-up took.
  uint64_t nanoseconds = 0;
  uint64_t file_offset = 0;
  // For kSetAttribute: the attribute and the value that the driver refused.
  CUfunction_attribute attribute{};
  int value = 0;
  // For kContext: the GPU's CUcomputemode. For kLink: the size of the log in the tail.
  int compute_mode = 0;
  uint32_t log_bytes = 0;
  Shape shape;
  KernelState kernel;
  // The SM count of the stream's context, if a launch may have failed for lack of SMs, or else 0.
  uint32_t sm_count = 0;
  // Where later launches like this one are counted: an index into one of the Counters' arrays.
  uint32_t repeats_slot = kNoSlot;
  uint32_t overflow_slot = kNoSlot;
  // The size of the tail that follows the record.
  uint64_t tail_bytes = 0;
};

// The launches of one slot.
struct Tally {
  // Those that were not sent.
  uint64_t count;
  // Counters::launches after the latest that the driver took, or 0.
  uint64_t latest;
};

// A kernel's launches once it has had too many shapes to send each.
struct Overflow {
  Tally tally;
  Shape latest_shape;
  // The largest shape by each of Measures().
  std::array<Shape, kMeasures> largest;
};

// The latest failed launch that has a slot.
struct CountedFailure {
  bool is_set;
  bool is_overflow;
  uint32_t slot;
  Shape shape;
  Moment moment;
};

// A call of exit(). A process that a signal or _exit() ends makes none.
struct Exit {
  // On CLOCK_MONOTONIC, or 0 for no such call.
  uint64_t nanoseconds = 0;
  int status = 0;
};

// A process's counts. They are in shared memory, so the monitor gets them however the process ends.
struct Counters {
  // Some calls were not recorded: a send failed, or a function could not be wrapped.
  bool gave_up;
  Exit exit;
  Tally graphs;
  // Launches that only returned a fault, and have no slot.
  uint64_t faulted_launches;
  CountedFailure failure;
  // How many launches of kernels and graphs the driver took.
  uint64_t launches;
  std::array<Tally, 1 << 14> repeats;
  std::array<Overflow, 1 << 9> overflows;
};

}  // namespace launchgate::trace
