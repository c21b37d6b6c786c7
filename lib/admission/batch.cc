#include "lib/admission/batch.h"

#include <atomic>
#include <map>

#include "absl/cleanup/cleanup.h"
#include "lib/admission/responder.h"
#include "lib/api/errors.h"
#include "lib/base/parallel.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/policy/verdict.h"

namespace launchgate {
namespace {

constexpr uint64_t kMaxResponseBytes = 32 << 20;
// A little more than most verdicts take, encoded.
constexpr uint64_t kBriefVerdictBytes = 48;
constexpr uint64_t kFullVerdictBytes = 512;
constexpr int kMostThreads = 5;
// Starting a thread takes as long as about a quarter of these.
constexpr int kFewestItemsForThread = 200;

absl::Status SplitError(std::string_view why, v1::Limit limit, uint64_t value) {
  return WithLimit(absl::OutOfRangeError(absl::StrCat(why, "; split it")), limit, value,
                   v1::REMEDY_SPLIT_BATCH);
}

// The size of an answer that several threads may be writing.
struct AnswerSize {
  uint64_t allowed = kMaxResponseBytes;
  std::atomic<uint64_t> used = 0;
};

// Ends a batch whose answer grows too large, whose caller has gone, or which takes too long for a
// thread that serves warm requests. For one thread.
class BatchLimiter {
 public:
  BatchLimiter(const Caller& caller, AnswerSize& size) : caller_(caller), size_(size) {}

  // An admit is so quick that a check after each one would show.
  absl::Status Count(size_t bytes, bool is_admit) {
    unchecked_bytes_ += bytes;
    const bool due = !is_admit || ++admits_ % 64 == 0 || unchecked_bytes_ > kMostUncheckedBytes;
    return due ? Check() : absl::OkStatus();
  }

  absl::Status Check() {
    size_.used += std::exchange(unchecked_bytes_, 0);
    if (size_.used > size_.allowed) {
      return SplitError(absl::StrCat("the verdicts of the batch pass ", size_.allowed, " bytes"),
                        v1::LIMIT_RESPONSE_BYTES, size_.allowed);
    }
    ABSL_RETURN_IF_ERROR(caller_.CheckCancelled());
    const bool slow = !caller_.may_wait && Clock::now() - start_ > kLongestOnSharedThread;
    return slow ? WouldWaitError() : absl::OkStatus();
  }

 private:
  static constexpr uint64_t kMostUncheckedBytes = 32 << 10;
  static constexpr std::chrono::milliseconds kLongestOnSharedThread{5};

  const Caller& caller_;
  AnswerSize& size_;
  const Clock::time_point start_ = Clock::now();
  uint64_t unchecked_bytes_ = 0;
  uint64_t admits_ = 0;
};

// A verdict's `basis` field, which is a third of its bytes and the same for every launch.
class EncodedBases {
 public:
  explicit EncodedBases(const RequestModules& modules) : modules_(modules) {}

  const std::string& Of(size_t module, size_t device) {
    std::string& encoded = bases_[{module, device}];
    if (encoded.empty()) {
      v1::Verdict verdict;
      WriteBasis(modules_.snapshot().entries[device].device, *modules_.facts(module, device),
                 verdict.mutable_basis());
      encoded = verdict.SerializeAsString();
    }
    return encoded;
  }

 private:
  const RequestModules& modules_;
  absl::flat_hash_map<std::pair<size_t, size_t>, std::string> bases_;
};

// A run of the items, and what one thread has made of them.
struct Section {
  int begin = 0;
  int end = 0;
  VerdictRecorder recorder;
  BatchLimiter limiter;
  EncodedMessage verdicts;
  std::map<int, absl::Status> item_errors;
  absl::Status status;
};

class Batch {
 public:
  Batch(const v1::AdmitBatchRequest& request, RequestModules& modules, Confirmer& confirmer,
        VerdictRecorder& recorder)
      : request_(request),
        modules_(modules),
        confirmer_(confirmer),
        recorder_(recorder),
        whole_(MakeSection(0, request.items_size(), size_of_errors_)) {}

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
        ForEachItem(whole_, [this](const v1::BatchItem& item, const DeviceIndices& devices) {
          return Want(item, devices);
        }));
    return modules_.Fetch();
  }

  // An answer that outgrows the memory reserved for it is begun again with more.
  absl::Status Answer(EncodedMessage* response) {
    const uint64_t usual = verdicts_ * (request_.brief() ? kBriefVerdictBytes : kFullVerdictBytes);
    for (uint64_t allowed = usual <= kSmallMessageBytes ? kSmallMessageBytes : 2 * usual;;
         allowed *= 8) {
      allowed = std::min(allowed, kMaxResponseBytes);
      ABSL_RETURN_IF_ERROR(modules_.caller().ReserveAnswer(allowed));
      AnswerSize size{allowed, size_of_errors_.used.load()};
      absl::Status status = AnswerWithin(size, response);
      if (!absl::IsOutOfRange(status) || allowed == kMaxResponseBytes) return status;
    }
  }

 private:
  // Changes nothing unless it succeeds.
  absl::Status AnswerWithin(AnswerSize& size, EncodedMessage* response) {
    static std::atomic<int> batches_under_way = 0;
    const bool alone = batches_under_way++ == 0;
    const absl::Cleanup ended = [] { --batches_under_way; };
    const int threads = alone ? UsefulThreads() : 1;
    // A thread that starts late takes fewer sections.
    std::vector<Section> sections = Divide(threads == 1 ? 1 : 4 * threads, size);
    std::atomic<size_t> failed = sections.size();
    const auto answer = [&](size_t i) {
      if (i > failed) return;
      sections[i].status = AnswerSection(sections[i]);
      if (!sections[i].status.ok()) failed = i;
    };
    ParallelFor(sections.size(), threads, answer, IfNoThread::kGoOn);
    for (const Section& section : sections) ABSL_RETURN_IF_ERROR(section.status);
    for (Section& section : sections) {
      whole_.item_errors.merge(section.item_errors);
      recorder_.Absorb(std::move(section.recorder));
      response->Append(std::move(section.verdicts));
    }
    for (const auto& [index, error] : whole_.item_errors) {
      v1::ItemError entry;
      entry.set_item(index);
      *entry.mutable_error() = ToError(error);
      response->Add(v1::AdmitBatchResponse::kItemErrorsFieldNumber, entry);
    }
    return absl::OkStatus();
  }

  Section MakeSection(int begin, int end, AnswerSize& size) const {
    return {begin, end, recorder_, BatchLimiter(modules_.caller(), size)};
  }

  std::vector<Section> Divide(int count, AnswerSize& size) const {
    std::vector<Section> sections;
    sections.reserve(count);
    const int64_t items = request_.items_size();
    for (int i = 0; i < count; ++i) {
      sections.push_back(MakeSection(static_cast<int>(items * i / count),
                                     static_cast<int>(items * (i + 1) / count), size));
    }
    return sections;
  }

  // A caller waits for the whole of a long answer, so a few threads share the work.
  int UsefulThreads() const {
    if (!modules_.caller().may_wait || request_.brief()) return 1;
    static const int kThreads = std::min(UsableCpus(), kMostThreads);
    return std::clamp(request_.items_size() / kFewestItemsForThread, 1, kThreads);
  }

  absl::Status AnswerSection(Section& section) const {
    Responder responder(modules_, confirmer_,
                        {.assume_idle = request_.assume_idle(),
                         .brief = request_.brief(),
                         .without_basis = true,
                         .recorder = &section.recorder});
    EncodedBases bases(modules_);
    // One item's. They are cleared and written again, which keeps their memory.
    google::protobuf::RepeatedPtrField<v1::Verdict> verdicts;
    const auto answer_item = [&](const v1::BatchItem& item,
                                 const DeviceIndices& devices) -> absl::Status {
      const absl::StatusOr<LaunchSpec> spec = ParseLaunch(item.launch());
      if (!spec.ok()) return spec.status();
      verdicts.Clear();
      const uint64_t noted = section.recorder.noted();
      for (const size_t device : devices) {
        absl::Status status =
            responder.Admit(item.module(), device, item.launch(), *spec, verdicts.Add());
        if (status.ok()) continue;
        section.recorder.KeepFirst(noted);
        return status;
      }
      section.recorder.Tally(verdicts);
      for (int i = 0; i < verdicts.size(); ++i) {
        const size_t bytes = section.verdicts.Add(
            v1::AdmitBatchResponse::kVerdictsFieldNumber, verdicts[i],
            request_.brief() || verdicts[i].has_basis() ? std::string_view()
                                                        : bases.Of(item.module(), devices[i]));
        ABSL_RETURN_IF_ERROR(
            section.limiter.Count(bytes, verdicts[i].decision() == v1::DECISION_ADMIT));
      }
      return absl::OkStatus();
    };
    ABSL_RETURN_IF_ERROR(ForEachItem(section, answer_item));
    return section.limiter.Check();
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
    verdicts_ += devices.size();
    return absl::OkStatus();
  }

  // Calls visit(item, devices) for each item of the section that has no error yet.
  template <typename Visit>
  absl::Status ForEachItem(Section& section, const Visit& visit) const {
    for (int i = section.begin; i < section.end; ++i) {
      if (whole_.item_errors.contains(i)) continue;
      const v1::BatchItem& item = request_.items(i);
      absl::Status status;
      if (item.device().empty()) {
        status = visit(item, default_devices_);
      } else {
        const absl::StatusOr<DeviceIndices> own = modules_.snapshot().Select(item.device());
        status = own.ok() ? visit(item, *own) : own.status();
      }
      if (status.ok()) continue;
      ABSL_RETURN_IF_ERROR(Fail(section, i, status));
    }
    return absl::OkStatus();
  }

  // Records an item's error, or returns the error that ends the batch.
  absl::Status Fail(Section& section, int index, const absl::Status& status) const {
    if (IsItemError(status)) {
      section.item_errors.emplace(index, status);
      return section.limiter.Count(status.message().size(), false);
    }
    if (!absl::IsInvalidArgument(status)) return status;
    const std::string& label = request_.items(index).label();
    return WithPrefix(label.empty() ? absl::StrCat("item ", index) : Printable(label, 500), status);
  }

  const v1::AdmitBatchRequest& request_;
  RequestModules& modules_;
  Confirmer& confirmer_;
  VerdictRecorder& recorder_;
  AnswerSize size_of_errors_;
  // Every item, with the errors that fetching found, and in the end those of all sections.
  Section whole_;
  DeviceIndices default_devices_;
  uint64_t verdicts_ = 0;
};

}  // namespace

absl::Status AnswerBatch(const v1::AdmitBatchRequest& request, RequestModules& modules,
                         Confirmer& confirmer, VerdictRecorder& recorder,
                         EncodedMessage* response) {
  Batch batch(request, modules, confirmer, recorder);
  ABSL_RETURN_IF_ERROR(batch.Fetch());
  return batch.Answer(response);
}

}  // namespace launchgate
