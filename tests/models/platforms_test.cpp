#include <gtest/gtest.h>

#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

Table timeline_of(const Scenario& scenario) { return result_of(scenario, {"timeline"}).details.at("timeline"); }

/// In the last row that is not after this time.
double value_at(const Table& timeline, const char* column, double seconds) {
  std::size_t row = 0;
  while (row + 1 < timeline.num_rows() && timeline.number("time_s", row + 1) <= seconds) ++row;
  return timeline.number(column, row);
}

/// 100 requests at a time for 20 minutes, and then none for 40.
constexpr const char* busy_then_quiet = R"(
duration = "1h"
publisher = { rate = "20/s", schedule = [{ at = "20m", rate = "0/s" }] }
consumer.service_time = "5s"
)";

TEST(CloudRun, HoldsConcurrencyAtItsTargetAndScalesToZero) {
  const Table timeline =
      timeline_of(scenario_of(busy_then_quiet, {{"consumer.platform", "cloud-run"}, {"consumer.concurrency", 10}}));
  // 100 / 10 / 0.6 = 16.7, within the tolerance of 10%.
  EXPECT_NEAR(value_at(timeline, "instances", 1100), 17, 1);
  EXPECT_GE(value_at(timeline, "instances", 1200 + 880), 16);
  EXPECT_EQ(value_at(timeline, "instances", 1200 + 940), 0);
}

TEST(CloudRun, ScalesOnCpuBeforeItsSlotsFill) {
  const Table timeline = timeline_of(scenario_of(R"(
duration = "30m"
publisher.rate = "10/s"
consumer = { platform = "cloud-run", cpu_time = "300ms", instances = 4 }
)"));
  EXPECT_EQ(value_at(timeline, "instances", 1800), 5);
}

TEST(CloudRun, AtItsMaximumARequestWaitsTenSecondsOrThreeAndAHalfColdStarts) {
  const auto num_rejected = [](const char* cold_start) {
    return figures_of(R"(
publisher = { rate = "0/s", backlog = 30 }
subscription.dead_letter.max_attempts = 1
consumer = { platform = "cloud-run", instances = 1, max_instances = 1, concurrency = 1, service_time = "1.001s" }
)",
                      {{"consumer.cold_start", cold_start}})["rejected"];
  };
  EXPECT_EQ(num_rejected("2s"), 20);
  EXPECT_EQ(num_rejected("6s"), 9);
}

TEST(CloudRun, RejectionsFollowASpikeSetOffBackoffAndFallAsTheCapRises) {
  const Scenario spike = Scenario::load("cloud-run-spike");
  const Table timeline = timeline_of(spike);
  double first_rejection = unlimited;
  bool has_paused = false;
  for (std::size_t row = 0; row < timeline.num_rows(); ++row) {
    if (timeline.number("rejected_per_s", row) == 0) continue;
    first_rejection = std::min(first_rejection, timeline.number("time_s", row));
    has_paused |= timeline.number("window", row) == 0;
  }
  EXPECT_EQ(value_at(timeline, "instances", 59), 1);
  EXPECT_EQ(value_at(timeline, "instances", 65), 2);
  EXPECT_NEAR(first_rejection, 72, 8);
  EXPECT_TRUE(has_paused);

  double before = unlimited;
  for (const int cap : {1, 2, 4, 20}) {
    const double rejected = result_of(spike.with({{"consumer.max_instances", cap}})).rows[0].figures["rejected"];
    EXPECT_LT(rejected, before) << cap;
    before = rejected;
  }
  EXPECT_EQ(before, 0);
}

TEST(CloudRun, WhenRequestsCannotWaitOutAColdStartRejectionsClusterAtTheScaleUp) {
  const Table timeline = timeline_of(Scenario::load(
      "cloud-run-spike",
      {{"consumer.max_instances", 20}, {"consumer.pending_timeout", "1s"}, {"publisher.spike.factor", 8}}));
  double early = 0;
  double all = 0;
  for (std::size_t row = 0; row < timeline.num_rows(); ++row) {
    const double time = timeline.number("time_s", row);
    all += timeline.number("rejected_per_s", row);
    early += time > 60 && time < 90 ? timeline.number("rejected_per_s", row) : 0;
  }
  EXPECT_GT(early, 0);
  EXPECT_EQ(early, all);
}

TEST(CloudRun, WhereInstancesStartAtALimitedPaceRejectionsEndWithTheScaleUp) {
  const Scenario paced = Scenario::load("cloud-run-spike", {{"consumer.scaling.ramp", "6/min"}});
  const Table timeline = timeline_of(paced.with({{"consumer.max_instances", 20}}));
  bool has_paused = false;
  for (std::size_t row = 0; row < timeline.num_rows(); ++row) {
    if (timeline.number("rejected_per_s", row) == 0) continue;
    has_paused |= timeline.number("window", row) == 0;
    // The spike needs 7.5 instances, and has 8 after a minute.
    EXPECT_NEAR(timeline.number("time_s", row), 90, 30);
    EXPECT_LT(timeline.number("instances", row), 8);
  }
  EXPECT_TRUE(has_paused);
  const auto rejected = [&](int cap) {
    return result_of(paced.with({{"consumer.max_instances", cap}})).rows[0].figures["rejected"];
  };
  EXPECT_GT(rejected(2), rejected(4));
  EXPECT_GT(rejected(4), rejected(20));
}

TEST(AppEngine, AutomaticScalingStartsAnInstanceAtSixRequests) {
  const auto instances_for = [](int num_requests) {
    return figures_of(
        "publisher.rate = '0/s'\n"
        "consumer = { platform = 'app-engine-automatic', instances = 1, service_time = '1s' }",
        {{"publisher.backlog", num_requests}})["instances_max"];
  };
  EXPECT_EQ(instances_for(5), 1);
  EXPECT_EQ(instances_for(6), 2);
}

TEST(AppEngine, AutomaticScalingKeepsIdleInstancesOnTop) {
  const Table timeline = timeline_of(scenario_of(
      busy_then_quiet, {{"consumer.platform", "app-engine-automatic"}, {"consumer.scaling.min_idle_instances", 2}}));
  EXPECT_EQ(value_at(timeline, "instances", 1100), 17 + 2);
  EXPECT_EQ(value_at(timeline, "instances", 3600), 2);
}

TEST(AppEngine, NoInstanceStartsForARequestThatHasWaitedLessThanTheMinimum) {
  const Row row = figures_of(R"(
messages = 1
consumer = { platform = "app-engine-automatic", cold_start = "2s", scaling.min_pending_latency = "3s" }
)");
  EXPECT_NEAR(row["latency_mean_ms"], 5000, 1e-6);
}

TEST(AppEngine, BasicScalingStartsOnDemandAndStopsAfterFiveIdleMinutes) {
  const Row row = figures_of(R"(
duration = "1h"
publisher.rate = "6/h"
consumer = { platform = "app-engine-basic", cold_start = "4s", service_time = "2s" }
)");
  EXPECT_EQ(row["cold_starts"], 6);
  EXPECT_NEAR(row["latency_mean_ms"], 4000, 1e-6);
  EXPECT_NEAR(row["instances_mean"], (4 + 2 + 300) / 600.0, 1e-9);
}

TEST(AppEngine, TheInstanceClassSetsTheSpeed) {
  const std::string manual = "messages = 1\nconsumer = { platform = 'app-engine-manual', cpu_time = '1s' }";
  EXPECT_EQ(figures_of(manual)["last_ack_s"], 2);
  EXPECT_EQ(figures_of(manual, {{"consumer.instance_class", "B4"}})["last_ack_s"], 1);
  EXPECT_TRUE(mentions(refusal_of(manual, {{"consumer.instance_class", "F1"}}), "F classes go with automatic"));
}

TEST(CloudFunctions, AHundredThousandMessagesDrainInFourAndAHalfMinutes) {
  const Row row = figures_of_preset("functions-from-zero");
  EXPECT_NEAR(row["last_ack_s"], 270, 20);
  EXPECT_NEAR(row["instances_max"], 350, 50);
  EXPECT_EQ(row["duplicates_deadline"] + row["rejected"], 0);
}

TEST(CloudFunctions, MemorySetsTheSpeed) {
  const std::string warm =
      "messages = 1\nconsumer = { platform = 'cloud-functions', instances = 1, cpu_time = '1s', ack = 'after' }";
  EXPECT_NEAR(figures_of(warm)["last_ack_s"], 1 / 0.167, 1e-6);
  EXPECT_NEAR(figures_of(warm, {{"consumer.memory", "1GB"}})["last_ack_s"], 1 / 0.583, 1e-6);
  EXPECT_EQ(figures_of(warm, {{"consumer.memory", "1GB"}, {"consumer.vcpus", 0.5}})["last_ack_s"], 2);
}

TEST(CloudFunctions, AFailedEventIsDroppedUnlessRetriesAreOn) {
  const std::string failing = "messages = 1000\nconsumer = { platform = 'cloud-functions', nack_probability = 0.2 }";
  EXPECT_NEAR(figures_of(failing)["lost_dropped"], 200, 50);
  EXPECT_EQ(figures_of(failing, {{"consumer.ack", "after"}})["acked"], 1000);
}

TEST(CloudFunctions, InstancesThatASpikeLeavesBehindGoIdleAndStop) {
  const Table timeline = timeline_of(scenario_of(R"(
duration = "30m"
publisher = { rate = "1/s", backlog = 50 }
consumer = { platform = "cloud-functions", trigger = "http", service_time = "1.5s" }
)"));
  EXPECT_GE(value_at(timeline, "instances", 600), 50);
  EXPECT_EQ(value_at(timeline, "instances", 1200), 2);
}

constexpr const char* pods = R"(
subscription.delivery = "streaming-pull"
[consumer]
platform = "kubernetes"
max_outstanding = 1
cold_start = "0s"
)";

TEST(Kubernetes, AddsFourPodsOrDoublesAndWaitsFiveMinutesToScaleDown) {
  const Scenario scenario = scenario_of(
      pods,
      {{"duration", "10m"}, {"publisher.rate", "0/s"}, {"publisher.backlog", 2000}, {"consumer.service_time", "1s"}});
  const Table timeline = timeline_of(scenario);
  const std::vector<double> expected{1, 5, 10, 20, 40, 80};
  for (std::size_t step = 0; step < expected.size(); ++step)
    EXPECT_EQ(value_at(timeline, "instances", 15.0 * static_cast<double>(step) + 8), expected[step]);
  // The last high recommendation was at 75 s.
  EXPECT_EQ(value_at(timeline, "instances", 372), 80);
  EXPECT_EQ(value_at(timeline, "instances", 400), 1);
}

TEST(Kubernetes, OnCpuItFollowsTheRatioOutsideATenthOfTheTarget) {
  const auto pods_after = [](const char* rate) {
    const Scenario scenario = scenario_of(pods, {{"duration", "20m"},
                                                 {"publisher.rate", rate},
                                                 {"consumer.instances", 10},
                                                 {"consumer.cpu_time", "1s"},
                                                 {"consumer.scaling.metric", "cpu"},
                                                 {"consumer.scaling.target_cpu", 0.5}});
    return value_at(timeline_of(scenario), "instances", 1190);
  };
  EXPECT_EQ(pods_after("5.4/s"), 10);
  EXPECT_EQ(pods_after("7/s"), 14);
  EXPECT_EQ(pods_after("2/s"), 4);
}

TEST(Kubernetes, ADelayedMetricWakesItFromZeroThatMuchLater) {
  const Row row = figures_of(pods, {{"messages", 1},
                                    {"consumer.instances", 0},
                                    {"consumer.min_instances", 0},
                                    {"consumer.scaling.metric_delay", "100s"}});
  EXPECT_NEAR(row["latency_mean_ms"], 105'000, 1e-3);
}

TEST(Kubernetes, PubSubsBacklogIsTwoMinutesOldUnlessTheUserKnowsBetter) {
  const Overrides from_zero{{"messages", 1}, {"consumer.instances", 0}, {"consumer.min_instances", 0}};
  const Scenario real = scenario_of(pods, from_zero).with({{"topic.region", "any"}});
  EXPECT_NEAR(result_of(real).rows[0].figures["latency_mean_ms"], 135'000, 1e-3);
  EXPECT_TRUE(mentions(caveats_of(result_of(real)), "scaling.metric_delay"));
  EXPECT_NEAR(result_of(real.with({{"consumer.scaling.metric_delay", "0s"}})).rows[0].figures["latency_mean_ms"],
              15'000, 1e-3);
}

TEST(Kubernetes, AStaleMetricStartsFourNeedlessJobs) {
  EXPECT_EQ(figures_of_preset("stale-backlog-metric")["instances_max"], 5);
  EXPECT_EQ(figures_of_preset("stale-backlog-metric", {{"consumer.scaling.metric_delay", "0s"}})["instances_max"], 1);
}

constexpr const char* dataflow = R"(
subscription = { delivery = "streaming-pull", ack_deadline = "10s" }
consumer.platform = "dataflow"
)";

TEST(Dataflow, ScalesToClearItsBacklogAndThenDownToItsTarget) {
  const Table timeline = timeline_of(scenario_of(dataflow, {{"duration", "30m"},
                                                            {"publisher.rate", "40/s"},
                                                            {"consumer.concurrency", 10},
                                                            {"consumer.max_outstanding", 10},
                                                            {"consumer.service_time", "1s"}}));
  EXPECT_EQ(value_at(timeline, "instances", 170), 1);
  // After 3 minutes the backlog is 5,400, and a worker does 10 a second: (40 + 5400 / 150) / 10.
  EXPECT_EQ(value_at(timeline, "instances", 240), 8);
  EXPECT_LE(value_at(timeline, "backlog", 600), 50);
  EXPECT_EQ(value_at(timeline, "instances", 1790), 40.0 / 10 / 0.8);
}

TEST(Dataflow, DropsRedeliveriesButAPublishersRetriesOnlyByAnIdAttribute) {
  const Scenario scenario = scenario_of(
      dataflow,
      {{"messages", 2000}, {"publisher.lost_reply_probability", 0.05}, {"subscription.duplicate_probability", 0.05}});
  const auto figures = [&](const char* mode) {
    return result_of(scenario.with({{"consumer.drop_repeats", mode}})).rows[0].figures;
  };
  const Row none = figures("none");
  EXPECT_GT(none["duplicates_spontaneous"], 50);
  EXPECT_GT(none["duplicates_publish_retry"], 50);
  EXPECT_EQ(figures("message-id")["duplicates"], none["duplicates_publish_retry"]);
  const Row by_attribute = figures("id-attribute");
  EXPECT_EQ(by_attribute["duplicates"], 0);
  EXPECT_EQ(by_attribute["repeats_dropped"], none["duplicates"]);
  EXPECT_EQ(by_attribute["acked"], 2000);
}

TEST(Dataflow, RetriesFailingCodeWithoutANack) {
  const Row row = figures_of(
      dataflow, {{"messages", 1000}, {"consumer.nack_probability", 0.5}, {"subscription.dead_letter.max_attempts", 1}});
  EXPECT_EQ(row["acked"], 1000);
  EXPECT_NEAR(row["duplicates_nack"], 1000, 180);
}

TEST(Lambda, DrainsAHundredThousandMessagesInFiveAndAHalfMinutesByTheRuleOf2018) {
  const Scenario lambda = Scenario::load("sqs", {{"publisher.rate", 0},
                                                 {"publisher.backlog", 100'000},
                                                 {"consumer.platform", "lambda"},
                                                 {"consumer.service_time", "500ms"}});
  EXPECT_NEAR(result_of(lambda.with({{"consumer.scaling.ramp", "60/min"}})).rows[0].figures["last_ack_s"], 330, 20);
  // 50,000 s of work on 5 + 5 t instances.
  EXPECT_NEAR(result_of(lambda).rows[0].figures["last_ack_s"], 140 + 5, 5);
}

TEST(Lambda, FallsBackToFiveWhenTheQueueIsQuiet) {
  const Table timeline = timeline_of(Scenario::load("sqs", {{"duration", "10m"},
                                                            {"publisher.rate", 1},
                                                            {"publisher.backlog", 5000},
                                                            {"consumer.platform", "lambda"},
                                                            {"consumer.service_time", "500ms"}}));
  EXPECT_NEAR(value_at(timeline, "instances", 20), 105, 10);
  EXPECT_EQ(value_at(timeline, "instances", 300), 5);
}

TEST(Platforms, ARequestThatCannotWaitStillStartsAnInstance) {
  for (const char* platform : {"cloud-run", "cloud-functions", "app-engine-basic", "app-engine-automatic"}) {
    const Row row = figures_of_preset("pubsub-push", {{"consumer.platform", platform}, {"consumer.max_pending", 0}});
    EXPECT_GT(row["rejected"], 0) << platform;
    EXPECT_EQ(row["acked"], row["published"]) << platform;
  }
}

TEST(Platforms, IdleTimeCostsNoEvents) {
  for (const char* platform : {"cloud-run", "cloud-functions", "app-engine-basic", "app-engine-automatic", "kubernetes",
                               "kubernetes-jobs", "dataflow"}) {
    const bool pulls = platform[0] == 'k' || platform[0] == 'd';
    const RunResult result = result_of(scenario_of("duration = '3000d'\npublisher.rate = '0.001/d'",
                                                   {{"consumer.platform", platform},
                                                    {"consumer.service_time", "1s"},
                                                    {"subscription.delivery", pulls ? "streaming-pull" : "push"}}));
    EXPECT_EQ(result.rows[0].figures["acked"], 3) << platform;
    EXPECT_LT(result.num_events, 1000) << platform;
  }
}

TEST(Platforms, WhatCannotWorkIsRefused) {
  EXPECT_TRUE(mentions(refusal_of("consumer.platform = 'dataflow'"), "streaming-pull"));
  EXPECT_TRUE(mentions(refusal_of("consumer.platform = 'lambda'"), "only on SQS"));
  EXPECT_TRUE(
      mentions(refusal_of("consumer.platform = 'cloud-run'\nsubscription.delivery = 'pull'"), "nothing would pull"));
  EXPECT_TRUE(mentions(refusal_of("consumer = { platform = 'cloud-run', min_instances = 200 }"), "max_instances"));
  EXPECT_TRUE(mentions(refusal_of(pods, {{"consumer.scaling.metric", "cpu"}}), "needs a cpu_time"));
  EXPECT_TRUE(mentions(caveats_of(result_of(scenario_of("consumer.max_instances = 3"))), "no effect unless"));
}

TEST(Tenants, SmallOnesWaitBehindALargeOneUnlessDispatchIsFair) {
  EXPECT_GT(figures_of_preset("noisy-tenant")["small_tenant_latency_p99_ms"], 60'000);
  EXPECT_LT(figures_of_preset("noisy-tenant", {{"subscription.fair_dispatch", true}})["small_tenant_latency_p99_ms"],
            300);
  EXPECT_TRUE(mentions(refusal_of("publisher.tenants = 10_001\nsubscription.fair_dispatch = true"), "10,000 topics"));
}

TEST(Pipeline, EachStageScalesAndClearsItsBacklogAndBatchingTradesLatencyForCostAndThroughput) {
  const Scenario single = Scenario::load("three-stage-pipeline");
  const RunResult unbatched = result_of(single, {"timeline"});
  const RunResult batched = result_of(
      single.with({{"front.batch.max_messages", 900}, {"logic.publish.batch.max_messages", 900}}), {"timeline"});
  for (std::size_t stage = 0; stage < 2; ++stage) {
    const Row& one = unbatched.rows[stage].figures;
    const Row& many = batched.rows[stage].figures;
    for (const Row& row : {one, many}) {
      EXPECT_GT(row["instances_max"], 2);
      EXPECT_GT(row["backlog_max"], 500);
      EXPECT_EQ(row["acked"], row["published"]);
      EXPECT_LT(row["last_ack_s"], 125);
    }
    EXPECT_GT(many["latency_p50_ms"], 2 * one["latency_p50_ms"]);
    EXPECT_LT(many["cost_month_usd"], one["cost_month_usd"]);
  }
  const auto acked_in_spike = [](const RunResult& result) {
    const Table& timeline = result.details.at("timeline");
    double sum = 0;
    for (std::size_t row = 0; timeline.number("time_s", row) <= 60; ++row)
      sum += timeline.number("time_s", row) > 40 ? timeline.number("acked_per_s", row) : 0;
    return sum;
  };
  EXPECT_GT(acked_in_spike(batched), 1.4 * acked_in_spike(unbatched));
}

}  // namespace
}  // namespace latecomer::testing
