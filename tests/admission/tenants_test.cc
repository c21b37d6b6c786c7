// The tenants' counters and the decision log, from many threads.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "google/protobuf/json/json.h"
#include "lib/admission/decision_log.h"
#include "lib/admission/tenant_stats.h"
#include "lib/base/json.h"
#include "lib/base/parallel.h"
#include "tests/fixtures.h"

namespace launchgate {
namespace {

std::vector<std::string> Labels(TenantStats& tenants, Clock::time_point now) {
  std::vector<std::string> labels;
  for (const auto& tenant : tenants.Collect(now)) labels.push_back(tenant->label);
  return labels;
}

TEST(Tenants, NoRaceGetsMoreNamedThanTheBoundOrLosesAVerdict) {
  TenantStats tenants(5);
  ParallelFor(2000, 8, [&](size_t i) {
    tenants.Find(absl::StrCat("t", i % 40))->verdicts[v1::DECISION_ADMIT].Add();
    if (i % 100 == 0) tenants.Collect(Clock::now());
  });
  uint64_t total = 0;
  const auto all = tenants.Collect(Clock::now());
  for (const auto& tenant : all) total += tenant->verdicts[v1::DECISION_ADMIT].value();
  EXPECT_EQ(all.size(), 5 + 2);
  EXPECT_EQ(total, 2000);
}

TEST(Tenants, AnIdleOneGivesUpItsPlace) {
  TenantStats tenants(2);
  const Clock::time_point start = Clock::now();
  for (const char* name : {"busy", "idle"}) tenants.Find(name)->verdicts[1].Add();
  EXPECT_EQ(tenants.Find("late")->label, "other");
  EXPECT_EQ(Labels(tenants, start).size(), 4);
  tenants.Find("busy")->verdicts[1].Add();
  EXPECT_EQ(Labels(tenants, start + TenantStats::kLongestIdle / 2).size(), 4);
  EXPECT_THAT(Labels(tenants, start + TenantStats::kLongestIdle),
              ::testing::UnorderedElementsAre("none", "other", "busy"));
  EXPECT_EQ(tenants.Find("late")->label, "late");
}

TEST(Tenants, ARejectedOneTakesThePlaceOfOneThatIsNot) {
  TenantStats tenants(2);
  const Clock::time_point start = Clock::now();
  tenants.FindRejected("first", start);
  tenants.Find("admitted");
  EXPECT_EQ(tenants.FindRejected("second", start + std::chrono::minutes(1))->label, "second");
  EXPECT_EQ(tenants.Find("admitted")->label, "other");
  EXPECT_EQ(tenants.FindRejected("third", start + std::chrono::minutes(2))->label, "other");
  EXPECT_EQ(tenants.FindRejected("third", start + TenantStats::kRejectKeepsPlace)->label, "third");
  EXPECT_THAT(Labels(tenants, start),
              ::testing::UnorderedElementsAre("none", "other", "second", "third"));
  EXPECT_EQ(TenantStats(0).FindRejected("any", start)->label, "other");
}

TEST(DecisionLog, AFloodUnderManyNamesLeavesATenantItsFirstLines) {
  ToJson(Parse<v1::DecisionLogLine>("time {}"));
  const auto log =
      DecisionLog::Open({.decision_log = "/dev/null", .decision_log_lines = 20}).value();
  for (int i = 0; i < 100; ++i) {
    log->Add(absl::StrCat("flood ", i), std::vector<v1::DecisionLogLine>(20), 0);
  }
  EXPECT_EQ(log->dropped(), 50 * (20 - 5));
  EXPECT_EQ(log->Room("quiet"), 5);
}

TEST(DecisionLog, EveryLineIsWrittenOrCounted) {
  const std::string path = TemporaryFolder() / absl::StrCat("launchgate-decisions-", getpid());
  // Protobuf builds its descriptors under locks that TSan cannot see.
  ToJson(Parse<v1::DecisionLogLine>("time {}"));
  auto log = DecisionLog::Open({.decision_log = path, .decision_log_lines = 100}).value();
  ParallelFor(400, 8, [&](size_t i) {
    log->Add(i % 2 == 0 ? "a" : "b", std::vector<v1::DecisionLogLine>(3), /*left_out=*/1);
  });
  EXPECT_EQ(log->Room("a"), 0);
  EXPECT_EQ(log->Room("c"), 100);
  log.reset();

  uint64_t written = 0;
  uint64_t dropped = 0;
  for (const std::string_view text :
       absl::StrSplit(ReadFile(path).value(), '\n', absl::SkipEmpty())) {
    v1::DecisionLogLine line;
    ASSERT_TRUE(google::protobuf::json::JsonStringToMessage(text, &line).ok()) << text;
    written += line.dropped() == 0 ? 1 : 0;
    dropped += line.dropped();
  }
  std::filesystem::remove(path);
  EXPECT_EQ(written, 200);
  EXPECT_EQ(dropped, 1400);
}

}  // namespace
}  // namespace launchgate
