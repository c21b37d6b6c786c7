#pragma once

#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "lib/base/mutex.h"

namespace launchgate {

// Runs tasks on several threads. A task may submit more, and must never wait for another.
class TaskPool {
 public:
  using Task = std::function<void()>;

  // The thread that calls Finish counts as one of them.
  explicit TaskPool(size_t threads);
  ~TaskPool() { Finish(); }

  // Runs the task at once if the queue is full, which bounds what waiting tasks hold.
  void Submit(Task task);

  // Helps until every task has ended. Nothing may be submitted afterwards.
  void Finish();

 private:
  void Work();

  const size_t most_waiting_;
  Mutex mutex_;
  CondVar changed_;
  std::deque<Task> queue_ ABSL_GUARDED_BY(mutex_);
  size_t running_ ABSL_GUARDED_BY(mutex_) = 0;
  bool finishing_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> threads_;
};

}  // namespace launchgate
