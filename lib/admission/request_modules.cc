#include "lib/admission/request_modules.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "lib/api/errors.h"
#include "lib/base/digest.h"
#include "lib/base/status.h"
#include "lib/device/caps.h"

namespace launchgate {
namespace {

constexpr size_t kDigestLength = 64;
// A caller that was told to send a module, and has not begun in this time, may never do so.
constexpr Seconds kTimeToBeginUpload{2};

SharedFacts NoFacts(std::string_view reason) {
  return std::make_shared<IndexedFacts>(absl::UnavailableError(reason));
}

}  // namespace

absl::Status CheckKernelName(const Options& options, std::string_view kernel) {
  if (kernel.size() <= options.max_name_bytes) return absl::OkStatus();
  return TooLargeError("the kernel's name", kernel.size(), v1::LIMIT_NAME_BYTES,
                       options.max_name_bytes);
}

absl::Status RequestModules::Add(const v1::Module& module) {
  Entry& entry = modules_.emplace_back();
  return entry.status = Read(module, &entry);
}

absl::Status RequestModules::Read(const v1::Module& module, Entry* entry) const {
  if (module.has_data()) {
    const std::string& bytes = module.data();
    if (bytes.size() > core_.options.max_module_bytes) {
      return TooLargeError("the module", bytes.size(), v1::LIMIT_MODULE_BYTES,
                           core_.options.max_module_bytes);
    }
    // Hashing takes too long for a thread that serves warm requests.
    if (!caller_.may_wait && (bytes.size() > kSmallMessageBytes || modules_.size() > 1)) {
      return WouldWaitError();
    }
    entry->digest = Sha256(bytes);
    entry->sent = &bytes;
    return absl::OkStatus();
  }
  const std::string_view digest = absl::StripPrefix(module.digest(), "sha256:");
  if (digest.size() != kDigestLength || !std::ranges::all_of(digest, absl::ascii_isxdigit)) {
    return absl::InvalidArgumentError(
        "a module needs its data, or its digest: SHA-256 in 64 hexadecimal digits");
  }
  entry->digest = absl::AsciiStrToLower(digest);
  return absl::OkStatus();
}

FactsKey RequestModules::KeyOf(size_t module, size_t device) const {
  return {digest(module), snapshot_->entries[device].compiler};
}

absl::Status RequestModules::Want(size_t module, size_t device) {
  ABSL_RETURN_IF_ERROR(modules_[module].status);
  const auto [slot, is_new] = facts_.try_emplace(ModuleAndDevice{module, device});
  if (!is_new) return absl::OkStatus();
  const v1::Device& gpu = snapshot_->entries[device].device;
  if (!IsUsable(gpu)) {
    slot->second = NoFacts(WhyUnusable(gpu));
  } else if (SharedFacts facts = core_.facts.Find(KeyOf(module, device))) {
    slot->second = std::move(facts);
    ++hits_;
  } else {
    misses_.push_back(slot->first);
  }
  return absl::OkStatus();
}

absl::StatusOr<ModuleBytes> RequestModules::Bytes(size_t module) {
  const MutexLock lock(bytes_mutex_);
  Entry& entry = modules_[module];
  if (entry.bytes == nullptr) {
    entry.bytes = entry.sent != nullptr
                      ? core_.bytes.Insert(entry.digest, *entry.sent, caller_.request_owner)
                      : core_.bytes.Find(entry.digest);
  }
  if (entry.bytes == nullptr) return MissingModulesError({entry.digest});
  return entry.bytes;
}

Seconds RequestModules::UploadPatience() const {
  const bool under_way = caller_.uploads_under_way && caller_.uploads_under_way();
  return under_way ? ByteStore::kLongestUpload : kTimeToBeginUpload;
}

absl::Status RequestModules::GetMissingBytes() {
  std::set<size_t> lacking;
  for (const auto& [module, device] : misses_) {
    if (modules_[module].sent == nullptr && !Bytes(module).ok()) lacking.insert(module);
  }
  if (lacking.empty()) return absl::OkStatus();
  std::set<std::string_view> missing;
  std::map<std::string_view, ByteStore::Upload> uploads;
  for (const size_t module : lacking) {
    if (!missing.insert(digest(module)).second) continue;
    if (auto upload = core_.bytes.JoinUpload(digest(module), UploadPatience())) {
      uploads.emplace(digest(module), *std::move(upload));
    }
  }
  // A request with bytes never waits, since it may hold the room that the upload needs.
  const auto has_bytes = [](const Entry& entry) { return entry.sent != nullptr; };
  if (uploads.size() != missing.size() || std::ranges::any_of(modules_, has_bytes)) {
    return MissingModulesError(missing);
  }
  if (!caller_.may_wait) return WouldWaitError();
  // Half of the time to the deadline is left to the caller, to send the bytes itself.
  const Clock::time_point give_up = Clock::now() + (caller_.deadline - Clock::now()) / 2;
  for (const size_t module : lacking) {
    const ByteStore::Upload& upload = uploads.at(digest(module));
    for (std::chrono::milliseconds pause(0);
         upload.bytes.wait_for(pause) != std::future_status::ready; pause = kCancelCheckInterval) {
      ABSL_RETURN_IF_ERROR(caller_.CheckCancelled());
      const Clock::time_point now = Clock::now();
      // The upload itself may be among the requests that wait for this one's memory.
      if (now > give_up || now - upload.asked > UploadPatience() ||
          (caller_.is_in_the_way && caller_.is_in_the_way())) {
        return MissingModulesError(missing);
      }
    }
    modules_[module].bytes = upload.bytes.get();
    if (modules_[module].bytes == nullptr) return MissingModulesError(missing);
  }
  return absl::OkStatus();
}

absl::Status RequestModules::Fetch() {
  ABSL_RETURN_IF_ERROR(GetMissingBytes());
  if (!misses_.empty() && !caller_.may_wait) return WouldWaitError();
  if (!caller_.cache_hits_counted) core_.stats.cache_hits.Add(hits_);
  if (!caller_.may_wait) caller_.cache_hits_counted = true;
  if (misses_.empty()) return absl::OkStatus();
  core_.stats.cache_misses.Add(misses_.size());
  ABSL_RETURN_IF_ERROR(CompileMisses());
  RefreshSnapshot();
  return absl::OkStatus();
}

absl::Status RequestModules::CheckImageLimit(size_t module, size_t device) const {
  const FactsOrError& answer = facts(module, device);
  if (answer.ok()) return absl::OkStatus();
  const std::optional<v1::ErrorDetails> details = DetailsOf(answer.status());
  if (!details.has_value() || details->limit() != v1::LIMIT_IMAGE_BYTES) return absl::OkStatus();
  return WithDetails(absl::InvalidArgumentError(answer.status().message()), *details);
}

// A compile can take a minute, in which memory is taken and GPUs are lost or drained.
void RequestModules::RefreshSnapshot() {
  const std::shared_ptr<const Snapshot> now = core_.registry.snapshot();
  const bool same_count = now->entries.size() == snapshot_->entries.size();
  for (auto& [pair, facts] : facts_) {
    const Snapshot::Entry& before = snapshot_->entries[pair.second];
    const Snapshot::Entry* after = same_count ? &now->entries[pair.second] : nullptr;
    if (after != nullptr && !IsUsable(after->device)) {
      facts = NoFacts(WhyUnusable(after->device));
    } else if (after == nullptr || after->compiler != before.compiler ||
               after->device.caps().uuid() != before.device.caps().uuid()) {
      facts = NoFacts("the GPUs, their driver or ptxas changed during the compile; ask again");
    }
  }
  if (same_count) snapshot_ = now;
}

absl::Status RequestModules::CompileMisses() {
  // Only enough compiles to keep every worker busy, so that a long batch leaves room in the queue.
  const size_t most_pending = 4 * core_.options.workers;
  std::deque<std::pair<ModuleAndDevice, FactsFuture>> pending;
  for (size_t next = 0; next < misses_.size() || !pending.empty();) {
    if (next < misses_.size() && pending.size() < most_pending) {
      const auto& [module, device] = misses_[next];
      ABSL_ASSIGN_OR_RETURN(ModuleBytes bytes, Bytes(module));
      absl::StatusOr<FactsFuture> future =
          core_.scheduler.Compile(KeyOf(module, device), std::move(bytes),
                                  snapshot_->entries[device].device.caps().uuid(), caller_.client);
      if (future.ok()) {
        pending.emplace_back(misses_[next++], *std::move(future));
        continue;
      }
      // The queue is full. Waiting for one of this request's own compiles makes room.
      if (pending.empty()) return future.status();
    }
    const auto& [oldest, compile] = pending.front();
    while (compile->wait_for(kCancelCheckInterval) != std::future_status::ready) {
      ABSL_RETURN_IF_ERROR(caller_.CheckCancelled());
    }
    // The daemon could not start a worker, which says nothing of the module.
    if (IsOverloaded(compile->get()->facts.status())) return compile->get()->facts.status();
    facts_[oldest] = compile->get();
    pending.pop_front();
  }
  return absl::OkStatus();
}

}  // namespace launchgate
