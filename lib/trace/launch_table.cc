#include "lib/trace/launch_table.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/trace/hash.h"

namespace launchgate::trace {
namespace {

constexpr size_t kMostShapes = std::tuple_size_v<decltype(Counters::repeats)>;
constexpr size_t kMostOverflows = std::tuple_size_v<decltype(Counters::overflows)>;

// Maps `fd`, or anonymous memory if it is -1. Pages cost nothing until written. Null on failure.
template <typename Value>
Value* Map(int fd) {
  void* memory = mmap(nullptr, sizeof(Value), PROT_READ | PROT_WRITE,
                      fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
  return memory != MAP_FAILED ? static_cast<Value*>(memory) : nullptr;
}

int MakeSharedFile(size_t bytes) {
  // Past this limit, ftruncate would end the job with SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < bytes) return -1;
  const int fd = memfd_create("launchgate-counters", MFD_CLOEXEC);
  if (ftruncate(fd, static_cast<off_t>(bytes)) == 0) return fd;
  close(fd);
  return -1;
}

// A hash table that numbers its keys in the order of insertion. Zeroed memory is an empty table.
// The keys are contiguous, so that a loop of launches touches few pages.
template <typename Key, size_t kMost>
class Numbering {
 public:
  bool full() const { return size_ == kMost; }

  // Returns the key's number, or kNoSlot if the key was never added.
  uint32_t Find(const Key& key) { return PlaceOf(key) - 1U; }

  // Adds `key` and returns its number. The key must be new, and the table must not be full.
  uint32_t Add(const Key& key) {
    PlaceOf(key) = size_ + 1;
    keys_[size_] = key;
    return size_++;
  }

 private:
  uint16_t& PlaceOf(const Key& key) {
    for (size_t i = HashOf(key);; ++i) {
      uint16_t& place = places_[i % places_.size()];
      if (place == 0 || std::memcmp(&keys_[place - 1], &key, sizeof key) == 0) return place;
    }
  }

  uint32_t size_;
  // Each bucket holds a key's number plus 1, or 0 if empty. Probed linearly; at most half full.
  std::array<uint16_t, 2 * kMost> places_;
  std::array<Key, kMost> keys_;
};

struct LaunchKey {
  KernelKey kernel;
  Shape shape;
  uint32_t padding = 0;
};

}  // namespace

struct LaunchTable::Entries {
  // A key's number in these two is its index in Counters::repeats or Counters::overflows.
  Numbering<LaunchKey, kMostShapes> launches;
  Numbering<KernelKey, kMostOverflows> overflows;
  // The measures of each overflow's largest shapes.
  std::array<std::array<double, kMeasures>, kMostOverflows> largest;
  Numbering<KernelKey, kMostShapes> kernels;
  std::array<uint16_t, kMostShapes> shapes_of_kernel;
};

int LaunchTable::Open() {
  Close();
  const int fd = MakeSharedFile(sizeof(Counters));
  entries_ = Map<Entries>(-1);
  if (entries_ != nullptr) counters_ = Map<Counters>(fd);
  return fd;
}

void LaunchTable::Close() {
  if (entries_ != nullptr) munmap(entries_, sizeof(Entries));
  if (counters_ != nullptr) munmap(counters_, sizeof(Counters));
  *this = {};
}

bool LaunchTable::full() const { return entries_->launches.full() || entries_->overflows.full(); }

bool LaunchTable::Count(const KernelKey& kernel, const Shape& shape) {
  if (counters_ == nullptr) return false;
  uint32_t slot = entries_->launches.Find({kernel, shape});
  const bool is_overflow = slot == kNoSlot;
  if (is_overflow) {
    slot = entries_->overflows.Find(kernel);
    if (slot == kNoSlot) return false;
    Overflow& overflow = counters_->overflows[slot];
    ++overflow.count;
    RaiseMeasures(shape, &entries_->largest[slot],
                  [&](size_t measure) { overflow.largest[measure] = shape; });
  } else {
    ++counters_->repeats[slot];
  }
  if (kernel.result != CUDA_SUCCESS) counters_->failure = {true, is_overflow, slot, shape};
  return true;
}

void LaunchTable::Add(const KernelKey& kernel, Record* record) {
  const LaunchKey launch{kernel, record->shape};
  // Another thread may have added the launch since Count() missed it.
  if (entries_->launches.Find(launch) != kNoSlot || entries_->overflows.Find(kernel) != kNoSlot) {
    return;
  }
  record->repeats_slot = entries_->launches.Add(launch);
  uint32_t number = entries_->kernels.Find(kernel);
  if (number == kNoSlot) number = entries_->kernels.Add(kernel);
  if (++entries_->shapes_of_kernel[number] == kShapesOfKernel) {
    record->overflow_slot = entries_->overflows.Add(kernel);
  }
}

}  // namespace launchgate::trace
