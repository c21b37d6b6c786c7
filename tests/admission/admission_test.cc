// The core with real workers and many threads, which is what TSan is run on.

#include "lib/admission/admission.h"

#include "absl/strings/str_replace.h"
#include "lib/api/errors.h"
#include "lib/base/parallel.h"
#include "lib/worker/host.h"
#include "tests/fixtures.h"

namespace launchgate {
namespace {

// Protobuf builds descriptors on first use, under locks that TSan cannot see in its prebuilt
// library. This has them built before any thread starts.
class Descriptors : public ::testing::Environment {
  void SetUp() override {
    ASSERT_NE(v1::AdmitRequest::descriptor(), nullptr);
    ASSERT_NE(v1::ModuleFacts::descriptor(), nullptr);
  }
};
const auto* const kDescriptors = ::testing::AddGlobalTestEnvironment(new Descriptors);

v1::AdmitRequest Request(const std::string& ptx) {
  v1::AdmitRequest request;
  request.mutable_launch()->add_grid(1);
  request.mutable_launch()->add_block(64);
  request.mutable_module()->set_data(ptx);
  return request;
}

v1::Decision Decide(Admission& core, const v1::AdmitRequest& request) {
  v1::AdmitResponse response;
  const absl::Status status = core.Admit(request, {}, &response);
  EXPECT_TRUE(status.ok()) << status;
  return status.ok() ? response.verdicts(0).decision() : v1::DECISION_UNSPECIFIED;
}

uint64_t Compiles(Admission& core) {
  uint64_t count = 0;
  for (const Counter& bucket : core.stats().compiles.buckets) count += bucket.value();
  return count;
}

TEST(Admission, AHundredCallersCauseOneCompile) {
  const auto core = Admission::Start({.profiles = {"h100-sxm"}}).value();
  ParallelFor(100, 100,
              [&](size_t) { EXPECT_EQ(Decide(*core, Request(SmallPtx())), v1::DECISION_ADMIT); });
  EXPECT_EQ(Compiles(*core), 1);
}

TEST(Admission, ACallerThatMayNotWaitStartsNothing) {
  const auto core = Admission::Start({.profiles = {"l4"}}).value();
  v1::AdmitResponse response;
  EXPECT_TRUE(IsWouldWait(core->Admit(Request(SmallPtx()), {.may_wait = false}, &response)));
  EXPECT_EQ(core->pool().jobs(), 0);
  EXPECT_EQ(Decide(*core, Request(SmallPtx())), v1::DECISION_ADMIT);
  EXPECT_TRUE(core->Admit(Request(SmallPtx()), {.may_wait = false}, &response).ok());
}

TEST(Admission, ALongBatchOnSeveralThreadsEqualsItsItemsOneByOne) {
  const auto core = Admission::Start({.profiles = {"l4"}}).value();
  v1::AdmitBatchRequest batch;
  batch.set_report_item_errors(true);
  batch.add_modules()->set_data(SmallPtx());
  v1::AdmitBatchResponse expected;
  for (int i = 0; i < 1001; ++i) {
    v1::AdmitRequest request = Request(SmallPtx());
    request.mutable_launch()->set_block(0, 1 + 2 * i);
    // Some are found wrong while the modules are fetched, and some only as they are judged.
    if (i % 97 == 1) request.set_device("none");
    for (int axis = 0; i % 89 == 0 && axis < 3; ++axis) request.mutable_launch()->add_grid(1);
    v1::BatchItem& item = *batch.add_items();
    *item.mutable_launch() = request.launch();
    item.set_device(request.device());
    v1::AdmitResponse one;
    if (const absl::Status status = core->Admit(request, {}, &one); status.ok()) {
      *expected.add_verdicts() = one.verdicts(0);
    } else {
      v1::ItemError& error = *expected.add_item_errors();
      error.set_item(i);
      *error.mutable_error() = ToError(status);
    }
  }
  const uint64_t rejects = core->stats().verdicts[v1::DECISION_REJECT].value();
  v1::AdmitBatchResponse response;
  ASSERT_TRUE(core->AdmitBatch(batch, {}, &response).ok());
  EXPECT_EQ(response.item_errors_size(), 23);
  EXPECT_TRUE(response.SerializeAsString() == expected.SerializeAsString());
  EXPECT_EQ(core->stats().verdicts[v1::DECISION_REJECT].value(), 2 * rejects);
  EXPECT_TRUE(IsWouldWait(core->AdmitBatch(batch, {.may_wait = false}, &response)));
}

// A core with one worker, whose compiles wait until the test opens a gate.
class Gated : public ::testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directories(folder_);
    const std::string script =
        absl::StrCat("#!/bin/sh\nuntil [ -e ", folder_.string(),
                     "/open ]; do sleep 0.01; done\nexec ", FindPtxas(), " \"$@\"\n");
    ASSERT_TRUE(ReplaceFile(folder_ / "ptxas", script).ok());
    std::filesystem::permissions(folder_ / "ptxas", std::filesystem::perms::owner_all);
    core_ =
        Admission::Start({.profiles = {"l4"}, .ptxas = folder_ / "ptxas", .workers = 1}).value();
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  void Open() { ASSERT_TRUE(ReplaceFile(folder_ / "open", "").ok()); }
  void AwaitWorker() {
    while (core_->pool().workers() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  const std::filesystem::path folder_ = ::testing::TempDir() + "gated-" + std::to_string(getpid());
  std::unique_ptr<Admission> core_;
};

TEST_F(Gated, ADrainDuringTheCompileLeavesNoAdmit) {
  const std::jthread caller(
      [&] { EXPECT_EQ(Decide(*core_, Request(SmallPtx())), v1::DECISION_UNKNOWN); });
  AwaitWorker();
  EXPECT_TRUE(core_->registry().Drain().ok());
  Open();
}

TEST_F(Gated, CompilesThatNobodyWaitsForDoNotFillTheQueue) {
  const std::jthread caller(
      [&] { EXPECT_EQ(Decide(*core_, Request(SmallPtx())), v1::DECISION_ADMIT); });
  AwaitWorker();
  for (int i = 1; i <= 5; ++i) {
    v1::AdmitResponse response;
    const Caller impatient{.client = std::to_string(i), .cancelled = [] { return true; }};
    EXPECT_TRUE(absl::IsCancelled(
        core_->Admit(Request(SmallPtx(".maxntid " + impatient.client)), impatient, &response)));
  }
  EXPECT_EQ(core_->pool().jobs(), 2);
  Open();
}

TEST(Admission, ABatchsAnswerHasABound) {
  const auto core = Admission::Start({.profiles = {"l4"}}).value();
  v1::AdmitBatchRequest batch;
  std::string ptx = SmallPtx();
  batch.add_modules()->set_data(ptx.insert(ptx.find("k("), 50000, 'k'));
  for (int i = 0; i < 1000; ++i) *batch.add_items()->mutable_launch() = Request("").launch();
  v1::AdmitBatchResponse response;
  EXPECT_TRUE(absl::IsOutOfRange(core->AdmitBatch(batch, {}, &response)));
}

// Verdicts are never wrong, and only a drain makes one unknown.
void Churn(Options options, const std::function<void(size_t)>& disturb) {
  options.workers = 3;
  options.cache_bytes = 8192;
  options.worker_idle = Seconds(0.05);
  const auto core = Admission::Start(options).value();
  constexpr int kThreads = 8;
  constexpr int kDrains = 3;
  std::atomic<int> decided = 0;
  std::atomic<int> unknown = 0;
  ParallelFor(120, kThreads, [&](size_t i) {
    if (i % 40 == 20) {
      EXPECT_TRUE(core->registry().Drain().ok());
      // A resume fails for as long as a GPU is lost.
      for (int tries = 0; !core->registry().Resume().ok() && tries < 100; ++tries) disturb(10);
    }
    disturb(i);
    const size_t bound = 50 + i % 30;
    v1::AdmitRequest request = Request(SmallPtx(".maxntid " + std::to_string(bound)));
    request.mutable_launch()->set_confirm(i % 10 == 0);
    v1::Decision decision = Decide(*core, request);
    unknown += decision == v1::DECISION_UNKNOWN ? 1 : 0;
    for (int tries = 0; decision == v1::DECISION_UNKNOWN && tries < 1000; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      decision = Decide(*core, request);
    }
    decided += decision == (bound >= 64 ? v1::DECISION_ADMIT : v1::DECISION_REJECT) ? 1 : 0;
  });
  EXPECT_EQ(decided, 120);
  // A thread waits for a decision before it goes on, so each drain costs it one request at most.
  EXPECT_LE(unknown, kDrains * kThreads);
  EXPECT_GT(core->cache_usage().evictions, 0);
  EXPECT_LE(core->cache_usage().bytes, 8192);
}

TEST(Admission, StaysRightThroughEvictionsAndDrains) {
  Churn({.profiles = {"h100-sxm"}}, [](size_t) {});
}

TEST(Admission, StaysRightOnTheTestDriverWhileAnotherGpuComesAndGoes) {
  const std::filesystem::path folder = ::testing::TempDir() + "gpus-" + std::to_string(getpid());
  std::filesystem::create_directories(folder);
  const std::string machine = ReadFile(kTestData / "two_fake_gpus.json").value();
  std::mutex mutex;
  const auto set_fault = [&](std::string_view fault) {
    const std::scoped_lock lock(mutex);
    const std::string text =
        absl::StrReplaceAll(machine, {{"PTXAS", FindPtxas()}, {"FAULT", fault}});
    ASSERT_TRUE(ReplaceFile(folder / "control.json", text).ok());
  };
  set_fault("");
  setenv("FAKE_GPUS", folder.c_str(), 1);
  setenv("LD_LIBRARY_PATH", (ProgramFolder() / "../fakes").c_str(), 1);
  unsetenv("CUDA_VISIBLE_DEVICES");
  Churn({.poll_interval = Seconds(0.05)}, [&](size_t i) {
    if (i % 40 == 0) set_fault("lost");
    if (i % 40 == 10) set_fault("");
  });
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace launchgate
