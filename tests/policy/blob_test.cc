// What liblaunchgate_check makes of blobs and launches that are wrong.

#include "lib/policy/assess/blob.h"

#include <cmath>
#include <cstring>

#include "tests/c_library.h"
#include "tests/fixtures.h"
#include "tests/policy/draw.h"

namespace launchgate {
namespace {

// From a daemon on the h100-sxm profile, for a kernel with `.maxntid 256`.
std::string StoredBlob() { return ReadFile(kTestData / "blobs/version_1.blob").value(); }

launchgate_status StatusOf(std::string_view blob) {
  launchgate_status status = LAUNCHGATE_OK;
  const CKernel kernel = OpenBlob(blob, &status);
  EXPECT_EQ(kernel != nullptr, status == LAUNCHGATE_OK);
  return status;
}

TEST(Blob, OneOfVersion1StillOpens) {
  const CKernel kernel = OpenBlob(StoredBlob());
  launchgate_result result;
  EXPECT_TRUE(CheckInC(kernel, {.grid = {64}, .block = {256}, .cluster = {2}}, &result));
  EXPECT_EQ(result.blocks_per_sm, 8);
  EXPECT_EQ(result.active_clusters, 528);
  EXPECT_FALSE(CheckInC(kernel, {.block = {257}}, &result));
  ASSERT_EQ(result.violation_count, 1);
  EXPECT_STREQ(launchgate_code_name(result.violations[0].code), "CODE_THREADS_LAUNCH_BOUNDS");
  EXPECT_EQ(result.violations[0].limit, 256);
  EXPECT_EQ(result.violations[0].scope, LAUNCHGATE_SCOPE_ANY_GPU);
}

TEST(Blob, AnyCutOrChangedBitIsRefused) {
  const std::string blob = StoredBlob();
  for (size_t size = 0; size < blob.size(); ++size) {
    // A buffer of just this size, so that ASan sees a read past it.
    const std::vector<char> cut(blob.begin(), blob.begin() + size);
    EXPECT_EQ(StatusOf({cut.data(), size}),
              size < 4 ? LAUNCHGATE_NOT_A_BLOB : LAUNCHGATE_BLOB_DAMAGED);
  }
  EXPECT_EQ(StatusOf(blob + '\n'), LAUNCHGATE_BLOB_DAMAGED);
  for (size_t bit = 0; bit < 8 * blob.size(); ++bit) {
    std::string changed = blob;
    changed[bit / 8] ^= 1 << bit % 8;
    EXPECT_NE(StatusOf(changed), LAUNCHGATE_OK) << bit;
  }
}

TEST(Blob, ALaterVersionIsNamedAsSuch) {
  EXPECT_EQ(StatusOf(std::string_view("LGKB\2\0\0\0anything", 16)), LAUNCHGATE_BLOB_TOO_NEW);
  EXPECT_THAT(launchgate_status_text(LAUNCHGATE_BLOB_TOO_NEW), ::testing::HasSubstr("later"));
}

// Under the sanitisers this also shows that no figure overflows or divides by zero.
TEST(Blob, ForgedFiguresAreRefusedOrHarmless) {
  const std::string blob = StoredBlob();
  Draw draw;
  int opened = 0;
  int refused = 0;
  // The cluster table's cells, which come later, are all alike.
  for (size_t at = 8; at < 260; ++at) {
    for (const uint32_t value : {0U, 1U, 1U << 31, uint32_t{INT32_MAX}, UINT32_MAX}) {
      std::string forged = blob.substr(0, blob.size() - sizeof(uint64_t));
      std::memcpy(&forged[at], &value, sizeof value);
      const uint64_t checksum = BlobChecksum(forged);
      forged.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
      const CKernel kernel = OpenBlob(forged);
      ++(kernel != nullptr ? opened : refused);
      for (int i = 0; i < 20; ++i) {
        launchgate_result result;
        const bool admitted = CheckInC(kernel, ParseLaunch(draw.Launch()).value(), &result);
        ASSERT_EQ(admitted,
                  kernel != nullptr && result.violation_count == 0 && *result.reason == 0);
      }
    }
  }
  EXPECT_GT(opened, 300);
  EXPECT_GT(refused, 200);
}

TEST(CLibrary, WhatIsNoLaunchGetsNoVerdict) {
  const CKernel kernel = OpenBlob(StoredBlob());
  const auto fault = [&](const auto& change) -> std::string {
    launchgate_launch launch = ToC(LaunchSpec{});
    launchgate_contract contract = ToC(ContractSpec{});
    launch.contract = &contract;
    change(launch, contract);
    launchgate_result result;
    const bool admitted = launchgate_check(kernel.get(), &launch, &result);
    EXPECT_EQ(result.decision, admitted ? LAUNCHGATE_ADMIT : LAUNCHGATE_INVALID);
    return result.reason;
  };
  using ::testing::HasSubstr;
  EXPECT_EQ(fault([](auto& l, auto&) { l.driver_branch = 535; }), "");
  EXPECT_THAT(fault([](auto& l, auto&) { l = {}; }), HasSubstr("struct_size"));
  EXPECT_THAT(fault([](auto&, auto& c) { c.struct_size += 8; }), HasSubstr("struct_size"));
  EXPECT_THAT(fault([](auto& l, auto&) { l.driver_cuda_version = 12040; }), HasSubstr("124"));
  EXPECT_THAT(fault([](auto& l, auto&) { l.driver_branch = 12; }), HasSubstr("535"));
  EXPECT_THAT(fault([](auto& l, auto&) { l.driver_branch = l.driver_cuda_version = 535; }),
              HasSubstr("not both"));
  EXPECT_THAT(fault([](auto&, auto& c) { c.rank = 4; }), HasSubstr("rank"));
  EXPECT_THAT(fault([](auto&, auto& c) { c.min_occupancy = NAN; }), HasSubstr("fraction"));
  EXPECT_THAT(fault([](auto&, auto& c) { c.exact_block[0] = 64; }), HasSubstr("axis of 0"));
  EXPECT_FALSE(launchgate_check(kernel.get(), nullptr, nullptr));
  EXPECT_STREQ(launchgate_code_name(-1), "CODE_UNSPECIFIED");
}

TEST(CLibrary, ADriversBranchIsJudgedAsItsCudaVersion) {
  launchgate_launch launch = ToC(LaunchSpec{});
  launch.driver_branch = 470;
  launchgate_result result;
  EXPECT_FALSE(launchgate_check(OpenBlob(StoredBlob()).get(), &launch, &result));
  EXPECT_STREQ(launchgate_code_name(result.violations[0].code), "CODE_DRIVER_VERSION");
  EXPECT_EQ(result.violations[0].requested, 114);
}

}  // namespace
}  // namespace launchgate
