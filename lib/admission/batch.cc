#include "lib/admission/batch.h"

#include <map>

#include "lib/admission/responder.h"
#include "lib/api/errors.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/policy/verdict.h"

namespace launchgate {
namespace {

absl::Status SplitError(std::string_view why, v1::Limit limit, uint64_t value) {
  return WithLimit(absl::OutOfRangeError(absl::StrCat(why, "; split it")), limit, value,
                   v1::REMEDY_SPLIT_BATCH);
}

// Ends a batch whose response grows too large, whose caller has gone, or which takes too long for
// a thread that serves warm requests.
class BatchLimiter {
 public:
  explicit BatchLimiter(const Caller& caller) : caller_(caller) {}

  absl::Status Count(const v1::Verdict& verdict) {
    size_t text_bytes =
        verdict.summary().size() + 2 * verdict.kernel().size() + verdict.reason().size();
    for (const v1::Violation& violation : verdict.violations()) {
      text_bytes += violation.message().size() + violation.fix().size();
    }
    // An admit is so quick that reading the clock after each one would show.
    return Count(text_bytes, !verdict.violations().empty() || ++admits_ % 64 == 0);
  }

  absl::Status Count(size_t text_bytes, bool check_time) {
    bytes_ += kFixedBytes + text_bytes;
    if (bytes_ > kMaxResponseBytes) {
      return SplitError(
          absl::StrCat("the verdicts of the batch pass ", kMaxResponseBytes, " bytes"),
          v1::LIMIT_RESPONSE_BYTES, kMaxResponseBytes);
    }
    if (!check_time) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(caller_.CheckCancelled());
    const bool slow = !caller_.may_wait && Clock::now() - start_ > kLongestOnSharedThread;
    return slow ? WouldWaitError() : absl::OkStatus();
  }

 private:
  // Enough for all of a verdict but its names and messages.
  static constexpr size_t kFixedBytes = 512;
  static constexpr uint64_t kMaxResponseBytes = 32 << 20;
  static constexpr std::chrono::milliseconds kLongestOnSharedThread{100};

  const Caller& caller_;
  const Clock::time_point start_ = Clock::now();
  uint64_t bytes_ = 0;
  uint64_t admits_ = 0;
};

class Batch {
 public:
  Batch(const v1::AdmitBatchRequest& request, RequestModules& modules)
      : request_(request), modules_(modules) {}

  absl::Status Fetch() {
    const uint64_t limit = modules_.options().max_batch;
    const int count = std::max(request_.items_size(), request_.modules_size());
    if (std::cmp_greater(count, limit)) {
      return SplitError(absl::StrCat("a batch of ", count, " is over the limit of ", limit, " (",
                                     FlagOf(v1::LIMIT_BATCH_ITEMS), ")"),
                        v1::LIMIT_BATCH_ITEMS, limit);
    }
    for (const v1::Module& module : request_.modules()) {
      absl::Status added = modules_.Add(module);
      if (!added.ok() && !IsItemError(added)) return added;
    }
    ABSL_ASSIGN_OR_RETURN(default_devices_, modules_.snapshot().Select(request_.device()));
    ABSL_RETURN_IF_ERROR(
        ForEachItem([this](const v1::BatchItem& item, const DeviceIndices& devices) {
          return Want(item, devices);
        }));
    return modules_.Fetch();
  }

  absl::Status Answer(Confirmer& confirmer, VerdictRecorder& recorder, EncodedMessage* response) {
    Responder responder(modules_, confirmer,
                        {.assume_idle = request_.assume_idle(),
                         .brief = request_.brief(),
                         .without_basis = true,
                         .recorder = &recorder});
    // One item's. They are cleared and written again, which keeps their memory.
    google::protobuf::RepeatedPtrField<v1::Verdict> verdicts;
    ABSL_RETURN_IF_ERROR(
        ForEachItem([&](const v1::BatchItem& item, const DeviceIndices& devices) -> absl::Status {
          const absl::StatusOr<LaunchSpec> spec = ParseLaunch(item.launch());
          if (!spec.ok()) return spec.status();
          verdicts.Clear();
          const uint64_t noted = recorder.noted();
          for (const size_t device : devices) {
            absl::Status status =
                responder.Admit(item.module(), device, item.launch(), *spec, verdicts.Add());
            if (status.ok()) status = limiter_.Count(*verdicts.rbegin());
            if (status.ok()) continue;
            recorder.KeepFirst(noted);
            return status;
          }
          recorder.Tally(verdicts);
          for (int i = 0; i < verdicts.size(); ++i) {
            response->Add(v1::AdmitBatchResponse::kVerdictsFieldNumber, verdicts[i],
                          request_.brief() || verdicts[i].has_basis()
                              ? std::string_view()
                              : EncodedBasis(item.module(), devices[i]));
          }
          return absl::OkStatus();
        }));
    for (const auto& [index, error] : errors_) {
      v1::ItemError entry;
      entry.set_item(index);
      *entry.mutable_error() = ToError(error);
      response->Add(v1::AdmitBatchResponse::kItemErrorsFieldNumber, entry);
    }
    return absl::OkStatus();
  }

 private:
  // A verdict's `basis` field, which is a third of its bytes and the same for every launch.
  const std::string& EncodedBasis(size_t module, size_t device) {
    std::string& encoded = bases_[{module, device}];
    if (encoded.empty()) {
      v1::Verdict verdict;
      WriteBasis(modules_.snapshot().entries[device].device, *modules_.facts(module, device),
                 verdict.mutable_basis());
      encoded = verdict.SerializeAsString();
    }
    return encoded;
  }

  bool IsItemError(const absl::Status& status) const {
    return request_.report_item_errors() && absl::IsInvalidArgument(status);
  }

  absl::Status Want(const v1::BatchItem& item, const DeviceIndices& devices) {
    if (std::cmp_greater_equal(item.module(), request_.modules_size())) {
      return absl::InvalidArgumentError(absl::StrCat("the batch has no module ", item.module()));
    }
    ABSL_RETURN_IF_ERROR(CheckKernelName(modules_.options(), item.launch().kernel()));
    for (const size_t device : devices) ABSL_RETURN_IF_ERROR(modules_.Want(item.module(), device));
    return absl::OkStatus();
  }

  // Calls visit(item, devices) for each item that has no error yet.
  template <typename Visit>
  absl::Status ForEachItem(const Visit& visit) {
    for (int i = 0; i < request_.items_size(); ++i) {
      if (errors_.contains(i)) continue;
      const v1::BatchItem& item = request_.items(i);
      absl::Status status;
      if (item.device().empty()) {
        status = visit(item, default_devices_);
      } else {
        const absl::StatusOr<DeviceIndices> own = modules_.snapshot().Select(item.device());
        status = own.ok() ? visit(item, *own) : own.status();
      }
      if (status.ok()) continue;
      ABSL_RETURN_IF_ERROR(Fail(i, status));
    }
    return absl::OkStatus();
  }

  // Records an item's error, or returns the error that ends the batch.
  absl::Status Fail(int index, const absl::Status& status) {
    if (IsItemError(status)) {
      errors_.emplace(index, status);
      return limiter_.Count(status.message().size(), true);
    }
    if (!absl::IsInvalidArgument(status)) return status;
    const std::string& label = request_.items(index).label();
    return WithPrefix(label.empty() ? absl::StrCat("item ", index) : Printable(label, 500), status);
  }

  const v1::AdmitBatchRequest& request_;
  RequestModules& modules_;
  DeviceIndices default_devices_;
  BatchLimiter limiter_{modules_.caller()};
  std::map<int, absl::Status> errors_;
  absl::flat_hash_map<std::pair<size_t, size_t>, std::string> bases_;
};

}  // namespace

absl::Status AnswerBatch(const v1::AdmitBatchRequest& request, RequestModules& modules,
                         Confirmer& confirmer, VerdictRecorder& recorder,
                         EncodedMessage* response) {
  Batch batch(request, modules);
  ABSL_RETURN_IF_ERROR(batch.Fetch());
  return batch.Answer(confirmer, recorder, response);
}

}  // namespace launchgate
