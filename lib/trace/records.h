// What the tracer in a job's process hands to the monitor of `launchgate run`: a stream of records
// on a Unix socket, and counters in shared memory. Both ends are of one build.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>

#include "lib/cuda/attributes.h"

namespace launchgate::trace {

inline constexpr char kTracerFile[] = "liblaunchgate_trace.so";
// The environment variable that holds the name of the monitor's abstract socket.
inline constexpr char kSocketVariable[] = "LAUNCHGATE_TRACE_SOCKET";

// What a record is about, and what its tail holds.
enum class Event : uint8_t {
  // Has the descriptor of new Counters. Those before them will not change again.
  kCounters,
  // A DeviceInfo.
  kDevice,
  kInit,
  // The image, unless it is in the file. May have a file's descriptor.
  kLoad,
  kUnload,
  // A handle was got from `owner`. The kernel's name, if one was asked for.
  kLookup,
  // These have the kernel's name, if the driver gives it.
  kSetAttribute,
  kLaunch,
  kAddNode,
  kChangeNode,
  // Only when it fails.
  kInstantiate,
};

inline bool HasShape(Event event) {
  return event == Event::kLaunch || event == Event::kAddNode || event == Event::kChangeNode;
}

// Where a loaded image lay, and what the record's descriptor is.
enum class Origin : uint8_t {
  // In the program or library of the descriptor, at `file_offset`.
  kBinary,
  // In its writable data, which may differ from the file.
  kBinaryData,
  // On the heap. The descriptor is of the binary that made the call.
  kHeap,
  // In a file that the job named.
  kFile,
};

using Axes = std::array<uint32_t, 3>;

// It has no padding, so that it can be hashed as bytes.
struct Shape {
  bool operator==(const Shape&) const = default;

  Axes grid{};
  Axes block{};
  // Zeros for none.
  Axes cluster{};
  uint32_t shared_bytes = 0;
  // The launch's own, or -1.
  int16_t carveout = -1;
  bool cooperative = false;
  // Its arguments or other attributes may be why it fails.
  bool has_other_risks = false;
};

// The ways in which a shape can be the largest of its kernel's.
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

// Calls on_raised(index) for each of `largest` that a shape raises.
template <typename OnRaised>
void RaiseMeasures(const Shape& shape, std::array<double, kMeasures>* largest, OnRaised on_raised) {
  const std::array<double, kMeasures> measures = Measures(shape);
  for (size_t i = 0; i < kMeasures; ++i) {
    if (measures[i] <= (*largest)[i]) continue;
    (*largest)[i] = measures[i];
    on_raised(i);
  }
}

// Past so many shapes, a kernel's launches are only counted, and the largest kept.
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
  // Such as 13000.
  int driver_version = 0;
  // CUDA_FORCE_PTX_JIT is set.
  bool forces_jit = false;
  AttributeValues attributes{};
};

inline constexpr uint32_t kNoSlot = UINT32_MAX;

struct Record {
  Event event{};
  // Of a load.
  Origin origin = Origin::kHeap;
  bool is_library = false;
  bool through_runtime = false;
  CUresult result = CUDA_SUCCESS;
  // The driver's function, and the name of its error.
  std::array<char, 40> call{};
  std::array<char, 56> error{};
  // The ordinal of a kDevice that was sent before, or -1.
  int device = -1;
  // Of a module, library, function or kernel, and of the one that holds it.
  uint64_t handle = 0;
  uint64_t owner = 0;
  // How long a load or a look-up took.
  uint64_t nanoseconds = 0;
  uint64_t file_offset = 0;
  // Of kSetAttribute.
  CUfunction_attribute attribute{};
  int value = 0;
  Shape shape;
  KernelState kernel;
  // The SMs of the stream's context, where a launch may have failed for want of them.
  uint32_t sm_count = 0;
  // Where later launches like this one are counted: an index into one of the Counters' arrays.
  uint32_t repeats_slot = kNoSlot;
  uint32_t overflow_slot = kNoSlot;
  // How many bytes follow.
  uint64_t tail_bytes = 0;
};

// A kernel's launches once it has had too many shapes to send each.
struct Overflow {
  uint64_t count;
  // In step with Measures().
  std::array<Shape, kMeasures> largest;
};

// A launch that failed, and was counted in place of being sent.
struct CountedFailure {
  // False until there is one, and again once a later failure has been sent.
  bool is_last;
  bool is_overflow;
  uint32_t slot;
  Shape shape;
};

// The monitor reads them when the process has ended, however it ended.
struct Counters {
  // The tracer had to stop, and later calls were not recorded.
  bool gave_up;
  uint64_t graph_launches;
  CountedFailure failure;
  std::array<uint64_t, 1 << 14> repeats;
  std::array<Overflow, 1 << 9> overflows;
};

}  // namespace launchgate::trace
