#include "lib/base/task_pool.h"

#include "absl/cleanup/cleanup.h"

namespace launchgate {

TaskPool::TaskPool(size_t threads) : most_waiting_(8 * threads) {
  // If a thread cannot start, the destructor does not run, and the others must still end.
  absl::Cleanup finish = [this] { Finish(); };
  for (size_t i = 1; i < threads; ++i) threads_.emplace_back([this] { Work(); });
  std::move(finish).Cancel();
}

void TaskPool::Submit(Task task) {
  {
    const MutexLock lock(mutex_);
    if (queue_.size() < most_waiting_) {
      queue_.push_back(std::move(task));
      changed_.notify_one();
      return;
    }
  }
  task();
}

void TaskPool::Finish() {
  {
    const MutexLock lock(mutex_);
    finishing_ = true;
    changed_.notify_all();
  }
  Work();
  threads_.clear();
}

void TaskPool::Work() {
  for (;;) {
    Task task;
    {
      const MutexLock lock(mutex_);
      while (queue_.empty() && !(finishing_ && running_ == 0)) changed_.wait(mutex_);
      if (queue_.empty()) return;
      task = std::move(queue_.front());
      queue_.pop_front();
      ++running_;
    }
    task();
    const MutexLock lock(mutex_);
    if (--running_ == 0 && finishing_) changed_.notify_all();
  }
}

}  // namespace launchgate
