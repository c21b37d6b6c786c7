#include "lib/cuda/loaded_modules.h"

#include <algorithm>

#include "lib/base/status.h"

namespace launchgate {
namespace {

constexpr size_t kMostModules = 8;
// A larger module is kept alone.
constexpr size_t kMostBytes = 128 << 20;

}  // namespace

absl::StatusOr<CUmodule> LoadedModules::Get(const std::string& digest, std::string bytes) {
  if (const auto kept = std::ranges::find(entries_, digest, &Entry::digest);
      kept != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, kept);
  } else {
    if (bytes.empty()) return absl::NotFoundError("the module is not loaded");
    while (entries_.size() == kMostModules ||
           (!entries_.empty() && bytes_ + bytes.size() > kMostBytes)) {
      UnloadOldest();
    }
    std::list<Entry> added;
    Entry& entry = added.emplace_back(digest, std::move(bytes));
    ABSL_RETURN_IF_ERROR(LG_CUDA(driver_, cuModuleLoadData, &entry.module, entry.bytes.c_str()));
    bytes_ += entry.bytes.size();
    entries_.splice(entries_.begin(), added);
  }
  entries_.front().used = Clock::now();
  return entries_.front().module;
}

void LoadedModules::UnloadOldest() {
  driver_.cuModuleUnload(entries_.back().module);
  bytes_ -= entries_.back().bytes.size();
  entries_.pop_back();
}

void LoadedModules::UnloadUnusedFor(Seconds idle) {
  while (!entries_.empty() && Clock::now() - entries_.back().used >= idle) UnloadOldest();
}

void LoadedModules::UnloadAll() { UnloadUnusedFor(Seconds(0)); }

}  // namespace launchgate
