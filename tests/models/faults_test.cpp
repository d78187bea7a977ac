#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

/// Jobs at 0, 1, 2, ... s, which take half a second.
constexpr const char* steady = R"(
duration = "100s"
publisher.rate = "1/s"
consumer.service_time = "500ms"
)";

TEST(Faults, ACrashInALongJobHasItDeliveredToAnotherWorker) {
  const Row row = figures_of_preset("crash-in-a-long-job");
  EXPECT_EQ(row["acked"], 1);
  EXPECT_EQ(row["duplicates_crash"], 1);
  EXPECT_EQ(row["overlapping"], 0);
  const std::vector<double> workers = trace_of(Scenario::load("crash-in-a-long-job")).find("instance")->numbers;
  EXPECT_NE(workers.front(), workers.back());
  // The crash, at most one extension of the lease, and the whole job again.
  EXPECT_NEAR(row["last_ack_s"], 120 + 5 + 300, 5);
}

TEST(Faults, WithoutLeaseExtensionWorkersOverlapOnALongJob) {
  EXPECT_GE(figures_of_preset("crash-in-a-long-job", {{"consumer.lease.max", "0s"}})["overlapping"], 2);
}

TEST(Faults, AckingBeforeTheWorkLosesTheJobInACrash) {
  const Row row = figures_of_preset("crash-in-a-long-job", {{"consumer.ack", "before"}});
  EXPECT_EQ(row["lost_dropped"], 1);
  EXPECT_EQ(row["acked"], 0);
  EXPECT_EQ(row["duplicates"], 0);
}

TEST(Faults, ACrashRepeatsWhatWasRunningButNotWhatWasBuffered) {
  const Row row = figures_of(R"(
publisher = { rate = "0/s", backlog = 100 }
subscription = { delivery = "streaming-pull", ack_deadline = "10m" }
consumer = { instances = 2, concurrency = 3, max_outstanding = 50, service_time = "1s" }
fault = { kind = "crash", at = "2.5s", duration = "unlimited" }
)");
  EXPECT_EQ(row["acked"], 100);
  EXPECT_EQ(row["duplicates"], 3);
  EXPECT_EQ(row["duplicates_crash"], 3);
}

TEST(Faults, ACrashedInstanceIsBackAfterTheFaultsDuration) {
  const Row row = figures_of(steady, {{"fault.at", "10.25s"}, {"fault.duration", "4s"}});
  EXPECT_EQ(row["duplicates_crash"], 1);
  EXPECT_EQ(row["acked"], 100);
  // The job of 11 s waits for the restart, and for the one that crashed.
  EXPECT_NEAR(row["latency_p99_ms"], 3500, 300);
}

TEST(Faults, RandomCrashesComeAtTheirMeanRate) {
  const Row row = figures_of(R"(
duration = "10000s"
publisher.rate = "2/s"
consumer = { service_time = "100ms" }
fault = { timing = "random", every = "2s", duration = "0s" }
)");
  // A run is cut short with probability 1 - exp(-0.05), and so on for its repeats.
  const double expected = 20'000 * std::expm1(0.05);
  EXPECT_NEAR(row["duplicates_crash"], expected, 4 * std::sqrt(expected));
}

TEST(Faults, AnOutageLeavesTheBacklogWithTheBroker) {
  for (const char* preset : {"ideal", "pubsub-push", "pubsub-pull", "pubsub-streaming-pull"}) {
    Overrides outage{{"duration", "3h"}, {"fault.kind", "outage"}, {"fault.duration", "2h"}, {"memory_limit", "5MB"}};
    if (preset == std::string("ideal")) outage.push_back({"subscription.window.max", 100});
    const Row row = figures_of_preset(preset, outage);
    EXPECT_NEAR(row["backlog_max"], 72'000, 1500) << preset;
    EXPECT_EQ(row["acked"], row["published"]) << preset;
    EXPECT_LT(row["duplicates"] - row["duplicates_spontaneous"], 5) << preset;
  }
}

TEST(Faults, OverlappingOutagesEndWithTheLast) {
  const Row row = figures_of(std::string(steady) + R"(
[[fault]]
kind = "outage"
at = "9.75s"
duration = "20s"
[[fault]]
kind = "outage"
at = "20s"
duration = "29.75s"
)");
  EXPECT_EQ(row["backlog_max"], 41);
  EXPECT_EQ(row["instances_max"], 1);
  EXPECT_NEAR(row["instances_mean"], 0.6, 0.001);
}

TEST(Faults, ASlowPeriodStretchesTheRunsThatStartInIt) {
  const Table trace = trace_of(scenario_of(steady, {{"consumer.concurrency", 10},
                                                    {"fault.kind", "slow"},
                                                    {"fault.at", "9.5s"},
                                                    {"fault.duration", "5s"},
                                                    {"fault.slowdown", 4}}));
  for (std::size_t row = 0; row < trace.num_rows(); ++row) {
    const double start = trace.number("received", row);
    EXPECT_NEAR(trace.number("finished", row) - start, start > 9.5 && start < 14.5 ? 2 : 0.5, 1e-9);
  }
}

TEST(Faults, InstancesJoinOneByOne) {
  const Row row = figures_of(R"(
publisher = { rate = "0/s", backlog = 100 }
consumer.service_time = "1s"
fault = { kind = "join", at = "10s", every = "10s", occurrences = 3 }
)");
  EXPECT_EQ(row["instances_max"], 4);
  EXPECT_EQ(row["last_ack_s"], 40);
}

TEST(Faults, AnInstanceThatLeavesFinishesItsWork) {
  const Row row = figures_of(steady, {{"consumer.instances", 2}, {"fault.kind", "leave"}, {"fault.at", "49.25s"}});
  EXPECT_EQ(row["duplicates"], 0);
  EXPECT_NEAR(row["instances_mean"], 1.495, 0.003);
}

TEST(Faults, RepeatsDoNotKeepAHopelessRunAlive) {
  const RunResult result =
      result_of(scenario_of(steady, {{"consumer.instances", 0}, {"fault.kind", "slow"}, {"fault.every", "1s"}}));
  EXPECT_EQ(result.rows[0].figures["pending"], 100);
  EXPECT_TRUE(mentions(caveats_of(result), "cut short"));
}

TEST(Faults, ContradictionsAreRefused) {
  EXPECT_TRUE(mentions(refusal_of("fault.timing = 'random'"), "needs every"));
  EXPECT_TRUE(mentions(refusal_of("fault.occurrences = 3"), "needs every"));
  EXPECT_TRUE(mentions(refusal_of("fault.consumer = 'consumr'"), "did you mean \"consumer\""));
  EXPECT_TRUE(mentions(refusal_of("fault.kind = 'join'\nconsumer.platform = 'cloud-run'"), "cloud-run decides"));
}

}  // namespace
}  // namespace latecomer::testing
