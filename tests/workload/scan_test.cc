// The scanner's limits and its parts that the command line cannot reach alone.

#include "launchgate/scan.h"

#include "lib/base/parallel.h"
#include "lib/workload/kernel_list.h"
#include "lib/workload/scan/buffer_pool.h"
#include "tests/fixtures.h"
#include "tests/fuzz/workload_targets.h"

namespace launchgate {
namespace {

using ::testing::HasSubstr;

const std::string kShipped = kTestData / "shipped";

TEST(Scan, EndsAtEachLimit) {
  const auto error = [](const ScanLimits& limits) {
    const absl::Status status = ScanWorkload({kShipped}, {.limits = limits}).status();
    EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
    return std::string(status.message());
  };
  EXPECT_THAT(error({.entries = 10}), HasSubstr("over 10 files"));
  EXPECT_THAT(error({.expanded_bytes = 10000}), HasSubstr("expand to over"));
  EXPECT_THAT(error({.free_expanded_bytes = 0, .expansion = 0}), HasSubstr("expand to over"));
  EXPECT_THAT(error({.kept_bytes = 1000}), HasSubstr("names and facts"));
}

TEST(Scan, AnImageThatIsTooLargeLeavesItsPartUnread) {
  const v1::Workload workload =
      ScanWorkload({kShipped + "/libgap.so"}, {.limits = {.image_bytes = 1000}}).value();
  EXPECT_THAT(workload.parts(0).error(), HasSubstr("over the limit"));
}

TEST(Scan, EndsOnceItIsCancelled) {
  std::atomic<bool> cancelled = false;
  const ScanOptions options{.on_progress = [&](const ScanProgress&) { cancelled = true; },
                            .cancelled = &cancelled};
  const absl::Status status = ScanWorkload({kShipped}, options).status();
  EXPECT_TRUE(absl::IsCancelled(status)) << status;
  EXPECT_FALSE(FoundNoGpuCode(status));
}

TEST(Scan, GivesTheSameFactsEveryTime) {
  const std::string first = ScanWorkload({kShipped}).value().SerializeAsString();
  for (int i = 0; i < 5; ++i) EXPECT_EQ(ScanWorkload({kShipped})->SerializeAsString(), first);
}

TEST(BufferPool, LendsNoMoreThanItsBoundButForOneLargerBuffer) {
  constexpr size_t kMiB = 1 << 20;
  BufferPool pool(8 * kMiB);
  std::atomic<size_t> lent = 0;
  ParallelFor(400, 8, [&](size_t i) {
    const size_t bytes = i % 50 == 0 ? 20 * kMiB : (i % 5 + 1) * kMiB;
    const BufferPool::Buffer buffer = pool.Borrow(bytes);
    buffer.get()[bytes - 1] = 1;
    const size_t now = lent += bytes;
    EXPECT_TRUE(now <= 8 * kMiB || now == bytes) << now;
    std::this_thread::yield();
    lent -= bytes;
  });
}

TEST(KernelNames, APointerIsNoWildcard) {
  for (const char* glob : {"*gemm*", "gemm<*>", "gemm<128, *>", "gemm<128*", "k?", "f(float*)*"}) {
    EXPECT_TRUE(IsKernelGlob(glob)) << glob;
  }
  for (const char* name :
       {"gemm", "scale<float*>", "f(float const*, char**)", "g(void (*)(int))"}) {
    EXPECT_FALSE(IsKernelGlob(name)) << name;
  }
}

TEST(KernelNames, TheBuildsOwnNamespacesAreLeftOut) {
  EXPECT_EQ(WithoutBuildNamespaces("cub::CUB_300102_SM_750::scan<thrust::_V_300201_SM_900::plus>"),
            "cub::scan<thrust::plus>");
  EXPECT_EQ(WithoutBuildNamespaces("CUB_1_0::own::CUB_200"), "CUB_1_0::own::CUB_200");
}

TEST(KernelNames, OneThatStandsForTerabytesIsCut) {
  // Each argument is a pair of the one before it.
  std::string name = "_Z1f1AIiiE";
  for (const char before : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    absl::StrAppend(&name, "S_IS", std::string(1, before), "_S", std::string(1, before), "_E");
  }
  EXPECT_THAT(Demangle(name), ::testing::EndsWith("..."));
}

TEST(Fuzzing, EveryKeptInputPassesEveryWorkloadTarget) {
  int inputs = 0;
  for (const char* folder : {"fuzz", "built", "shipped"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(kTestData / folder)) {
      if (!file.is_regular_file()) continue;
      const std::string input = ReadFile(file.path()).value();
      for (const auto target :
           {fuzz::scan, fuzz::request, fuzz::name, fuzz::image, fuzz::listing, fuzz::entry}) {
        EXPECT_TRUE(target(input)) << file.path();
      }
      ++inputs;
    }
  }
  EXPECT_GT(inputs, 30);
}

}  // namespace
}  // namespace launchgate
