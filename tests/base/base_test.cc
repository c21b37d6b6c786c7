#include "lib/base/address.h"
#include "lib/base/text.h"
#include "tests/fixtures.h"

namespace launchgate {
namespace {

TEST(Printable, KeepsTextAndEscapesTheRest) {
  EXPECT_EQ(Printable("données 'a' <b>"), "données 'a' <b>");
  EXPECT_EQ(Printable("a\n\x1b[2J\x7f"), "a\\x0a\\x1b[2J\\x7f");
  EXPECT_EQ(Printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(Printable("\xff"), "\\xff");
  EXPECT_EQ(Printable("aé", 2), "a\\xc3...");
}

TEST(Version, IsMajorDotMinor) {
  EXPECT_EQ(ParseVersion("12.4"), 124);
  for (const char* text : {"12", "12.", "-1.0", "1.2.3", "sm_90", " 9.0"})
    EXPECT_EQ(ParseVersion(text), 0) << text;
}

TEST(Address, OnlyLiteralLoopbackCounts) {
  for (const char* host : {"127.0.0.1", "127.9.9.9", "[::1]", "localhost"})
    EXPECT_TRUE(IsLoopback(host));
  for (const char* host : {"0.0.0.0", "[::]", "127.0.0.1.example"}) EXPECT_FALSE(IsLoopback(host));
  EXPECT_EQ(UnixPath("unix:///a/b"), "/a/b");
  EXPECT_FALSE(ParseHostPort("host:65536").has_value());
}

TEST(Text, AnAbridgedTextKeepsWholeCharactersAtBothEnds) {
  EXPECT_EQ(Abridged("abcdef", 6), "abcdef");
  EXPECT_EQ(Abridged("abcdefg", 6), "abc...efg");
  EXPECT_EQ(Abridged("éééééé", 6), "é...éé");
}

}  // namespace
}  // namespace launchgate
