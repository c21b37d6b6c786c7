#pragma once

#include <map>
#include <memory>
#include <span>

#include "lib/base/mutex.h"

namespace launchgate {

// Lends memory for unpacking images, and bounds how much there is however many threads and files
// there are. It is reused, since getting fresh pages takes longer than unpacking into them.
class BufferPool {
 public:
  // Gives its memory back when it is destroyed, which must be before the pool is.
  using Buffer = std::shared_ptr<char>;

  explicit BufferPool(size_t most_bytes) : most_bytes_(most_bytes) {}
  ~BufferPool();

  // Waits until there is room, or until nothing else is lent. Null if the system has no memory.
  Buffer Borrow(size_t bytes);

 private:
  std::span<char> Take(size_t bytes);

  const size_t most_bytes_;
  Mutex mutex_;
  CondVar returned_;
  // By size.
  std::multimap<size_t, char*> free_ ABSL_GUARDED_BY(mutex_);
  // Free and lent.
  size_t total_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace launchgate
