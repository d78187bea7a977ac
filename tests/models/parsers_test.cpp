#include "tests/support/parsers.hpp"

#include <gtest/gtest.h>

#include <string>

namespace latecomer::testing {
namespace {

TEST(Parsers, AcceptOrdinaryInput) {
  EXPECT_TRUE(feed("quantity", "11m30s"));
  EXPECT_TRUE(feed("path", "topic.latency.p99=9ms"));
  EXPECT_TRUE(feed("target", "reordered_pct<=1"));
  EXPECT_TRUE(feed("scenario", "[[consumer]]\nname = 'a b'"));
}

TEST(Parsers, RefuseAwkwardInput) {
  EXPECT_FALSE(feed("quantity", "11e308w"));
  EXPECT_FALSE(feed("scenario", "a = " + std::string(100'000, '[')));
  EXPECT_FALSE(feed("dump", std::string(100'000, '[')));
  EXPECT_FALSE(feed("scenario", "\xD1\x80 = 1"));
  EXPECT_FALSE(feed("scenario", "[=]"));
  std::string dotted;
  for (int depth = 0; depth < 100'000; ++depth) dotted += "a.";
  EXPECT_FALSE(feed("scenario", dotted + "a = 1"));
}

}  // namespace
}  // namespace latecomer::testing
