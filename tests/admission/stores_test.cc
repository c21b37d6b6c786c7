// The two stores and the compile scheduler, with no child process.

#include "launchgate/v1/verdict.pb.h"
#include "lib/admission/compile_scheduler.h"
#include "lib/admission/encoded_message.h"
#include "lib/api/errors.h"
#include "tests/fixtures.h"

namespace launchgate {
namespace {

TEST(Cache, KeepsWhatIsUsedWithinItsBound) {
  Cache<std::string, int> cache(2000);
  cache.Insert("hot", std::make_shared<int>(7), 100);
  for (int i = 0; i < 50; ++i) {
    ASSERT_NE(cache.Find("hot"), nullptr);
    cache.Insert(std::to_string(i), std::make_shared<int>(i), 100);
    EXPECT_LE(cache.usage().bytes, 2000);
  }
  EXPECT_EQ(cache.Find("0"), nullptr);
  cache.Insert("huge", std::make_shared<int>(0), 2000);
  EXPECT_EQ(cache.Find("huge"), nullptr);
}

TEST(ByteStore, KeepsOneCopyAndStillReturnsWhatIsTooLarge) {
  ByteStore store(1000);
  const ModuleBytes first = store.Insert("small", "abc");
  EXPECT_EQ(store.Insert("small", "abc"), first);
  EXPECT_EQ(store.Find("small"), first);
  EXPECT_EQ(store.Insert("large", std::string(1000, 'x'))->size(), 1000);
  EXPECT_EQ(store.Find("large"), nullptr);
}

TEST(ByteStore, FindsWhatIsTooLargeToKeepWhileItIsInUse) {
  ByteStore store(10);
  ModuleBytes held = store.Insert("large", std::string(1000, 'x'));
  EXPECT_EQ(store.Find("large"), held);
  held = nullptr;
  EXPECT_EQ(store.Find("large"), nullptr);
}

TEST(ByteStore, SharesAnOwnersBytesAndCachesOnlyACopy) {
  ByteStore store(1000);
  const auto large = std::make_shared<std::string>(2000, 'x');
  const auto small = std::make_shared<std::string>("abc");
  EXPECT_EQ(store.Insert("large", *large, large), large);
  EXPECT_EQ(store.Insert("small", *small, small), small);
  EXPECT_EQ(*store.Find("small"), "abc");
  EXPECT_EQ(large.use_count() + small.use_count(), 2);
}

TEST(EncodedMessage, FieldsOfOneSizeShareTheirPieces) {
  v1::Verdict verdict;
  verdict.set_summary(std::string(300, 'x'));
  EncodedMessage message;
  for (int i = 0; i < 10000; ++i) message.Add(1, verdict);
  EXPECT_LT(message.TakePieces().size(), 100);
}

TEST(ByteStore, TheFirstToMissSendsTheBytesAndTheRestGetThem) {
  constexpr Seconds kPatient{3600};
  ByteStore store(10);
  EXPECT_FALSE(store.JoinUpload("large", kPatient).has_value());
  const ByteStore::Upload joined =
      store.JoinUpload("large", kPatient).value_or(ByteStore::Upload{});
  ASSERT_TRUE(joined.bytes.valid());
  EXPECT_FALSE(store.JoinUpload("large", Seconds(0)).has_value());
  store.Insert("large", std::string(1000, 'x'));
  EXPECT_EQ(joined.bytes.get()->size(), 1000);
}

const FactsKey kKey{"digest", {CompilerId::Kind::kPtxas, 90, "13.0"}};

TEST(FactStore, KeepsEachCompilersFactsApart) {
  FactStore store(1 << 20);
  store.Insert(kKey, Parse<v1::ModuleFacts>("global_bytes: 7"));
  EXPECT_EQ(store.Find(kKey)->facts.value().global_bytes(), 7);
  EXPECT_EQ(store.Find({"other", kKey.compiler}), nullptr);
  EXPECT_EQ(store.Find({"digest", {CompilerId::Kind::kPtxas, 90, "13.1"}}), nullptr);
  EXPECT_EQ(store.Find({"digest", {CompilerId::Kind::kPtxas, 89, "13.0"}}), nullptr);
  EXPECT_EQ(store.Find({"digest", {CompilerId::Kind::kDriver, 90, "13.0"}}), nullptr);
}

TEST(CompilerId, FollowsTheDriverOnALiveGpuAndPtxasOnAProfile) {
  v1::Device device = Profile("h200");
  EXPECT_EQ(CompilerOf(device, "a"), CompilerOf(Profile("h100-sxm"), "a"));
  EXPECT_NE(CompilerOf(device, "a"), CompilerOf(device, "b"));
  device.set_source(v1::SOURCE_LIVE);
  EXPECT_EQ(CompilerOf(device, "a").version, "580.178.04");
}

// Holds jobs until the test answers them. The oldest counts as begun.
class FakeQueue final : public JobQueue {
 public:
  absl::Status Submit(WorkerJob job) override {
    if (jobs.size() == 2) return OverloadedError("full");
    jobs.push_back(std::move(job));
    return absl::OkStatus();
  }

  bool Cancel(uint64_t id) override {
    if (jobs.back().id != id || jobs.size() == 1) return false;
    jobs.pop_back();
    return true;
  }

  void Answer(absl::StatusOr<worker::v1::Reply> reply) {
    const WorkerJob job = std::move(jobs.at(0));
    jobs.erase(jobs.begin());
    job.done(std::move(reply), Seconds(0));
  }

  std::vector<WorkerJob> jobs;
};

class Scheduler : public ::testing::Test {
 protected:
  absl::StatusOr<FactsFuture> Compile(const std::string& digest = kKey.digest) {
    return scheduler_.Compile({digest, kKey.compiler}, std::make_shared<std::string>("ptx"), "",
                              "");
  }

  const Options options_;
  Stats stats_;
  FactStore store_{1 << 20};
  FakeQueue queue_;
  CompileScheduler scheduler_{options_, stats_, store_, queue_};
};

TEST_F(Scheduler, CallersShareOneCompileAndItsFactsAreStored) {
  const FactsFuture first = Compile().value();
  EXPECT_EQ(Compile().value(), first);
  ASSERT_EQ(queue_.jobs.size(), 1);
  queue_.Answer(Parse<worker::v1::Reply>("module { global_bytes: 7 }"));
  EXPECT_EQ(first->get()->facts.value().digest(), kKey.digest);
  EXPECT_EQ(store_.Find(kKey), first->get());
  EXPECT_EQ(Compile().value()->get(), first->get());
  EXPECT_TRUE(queue_.jobs.empty());
}

TEST_F(Scheduler, CannotJudgeIsStoredAndIsNoFailure) {
  ASSERT_TRUE(Compile().ok());
  queue_.Answer(Parse<worker::v1::Reply>("code: 12 error: 'no ptxas' cannot_judge: true"));
  EXPECT_EQ(Compile().value()->get()->facts.status().message(), "no ptxas");
  EXPECT_TRUE(queue_.jobs.empty());
  for (const Counter& failures : stats_.worker_failures) EXPECT_EQ(failures.value(), 0);
}

TEST_F(Scheduler, AWorkersFaultIsNeverStoredAndIsBackedOffTheSecondTime) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    const FactsFuture future = Compile().value();
    queue_.Answer(absl::AbortedError("crashed"));
    EXPECT_TRUE(absl::IsAborted(future->get()->facts.status()));
    EXPECT_EQ(store_.Find(kKey), nullptr);
  }
  EXPECT_FALSE(Compile().value()->get()->facts.ok());
  EXPECT_TRUE(queue_.jobs.empty());
}

TEST_F(Scheduler, OnlyAQueuedCompileThatNobodyWaitsForMakesRoom) {
  ASSERT_TRUE(Compile("begun").ok());
  FactsFuture waiting = Compile("queued").value();
  EXPECT_TRUE(absl::IsUnavailable(Compile("new").status()));
  waiting = nullptr;
  EXPECT_TRUE(Compile("new").ok());
  queue_.Answer(worker::v1::Reply());
  EXPECT_NE(store_.Find({"begun", kKey.compiler}), nullptr);
}

TEST(Stats, TellsALackOfMemoryByTheLimitAndNotByTheWords) {
  Stats stats;
  const absl::Status exhausted = absl::ResourceExhaustedError("--worker-memory-bytes");
  EXPECT_EQ(stats.CountWorkerFailure(exhausted), "resources");
  EXPECT_EQ(stats.CountWorkerFailure(WithLimit(absl::ResourceExhaustedError("any words"),
                                               v1::LIMIT_WORKER_MEMORY_BYTES, 1)),
            "memory");
}

}  // namespace
}  // namespace launchgate
