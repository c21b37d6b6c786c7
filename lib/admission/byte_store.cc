#include "lib/admission/byte_store.h"

namespace launchgate {
namespace {

// Beyond these, each caller is told to send its own.
constexpr size_t kMostExpected = 4096;

}  // namespace

ModuleBytes ByteStore::Find(const std::string& digest) const {
  if (ModuleBytes kept = cache_.Find(digest)) return kept;
  const MutexLock lock(mutex_);
  return FindInUse(digest);
}

ModuleBytes ByteStore::FindInUse(const std::string& digest) const {
  const auto found = in_use_.find(digest);
  return found == in_use_.end() ? nullptr : found->second.lock();
}

ModuleBytes ByteStore::Insert(const std::string& digest, const std::string& bytes,
                              const std::shared_ptr<const void>& owner) {
  if (ModuleBytes kept = Find(digest)) return kept;
  const bool copied = owner == nullptr || bytes.size() <= cache_.max_bytes();
  const ModuleBytes copy = copied ? std::make_shared<const std::string>(bytes) : nullptr;
  ModuleBytes added = owner != nullptr ? ModuleBytes(owner, &bytes) : copy;
  const MutexLock lock(mutex_);
  if (ModuleBytes raced = FindInUse(digest)) return raced;
  SweepIfDue();
  in_use_[digest] = added;
  if (copied) cache_.Insert(digest, copy, digest.size() + bytes.size());
  if (auto expected = expected_.extract(digest)) expected.mapped().promise.set_value(added);
  return added;
}

std::optional<ByteStore::Upload> ByteStore::JoinUpload(const std::string& digest,
                                                       Seconds patience) {
  const MutexLock lock(mutex_);
  if (ModuleBytes arrived = FindInUse(digest)) {
    Expected done;
    done.promise.set_value(std::move(arrived));
    return done.upload;
  }
  SweepIfDue();
  const auto found = expected_.find(digest);
  if (found == expected_.end()) {
    if (expected_.size() < kMostExpected) expected_.try_emplace(digest);
    return std::nullopt;
  }
  Upload& upload = found->second.upload;
  if (Clock::now() - upload.asked < patience) return upload;
  upload.asked = Clock::now();
  return std::nullopt;
}

void ByteStore::SweepIfDue() {
  const Clock::time_point now = Clock::now();
  if (now < next_sweep_) return;
  next_sweep_ = After(Seconds(1));
  absl::erase_if(in_use_, [](const auto& entry) { return entry.second.expired(); });
  absl::erase_if(expected_, [now](auto& entry) {
    if (now - entry.second.upload.asked < kLongestUpload) return false;
    entry.second.promise.set_value(nullptr);
    return true;
  });
}

}  // namespace launchgate
