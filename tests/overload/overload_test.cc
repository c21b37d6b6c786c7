// The memory budget and what decides around it, with no gRPC.

#include <sys/socket.h>
#include <sys/un.h>

#include <future>

#include "lib/api/errors.h"
#include "lib/base/parallel.h"
#include "lib/overload/blocked_connections.h"
#include "lib/overload/connection_limit.h"
#include "lib/overload/overload_manager.h"
#include "tests/fixtures.h"

namespace launchgate {
namespace {

using Charge = MemoryBudget::Charge;
using Kind = Transfers::Kind;
using ::testing::ElementsAre;

constexpr uint64_t kMiB = 1 << 20;
constexpr uint64_t kBudget = 768 * kMiB;

absl::Status KeepWaiting() { return absl::OkStatus(); }
absl::Status GiveUp() { return absl::CancelledError(); }

class CallMemory : public ::testing::Test {
 protected:
  std::unique_ptr<Charge> Request(std::string client = "") {
    return std::make_unique<Charge>(budget_, MemoryBudget::Use::kRequest, std::move(client));
  }

  std::unique_ptr<Charge> Granted(uint64_t cost, std::string client = "") {
    std::unique_ptr<Charge> charge = Request(std::move(client));
    EXPECT_TRUE(charge->Await(cost, 0, GiveUp).ok());
    return charge;
  }

  // Returns once the charge is in its queue.
  std::future<absl::Status> Queue(Charge& charge, uint64_t cost, uint64_t held = 0) {
    const uint64_t before = budget_->usage().waiting;
    auto granted =
        std::async([&charge, cost, held] { return charge.Await(cost, held, KeepWaiting); });
    while (budget_->usage().waiting == before) std::this_thread::yield();
    return granted;
  }

  const std::shared_ptr<MemoryBudget> budget_ = std::make_shared<MemoryBudget>(kBudget);
};

TEST_F(CallMemory, ARequestOverItsShareGoesAloneAndSmallerOnesPass) {
  std::unique_ptr<Charge> huge = Granted(2 * kBudget);
  EXPECT_TRUE(absl::IsCancelled(Request()->Await(100 * kMiB, 0, GiveUp)));
  for (const uint64_t cost : {kMiB, 8 * kMiB, 48 * kMiB}) Granted(cost);
  huge.reset();
  EXPECT_EQ(budget_->usage().bytes, 0);
}

TEST_F(CallMemory, TheClientThatHoldsLeastGoesNext) {
  const std::unique_ptr<Charge> first = Granted(300 * kMiB, "greedy");
  const std::unique_ptr<Charge> second = Request("greedy");
  std::unique_ptr<Charge> other = Request("other");
  std::future<absl::Status> second_granted = Queue(*second, 200 * kMiB);
  std::future<absl::Status> other_granted = Queue(*other, 200 * kMiB);
  EXPECT_TRUE(first->IsInTheWay());
  first->Set(100 * kMiB);
  EXPECT_TRUE(other_granted.get().ok());
  EXPECT_EQ(budget_->usage().waiting, 1);
  other.reset();
  EXPECT_TRUE(second_granted.get().ok());
  EXPECT_FALSE(first->IsInTheWay());
}

TEST_F(CallMemory, WhatWaitingRequestsHoldIsBounded) {
  std::unique_ptr<Charge> running = Granted(300 * kMiB);
  const std::unique_ptr<Charge> waiting = Request();
  std::future<absl::Status> granted = Queue(*waiting, 200 * kMiB, 60 * kMiB);
  EXPECT_EQ(budget_->usage().bytes, 360 * kMiB);
  EXPECT_TRUE(IsOverloaded(Request()->Await(200 * kMiB, 60 * kMiB, KeepWaiting)));
  running.reset();
  EXPECT_TRUE(granted.get().ok());
  EXPECT_FALSE(budget_->HasRoomForLargeRequest());
  waiting->Set(60 * kMiB);
  EXPECT_TRUE(budget_->HasRoomForLargeRequest());
}

TEST_F(CallMemory, CallsThatGrowAndAnswerNeverDeadlockOrOverdraw) {
  ParallelFor(2000, 16, [&](size_t i) {
    const std::unique_ptr<Charge> request = Request(absl::StrCat(i % 3));
    const uint64_t cost = (1 + i % 80) * kMiB;
    EXPECT_TRUE(request->Await(cost, 0, KeepWaiting).ok());
    EXPECT_TRUE(request->Await(4 * cost, kMiB, KeepWaiting).ok());
    Charge answer(budget_, MemoryBudget::Use::kAnswer, "");
    EXPECT_TRUE(answer.Await(32 * kMiB, 0, KeepWaiting).ok());
    EXPECT_LE(budget_->usage().bytes, kBudget);
  });
  EXPECT_EQ(budget_->usage().bytes, 0);
}

struct FakeCall final : Transfers::Owner {
  bool MustResume() const override { return must_resume; }
  void Resume() override { outcome = "resumed"; }
  void Abort(Kind, const absl::Status& why) override {
    outcome = FlagOf(DetailsOf(why).value_or(v1::ErrorDetails()).limit());
  }

  bool must_resume = false;
  std::string outcome;
};

class Review : public CallMemory {
 protected:
  static constexpr const char* kNoMemory = "--max-call-memory-bytes";
  static constexpr const char* kTooSlow = "--upload-timeout-seconds";

  FakeCall& Begin(Kind kind, uint64_t bytes = 0, const Charge* charge = nullptr) {
    transfers_.Begin(calls_.emplace_back(std::make_shared<FakeCall>()), {kind, bytes, charge},
                     start_);
    return *calls_.back();
  }

  std::vector<std::string> OutcomesAfter(double seconds) {
    transfers_.Review(start_ + std::chrono::duration_cast<Clock::duration>(Seconds(seconds)));
    std::vector<std::string> outcomes;
    outcomes.reserve(calls_.size());
    for (const auto& call : calls_) outcomes.push_back(call->outcome);
    return outcomes;
  }

  const Clock::time_point start_ = Clock::now();
  uint64_t measured_ = 0;
  Transfers transfers_{*budget_, {Seconds(1000), [this] { return measured_; }}};
  std::vector<std::shared_ptr<FakeCall>> calls_;
};

TEST_F(Review, UndeclaredRequestsAreRefusedOnlyAsMemoryRunsShort) {
  for (int i = 0; i < 4; ++i) Begin(Kind::kUndeclaredRequest);
  EXPECT_THAT(OutcomesAfter(1), ElementsAre("", "", "", ""));
  measured_ = kBudget / 4 * 3;
  EXPECT_THAT(OutcomesAfter(0.2), ElementsAre("", "", "", "")) << "each may be a small one";
  EXPECT_THAT(OutcomesAfter(0.3), ElementsAre("", "", kNoMemory, kNoMemory));
  Begin(Kind::kUndeclaredRequest);
  ++measured_;
  EXPECT_EQ(OutcomesAfter(0.02).back(), "");
  EXPECT_THAT(OutcomesAfter(0.04), ElementsAre("", "", kNoMemory, kNoMemory, kNoMemory));
  measured_ = kBudget + 1;
  EXPECT_THAT(OutcomesAfter(0.04), ElementsAre("", kNoMemory, kNoMemory, kNoMemory, kNoMemory));
  EXPECT_TRUE(transfers_.End(*calls_[0]));
  EXPECT_FALSE(transfers_.End(*calls_[1]));
}

TEST_F(Review, AStalledRequestIsNotSparedForEver) {
  Begin(Kind::kUndeclaredRequest);
  measured_ = kBudget + 1;
  EXPECT_THAT(OutcomesAfter(1e5), ElementsAre(""));
  Begin(Kind::kUndeclaredRequest);
  EXPECT_EQ(OutcomesAfter(1e5).front(), kTooSlow);
}

TEST_F(Review, AChargedTransferGetsTimeByItsSizeOnceOthersWait) {
  std::unique_ptr<Charge> charge = Granted(300 * kMiB);
  Begin(Kind::kDeclaredRequest, 32 * kMiB, charge.get());
  EXPECT_THAT(OutcomesAfter(1e5), ElementsAre(""));
  const std::unique_ptr<Charge> next = Request();
  std::future<absl::Status> granted = Queue(*next, 300 * kMiB);
  EXPECT_THAT(OutcomesAfter(1000), ElementsAre(""));
  EXPECT_THAT(OutcomesAfter(1300), ElementsAre(kTooSlow));
  charge.reset();
  EXPECT_TRUE(granted.get().ok());
}

TEST_F(Review, PausedRequestsResumeOneAtATimeOrWhenTheyMust) {
  for (int i = 0; i < 4; ++i) Begin(Kind::kPausedRequest);
  EXPECT_THAT(OutcomesAfter(1), ElementsAre("resumed", "", "", ""));
  measured_ = kBudget + 1;
  calls_[2]->must_resume = true;
  EXPECT_THAT(OutcomesAfter(2), ElementsAre("resumed", "", "resumed", ""));
  EXPECT_EQ(transfers_.paused(), 2);
}

class Retries : public ::testing::Test {
 protected:
  // Each try takes a second.
  RetryTracker::Terms Try(const absl::Status& outcome) {
    const RetryTracker::Terms terms = tracker_.Begin(call_, now_);
    now_ += std::chrono::seconds(1);
    tracker_.End(call_, outcome, now_);
    return terms;
  }

  std::vector<double> Pauses(int tries, const absl::Status& outcome) {
    std::vector<double> pauses(tries);
    std::ranges::generate(pauses, [&] { return Try(outcome).pause.count(); });
    return pauses;
  }

  RetryTracker tracker_;
  RetryTracker::Call call_{std::make_shared<int>(), "Admit", "first"};
  Clock::time_point now_ = Clock::now();
};

TEST_F(Retries, APauseGrowsWithRefusalsForMemoryAndNoOthers) {
  EXPECT_THAT(Pauses(5, OverloadedError("", v1::LIMIT_QUEUE_JOBS)), ::testing::Each(0));
  EXPECT_THAT(Pauses(5, MemoryFullError(1)), ElementsAre(0, 0, 0, 8, 12));
  EXPECT_THAT(Pauses(2, absl::OkStatus()), ElementsAre(16, 0));
}

TEST_F(Retries, AnotherMethodOrASecondCallAtOnceIsNotPaused) {
  Pauses(3, MemoryFullError(1));
  EXPECT_EQ(tracker_.Begin({call_.connection, "Ping", "second"}, now_).pause.count(), 0);
  Pauses(3, MemoryFullError(1));
  EXPECT_GT(tracker_.Begin(call_, now_).pause.count(), 0);
  EXPECT_TRUE(tracker_.IsAlone(call_));
  EXPECT_EQ(tracker_.Begin({call_.connection, call_.method, "second"}, now_).pause.count(), 0);
  EXPECT_FALSE(tracker_.IsAlone(call_));
}

TEST_F(Retries, AnUploadThatWasTooSlowGetsTwiceTheTime) {
  const absl::Status too_slow = OverloadedError("", v1::LIMIT_UPLOAD_TIMEOUT);
  for (const double patience : {1, 2, 4}) EXPECT_EQ(Try(too_slow).patience, patience);
  tracker_.Sweep(now_ + std::chrono::minutes(1));
  EXPECT_TRUE(tracker_.empty());
}

TEST(ConnectionLimit, StaysBelowTheDescriptors) {
  EXPECT_FALSE(LimitConnections(8192, 524288, 2, 16).lowered);
  const ConnectionLimit few = LimitConnections(8192, 1024, 2, 16);
  EXPECT_EQ(few.connections, 408);
  EXPECT_LT(few.idle, Seconds(1));
  EXPECT_GE(LimitConnections(8192, 4096, 1, 16).idle, Seconds(60));
  EXPECT_GT(LimitConnections(8192, 20, 1, 16).connections, 0);
}

TEST(BlockedConnections, OnlyAFullSocketOfOurListenerIsClosed) {
  const std::string path = absl::StrCat("/tmp/launchgate-blocked-", getpid());
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, path.size());
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  const Fd listener(socket(AF_UNIX, SOCK_STREAM, 0));
  ASSERT_EQ(bind(listener.get(), generic, sizeof address), 0);
  ASSERT_EQ(listen(listener.get(), 2), 0);
  const auto accept_one = [&] {
    Fd client(socket(AF_UNIX, SOCK_STREAM, 0));
    EXPECT_EQ(connect(client.get(), generic, sizeof address), 0);
    return SocketPair{Fd(accept(listener.get(), nullptr, nullptr)), std::move(client)};
  };
  const SocketPair idle = accept_one();
  const SocketPair full = accept_one();
  const SocketPair not_ours = MakeSocketPair("a pair").value();
  std::filesystem::remove(path);
  const auto error_when_filled = [](const SocketPair& pair) {
    const std::array<char, 4096> bytes{};
    while (send(pair.near.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL) > 0) {
    }
    return errno;
  };
  error_when_filled(full);
  error_when_filled(not_ours);
  EXPECT_EQ(CloseBlockedConnections({&path, 1}, Seconds(0.01)), 1);
  EXPECT_EQ(error_when_filled(full), EPIPE);
  EXPECT_EQ(error_when_filled(not_ours), EAGAIN);
  EXPECT_EQ(error_when_filled(idle), EAGAIN);
}

}  // namespace
}  // namespace launchgate
