#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "models/scenario/presets.hpp"
#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

TEST(Scenario, NamesTheFileTheLineAndTheNearestSetting) {
  EXPECT_EQ(refusal_of("\n[subscription]\nack_dedline = '10s'"),
            "test.toml:3: unknown setting subscription.ack_dedline; did you mean subscription.ack_deadline?");
  EXPECT_TRUE(mentions(refusal_of("\n[consumer]\nack_deadline = '10s'"), "did you mean subscription.ack_deadline?"));
  EXPECT_TRUE(mentions(refusal_of("\n[consumer]\nseed = 3"), "did you mean seed?"));
  EXPECT_TRUE(mentions(refusal_of("\n[consumer]\nservice_time = 8"),
                       "test.toml:3: consumer.service_time: expected a duration"));
  EXPECT_TRUE(mentions(refusal_of("\n[consumer]\nservice_time = 8ms"), "test.toml:3: not valid TOML"));
  EXPECT_TRUE(mentions(refusal_of("\n\nconsumer.concurrency = 0"), "test.toml:3: consumer.concurrency: expected"));
}

TEST(Scenario, RefusesSettingsThatCannotGoTogether) {
  EXPECT_TRUE(mentions(refusal_of("subscription.exactly_once = true"), "only with pull"));
  EXPECT_TRUE(mentions(refusal_of("duration = '1s'\nmessages = 5"), "not both"));
  EXPECT_TRUE(mentions(refusal_of("consumer = [{name = 'a'}, {name = 'b'}]"), "one endpoint"));
  EXPECT_TRUE(mentions(refusal_of("consumer = [{name = 'a'}, {name = 'a'}]"), "two components"));
  EXPECT_TRUE(mentions(refusal_of("consumer = [{name = 'a.b'}]"), "no dots"));
  EXPECT_TRUE(mentions(refusal_of("consumer.publish_to = 'topik'"), "did you mean \"topic\""));
  EXPECT_TRUE(mentions(refusal_of("format = 2"), "upgrade"));
  EXPECT_TRUE(mentions(refusal_of("duration = '365d'\npublisher.rate = 1e6"), "10 billion"));
}

TEST(Scenario, DurationAndMessagesReplaceEachOther) {
  EXPECT_EQ(figures_of("duration = '10s'", {{"messages", 7}})["published"], 7);
  EXPECT_EQ(figures_of("messages = 7", {{"duration", "10s"}})["published"], 100);
}

TEST(Scenario, ATableReplacesADelayAndAParameterKeepsItsMedian) {
  const Scenario base = scenario_of("consumer.service_time = { dist = 'lognormal', median = '8ms', sigma = 0.6 }");
  const Scenario wider = base.with({{"consumer.service_time.p99", "100ms"}});
  EXPECT_NEAR(wider.number("consumer.service_time.median"), 0.008, 1e-9);
  EXPECT_NEAR(wider.number("consumer.service_time.sigma"), std::log(12.5) / 2.326348, 1e-5);
  EXPECT_EQ(base.with({{"consumer.service_time.median", "4ms"}}).number("consumer.service_time.sigma"), 0.6);
  const Scenario replaced = base.with({{"consumer.service_time", parse_value("{dist = 'exponential', mean = '1s'}")}});
  EXPECT_NEAR(replaced.number("consumer.service_time.median"), std::log(2), 1e-6);
}

TEST(Scenario, NamedComponentsStartFromThePreset) {
  const Scenario scenario = scenario_of(R"(extends = "pubsub-push"
subscription = [{ name = "fast" }, { name = "slow", ack_deadline = "60s" }]
consumer = [{ name = "a", subscription = "fast" }, { name = "b", subscription = "slow" }]
)");
  EXPECT_EQ(scenario.number("fast.ack_deadline"), 10);
  EXPECT_EQ(scenario.number("slow.ack_deadline"), 60);
  EXPECT_EQ(result_of(scenario).rows.size(), 2U);
}

TEST(Scenario, AClientBringsDefaultsButKeepsTheUsersOwn) {
  const Scenario scenario =
      Scenario::load("pubsub-push", {{"publisher.timeout", "7s"}}).with({{"publisher.client", "Java"}});
  EXPECT_EQ(scenario.number("publisher.batch.max_delay"), 0.001);
  EXPECT_EQ(scenario.number("publisher.timeout"), 7);
}

TEST(Scenario, ABlankLoadsButDoesNotRun) {
  EXPECT_TRUE(mentions(refusal_of("publisher.rate = 'REQUIRED'"), "test.toml:2: publisher.rate: "));
  EXPECT_EQ(refusal_of("publisher.rate = 'REQUIRED'", {{"publisher.rate", 5}}), "");
}

TEST(Scenario, ReplicationsDrawFromTheFitUnlessPinned) {
  const Scenario fitted = scenario_of(R"(
topic.latency = { dist = "lognormal", median = "2ms", sigma = 0.5 }
fit = { settings = ["topic.latency.median", "topic.latency.sigma"], sample = [[0.001, 0.1], [0.003, 0.3]] }
variation = { "publisher.rate" = 0.1 }
)");
  const Scenario pinned = fitted.with({{"topic.latency.median", "9ms"}, {"publisher.rate", 20}});
  std::set<double> medians;
  std::set<double> rates;
  for (std::uint64_t replication = 0; replication < 20; ++replication) {
    const Scenario drawn = fitted.for_replication(1, replication);
    medians.insert(drawn.number("topic.latency.median"));
    rates.insert(drawn.number("publisher.rate"));
    const Scenario other = pinned.for_replication(1, replication);
    EXPECT_EQ(other.number("topic.latency.median"), 0.009);
    EXPECT_EQ(other.number("publisher.rate"), 20);
    EXPECT_EQ(other.number("topic.latency.sigma"), drawn.number("topic.latency.sigma"));
  }
  EXPECT_EQ(medians, (std::set{0.001, 0.003}));
  EXPECT_EQ(rates.size(), 20U);
}

TEST(Presets, SaveAndLoadAsTheSameScenario) {
  for (const std::string& name : preset_names()) {
    const Scenario preset = Scenario::load(name);
    const Scenario loaded = Scenario::parse(preset.to_toml(), "saved");
    EXPECT_EQ(loaded.to_toml(), preset.to_toml()) << name;
    EXPECT_EQ(loaded.explain().find("value")->texts, preset.explain().find("value")->texts) << name;
  }
}

}  // namespace
}  // namespace latecomer::testing
