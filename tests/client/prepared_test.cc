// Prepared checks against a real daemon.

#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <map>
#include <thread>

#include "absl/strings/str_split.h"
#include "google/protobuf/json/json.h"
#include "launchgate/client.h"
#include "lib/base/parallel.h"
#include "tests/c_library.h"
#include "tests/fixtures.h"

namespace {
thread_local size_t allocations = 0;
}  // namespace

#ifndef __SANITIZE_ADDRESS__
// The library's operator delete frees these.
[[gnu::noinline]] void* operator new(size_t size) {
  ++allocations;
  return std::malloc(size);
}
#endif

namespace launchgate {
namespace {

class Prepared : public ::testing::Test {
 protected:
  void SetUp() override { Start(); }
  void TearDown() override {
    Stop();
    std::filesystem::remove(log_);
  }

  void Start() {
    std::string program = ProgramFolder() / "launchgated";
    std::string listen = "--listen=" + address_;
    std::string profile = "--profile=h100-sxm,t4,a100-80gb,l4,b200,sm_120";
    std::string metrics = "--metrics-listen=off";
    std::string log = "--decision-log=" + log_;
    std::array<char*, 6> argv = {program.data(), listen.data(), profile.data(), metrics.data(),
                                 log.data()};
    ASSERT_EQ(posix_spawn(&pid_, argv[0], nullptr, nullptr, argv.data(), environ), 0);
  }

  void Stop() const {
    if (pid_ == 0) return;  // Process id 0 would signal the whole process group.
    kill(pid_, SIGTERM);
    waitpid(pid_, nullptr, 0);
  }

  static bool BecomesInvalid(const PreparedKernel& kernel) {
    for (int i = 0; i < 3000 && kernel.valid(); ++i)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return kernel.Check({}).decision == v1::DECISION_UNKNOWN;
  }

  pid_t pid_ = 0;
  const std::string address_ = "unix:/tmp/launchgate-test-" + std::to_string(getpid());
  const std::string log_ = "/tmp/launchgate-test-" + std::to_string(getpid()) + ".jsonl";
  const Client client_ =
      Client::Connect(address_, {.reconnect_for = std::chrono::seconds(30)}).value();
};

// All that the C library's result and a verdict have in common.
void ExpectSame(const launchgate_result& result, const v1::Verdict& verdict) {
  EXPECT_EQ(static_cast<int>(result.decision), verdict.decision());
  EXPECT_EQ(result.reason, verdict.reason());
  EXPECT_EQ(result.driver_error, verdict.driver_error());
  const auto figure = [](bool known, uint64_t value) { return known ? value : LAUNCHGATE_UNSET; };
  const v1::Occupancy& occupancy = verdict.occupancy();
  const v1::Residency& residency = verdict.residency();
  EXPECT_EQ(result.blocks_per_sm, figure(occupancy.has_blocks_per_sm(), occupancy.blocks_per_sm()));
  EXPECT_EQ(result.active_clusters,
            figure(residency.has_active_clusters(), residency.active_clusters()));
  EXPECT_EQ(result.resident_blocks,
            figure(residency.has_resident_blocks(), residency.resident_blocks()));
  ASSERT_EQ(result.violation_count, verdict.violations_size());
  for (int i = 0; i < verdict.violations_size(); ++i) {
    const launchgate_violation& ours = result.violations[i];
    const v1::Violation& daemons = verdict.violations(i);
    EXPECT_EQ(launchgate_code_name(ours.code), v1::Code_Name(daemons.code()));
    EXPECT_EQ(static_cast<int>(ours.scope), daemons.scope());
    // A negative carveout is the one figure with a sign, and a verdict's others stop at 2^63 - 1.
    if (daemons.requested() != INT64_MAX) {
      EXPECT_EQ(static_cast<int64_t>(ours.requested), daemons.requested());
    }
    EXPECT_EQ(ours.limit, daemons.limit());
  }
}

TEST_F(Prepared, AnswersEqualTheDaemonsOnAllConformanceData) {
  std::map<std::pair<std::filesystem::path, std::string>, v1::AdmitBatchRequest> by_kernel;
  for (const char* set : {"conformance/recorded", "conformance/reported"}) {
    const std::string lines = ReadFile(kTestData / set / "launches.jsonl").value();
    for (const std::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
      v1::Launch launch;
      ASSERT_TRUE(google::protobuf::json::JsonStringToMessage(line, &launch,
                                                              {.ignore_unknown_fields = true})
                      .ok());
      // Each line starts {"module":"PATH".
      const std::vector<std::string_view> quoted = absl::StrSplit(line, '"');
      *by_kernel[{kTestData / set / quoted[3], launch.kernel()}].add_items()->mutable_launch() =
          launch;
    }
  }
  int compared = 0;
  const auto compare = [&](const Module& module, const std::string& name,
                           v1::AdmitBatchRequest batch, const std::string& device) {
    const PreparedKernel kernel = client_.Prepare(module, name, device).value();
    const CKernel c_kernel = OpenBlob(client_.PrepareBlob(module, name, device).value().blob());
    batch.set_device(device);
    v1::AdmitBatchResponse daemons;
    ASSERT_TRUE(client_.AdmitBatch({&module, 1}, batch, &daemons).ok());
    for (int i = 0; i < batch.items_size(); ++i, ++compared) {
      const v1::Launch& launch = batch.items(i).launch();
      const v1::Verdict& expected = daemons.verdicts(i);
      ASSERT_EQ(kernel.Explain(launch).value().SerializeAsString(), expected.SerializeAsString())
          << expected.summary();
      const LaunchSpec spec = ParseLaunch(launch).value();
      const Assessment quick = kernel.Check(spec);
      ASSERT_EQ(quick.decision, expected.decision());
      ASSERT_EQ(quick.driver_error, expected.driver_error());
      launchgate_result result;
      EXPECT_EQ(CheckInC(c_kernel, spec, &result), expected.decision() == v1::DECISION_ADMIT);
      ExpectSame(result, expected);
      ASSERT_FALSE(HasFailure()) << expected.summary();
    }
  };
  for (const auto& [name, batch] : by_kernel) {
    const Module module = Module::FromFile(name.first).value();
    compare(module, name.second, batch, "h100-sxm");
    if (name.first.parent_path().parent_path().filename() != "reported") continue;
    for (const char* other : {"t4", "a100-80gb", "l4", "b200", "sm_120"}) {
      compare(module, name.second, batch, other);
    }
  }
  EXPECT_EQ(compared, 18490 + 6 * 21);
}

TEST_F(Prepared, ABlobGoesStaleWithItsDevicesGeneration) {
  const Module module(SmallPtx());
  const v1::PrepareKernelResponse first = client_.PrepareBlob(module, "k").value();
  const CKernel kernel = OpenBlob(first.blob());
  const auto update = [&] {
    const uint64_t generation = client_.ListDevices().value().devices(0).generation();
    return launchgate_kernel_update(kernel.get(), generation, LAUNCHGATE_UNSET);
  };
  EXPECT_TRUE(update());
  EXPECT_TRUE(CheckInC(kernel, {}, nullptr));

  ASSERT_TRUE(client_.Drain().ok());
  EXPECT_FALSE(update());
  const v1::PrepareKernelResponse drained = client_.PrepareBlob(module, "k").value();
  EXPECT_EQ(drained.blob(), "");
  EXPECT_THAT(drained.reason(), ::testing::HasSubstr("drained"));

  ASSERT_TRUE(client_.Resume().ok());
  EXPECT_FALSE(launchgate_kernel_update(kernel.get(), first.device().generation(), 0));
  launchgate_result result;
  EXPECT_FALSE(CheckInC(kernel, {}, &result));
  EXPECT_EQ(result.decision, LAUNCHGATE_UNKNOWN);
  EXPECT_TRUE(CheckInC(OpenBlob(client_.PrepareBlob(module, "k").value().blob()), {}, nullptr));
  EXPECT_TRUE(absl::IsInvalidArgument(client_.PrepareBlob(module, "k", "all").status()));
}

TEST_F(Prepared, AClientNamesItsTenantOrAnother) {
  const Client ours =
      Client::Connect(address_,
                      {.reconnect_for = std::chrono::seconds(30), .tenant = "a", .job = "1"})
          .value();
  const Module module(SmallPtx());
  const auto launch = Parse<v1::Launch>("grid: 0 block: 1");
  ASSERT_TRUE(ours.For("b", "\xff").Admit(module, launch).ok());
  v1::AdmitBatchRequest batch;
  *batch.add_items()->mutable_launch() = launch;
  batch.set_job("2");
  v1::AdmitBatchResponse response;
  ASSERT_TRUE(ours.AdmitBatch({&module, 1}, batch, &response).ok());
  Stop();
  const std::vector<std::string> lines =
      absl::StrSplit(ReadFile(log_).value(), '\n', absl::SkipEmpty());
  EXPECT_THAT(lines, ::testing::ElementsAre(::testing::HasSubstr(R"("tenant":"b","job":"\\xff")"),
                                            ::testing::HasSubstr(R"("tenant":"a","job":"2")")));
  Start();
  ASSERT_TRUE(client_.ListDevices().ok());
}

TEST_F(Prepared, ChecksFromManyThreadsWithNoAllocation) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "ASan has an operator new of its own";
#endif
  const PreparedKernel kernel = client_.Prepare(Module(SmallPtx(".maxntid 256")), "").value();
  ASSERT_GT(allocations, 0);
  ParallelFor(4, 4, [&](size_t) {
    const size_t before = allocations;
    int admitted = 0;
    for (uint32_t threads = 0; threads < 5000; ++threads) {
      const LaunchSpec launch{
          .grid = {64}, .block = {threads}, .cluster = {2}, .cooperative = true};
      admitted += kernel.Check(launch).decision == v1::DECISION_ADMIT ? 1 : 0;
    }
    EXPECT_EQ(allocations, before);
    EXPECT_EQ(admitted, 256);
  });
}

TEST_F(Prepared, GoesUnknownOnADrainAndOnARestart) {
  const Module module(SmallPtx());
  const PreparedKernel first = client_.Prepare(module, "k").value();
  EXPECT_EQ(first.Check({}).decision, v1::DECISION_ADMIT);
  ASSERT_TRUE(client_.Drain().ok());
  EXPECT_TRUE(BecomesInvalid(first));
  ASSERT_TRUE(client_.Resume().ok());

  const PreparedKernel second = client_.Prepare(module, "k").value();
  EXPECT_EQ(second.Check({}).decision, v1::DECISION_ADMIT);
  Stop();
  EXPECT_TRUE(BecomesInvalid(second));
  Start();
  EXPECT_EQ(client_.Prepare(module, "k").value().Check({}).decision, v1::DECISION_ADMIT);
}

}  // namespace
}  // namespace launchgate
