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
  void TearDown() override { Stop(); }

  void Start() {
    std::string program = ProgramFolder() / "launchgated";
    std::string listen = "--listen=" + address_;
    std::string profile = "--profile=h100-sxm";
    std::string metrics = "--metrics-listen=off";
    std::array<char*, 5> argv = {program.data(), listen.data(), profile.data(), metrics.data()};
    ASSERT_EQ(posix_spawn(&pid_, argv[0], nullptr, nullptr, argv.data(), environ), 0);
  }

  void Stop() const {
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
  const Client client_ =
      Client::Connect(address_, {.reconnect_for = std::chrono::seconds(30)}).value();
};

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
  for (const auto& [name, batch] : by_kernel) {
    const Module module = Module::FromFile(name.first).value();
    const PreparedKernel kernel = client_.Prepare(module, name.second).value();
    v1::AdmitBatchResponse daemons;
    ASSERT_TRUE(client_.AdmitBatch({&module, 1}, batch, &daemons).ok());
    for (int i = 0; i < batch.items_size(); ++i, ++compared) {
      const v1::Launch& launch = batch.items(i).launch();
      const v1::Verdict& expected = daemons.verdicts(i);
      ASSERT_EQ(kernel.Explain(launch).value().SerializeAsString(), expected.SerializeAsString())
          << expected.summary();
      const Assessment quick = kernel.Check(ParseLaunch(launch).value());
      ASSERT_EQ(quick.decision, expected.decision());
      ASSERT_EQ(quick.driver_error, expected.driver_error());
    }
  }
  EXPECT_EQ(compared, 18490 + 21);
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
