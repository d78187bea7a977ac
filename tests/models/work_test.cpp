#include <gtest/gtest.h>

#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

double mean_run_seconds(const Scenario& scenario) {
  const Table trace = trace_of(scenario);
  double sum = 0;
  for (std::size_t row = 0; row < trace.num_rows(); ++row)
    sum += trace.number("finished", row) - trace.number("received", row);
  return sum / static_cast<double>(trace.num_rows());
}

TEST(Cpu, HandlersShareTheCoresAndUseOneEachAtMost) {
  const auto last_ack = [](double vcpus) {
    return figures_of(R"(
publisher = { rate = "0/s", backlog = 4 }
consumer = { concurrency = 4, cpu_time = "1s", service_time = "500ms" }
)",
                      {{"consumer.vcpus", vcpus}})["last_ack_s"];
  };
  EXPECT_EQ(last_ack(0.5), 8.5);
  EXPECT_EQ(last_ack(2), 2.5);
  EXPECT_EQ(last_ack(16), 1.5);
}

TEST(Cpu, AgreesWithProcessorSharingWhateverTheDistribution) {
  // In an M/G/1 queue with processor sharing, the mean time is E[S] / (1 - load).
  for (const char* demand : {R"("10ms")", R"({ dist = "exponential", mean = "10ms" })"}) {
    const Scenario scenario = scenario_of(std::string(R"(
messages = 60_000
publisher = { rate = "60/s", arrivals = "poisson" }
[consumer]
concurrency = "unlimited"
vcpus = 1
cpu_time = )") + demand);
    EXPECT_NEAR(mean_run_seconds(scenario), 0.025, 0.0015) << demand;
    EXPECT_NEAR(result_of(scenario).rows[0].figures["cpu_utilization_pct"], 60, 1.5);
  }
}

constexpr const char* too_slow = R"(
messages = 1
subscription.dead_letter.max_attempts = 3
consumer = { concurrency = 5, service_time = "25s", timeout = "10s" }
)";

TEST(Timeouts, WorkThatGoesOnOverlapsItsRedelivery) {
  const Row row = figures_of(too_slow);
  EXPECT_EQ(row["timed_out"], 3);
  EXPECT_EQ(row["duplicates_timeout"], 2);
  EXPECT_EQ(row["overlapping"], 2);
  EXPECT_EQ(row["dead_lettered"], 1);
}

TEST(Timeouts, WorkThatIsStoppedDoesNot) {
  const Row row = figures_of(too_slow, {{"consumer.on_timeout", "stop"}});
  EXPECT_EQ(row["duplicates_timeout"], 2);
  EXPECT_EQ(row["overlapping"], 0);
}

TEST(Timeouts, AStoppedHandlerGivesUpItsShareOfTheCores) {
  const Row row = figures_of(R"(
publisher = { arrivals = "replay", replay.times = [0, 0, 2] }
subscription.dead_letter.max_attempts = 1
consumer = { concurrency = 3, vcpus = 1, cpu_time = "2s", timeout = "3s", on_timeout = "stop" }
)");
  // The third has a third of the core until the others are stopped at 3 s, and then all of it.
  EXPECT_EQ(row["timed_out"], 2);
  EXPECT_NEAR(row["last_ack_s"], 3 + 5.0 / 3, 1e-6);
}

TEST(Downstream, ConsumersShareItsCapacity) {
  const RunResult result = result_of(scenario_of(R"(
publisher = { rate = "0/s", backlog = 100 }
subscription.count = 3
consumer.concurrency = 10
downstream = { capacity = 5, service_time = "1s" }
)"));
  double last_ack = 0;
  for (const auto& row : result.rows) last_ack = std::max(last_ack, row.figures["last_ack_s"]);
  EXPECT_EQ(last_ack, 60);
  EXPECT_EQ(result.rows[0].figures["downstream_utilization_pct"], 100);
}

TEST(Downstream, WithNoQueueItRefusesErlangsShare) {
  const Row row = figures_of(R"(
messages = 50_000
publisher = { rate = "20/s", arrivals = "poisson" }
subscription.dead_letter.max_attempts = 1
consumer.concurrency = "unlimited"
downstream = { capacity = 3, max_queue = 0, service_time = "100ms" }
)");
  // Erlang B, for 2 erlangs on 3 servers.
  EXPECT_NEAR(row["downstream_refused"] / row["downstream_calls"], 4.0 / 19, 0.008);
  EXPECT_EQ(row["dead_lettered"], row["downstream_refused"]);
}

TEST(Downstream, ARateLimitCapsThroughput) {
  const Row row = figures_of(R"(
publisher = { rate = "0/s", backlog = 1000 }
consumer = { concurrency = 20, calls = { count = 2, max_attempts = "unlimited", max_backoff = "200ms" } }
downstream.rate_limit = "50/s"
)");
  EXPECT_NEAR(row["last_ack_s"], (2000 - 50) / 50.0, 0.5);
  EXPECT_EQ(row["downstream_calls"] - row["downstream_refused"], 2000);
  EXPECT_EQ(row["duplicates"], 0);
}

TEST(Downstream, ScalingOutSaturatesItAndRetriesAmplifyTheLoadUnlessWorkersAreCapped) {
  const Row free = figures_of_preset("scaling-into-a-wall");
  EXPECT_GT(free["instances_max"], 10);
  EXPECT_GT(free["downstream_utilization_pct"], 85);
  EXPECT_GT(free["downstream_calls_per_success"], 5);
  EXPECT_GT(free["pending"], 0);

  const Row capped = figures_of_preset("scaling-into-a-wall", {{"consumer.max_instances", 3}});
  EXPECT_EQ(capped["downstream_calls_per_success"], 1);
  EXPECT_EQ(capped["acked"], capped["published"]);
}

TEST(Downstream, CallsToNothingAreRefused) {
  EXPECT_TRUE(mentions(refusal_of("consumer.calls.count = 2"), "calls nothing"));
  EXPECT_TRUE(mentions(refusal_of("consumer.downstream = 'api'"), "no downstream is called"));
}

}  // namespace
}  // namespace latecomer::testing
