// Handlers in whole simulations.
#include <gtest/gtest.h>

#include <cmath>

#include "sim/base/text.hpp"
#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

Override chain(const std::vector<std::string>& names) { return {"consumer.handlers", Node::list(names)}; }

const std::string disorderly = R"(
messages = 3000
[publisher]
rate = "200/s"
keys = 20
count = 3
[topic]
latency = { dist = "exponential", mean = "100ms" }
[consumer]
concurrency = 100
service_time = { dist = "exponential", mean = "10ms" }
updates = "append"
)";

TEST(HandlerCases, ApplyingAsReceivedLeavesMoreKeysStaleWithMoreReordering) {
  Row before = figures_of_preset("stale-updates", {{"publisher.burst.gap", "50ms"}});
  for (const char* gap : {"10ms", "1ms"}) {
    const Row row = figures_of_preset("stale-updates", {{"publisher.burst.gap", gap}});
    EXPECT_GT(row["key_reordered_pct"], before["key_reordered_pct"]);
    EXPECT_GT(row["wrong_states_pct"], before["wrong_states_pct"] + 5);
    before = row;
  }
}

TEST(HandlerCases, TheStaleShareMatchesTheory) {
  // Two updates 10 ms apart, each delayed exponentially with a mean of 10 ms, swap with probability 1 / 2e.
  const Row row = figures_of(R"(
messages = 40000
[publisher]
rate = "1000/s"
keys = 40000
burst = { size = 2, gap = "10ms", same_key = true }
[consumer]
concurrency = "unlimited"
service_time = { dist = "exponential", mean = "10ms" }
handlers = "apply"
)");
  EXPECT_NEAR(row["wrong_states_pct"], 50 / std::exp(1), 1.1);
}

TEST(HandlerCases, LastWriteWinsIsRightUntilSkewNearsTheGapBetweenUpdates) {
  const auto stale_pct = [](const char* skew) {
    return figures_of_preset("skewed-clocks", {{"publisher.clock_skew", skew}})["wrong_states_pct"];
  };
  EXPECT_EQ(stale_pct("0s"), 0);
  EXPECT_LT(stale_pct("1ms"), 2);
  EXPECT_GT(stale_pct("100ms"), 15);
  EXPECT_EQ(figures_of_preset("skewed-clocks", {{"publisher.key_affinity", true}})["wrong_states"], 0);
}

TEST(HandlerCases, TheShareOfProcessesThatFailFollowsTheReordering) {
  for (const char* gap : {"20ms", "40ms"}) {
    const Row row = figures_of_preset("strict-state-machine", {{"publisher.burst.gap", gap}, {"observe_at", "finish"}});
    // A process has five events, and fails if any of them is reordered.
    EXPECT_GT(row["handler_failures_pct"], 3 * row["key_reordered_pct"]);
    EXPECT_LT(row["handler_failures_pct"], 5.1 * row["key_reordered_pct"]);
    EXPECT_EQ(row["wrong_states"], row["handler_failures"]);
  }
  const Row guarded = figures_of_preset("strict-state-machine", {chain({"deduplicate", "resequence", "state-machine"}),
                                                                 {"consumer.resequence.timeout", "1min"}});
  EXPECT_EQ(guarded["handler_failures"], 0);
}

TEST(HandlerCases, ALargerResequencerTradesLatencyForOrder) {
  const auto with_capacity = [](int capacity) {
    return figures_of_preset(
        "small-buffers",
        {{"consumer.resequence.capacity", capacity}, {"consumer.deduplicate.capacity", 1}, {"observe_at", "finish"}});
  };
  Row before = with_capacity(0);
  EXPECT_DOUBLE_EQ(before["handler_late_pct"], before["reordered_pct"]);
  for (const int capacity : {1, 2, 5}) {
    const Row row = with_capacity(capacity);
    EXPECT_LT(row["handler_late"], before["handler_late"]);
    EXPECT_GT(row["added_latency_mean_ms"], before["added_latency_mean_ms"]);
    EXPECT_EQ(row["handler_memory_max"], capacity + 1);
    before = row;
  }
}

TEST(HandlerCases, DeduplicationMustRememberUntilTheCopyComes) {
  const Row forgetful = figures_of_preset("small-buffers");
  EXPECT_GT(forgetful["handler_repeats"], 0.7 * forgetful["duplicates"]);
  const Row ample = figures_of_preset("small-buffers", {{"consumer.deduplicate.capacity", 5000}});
  EXPECT_EQ(ample["handler_repeats"], 0);
  EXPECT_EQ(ample["handler_repeats_caught"], ample["duplicates"]);
}

TEST(HandlerCases, TheBrokersIdsMissARetriedPublish) {
  const auto by = [](const char* id) {
    return figures_of(disorderly, {chain({"deduplicate"}),
                                   {"consumer.deduplicate.by", id},
                                   {"publisher.lost_reply_probability", 0.05},
                                   {"subscription.duplicate_probability", 0.05}});
  };
  const Row row = by("broker-id");
  EXPECT_GT(row["handler_repeats"], 100);
  EXPECT_EQ(row["handler_repeats"], row["duplicates_publish_retry"]);
  EXPECT_EQ(by("application-id")["handler_repeats"], 0);
}

TEST(HandlerCases, MergingAndReplayingEndRightOnEveryBroker) {
  for (const std::string& broker : Scenario::load("ideal").address("topic.broker").setting->choices) {
    const auto with = [&](const char* handler) {
      return figures_of(disorderly, {chain({handler}),
                                     {"topic.broker", broker},
                                     {"publisher.latency", parse_value(R"({ dist = "exponential", mean = "50ms" })")},
                                     {"publisher.lost_reply_probability", 0.05},
                                     {"consumer.nack_probability", 0.02}});
    };
    EXPECT_GT(with("apply")["wrong_states"], 10) << broker;
    for (const char* handler : {"crdt", "replay", "workflow"})
      EXPECT_EQ(with(handler)["wrong_states"], 0) << broker << ' ' << handler;
  }
}

TEST(HandlerCases, ALostMessageIsWrongButAFilteredOneIsOnlyAGap) {
  const Row poisoned = figures_of(
      disorderly, {chain({"crdt"}), {"consumer.poison_share", 0.01}, {"subscription.dead_letter.max_attempts", 2}});
  EXPECT_GT(poisoned["wrong_states"], 0);
  EXPECT_LE(poisoned["wrong_states"], poisoned["dead_lettered"]);
  const Row filtered = figures_of(
      disorderly, {chain({"resequence"}), {"subscription.filter_share", 0.9}, {"consumer.resequence.timeout", "5s"}});
  EXPECT_EQ(filtered["wrong_states"], 0);
  EXPECT_NEAR(filtered["added_latency_p99_ms"], 5000, 25);
}

TEST(HandlerCases, ReplayIsRightAtACostThatSnapshotsAndCachesCut) {
  const Row whole = figures_of_preset("replayed-history");
  const Row snapshots = figures_of_preset("replayed-history", {{"consumer.replay.snapshot_every", 20}});
  EXPECT_EQ(whole["wrong_states"] + snapshots["wrong_states"], 0);
  // A key's history grows to 1,000 events, so the mean replay has about 500.
  EXPECT_NEAR(whole["replayed_steps"] / whole["handler_late"], 500, 50);
  EXPECT_NEAR(snapshots["replayed_steps"] / snapshots["handler_late"], 11, 3);
  const Row durable =
      figures_of_preset("replayed-history", {chain({"workflow"}), {"consumer.workflow.engine", "durable-functions"}});
  EXPECT_EQ(durable["wrong_states"], 0);
  EXPECT_NEAR(durable["replayed_steps"], 20 * 2e6, 4e5);
}

TEST(HandlerCases, TheDroppedShareFallsAsTheWatermarkLags) {
  Row before = figures_of_preset("late-for-the-window", {{"consumer.window.delay", "0ms"}});
  for (const char* delay : {"10ms", "20ms", "40ms"}) {
    const Row row = figures_of_preset("late-for-the-window", {{"consumer.window.delay", delay}});
    EXPECT_LT(row["handler_dropped_pct"], before["handler_dropped_pct"]);
    EXPECT_GT(row["added_latency_mean_ms"], before["added_latency_mean_ms"]);
    before = row;
  }
}

TEST(HandlerCases, WaitingTheWatermarkQuantileDropsThatShareFromTheSmallestWindows) {
  const Overrides settings{{"observe_at", "finish"}, {"messages", 20'000}};
  const Scenario scenario = scenario_of(disorderly, settings);
  const double wait = result_of(scenario).rows[0].figures["watermark_p99_ms"];
  const Scenario windowed = scenario.with({chain({"window"}),
                                           {"consumer.window.size", "1ms"},
                                           {"consumer.window.watermark_interval", "0s"},
                                           {"consumer.window.delay", text("{}ms", wait)}});
  EXPECT_NEAR(result_of(windowed).rows[0].figures["handler_dropped_pct"], 1, 0.1);
}

TEST(HandlerCases, ClaimsKeepWorkersApartAndOrphansAreTakenOver) {
  const Row unclaimed = figures_of_preset("claimed-jobs", {chain({"apply"})});
  EXPECT_GT(unclaimed["handler_overlaps"], 0);
  EXPECT_EQ(unclaimed["handler_overlaps"], unclaimed["overlapping"]);
  EXPECT_GT(unclaimed["handler_repeats"], 0);
  const Row claimed = figures_of_preset("claimed-jobs");
  EXPECT_EQ(claimed["handler_overlaps"] + claimed["handler_repeats"] + claimed["wrong_states"], 0);
  EXPECT_EQ(claimed["handler_takeovers"], 1);
  EXPECT_EQ(claimed["acked"], 4);
}

TEST(HandlerCases, AckingAJobThatAnotherHoldsLosesItInACrash) {
  const Row row = figures_of_preset("claimed-jobs", {{"consumer.claim.when_taken", "ack"}});
  EXPECT_EQ(row["acked"], 4);
  EXPECT_EQ(row["wrong_states"], 1);
}

TEST(HandlerCases, EveryChainHasTheSameColumnsAndLeavesTheOthersAlone) {
  const Row plain = figures_of(disorderly, {chain({"none"})});
  const Row applied = figures_of(disorderly, {chain({"apply"})});
  EXPECT_TRUE(std::isnan(plain["wrong_states"]));
  for (const std::string& name : Scenario::load("ideal").address("consumer.handlers").setting->choices) {
    if (name == "none") continue;
    const Row row = figures_of(disorderly, {chain({name})});
    EXPECT_EQ(row.cells().size(), applied.cells().size()) << name;
    for (const char* column : {"reordered_pct", "latency_p99_ms", "throughput"})
      EXPECT_NEAR(row[column], plain[column], 1e-6) << name;
  }
}

TEST(HandlerCases, ABacklogIsNumberedLikeAnyOtherMessages) {
  const Row row =
      figures_of("messages = 10", {chain({"state-machine"}), {"publisher.backlog", 100}, {"publisher.keys", 3}});
  EXPECT_EQ(row["delivered"], 110);
  EXPECT_EQ(row["wrong_states"], 0);
}

TEST(HandlerCases, AHistoryThatOutgrowsMemoryEndsTheRun) {
  const RunResult result = result_of(scenario_of("messages = 100000", {chain({"replay"}), {"memory_limit", "1MB"}}));
  EXPECT_TRUE(mentions(caveats_of(result), "handlers store outgrew memory_limit"));
}

TEST(HandlerCases, ChainsThatMakeNoSenseAreRefused) {
  EXPECT_TRUE(mentions(refusal_of("", {chain({"crdt", "deduplicate"})}), "deduplicate cannot follow it"));
  EXPECT_TRUE(mentions(refusal_of("", {chain({"deduplicate", "claim"})}), "must come first"));
  EXPECT_TRUE(mentions(refusal_of("", {chain({"resequence", "resequence"})}), "listed twice"));
  EXPECT_TRUE(mentions(refusal_of("", {chain({"none", "apply"})}), "switches handlers off"));
  EXPECT_TRUE(mentions(refusal_of("", {chain({"resequence"}),
                                       {"consumer.resequence.rules", "camel"},
                                       {"consumer.resequence.timeout", "unlimited"}}),
                       "needs a limit"));
  EXPECT_TRUE(mentions(refusal_of("[[consumer]]\nname = 'a'\nhandlers = 'crdt'\n[[consumer]]\nname = 'b'",
                                  {{"subscription.delivery", "pull"}}),
                       "must be the same as a.handlers"));
}

}  // namespace
}  // namespace latecomer::testing
