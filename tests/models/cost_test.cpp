#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

// The bills below are worked out from Google's price table, not from configs/data.
constexpr double month = 730 * 3600;
constexpr double gib = 1024.0 * 1024 * 1024;
constexpr double overhead = 36;

double pubsub_bill(double bytes_per_second) { return 40 * std::max(0.0, bytes_per_second * month / gib - 10) / 1024; }

double total(const RunResult& result, const char* column) {
  double sum = 0;
  for (const auto& row : result.rows) sum += row.figures[column];
  return sum;
}

const std::string steady = R"(
duration = "10s"
publisher = { rate = 100, size = "100B" }
consumer = { concurrency = "unlimited" }
)";

TEST(Cost, UnbatchedMessagesPayTheMinimumTwice) {
  // 200 kB/s is 489.5 GiB a month.
  EXPECT_NEAR(figures_of(steady)["cost_pubsub_month_usd"], 18.73, 0.005);
  EXPECT_NEAR(figures_of(steady)["cost_pubsub_month_usd"], pubsub_bill(100 * (1000 + 1000)), 1e-9);
}

TEST(Cost, BatchesPayForTheirBytes) {
  const Overrides batched{{"publisher.batch.max_messages", 100}, {"publisher.batch.max_delay", "5s"}};
  EXPECT_NEAR(figures_of(steady, batched)["cost_pubsub_month_usd"], pubsub_bill(100 * (100 + overhead + 1000)), 1e-9);
  // Five messages of 136 bytes still fall short of the minimum.
  const Overrides small{{"publisher.batch.max_messages", 5}, {"publisher.batch.max_delay", "5s"}};
  EXPECT_NEAR(figures_of(steady, small)["cost_pubsub_month_usd"], pubsub_bill(20 * 1000 + 100 * 1000), 1e-9);
}

TEST(Cost, PullingInBatchesAvoidsTheMinimum) {
  const Row row = figures_of(steady, {{"publisher.batch.max_messages", 100},
                                      {"publisher.batch.max_delay", "5s"},
                                      {"subscription.delivery", "pull"},
                                      {"consumer.starts_at", "20s"}});
  EXPECT_NEAR(row["cost_pubsub_month_usd"], pubsub_bill(2 * 100 * (100 + overhead)), 1e-9);
}

TEST(Cost, LargeMessagesPayForDataAndOverhead) {
  EXPECT_NEAR(figures_of(steady, {{"publisher.size", "50kB"}})["cost_pubsub_month_usd"],
              pubsub_bill(2 * 100 * (50'000 + overhead)), 1e-7);
}

TEST(Cost, TheFreeTierCoversLightTraffic) {
  EXPECT_EQ(figures_of(steady, {{"publisher.rate", 1}})["cost_pubsub_month_usd"], 0);
  EXPECT_NEAR(figures_of(steady, {{"publisher.rate", 1}, {"free_tier", false}})["cost_pubsub_month_usd"],
              40 * 2000 * month / gib / 1024, 1e-9);
}

TEST(Cost, ARunOfSoManyMessagesGivesTheSameBill) {
  EXPECT_NEAR(figures_of(steady, {{"messages", 20}})["cost_pubsub_month_usd"], pubsub_bill(200'000), 1e-6);
}

TEST(Cost, RowsAddUpToTheBillWithOneFreeTier) {
  const RunResult result = result_of(scenario_of(steady, {{"subscription.count", 3}}));
  EXPECT_NEAR(total(result, "cost_pubsub_month_usd"), pubsub_bill(100 * 1000 * (1 + 3)), 1e-9);
  EXPECT_NEAR(total(result, "cost_month_usd"), pubsub_bill(400'000) + 3 * 730 * (0.0648 + 0.0072 / 2), 1e-9);
}

TEST(Cost, ChainsCompetingConsumersAndUnreadTopicsAreAllPaidFor) {
  const RunResult result = result_of(scenario_of(R"(
duration = "10s"
publisher = { rate = 100, topic = "in" }
topic = [{ name = "in" }, { name = "out" }]
subscription = { topic = "in", delivery = "pull" }
consumer = [{ name = "a", publish_to = "out" }, { name = "b", publish_to = "out" }]
)"));
  EXPECT_NEAR(total(result, "cost_pubsub_month_usd"), pubsub_bill(3 * 100'000), 1e-9);
}

TEST(Cost, FilteredMessagesAndRedeliveriesAreBilled) {
  const Row filtered = figures_of(steady, {{"publisher.size", "2kB"}, {"subscription.filter_share", 0.1}});
  EXPECT_NEAR(filtered["cost_pubsub_month_usd"], pubsub_bill(2 * 100 * (2000 + overhead)), 1e-9);
  const Row nacked = figures_of(steady, {{"consumer.nack_probability", 0.3}, {"consumer.service_time", "1ms"}});
  EXPECT_NEAR(nacked["cost_pubsub_month_usd"], pubsub_bill(200'000 + 100 * nacked["duplicates"]), 1e-9);
}

TEST(Cost, ALongDrainLeavesTheProjectionAlone) {
  const Row slow = figures_of(steady, {{"consumer.concurrency", 1}, {"consumer.service_time", "1m"}});
  EXPECT_GT(slow["last_ack_s"], 50'000);
  EXPECT_NEAR(slow["cost_month_usd"], figures_of(steady)["cost_month_usd"], 1e-9);
}

TEST(Cost, DaysOfRedeliveryAreNotTakenForSeconds) {
  const RunResult result = result_of(scenario_of(
      steady,
      {{"consumer.poison_share", 0.01}, {"subscription.retry.min_backoff", "60s"}, {"subscription.retention", "7d"}}));
  EXPECT_GT(result.rows[0].figures["duplicates"], 5000);
  EXPECT_LT(result.rows[0].figures["cost_pubsub_month_usd"], pubsub_bill(310'000));
  EXPECT_TRUE(mentions(caveats_of(result), "the month's cost leaves some out"));
}

TEST(Cost, AnInitialBacklogHappensOnlyOnce) {
  EXPECT_NEAR(figures_of(steady, {{"publisher.backlog", 9000}})["cost_pubsub_month_usd"], pubsub_bill(200'000), 1e-9);
}

TEST(Cost, BacklogIsStoredAtAPriceAfterADay) {
  EXPECT_EQ(
      figures_of(steady, {{"subscription.delivery", "pull"}, {"consumer.starts_at", "23h"}})["cost_storage_month_usd"],
      0);
  // Each message is two days past its free day, less 5 s on average.
  EXPECT_NEAR(
      figures_of(steady, {{"subscription.delivery", "pull"}, {"consumer.starts_at", "3d"}})["cost_storage_month_usd"],
      0.27 * 100 * (100 + overhead) * 2 * 86400 / gib, 1e-4);
  EXPECT_NEAR(figures_of(steady, {{"topic.retention", "7d"}})["cost_storage_month_usd"],
              0.27 * 100 * (100 + overhead) * 7 * 86400 / gib, 1e-9);
}

TEST(Cost, InstancesCostTheirHours) {
  EXPECT_NEAR(figures_of(steady, {{"consumer.instances", 4}})["cost_compute_month_usd"], 4 * 730 * 0.0684, 1e-9);
  EXPECT_NEAR(
      figures_of(steady, {{"consumer.instances", 4}, {"consumer.instance_price", 0.5}})["cost_compute_month_usd"],
      4 * 730 * 0.5, 1e-9);
}

TEST(Cost, AppEngineBillsHoursOfItsClass) {
  const Row row = figures_of(
      steady,
      {{"consumer.platform", "app-engine-manual"}, {"consumer.instance_class", "b4"}, {"consumer.instances", 3}});
  EXPECT_NEAR(row["cost_compute_month_usd"], 3 * 730 * 0.20 - 9 * 0.05 * 730 / 24, 1e-9);
}

TEST(Cost, AFunctionBillsEachCallInTenthsOfASecond) {
  const Row row = figures_of(R"(
duration = "100s"
publisher.rate = 10
consumer = { platform = "cloud-functions", vcpus = 1, memory = "2GiB", service_time = "130ms", cold_start = "0s" }
)");
  const double calls = 10 * month;
  EXPECT_NEAR(row["cost_compute_month_usd"], 0.40 * (calls / 1e6 - 2) + calls * 0.2 * (2.4 * 0.00001 + 2 * 0.0000025),
              1e-6);
}

TEST(Cost, CloudRunBillsTheTimeWithAnyRequest) {
  const std::string service = R"(
duration = "100s"
free_tier = false
consumer = { platform = "cloud-run", instances = 1, max_instances = 1, memory = "1GiB", service_time = "30ms" }
)";
  const auto cost = [&](const Overrides& overrides) {
    return figures_of(service, overrides)["cost_compute_month_usd"];
  };
  const double busy_month = month * (0.000024 + 0.0000025);
  EXPECT_NEAR(cost({{"publisher.rate", 2}}), 0.2 * busy_month + 0.40 * 2 * month / 1e6, 1e-6);
  EXPECT_NEAR(cost({{"publisher.rate", 100}}), busy_month + 0.40 * 100 * month / 1e6, 1e-6);
  EXPECT_NEAR(cost({{"publisher.rate", 2}, {"consumer.billing", "instance"}}), 730 * (0.0648 + 0.0072), 1e-6);
}

TEST(Cost, InstancesThatScaleAreCountedWhilePublishing) {
  const std::string service = R"(
duration = "30m"
warm_up = "10m"
publisher.rate = 20
consumer = { platform = "app-engine-basic", max_instances = 3, concurrency = 1, service_time = "200ms", instance_price = 1 }
subscription = { delivery = "push", retry.min_backoff = "10s" }
)";
  EXPECT_NEAR(figures_of(service)["cost_compute_month_usd"], 3 * 730, 1e-6);
}

TEST(Cost, SqsBillsTheEmptyReceivesOfIdleHandlers) {
  const Row row =
      figures_of("publisher.rate = 1\ntopic.broker = 'sqs'\nconsumer = { instances = 10, concurrency = 20 }");
  // 200 long polls of 20 s are 10 receives a second, beside one send and one delete.
  EXPECT_NEAR(row["cost_sqs_month_usd"], 0.40 * (12 * month / 1e6 - 1), 1e-6);
}

TEST(Cost, SqsBillsEachCall) {
  // Each message is sent, received and deleted alone.
  const std::string queue = "duration = \"10s\"\npublisher.rate = 100\ntopic.broker = \"sqs\"\n";
  EXPECT_NEAR(figures_of(queue)["cost_sqs_month_usd"], 0.40 * (300 * month / 1e6 - 1), 1e-6);
  // 100 kB counts twice when it is sent and when it is received.
  EXPECT_NEAR(figures_of(queue, {{"publisher.size", "100kB"}})["cost_sqs_month_usd"], 0.40 * (500 * month / 1e6 - 1),
              1e-6);
}

TEST(Cost, ABrokerWithNoPriceIsUndefined) {
  const Row row = figures_of_preset("kafka", {{"duration", "10s"}});
  EXPECT_TRUE(std::isnan(row["cost_month_usd"]));
  EXPECT_GT(row["cost_compute_month_usd"], 0);
}

const std::string limited = steady +
                            "topic = { region = \"any\" }\n"
                            "subscription = { ack_deadline = \"10s\", retention = \"7d\" }\n";

std::string caveats_with(const Overrides& overrides, const std::string& document = limited) {
  return caveats_of(result_of(scenario_of(document, overrides)));
}

TEST(Limits, WhatPubSubRefusesIsRefused) {
  EXPECT_TRUE(mentions(refusal_of(limited, {{"publisher.size", "11MB"}}), "message of more than 10 MB"));
  EXPECT_TRUE(mentions(refusal_of(limited, {{"publisher.batch.max_messages", 1001}}), "more than 1,000 messages"));
  EXPECT_TRUE(mentions(refusal_of(limited, {{"publisher.batch.max_bytes", "11MB"}}), "request of more than 10 MB"));
  EXPECT_TRUE(
      mentions(refusal_of(limited, {{"publisher.batch.max_messages", 20}, {"publisher.size", "1MB"}}), "10 MB"));
  EXPECT_EQ(refusal_of(limited, {{"publisher.size", "10MB"}}), "");
  EXPECT_EQ(refusal_of(limited, {{"publisher.batch.max_messages", 1000}}), "");
  EXPECT_EQ(refusal_of(limited, {{"publisher.batch.max_messages", "unlimited"}, {"publisher.batch.max_bytes", "50kB"}}),
            "");
}

TEST(Limits, MoreThanTenThousandTopicsAreRefused) {
  std::string document;
  for (int index = 0; index <= 10'000; ++index) document += "[[topic]]\nname = \"t" + std::to_string(index) + "\"\n";
  EXPECT_TRUE(mentions(refusal_of(document), "10001 topics are more than the limit"));
}

TEST(Limits, AWhatIfOutsideTheRangeRunsWithACaveat) {
  EXPECT_FALSE(mentions(caveats_with({}), "Pub/Sub"));
  EXPECT_TRUE(mentions(caveats_with({{"subscription.ack_deadline", "5s"}}), "10 to 600 s"));
  EXPECT_TRUE(mentions(caveats_with({{"subscription.dead_letter.max_attempts", 2}}), "5 to 100"));
  EXPECT_TRUE(mentions(caveats_with({{"subscription.retention", "60d"}}), "31 days"));
}

TEST(Limits, HoldInTheDefaultPreset) {
  EXPECT_TRUE(mentions(refusal_of("extends = \"pubsub-push\"", {{"publisher.size", "11MB"}}), "10 MB"));
}

TEST(Limits, IdealHasNone) {
  EXPECT_FALSE(
      mentions(caveats_with({{"publisher.size", "20MB"}, {"subscription.ack_deadline", "1s"}}, steady), "Pub/Sub"));
}

TEST(Quotas, DependOnTheRegion) {
  // 50 MB/s.
  EXPECT_TRUE(mentions(caveats_with({{"publisher.size", "500kB"}}), "Push delivery reaches 50"));
  EXPECT_FALSE(mentions(caveats_with({{"publisher.size", "500kB"}, {"topic.region", "europe-west2"}}), "quota"));
  EXPECT_TRUE(
      mentions(caveats_with({{"publisher.size", "9MB"}, {"topic.region", "europe-west2"}}), "Publishing reaches"));
}

TEST(Quotas, ASpikeCountsAtItsPeak) {
  const Overrides spike{{"publisher.size", "100kB"}, {"publisher.spike.factor", 5}, {"publisher.spike.at", "9s"}};
  EXPECT_TRUE(mentions(caveats_with(spike), "Push delivery reaches 50"));
}

TEST(Quotas, AKeyCarriesOneMegabyteASecond) {
  Overrides ordered{{"publisher.size", "20kB"}, {"subscription.ordering", true}};
  EXPECT_TRUE(mentions(caveats_with(ordered), "busiest ordering key"));
  ordered.push_back({"publisher.keys", 4});
  EXPECT_FALSE(mentions(caveats_with(ordered), "busiest ordering key"));
  ordered.push_back({"publisher.key_skew", 2});
  EXPECT_TRUE(mentions(caveats_with(ordered), "busiest ordering key"));
}

TEST(Quotas, StreamsAndExactlyOnceHaveTheirOwn) {
  Overrides streaming{{"subscription.delivery", "streaming-pull"}, {"publisher.size", "150kB"}};
  EXPECT_TRUE(mentions(caveats_with(streaming), "Each stream"));
  streaming.push_back({"consumer.instances", 2});
  EXPECT_FALSE(mentions(caveats_with(streaming), "Each stream"));

  Overrides once{
      {"subscription.delivery", "streaming-pull"}, {"subscription.exactly_once", true}, {"publisher.rate", 4000}};
  EXPECT_TRUE(mentions(caveats_with(once), "240000 messages a minute"));
  once.push_back({"topic.region", "us-west1"});
  EXPECT_FALSE(mentions(caveats_with(once), "messages a minute"));
}

TEST(Cost, AppEngineBillsABasicInstanceUntilFifteenMinutesAfterItsLastRequest) {
  const auto billed_share = [](const char* rate) {
    const Row row = figures_of(R"(
duration = "6h"
free_tier = false
consumer = { platform = "app-engine-basic", cold_start = "4s", service_time = "2s" }
)",
                               {{"publisher.rate", rate}});
    return row["cost_compute_month_usd"] / (730 * 0.10);
  };
  EXPECT_NEAR(billed_share("1/h"), (4 + 2 + 900) / 3600.0, 1e-6);
  EXPECT_NEAR(billed_share("6/h"), 1, 1e-6);
}

TEST(Cost, LambdaBillsEachBatchAsOneInvocation) {
  const auto cost = [](int batch) {
    return figures_of(R"(
free_tier = false
topic.broker = "sqs"
publisher.rate = "100/s"
consumer = { platform = "lambda", batch_window = "1s" }
)",
                      {{"consumer.max_messages", batch}})["cost_compute_month_usd"];
  };
  EXPECT_NEAR(cost(1), 100 * 730 * 3600 * 0.20e-6, 0.01);
  EXPECT_NEAR(cost(10), 10 * 730 * 3600 * 0.20e-6, 0.01);
}

}  // namespace
}  // namespace latecomer::testing
