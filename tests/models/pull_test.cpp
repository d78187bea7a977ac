#include <gtest/gtest.h>

#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

TEST(StreamingPull, BufferedMessagesExpireUnlessTheirLeasesAreExtended) {
  const auto duplicates = [](const char* service_time, bool extended) {
    return figures_of_preset("pubsub-streaming-pull", {{"publisher.rate", 0},
                                                       {"publisher.backlog", 2},
                                                       {"consumer.concurrency", 1},
                                                       {"consumer.service_time", service_time},
                                                       {"consumer.lease.extend_buffered", extended}})["duplicates"];
  };
  EXPECT_EQ(duplicates("9.9s", false), 0);
  EXPECT_GE(duplicates("10.1s", false), 1);
  EXPECT_GE(duplicates("40s", false), 4);
  EXPECT_EQ(duplicates("40s", true), 0);
}

TEST(StreamingPull, ALargeBufferOutlivesItsLeasesAndTheBacklogStays) {
  const auto after = [](const char* time) { return figures_of_preset("buffer-outlives-leases", {{"duration", time}}); };
  const Row first_hour = after("1h");
  EXPECT_EQ(first_hour["duplicates_deadline"], 0);
  EXPECT_LT(first_hour["pending"], 10'000);
  // Of 3 runs a second, half a one is spare. Repeats take that, and at first little more.
  const Row third_hour = after("3h");
  const double repeats_per_second = third_hour["duplicates_deadline"] / 7200;
  EXPECT_GT(repeats_per_second, 0.5);
  EXPECT_LT(repeats_per_second, 1);
  EXPECT_GT(third_hour["pending"], 10'000);
  EXPECT_GT(after("6h")["pending"], third_hour["pending"]);

  const Row small = figures_of_preset("buffer-outlives-leases", {{"consumer.max_outstanding", 100}});
  EXPECT_LT(small["pending"], 10);
  EXPECT_EQ(small["duplicates_deadline"], 0);
}

TEST(StreamingPull, OneClientRepeatsNothingUntilItHoldsMoreThanAnHoursWork) {
  const auto repeats = [](int backlog) {
    return figures_of_preset("buffer-outlives-leases", {{"duration", "3h"},
                                                        {"publisher.backlog", backlog},
                                                        {"consumer.instances", 1},
                                                        {"consumer.concurrency", 3}})["duplicates_deadline"];
  };
  EXPECT_EQ(repeats(10'000), 0);
  EXPECT_GT(repeats(13'000), 1000);
}

TEST(StreamingPull, LateSubscribersHelpOnlyIfTheFirstHoldsLittle) {
  EXPECT_NEAR(figures_of_preset("late-subscribers")["last_ack_s"], 600, 2);
  const Overrides one_at_a_time{{"first.max_outstanding", 1}, {"others.max_outstanding", 1}};
  EXPECT_NEAR(figures_of_preset("late-subscribers", one_at_a_time)["last_ack_s"], 240, 3);
}

TEST(Pull, ABacklogDrainsAsShuffledBlocksButEachOrderingKeyInOrder) {
  for (const char* delivery : {"pull", "streaming-pull"}) {
    double reordered = 0;
    for (int seed = 1; seed <= 10; ++seed) {
      reordered +=
          figures_of_preset("backlog-drain", {{"subscription.delivery", delivery}, {"seed", seed}})["reordered_pct"] /
          10;
    }
    EXPECT_NEAR(reordered, 90, 4) << delivery;
    // Within a block, a message comes straight after the one published before it.
    const std::vector<double> order =
        trace_of(Scenario::load("backlog-drain", {{"subscription.delivery", delivery}})).find("sequence")->numbers;
    int num_following = 0;
    for (std::size_t row = 1; row < order.size(); ++row) num_following += order[row] == order[row - 1] + 1 ? 1 : 0;
    EXPECT_GT(num_following, 900) << delivery;
    const Row ordered =
        figures_of_preset("backlog-drain", {{"subscription.delivery", delivery}, {"subscription.ordering", true}});
    EXPECT_EQ(ordered["key_reordered_pct"], 0);
    EXPECT_GT(ordered["reordered_pct"], 50);
  }
}

TEST(StreamingPull, PoisonFillsTheSlotsUnlessItBacksOffOrIsDeadLettered) {
  EXPECT_LT(figures_of_preset("poison-messages")["acked"], 600);
  EXPECT_GT(figures_of_preset("poison-messages", {{"subscription.retry.min_backoff", "10s"}})["acked"], 5500);
  const Row dead_lettering = figures_of_preset("poison-messages", {{"subscription.dead_letter.max_attempts", 5}});
  EXPECT_GT(dead_lettering["acked"], 5500);
  EXPECT_NEAR(dead_lettering["duplicates_nack"], 4 * dead_lettering["dead_lettered"], 8);
}

TEST(Ordering, AFailureBringsBackTheLaterMessagesOfItsKey) {
  const Row row = figures_of(R"(
publisher = { rate = 0, backlog = 200 }
subscription = { delivery = "streaming-pull", ordering = true, latency = "1ms" }
consumer = { max_outstanding = 10, concurrency = 10, service_time = "10ms", nack_probability = 0.1 }
)");
  EXPECT_GT(row["duplicates_ordering"], row["duplicates_nack"]);
  EXPECT_EQ(row["key_reordered_pct"], 0);
  EXPECT_EQ(row["acked"], 200);
}

TEST(ExactlyOnce, RefusesALateAckThatWouldOtherwiseCount) {
  const std::string slow = R"(
messages = 1
drain_limit = "10min"
subscription = { delivery = "streaming-pull", ack_deadline = "10s" }
consumer = { concurrency = 10, service_time = "15s" }
)";
  EXPECT_EQ(figures_of(slow)["acked"], 1);
  EXPECT_EQ(figures_of(slow)["duplicates"], 1);
  EXPECT_EQ(figures_of(slow, {{"subscription.exactly_once", true}})["acked"], 0);
  EXPECT_EQ(figures_of(slow, {{"subscription.exactly_once", true}, {"consumer.lease.max", "1h"}})["duplicates"], 0);
}

}  // namespace
}  // namespace latecomer::testing
