#include "tests/support/brokers.hpp"

#include <gtest/gtest.h>

#include "sim/base/containers.hpp"
#include "sim/base/text.hpp"
#include "sim/random/stream.hpp"

namespace latecomer::testing {
namespace {

using Choices = std::vector<const char*>;

class EveryBroker : public ::testing::TestWithParam<const char*> {};

/// A random scenario, as a document so that a failure can be replayed. It can always finish.
class RandomScenario {
 public:
  RandomScenario(std::string broker, std::uint64_t seed, bool keeps_order)
      : broker_(std::move(broker)), random_(Stream(seed).branch(broker_)), keeps_order_(keeps_order) {
    document_ = text("extends = '{}'\nseed = {}\nduration = '20s'\ndrain_limit = '300d'\n", preset(), seed);
    if (preset() == "ideal") document_ += text("topic.broker = '{}'\n", broker_);
    add_workload();
    if (broker_ == "pubsub") add_pubsub();
    if (broker_ == "kafka") add_kafka();
    if (broker_ == "rabbitmq") add_rabbitmq();
    if (broker_.starts_with("sqs")) add_sqs();
    if (broker_ == "kinesis") add_kinesis();
    for (Id count = random_.below(4); count > 0; --count) add_fault();
  }

  const std::string& document() const { return document_; }

 private:
  std::string preset() const { return is_ideal_ ? "ideal" : broker_ == "pubsub" ? "pubsub-pull" : broker_; }
  void set(const char* path, const Choices& choices) {
    document_ += text("{} = {}\n", path, choices[random_.below(static_cast<Id>(choices.size()))]);
  }
  /// `safe` holds the values under which the broker promises each key's order.
  void set(const char* path, Choices safe, const Choices& unsafe) {
    if (!keeps_order_) safe.insert(safe.end(), unsafe.begin(), unsafe.end());
    set(path, safe);
  }

  void add_workload() {
    // Pub/Sub hands over the rest of a key's messages even after one has failed.
    set("observe_at", broker_ == "pubsub" ? Choices{"'start'"} : Choices{"'arrival'", "'start'", "'finish'"});
    set("publisher.rate", {"3", "20"});
    set("publisher.count", {"1", "4"});
    set("publisher.keys", {"1", "7", "100"});
    set("publisher.backlog", {"0", "0", "50"});
    set("publisher.key_affinity", {"true"}, {"false"});
    // On a RabbitMQ channel, later messages overtake one that is sent again.
    set("publisher.error_probability", {"0", broker_ == "rabbitmq" ? "0" : "0.1"}, {"0.1"});
    set("publisher.lost_reply_probability", {"0", "0.1"});
    set("publisher.retry.max", {"10000"}, {"0", "1"});
    set("subscription.retention", {"'unlimited'"}, {"'unlimited'", "'4s'"});
    set("subscription.dead_letter.max_attempts", {"'unlimited'"}, {"1", "3"});
    set("consumer.instances", {"1", "2", "5"});
    set("consumer.concurrency", {"1", "3", "'unlimited'"});
    set("consumer.service_time", {"'1ms'", "{ dist = 'exponential', mean = '80ms' }"});
    set("consumer.nack_probability", {"0", "0.1"});
    set("consumer.ack", {"'after'"}, {"'after'", "'before'"});
    set("consumer.timeout", {"'unlimited'"}, {"'unlimited'", "'250ms'"});
    set("consumer.on_timeout", {"'continue'", "'stop'"});
  }

  void add_pubsub() {
    set("subscription.delivery", {"'pull'", "'streaming-pull'"});
    set("subscription.ack_deadline", {"'60s'"});
    set("subscription.ordering", {"true"}, {"false"});
  }

  void add_kafka() {
    set("topic.partitions", {"1", "3", "12"});
    set("publisher.partitioner", {"'murmur2'", "'crc32'", "'modulo'"}, {"'sticky'", "'round-robin'"});
    set("publisher.max_in_flight", {"1", "5"}, {"9"});
    set("subscription.rebalance", {"'eager'", "'cooperative'", "'incremental'"});
    set("subscription.retry.min_backoff", {"'0s'", "'20ms'"});
    set("subscription.retry.max_backoff", {"'100ms'"});
    set("consumer.max_poll_records", {"1", "10"});
    set("consumer.max_poll_interval", {"'5min'", "'1.2s'"});
    set("consumer.fetch.ahead", {"true", "false"});
    set("consumer.fetch.max_bytes", {"'300B'", "'1MB'"});
    set("consumer.commit.interval", {"'0s'", "'100ms'", "'2s'"});
    set("consumer.commit.by", {"'poll'"}, {"'timer'"});
    set("consumer.commit.on_revoke", {"true", "false"});
  }

  void add_rabbitmq() {
    set("subscription.queue_type", {"'classic'"}, {"'quorum'"});
    set("subscription.single_active_consumer", {"true"}, {"false"});
    set("subscription.crash_detection", {"'0s'", "'3s'"});
    set("subscription.consumer_timeout", {"'30min'"}, {"'2s'"});
    set("consumer.prefetch", {"1"}, {"4", "'unlimited'"});
    set("consumer.auto_ack", {"false"}, {"false", "true"});
  }

  void add_sqs() {
    set("subscription.visibility_timeout", {"'2s'", "'30s'", "'unlimited'"});
    if (broker_ == "sqs-fifo") set("subscription.look_ahead", {"'unlimited'", "3"});
    set("subscription.lost_ack_probability", {"0", "0.05"});
    set("subscription.max_in_flight", {"3", "'unlimited'"});
    set("consumer.max_messages", {"1", "4", "10"});
    set("consumer.on_failure", {"'wait'", "'release'"});
    set("consumer.batch_response", {"'each'", "'whole'", "'partial'"});
    if (broker_ == "sqs") set("consumer.batch_window", {"'0s'", "'1s'"});
  }

  void add_kinesis() {
    set("topic.partitions", {"1", "3", "12"});
    set("topic.shard_records", {"'10/s'", "'1000/s'"});
    set("publisher.max_in_flight", {"1"}, {"'unlimited'"});
    set("publisher.batch.max_messages", {"1"}, {"20"});
    set("subscription.max_record_age", {"'unlimited'"}, {"'3s'"});
    set("consumer.max_messages", {"1", "10"});
    set("consumer.batch_response", {"'each'", "'whole'", "'partial'"});
    set("consumer.batch_window", {"'0s'", "'1s'"});
    set("consumer.bisect", {"true", "false"});
    set("consumer.parallelization", {"1", "4"});
  }

  void add_fault() {
    document_ += text("[[fault]]\nat = '{}ms'\n", random_.below(20'000));
    // A RabbitMQ consumer that cancels is replaced while it still works.
    const Choices abrupt{"'crash'", "'outage'", "'slow'"};
    const Choices all{"'crash'", "'outage'", "'slow'", "'join'", "'leave'"};
    set("kind", broker_ == "rabbitmq" ? abrupt : all, all);
    set("duration", {"'10ms'", "'2s'"});
    set("every", {"'700ms'", "'3s'"});
    set("occurrences", {"1", "4"});
  }

  std::string broker_;
  Stream random_;
  bool keeps_order_;
  bool is_ideal_ = random_.below(4) == 0;
  std::string document_;
};

constexpr std::uint64_t num_scenarios = 400;

TEST_P(EveryBroker, AccountsForEveryMessageUnderRandomSettingsAndFaults) {
  for (std::uint64_t seed = 0; seed < num_scenarios; ++seed) {
    const RandomScenario random(GetParam(), seed, false);
    const RunResult result = result_of(scenario_of(random.document()));
    const Row& row = result.rows[0].figures;
    ASSERT_EQ(row["published"], row["acked"] + row["dead_lettered"] + row["filtered"] + row["lost"] + row["pending"])
        << random.document();
    ASSERT_EQ(row["pending"], 0) << random.document();
    ASSERT_FALSE(mentions(caveats_of(result), "cut short")) << caveats_of(result) << random.document();
    ASSERT_EQ(row["handler_runs"], row["delivered"] + row["duplicates"]) << random.document();
  }
}

TEST_P(EveryBroker, KeepsItsPromiseUnderRandomSettingsAndFaults) {
  for (std::uint64_t seed = 0; seed < num_scenarios; ++seed) {
    const RandomScenario random(GetParam(), seed, true);
    const Row row = figures_of(random.document());
    ASSERT_EQ(row["acked"], row["published"]) << random.document();
    ASSERT_EQ(row["delivered"], row["published"]) << random.document();
    // A standard queue promises only that.
    if (std::string_view(GetParam()) == "sqs") continue;
    ASSERT_EQ(row["key_reordered_pct"], 0) << random.document();
  }
}

TEST_P(EveryBroker, IsIdealWhenIdealSwitchesToIt) {
  const Row row = figures_of(ideal_on(GetParam(), {{"publisher.keys", 5}, {"consumer.service_time", "50ms"}}));
  EXPECT_EQ(row["acked"], 600);
  EXPECT_EQ(row["reordered_pct"], 0);
  EXPECT_EQ(row["latency_mean_ms"], 0);
}

TEST_P(EveryBroker, KeepsUpWithTheSameWorkloadAfterASwitchFromAnyPreset) {
  for (const char* preset : {"pubsub-push", "pubsub-pull", "kafka", "rabbitmq", "sqs", "sqs-fifo", "kinesis"}) {
    const Row row =
        figures_of_preset(preset, {{"topic.broker", GetParam()}, {"publisher.rate", 400}, {"duration", "20s"}});
    EXPECT_EQ(row["acked"], row["published"]) << preset;
    EXPECT_LT(row["latency_p99_ms"], 1500) << preset;
  }
}

TEST_P(EveryBroker, SpendsNoEventsOnIdleTime) {
  const Overrides a_message_a_day{{"topic.broker", GetParam()}, {"messages", 100}, {"publisher.rate", 1e-5}};
  EXPECT_LT(result_of(Scenario::load("pubsub-push", a_message_a_day)).num_events, 1500U);
}

INSTANTIATE_TEST_SUITE_P(Brokers, EveryBroker,
                         ::testing::Values("pubsub", "kafka", "rabbitmq", "sqs", "sqs-fifo", "kinesis"));

TEST(Brokers, OrderedPresetsKeepEachKeyInOrderAtEveryStage) {
  for (const char* preset : {"kafka", "sqs-fifo", "kinesis"}) {
    for (const char* stage : {"arrival", "start", "finish"}) {
      const Row row = figures_of_preset(preset, {{"observe_at", stage},
                                                 {"duration", "10s"},
                                                 {"publisher.rate", 500},
                                                 {"publisher.count", 8},
                                                 {"consumer.instances", 3},
                                                 {"consumer.concurrency", 20},
                                                 {"consumer.nack_probability", 0.2}});
      EXPECT_EQ(row["key_reordered_pct"], 0) << preset << " " << stage;
      EXPECT_EQ(row["overlapping"], 0) << preset;
      EXPECT_EQ(row["acked"], row["published"]) << preset;
    }
  }
}

TEST(Brokers, ASettingThatTheBrokerLacksIsRefusedByName) {
  const std::vector<std::pair<const char*, Override>> misfits{{"sqs", {"topic.partitions", 4}},
                                                              {"kafka", {"subscription.ack_deadline", "10s"}},
                                                              {"kafka", {"consumer.prefetch", 10}},
                                                              {"rabbitmq", {"subscription.visibility_timeout", "10s"}},
                                                              {"kinesis", {"subscription.ordering", true}},
                                                              {"sqs-fifo", {"consumer.batch_window", "1s"}},
                                                              {"pubsub-push", {"publisher.idempotence", true}}};
  for (const auto& [preset, override] : misfits) {
    EXPECT_TRUE(mentions(refusal_of(text("extends = '{}'", preset), {override}), override.path)) << preset;
  }
}

TEST(Brokers, SayWhenLanesAndNotHandlersLimitTheLoad) {
  const Overrides few_partitions{{"topic.partitions", 2}};
  const Overrides few_keys{{"publisher.keys", 2}};
  const Overrides few_ordering_keys{{"publisher.keys", 2}, {"subscription.ordering", true}};
  for (const auto& [preset, overrides] : {std::pair{"kafka", few_partitions},
                                          {"kinesis", few_partitions},
                                          {"sqs-fifo", few_keys},
                                          {"pubsub-push", few_ordering_keys}}) {
    const Scenario narrow = Scenario::load(preset, {{"duration", "5s"}}).with(overrides);
    EXPECT_TRUE(mentions(caveats_of(result_of(narrow.with({{"publisher.rate", 200}}))), "Only 2 handlers")) << preset;
    EXPECT_FALSE(mentions(caveats_of(result_of(narrow)), "Only 2 handlers")) << preset;
  }
}

}  // namespace
}  // namespace latecomer::testing
