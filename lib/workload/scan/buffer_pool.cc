#include "lib/workload/scan/buffer_pool.h"

#include <sys/mman.h>

#include "lib/base/arithmetic.h"

namespace launchgate {

BufferPool::~BufferPool() {
  for (const auto& [size, memory] : free_) munmap(memory, size);
}

std::span<char> BufferPool::Take(size_t bytes) {
  const MutexLock lock(mutex_);
  for (;;) {
    if (const auto fitting = free_.lower_bound(bytes); fitting != free_.end()) {
      const auto found = free_.extract(fitting);
      return {found.mapped(), found.key()};
    }
    // All that are free are too small. One makes way for the new one, and more if it needs the
    // room.
    for (bool first = true; !free_.empty() && (first || total_bytes_ + bytes > most_bytes_);
         first = false) {
      const auto smallest = free_.extract(free_.begin());
      munmap(smallest.mapped(), smallest.key());
      total_bytes_ -= smallest.key();
    }
    if (total_bytes_ == 0 || total_bytes_ + bytes <= most_bytes_) break;
    returned_.wait(mutex_);
  }
  // Memory from malloc might not go back to the system.
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return {};
  total_bytes_ += bytes;
  return {static_cast<char*>(memory), bytes};
}

BufferPool::Buffer BufferPool::Borrow(size_t bytes) {
  constexpr size_t kStep = 1 << 20;
  const std::span<char> memory = Take(DivideUp(bytes + 1, kStep) * kStep);
  if (memory.empty()) return nullptr;
  return {memory.data(), [this, size = memory.size()](char* lent) {
            const MutexLock lock(mutex_);
            // One that took most of the room would leave none for other threads.
            if (size <= most_bytes_ / 2) {
              free_.emplace(size, lent);
            } else {
              munmap(lent, size);
              total_bytes_ -= size;
            }
            returned_.notify_all();
          }};
}

}  // namespace launchgate
