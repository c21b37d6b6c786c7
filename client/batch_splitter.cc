#include "client/batch_splitter.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "lib/api/errors.h"
#include "lib/base/status.h"

namespace launchgate {
namespace {

// Within every release's default limits. A daemon with lower ones says so, and gets smaller parts.
constexpr int kMostItems = 10000;
constexpr size_t kMostModuleBytes = 64 << 20;

bool IsTooLarge(const absl::Status& status, const v1::AdmitBatchRequest& part) {
  if (const std::optional<v1::ErrorDetails> details = DetailsOf(status)) {
    return details->remedy() == v1::REMEDY_SPLIT_BATCH;
  }
  // A daemon of release 0.1.0 sends no details, and refuses too many bytes as INVALID_ARGUMENT.
  return absl::IsOutOfRange(status) || (absl::IsInvalidArgument(status) && part.items_size() > 1 &&
                                        std::ranges::any_of(part.modules(), &v1::Module::has_data));
}

}  // namespace

BatchSplitter::BatchSplitter(Transport& transport, std::span<const Module> modules,
                             const BatchItems& items, const v1::AdmitBatchRequest& settings,
                             int most_items)
    : transport_(transport),
      modules_(modules),
      items_(items),
      settings_(settings),
      most_items_(std::clamp(most_items, 1, kMostItems)) {}

absl::StatusOr<ItemRange> BatchSplitter::SendNext(v1::AdmitBatchResponse* response) {
  for (;;) {
    google::protobuf::Arena arena;
    auto* part = google::protobuf::Arena::Create<v1::AdmitBatchRequest>(&arena, settings_);
    ABSL_RETURN_IF_ERROR(Fill(part));
    const ItemRange range{next_, part->items_size()};
    if (absl::Status status = Send(*part, response); !status.ok()) {
      if (!IsTooLarge(status, *part)) return status;
      if (range.count > 1) {
        most_items_ = range.count / 2;
        continue;
      }
      if (!settings_.report_item_errors()) return status;
      response->Clear();
      *response->add_item_errors()->mutable_error() = ToError(status);
    }
    for (v1::ItemError& error : *response->mutable_item_errors()) {
      error.set_item(error.item() + range.first);
    }
    next_ += range.count;
    return range;
  }
}

absl::Status BatchSplitter::Fill(v1::AdmitBatchRequest* part) {
  part->clear_modules();
  part_modules_.clear();
  absl::flat_hash_map<uint32_t, uint32_t> index_in_part;
  size_t bytes = 0;
  for (int i = next_; i < items_.size() && i - next_ < most_items_; ++i) {
    uint32_t index = items_[i].module();
    if (index < modules_.size()) {
      const auto [entry, is_new] = index_in_part.try_emplace(index, part_modules_.size());
      if (is_new) {
        const Module& module = modules_[index];
        bytes += module.bytes().size();
        if (bytes > kMostModuleBytes && i != next_) break;
        part_modules_.push_back(&module);
        part->add_modules()->set_digest(module.digest());
      }
      index = entry->second;
    } else if (!settings_.report_item_errors()) {
      return absl::InvalidArgumentError("an item of the batch names a module that was not given");
    }
    v1::BatchItem& item = *part->add_items() = items_[i];
    item.set_module(index);
    // The daemon would count from the start of the part.
    if (next_ != 0 && item.label().empty()) item.set_label(absl::StrCat("item ", i));
  }
  return absl::OkStatus();
}

// Sends digests, then the bytes that the daemon lacks, then, after a further eviction, all bytes.
absl::Status BatchSplitter::Send(v1::AdmitBatchRequest& part, v1::AdmitBatchResponse* response) {
  for (int misses = 0;; ++misses) {
    response->Clear();
    absl::Status status = transport_.Call(part, response);
    if (!absl::IsNotFound(status) || misses == 2) return status;
    const std::optional<v1::ErrorDetails> details = DetailsOf(status);
    const bool all = misses == 1 || !details.has_value() || details->more_digests_missing();
    for (int i = 0; i < part.modules_size(); ++i) {
      const Module& module = *part_modules_[i];
      if (all || absl::c_linear_search(details->missing_digests(), module.digest())) {
        part.mutable_modules(i)->set_data(module.bytes());
      }
    }
  }
}

}  // namespace launchgate
