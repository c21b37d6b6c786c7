#include "lib/workload/scan/read_ahead.h"

namespace launchgate {
namespace {

constexpr size_t kReadAheadBytes = 1 << 20;
constexpr size_t kChunksAhead = 4;

}  // namespace

ReadAhead::~ReadAhead() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

absl::StatusOr<std::string_view> ReadAhead::Next() {
  if (given_directly_ < kReadAheadBytes) {
    absl::StatusOr<std::string_view> bytes = source_();
    given_directly_ += bytes.value_or("").size();
    return bytes;
  }
  if (!thread_.joinable()) thread_ = std::jthread([this] { Produce(); });
  const MutexLock lock(mutex_);
  while (full_.empty() && !outcome_.has_value()) changed_.wait(mutex_);
  if (full_.empty()) {
    if (!outcome_->ok()) return *outcome_;
    return std::string_view();
  }
  spare_ = std::exchange(current_, std::move(full_.front()));
  full_.pop_front();
  changed_.notify_all();
  return current_;
}

void ReadAhead::Produce() {
  for (std::string chunk;;) {
    chunk.clear();
    chunk.reserve(2 * kReadAheadBytes);
    absl::StatusOr<std::string_view> bytes;
    do {
      bytes = source_();
      chunk += bytes.value_or("");
    } while (bytes.ok() && !bytes->empty() && chunk.size() < kReadAheadBytes);
    const MutexLock lock(mutex_);
    if (!chunk.empty()) full_.push_back(std::move(chunk));
    if (!bytes.ok() || bytes->empty()) outcome_ = bytes.status();
    changed_.notify_all();
    while (full_.size() == kChunksAhead && !stopping_ && !outcome_.has_value())
      changed_.wait(mutex_);
    if (stopping_ || outcome_.has_value()) return;
    chunk = std::exchange(spare_, {});
  }
}

}  // namespace launchgate
