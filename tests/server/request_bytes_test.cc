#include "server/request_bytes.h"

#include <filesystem>

#include "gtest/gtest.h"
#include "lib/base/file.h"
#include "tests/fuzz/server_targets.h"

namespace launchgate {
namespace {

std::string BatchOfEmptyItems(int items) {
  v1::AdmitBatchRequest request;
  for (int i = 0; i < items; ++i) request.add_items();
  return request.SerializeAsString();
}

absl::StatusOr<bool> ParseGzip(std::string_view packed, uint64_t most_arena_bytes) {
  google::protobuf::Arena arena;
  grpc::ByteBuffer sent = fuzz::Received(packed, GRPC_COMPRESS_GZIP);
  return ParseWithin(sent, most_arena_bytes,
                     *google::protobuf::Arena::Create<v1::AdmitBatchRequest>(&arena));
}

TEST(RequestBytes, CountingStopsSoonAfterItsLimit) {
  grpc::ByteBuffer sent =
      fuzz::Received(fuzz::Gzipped(std::string(16 << 20, ' ')), GRPC_COMPRESS_GZIP);
  EXPECT_EQ(PlainSize(sent, 16 << 20), 16 << 20);
  EXPECT_GT(PlainSize(sent, 1 << 20), 1 << 20);
  EXPECT_LT(PlainSize(sent, 1 << 20), 2 << 20);
}

TEST(RequestBytes, AParseIsCutShortOnlyPastItsMemory) {
  const std::string packed = fuzz::Gzipped(BatchOfEmptyItems(200000));
  EXPECT_FALSE(ParseGzip(packed, 1 << 20).value());
  EXPECT_TRUE(ParseGzip(packed, 64 << 20).value());
}

TEST(RequestBytes, AWrongChecksumIsAnError) {
  std::string packed = fuzz::Gzipped(BatchOfEmptyItems(10));
  packed[packed.size() - 5] ^= 1;
  EXPECT_TRUE(absl::IsInternal(ParseGzip(packed, 1 << 20).status()));
}

TEST(RequestBytes, EveryKeptInputPassesTheFuzzTarget) {
  EXPECT_TRUE(fuzz::compressed(""));
  EXPECT_TRUE(fuzz::compressed(BatchOfEmptyItems(1000)));
  for (const auto& file : std::filesystem::directory_iterator(LAUNCHGATE_TESTDATA "/fuzz")) {
    EXPECT_TRUE(fuzz::compressed(ReadFile(file.path()).value())) << file.path();
  }
}

}  // namespace
}  // namespace launchgate
