#include "server/call.h"

#include <atomic>
#include <future>
#include <semaphore>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "lib/api/errors.h"
#include "lib/base/parallel.h"
#include "lib/base/status.h"
#include "lib/overload/request_cost.h"
#include "server/grpc_status.h"
#include "server/peer.h"
#include "server/request_bytes.h"

namespace launchgate {
namespace {

using Charge = MemoryBudget::Charge;
using Kind = Transfers::Kind;

// The memory of the costliest request that is parsed on gRPC's own thread.
constexpr uint64_t kMostQuickCost = 1 << 20;
// A smaller request or answer takes no more memory than gRPC's own record of the call.
constexpr uint64_t kLeastChargedBytes = 16 << 10;

// A parsed request, which a compile may keep after its call has ended.
struct ParsedRequest {
  // It comes first, so that it is released after the memory.
  std::optional<Charge> charge;
  std::optional<google::protobuf::Arena> arena;
  // Null until a parse has succeeded.
  google::protobuf::Message* message = nullptr;
  // Decompressed.
  uint64_t bytes = 0;
};

// Blocks of up to 64 KiB are quick, since malloc has them at hand. A large request gets blocks that
// malloc maps, since those go back to the system as soon as they are freed.
google::protobuf::ArenaOptions ArenaBlocksFor(uint64_t request_bytes) {
  google::protobuf::ArenaOptions options;
  options.start_block_size = 4 << 10;
  options.max_block_size = request_bytes > 4 * kSmallMessageBytes ? 1 << 20 : 64 << 10;
  return options;
}

// 0 where the caller declares no size.
uint64_t DeclaredBytes(const grpc::CallbackServerContext& context) {
  const auto& metadata = context.client_metadata();
  const auto found = metadata.find({kRequestBytesKey.data(), kRequestBytesKey.size()});
  uint64_t bytes = 0;
  return found != metadata.end() &&
                 absl::SimpleAtoi({found->second.data(), found->second.size()}, &bytes)
             ? bytes
             : 0;
}

Clock::time_point DeadlineOf(const grpc::CallbackServerContext& context) {
  // A call with no deadline has one at the end of time, which the sum could not hold.
  return After(std::min<Seconds>(context.deadline() - std::chrono::system_clock::now(),
                                 std::chrono::days(1)));
}

absl::Status TooManyFieldsError(uint64_t most) {
  return WithLimit(absl::OutOfRangeError(absl::StrCat("the request would take more than ", most,
                                                      " bytes of memory once it is parsed (",
                                                      FlagOf(v1::LIMIT_MODULE_BYTES), ")")),
                   v1::LIMIT_MODULE_BYTES, 0, v1::REMEDY_SPLIT_BATCH);
}

// Measuring takes no memory, so the budget does not keep a burst of it from taking every CPU.
absl::StatusOr<uint64_t> PlainSizeInTurn(grpc::ByteBuffer& request, uint64_t most,
                                         const Caller& caller) {
  constexpr uint64_t kMeasuredAtOnce = 4 << 20;
  if (const uint64_t size = PlainSize(request, kMeasuredAtOnce); size <= kMeasuredAtOnce)
    return size;
  static std::counting_semaphore<> turns(std::max(UsableCpus() / 4, 1));
  while (!turns.try_acquire_for(kCancelCheckInterval))
    ABSL_RETURN_IF_ERROR(caller.CheckCancelled());
  const absl::Cleanup next = [] { turns.release(); };
  return PlainSize(request, most);
}

class Call final : public grpc::ServerGenericBidiReactor,
                   public Transfers::Owner,
                   public std::enable_shared_from_this<Call> {
 public:
  Call(const CallServices& services, const Method& method, grpc::CallbackServerContext& context,
       std::string authenticated_tenant)
      : services_(services), overload_(services.overload), method_(method), context_(context) {
    caller_.may_wait = false;
    caller_.authenticated_tenant = std::move(authenticated_tenant);
    caller_.uploads_under_way = [this] { return overload_.UploadsUnderWay(); };
  }

  void Start() {
    self_ = shared_from_this();
    RetryTracker::Terms terms;
    if (!overload_.retries().empty()) {
      tracked_.connection = ConnectionOf(context_);
      terms = overload_.retries().Begin(tracked_, Clock::now());
    }
    patience_ = terms.patience;
    // gRPC refuses a request over the limit from its first bytes.
    if (const uint64_t declared = DeclaredBytes(context_);
        declared > kSmallMessageBytes && declared <= services_.max_request_bytes) {
      ContinueOnThread([this, declared] { return ReadInTurn(declared); });
    } else if (terms.pause > Seconds(0)) {
      // Half of the time to the deadline is left for the request itself.
      latest_resume_ =
          After(std::min<Seconds>(terms.pause, (DeadlineOf(context_) - Clock::now()) / 2));
      overload_.transfers().Begin(self_, {Kind::kPausedRequest});
    } else {
      Resume();
    }
  }

 private:
  // Receiving.

  bool MustResume() const override {
    return cancelled_ || Clock::now() > latest_resume_ || !overload_.retries().IsAlone(tracked_);
  }

  void Resume() override { Read(Kind::kUndeclaredRequest, 0, nullptr); }

  void Read(Kind kind, uint64_t bytes, const Charge* charge) {
    const std::shared_ptr<Call> self = shared_from_this();
    const MutexLock lock(stream_mutex_);
    overload_.transfers().Begin(self, {kind, bytes, charge, patience_});
    StartRead(&sent_);
  }

  absl::Status ReadInTurn(uint64_t declared) {
    ABSL_RETURN_IF_ERROR(Reserve(declared + ExpectedCost(method_.id, declared), 0));
    std::future<bool> arrived = arrived_.emplace().get_future();
    Read(Kind::kDeclaredRequest, declared, &*request_->charge);
    return arrived.get() ? AnswerSlowly() : absl::CancelledError("the request was cut short");
  }

  void OnReadDone(bool ok) override {
    const bool aborted = !overload_.transfers().End(*this);
    start_ = Clock::now();
    if (arrived_.has_value()) return arrived_->set_value(ok && !aborted);
    if (aborted) return;
    if (!ok && context_.IsCancelled()) return End(absl::CancelledError("the caller has gone"));
    const absl::Status status = AnswerQuickly();
    IsWouldWait(status) ? ContinueOnThread([this] { return AnswerSlowly(); }) : End(status);
  }

  // Answering.

  absl::Status AnswerQuickly() {
    if (sent_.Length() > kSmallMessageBytes) return WouldWaitError();
    request_->bytes = PlainSize(sent_, kSmallMessageBytes);
    if (request_->bytes > kSmallMessageBytes ||
        ExpectedCost(method_.id, request_->bytes) > kMostQuickCost) {
      return WouldWaitError();
    }
    ABSL_ASSIGN_OR_RETURN(const bool fits, Parse(kMostQuickCost));
    return fits ? method_.answer(*request_->message, caller_, &answer_) : WouldWaitError();
  }

  void ContinueOnThread(std::function<absl::Status()> work) {
    caller_.may_wait = true;
    caller_.client = ClientOf(context_);
    caller_.deadline = DeadlineOf(context_);
    caller_.cancelled = [this] { return cancelled_ || overload_.stopped(); };
    caller_.reserve_answer = [this](uint64_t bytes) {
      return AnswerCharge().Await(bytes, 0, [this] { return caller_.CheckCancelled(); });
    };
    caller_.is_in_the_way = [this] { return request_->charge->IsInTheWay(); };
    request_->charge.emplace(overload_.budget(), MemoryBudget::Use::kRequest, caller_.client);
    const absl::Status started = services_.threads.Start(
        caller_.client, std::move(work),
        [self = shared_from_this()](const absl::Status& status) { self->End(status); });
    if (!started.ok()) End(started);
  }

  absl::Status AnswerSlowly() {
    if (request_->message == nullptr) {
      ABSL_RETURN_IF_ERROR(ParseInTurn());
      request_->charge->Set(ParsedBytes());
    } else if (ParsedBytes() >= kLeastChargedBytes) {
      ABSL_RETURN_IF_ERROR(Reserve(ParsedBytes(), ParsedBytes()));
    }
    Caller caller = caller_;
    caller.request_owner = request_;
    return method_.answer(*request_->message, caller, &answer_);
  }

  // A request that takes more than expected starts again with a larger charge.
  absl::Status ParseInTurn() {
    const uint64_t sent = sent_.Length();
    request_->bytes = sent;
    if (IsCompressed(sent_)) {
      ABSL_RETURN_IF_ERROR(Reserve(sent, sent));
      ABSL_ASSIGN_OR_RETURN(request_->bytes,
                            PlainSizeInTurn(sent_, services_.max_request_bytes, caller_));
    }
    const uint64_t plain = request_->bytes;
    if (plain > services_.max_request_bytes) {
      return absl::ResourceExhaustedError(absl::StrCat("the request decompresses to more than ",
                                                       services_.max_request_bytes, " bytes"));
    }
    const uint64_t most = ExpectedCost(std::nullopt, services_.max_request_bytes);
    for (uint64_t cost = ExpectedCost(method_.id, plain);; cost *= 4) {
      cost = std::min(cost, most);
      ABSL_RETURN_IF_ERROR(Reserve(sent + cost, sent));
      // The text of strings is outside the arena.
      ABSL_ASSIGN_OR_RETURN(const bool fits, Parse(cost - plain));
      if (fits) return absl::OkStatus();
      if (cost == most) return TooManyFieldsError(most);
    }
  }

  absl::StatusOr<bool> Parse(uint64_t most_arena_bytes) {
    google::protobuf::Message* message =
        method_.prototype->New(&request_->arena.emplace(ArenaBlocksFor(request_->bytes)));
    ABSL_ASSIGN_OR_RETURN(const bool fits, ParseWithin(sent_, most_arena_bytes, *message));
    if (fits) {
      request_->message = message;
      sent_.Clear();
    } else {
      request_->arena.reset();
    }
    return fits;
  }

  uint64_t ParsedBytes() const { return request_->arena->SpaceAllocated() + request_->bytes; }

  absl::Status Reserve(uint64_t cost, uint64_t held) {
    return request_->charge->Await(cost, held, [this] { return caller_.CheckCancelled(); });
  }

  Charge& AnswerCharge() {
    if (answer_charge_.has_value()) return *answer_charge_;
    return answer_charge_.emplace(overload_.budget(), MemoryBudget::Use::kAnswer, caller_.client);
  }

  // Ending.

  // Sends the answer or the error, and frees the request.
  void End(const absl::Status& status) {
    const std::shared_ptr<Call> self = shared_from_this();
    const std::shared_ptr<ParsedRequest> request = std::move(request_);
    sent_.Clear();
    const uint64_t bytes = status.ok() ? answer_.Length() : 0;
    if (bytes >= kLeastChargedBytes) {
      AnswerCharge().Set(bytes);
      overload_.transfers().Begin(self, {Kind::kAnswer, bytes, &*answer_charge_});
    } else {
      answer_charge_.reset();
    }
    if (method_.id.has_value())
      services_.stats.durations[*method_.id].Observe(Seconds(Clock::now() - start_).count());
    FinishOnce(absl::IsCancelled(status) && overload_.stopped() ? StoppingError() : status);
  }

  void FinishOnce(const absl::Status& status) {
    const MutexLock lock(stream_mutex_);
    if (std::exchange(finished_, true)) return;
    if (method_.id.has_value() && !status.ok()) services_.stats.CountError(status);
    if (tracked_.connection == nullptr && RetryTracker::IsRefusal(status)) {
      tracked_.connection = ConnectionOf(context_);
    }
    if (tracked_.connection != nullptr) overload_.retries().End(tracked_, status, Clock::now());
    status.ok() ? StartWriteAndFinish(&answer_, {}, grpc::Status::OK)
                : Finish(ToGrpcStatus(status));
  }

  void Abort(Kind kind, const absl::Status& why) override {
    services_.stats.dropped_transfers.Add();
    if (kind != Kind::kAnswer) return FinishOnce(why);
    // The status is already queued behind the answer, so the caller can only get CANCELLED.
    const MutexLock lock(stream_mutex_);
    if (done_) return;
    answer_cancelled_ = true;
    ++overload_.cancelled_answers();
    context_.TryCancel();
  }

  void OnCancel() override { cancelled_ = true; }

  void OnDone() override {
    const std::shared_ptr<Call> self = std::move(self_);
    overload_.transfers().End(*this);
    const MutexLock lock(stream_mutex_);
    done_ = true;
    if (answer_cancelled_) --overload_.cancelled_answers();
  }

  const CallServices services_;
  OverloadManager& overload_;
  // Gone with the server, which waits for OnDone and for the call's thread.
  const Method& method_;
  // Gone after OnDone.
  grpc::CallbackServerContext& context_;
  // gRPC's reference, until OnDone.
  std::shared_ptr<Call> self_;
  std::atomic<bool> cancelled_ = false;
  // Its connection is null unless the retry tracker has to hear of this call's end.
  RetryTracker::Call tracked_{.method = &method_, .id = this};
  double patience_ = 1;
  // Of a paused call.
  Clock::time_point latest_resume_;

  // These pass from thread to thread with the work.
  Caller caller_;
  Clock::time_point start_ = Clock::now();
  std::shared_ptr<ParsedRequest> request_ = std::make_shared<ParsedRequest>();
  grpc::ByteBuffer sent_;
  // Only where the call's thread waits for the read.
  std::optional<std::promise<bool>> arrived_;
  std::optional<Charge> answer_charge_;
  grpc::ByteBuffer answer_;

  // The reviewer of transfers can end the call at any time.
  Mutex stream_mutex_;
  bool finished_ ABSL_GUARDED_BY(stream_mutex_) = false;
  bool answer_cancelled_ ABSL_GUARDED_BY(stream_mutex_) = false;
  bool done_ ABSL_GUARDED_BY(stream_mutex_) = false;
};

}  // namespace

grpc::ServerGenericBidiReactor* StartCall(const CallServices& services, const Method& method,
                                          grpc::CallbackServerContext& context,
                                          std::string authenticated_tenant) {
  const auto call =
      std::make_shared<Call>(services, method, context, std::move(authenticated_tenant));
  call->Start();
  return call.get();
}

}  // namespace launchgate
