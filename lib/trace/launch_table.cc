#include "lib/trace/launch_table.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <bit>

#include "lib/trace/clock.h"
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

// Returns 0 if `a` and `b` are equal. Unlike memcmp, this function has no call and no branch.
template <typename Value>
uint32_t BitsThatDiffer(const Value& a, const Value& b) {
  using Words = std::array<uint32_t, sizeof(Value) / sizeof(uint32_t)>;
  const auto first = std::bit_cast<Words>(a);
  const auto second = std::bit_cast<Words>(b);
  uint32_t bits = 0;
#pragma GCC unroll 16
  for (size_t i = 0; i < first.size(); ++i) bits |= first[i] ^ second[i];
  return bits;
}

int MakeSharedFile(size_t bytes) {
  // Past this limit, ftruncate would end the job with SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < bytes) return -1;
  const int fd = memfd_create("launchgate-counters", MFD_CLOEXEC);
  if (ftruncate(fd, static_cast<off_t>(bytes)) == 0) return fd;
  close(fd);
  return -1;
}

}  // namespace

// A hash table that numbers its keys in the order of insertion. Zeroed memory is an empty table.
// The keys are contiguous, so that a loop of launches touches few pages.
template <typename Key, size_t kMost>
class Numbering {
 public:
  bool full() const { return size_ == kMost; }

  // Returns the key's number, or kNoSlot if the key was never added.
  uint32_t Find(const Key& key) { return PlaceOf(key) - 1U; }

  const Key& key(uint32_t number) const { return keys_[number]; }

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

struct LaunchTable::Entries {
  // A key's number in these two is its index in Counters::repeats or Counters::overflows.
  Numbering<LaunchKey, kMostShapes> launches;
  Numbering<KernelKey, kMostOverflows> overflows;
  // The measures of each overflow's largest shapes.
  std::array<std::array<double, kMeasures>, kMostOverflows> largest;
  Numbering<KernelKey, kMostShapes> kernels;
  std::array<uint16_t, kMostShapes> shapes_of_kernel;
  // The slot of the latest launch, and for each slot the one that followed it last time.
  uint16_t latest_slot;
  std::array<uint16_t, kMostShapes> next_slot;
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

void LaunchTable::NoteLatest(const KernelKey& kernel, const Shape& shape, bool is_overflow,
                             uint32_t slot) {
  if (kernel.result != CUDA_SUCCESS) [[unlikely]] {
    counters_->failure = {true, is_overflow, slot, shape, {Nanoseconds(), counters_->launches}};
  } else if (kernel.event == static_cast<uint32_t>(Event::kLaunch)) {
    Tally& tally = is_overflow ? counters_->overflows[slot].tally : counters_->repeats[slot];
    tally.latest = ++counters_->launches;
  }
}

[[gnu::noinline]] uint32_t LaunchTable::Find(const KernelKey& kernel, const Shape& shape) {
  return entries_->launches.Find({kernel, shape});
}

bool LaunchTable::Count(const KernelKey& kernel, const Shape& shape) {
  if (counters_ == nullptr) return false;
  // Jobs repeat their launches in one order, so most need no hash.
  uint16_t& expected = entries_->next_slot[entries_->latest_slot];
  const LaunchKey& known = entries_->launches.key(expected);
  if ((BitsThatDiffer(known.kernel, kernel) | BitsThatDiffer(known.shape, shape)) != 0)
      [[unlikely]] {
    const uint32_t found = Find(kernel, shape);
    if (found == kNoSlot) return CountOverflow(kernel, shape);
    expected = found;
  }
  const uint32_t slot = entries_->latest_slot = expected;
  ++counters_->repeats[slot].count;
  NoteLatest(kernel, shape, /*is_overflow=*/false, slot);
  return true;
}

[[gnu::noinline]] bool LaunchTable::CountOverflow(const KernelKey& kernel, const Shape& shape) {
  const uint32_t slot = entries_->overflows.Find(kernel);
  if (slot == kNoSlot) return false;
  Overflow& overflow = counters_->overflows[slot];
  ++overflow.tally.count;
  overflow.latest_shape = shape;
  RaiseMeasures(shape, &entries_->largest[slot],
                [&](size_t measure) { overflow.largest[measure] = shape; });
  NoteLatest(kernel, shape, /*is_overflow=*/true, slot);
  return true;
}

void LaunchTable::CountGraphLaunch(CUresult result) {
  if (counters_ == nullptr) return;
  ++counters_->graphs.count;
  if (result == CUDA_SUCCESS) counters_->graphs.latest = ++counters_->launches;
}

void LaunchTable::Add(const KernelKey& kernel, Record* record) {
  record->repeats_slot = entries_->launches.Add({kernel, record->shape});
  NoteLatest(kernel, record->shape, /*is_overflow=*/false, record->repeats_slot);
  uint32_t number = entries_->kernels.Find(kernel);
  if (number == kNoSlot) number = entries_->kernels.Add(kernel);
  if (++entries_->shapes_of_kernel[number] == kShapesOfKernel) {
    record->overflow_slot = entries_->overflows.Add(kernel);
  }
}

}  // namespace launchgate::trace
