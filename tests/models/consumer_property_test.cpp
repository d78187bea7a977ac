#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "sim/base/containers.hpp"
#include "sim/base/text.hpp"
#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

class RandomConsumer {
 public:
  explicit RandomConsumer(std::uint64_t seed) : random_(seed) {
    const std::string platform =
        one_of({"fixed", "fixed", "app-engine-manual", "app-engine-basic", "app-engine-automatic", "cloud-run",
                "cloud-functions", "kubernetes", "kubernetes-jobs", "dataflow", "lambda"});
    is_fixed_ = platform == "fixed" || platform == "app-engine-manual";
    choose_broker(platform);
    write("drain_limit", "'6h'");
    write("publisher.rate", one_of({"'1/s'", "'5/s'"}));
    write("consumer.platform", "'" + platform + "'");
    write("consumer.service_time", one_of({"'20ms'", "{ dist = 'exponential', mean = '400ms' }"}));
    write("consumer.ack", sometimes() ? "'before'" : "'after'");
    write("consumer.instances", one_of({"1", "3"}));
    if (!is_fixed_) write("consumer.max_instances", std::to_string(max_instances = 1 + random_.below(6)));
    if (platform != "cloud-functions") write("consumer.concurrency", one_of({"1", "4"}));
    maybe("consumer.cold_start", "{ dist = 'exponential', mean = '3s' }");
    maybe("consumer.starts_at", "'15s'");
    maybe("consumer.cpu_time", "{ dist = 'exponential', mean = '20ms' }");
    maybe("consumer.nack_probability", "0.05");
    maybe("consumer.retry_in_place", "true");
    maybe("consumer.drop_repeats", "'id-attribute'");
    maybe("consumer.idle_timeout", "'12s'");
    maybe("publisher.lost_reply_probability", "0.05");
    if (maybe("consumer.timeout", "'1s'")) {
      write("consumer.on_timeout", one_of({"'continue'", "'stop'"}));
      // The timeout covers a batch, and a large one would never finish.
      if (platform == "lambda" || mentions(document, "kinesis")) write("consumer.max_messages", "2");
    }
    if (maybe("downstream", "{ capacity = 2, max_queue = 3, service_time = '30ms' }"))
      write("consumer.calls", "{ count = 2, timeout = '70ms', max_attempts = 3 }");
    for (Id count = random_.below(4); count > 0; --count) add_fault();
  }

  std::string document;
  Id max_instances = no_id;

 private:
  std::string one_of(const std::vector<std::string>& choices) {
    return choices[random_.below(static_cast<Id>(choices.size()))];
  }
  bool sometimes() { return random_.below(4) == 0; }
  void write(const std::string& path, const std::string& value) { document += path + " = " + value + "\n"; }
  bool maybe(const std::string& path, const std::string& value) {
    const bool is_written = sometimes();
    if (is_written) write(path, value);
    return is_written;
  }

  void choose_broker(const std::string& platform) {
    std::vector<std::string> presets{"pubsub-push"};
    if (platform == "lambda") {
      presets = {"sqs", "sqs-fifo"};
    } else if (is_fixed_ || platform.starts_with("kubernetes") || platform == "dataflow") {
      presets = {"pubsub-pull", "pubsub-streaming-pull", "pubsub-streaming-pull", "kafka", "rabbitmq", "sqs",
                 "sqs-fifo"};
      if (is_fixed_ || platform == "kubernetes") presets.insert(presets.end(), {"pubsub-push", "ideal", "kinesis"});
    }
    const std::string preset = one_of(presets);
    write("extends", "'" + preset + "'");
    if (preset == "pubsub-push") maybe("consumer.max_pending", "1");
    if (preset.starts_with("pubsub")) maybe("subscription.ordering", "true");
  }

  void add_fault() {
    const std::string kind = is_fixed_ ? one_of({"crash", "crash", "outage", "slow", "join", "leave"})
                                       : one_of({"crash", "crash", "outage", "slow"});
    document += "[[fault]]\n";
    write("kind", "'" + kind + "'");
    write("at", text("'{}s'", random_.below(60)));
    write("duration", one_of({"'0s'", "'3s'", "'40s'"}));
    if (kind != "outage") write("instances", one_of({"1", "2"}));
    if (maybe("every", "'7s'")) {
      write("occurrences", "8");
      maybe("timing", "'random'");
    }
  }

  Stream random_;
  bool is_fixed_;
};

void check_properties(std::uint64_t seed) {
  const RandomConsumer random(seed);
  SCOPED_TRACE(text("seed {}:\n{}", seed, random.document));
  const Scenario scenario = Scenario::parse(random.document, "random");
  const Row row = result_of(scenario).rows[0].figures;
  ASSERT_EQ(row["published"], row["acked"] + row["dead_lettered"] + row["lost"]);
  ASSERT_EQ(row["delivered"], row["published"]);
  ASSERT_EQ(row["handler_runs"], row["delivered"] + row["duplicates"]);
  ASSERT_TRUE(row["lost"] == 0 || scenario.sections(Kind::consumer)[0].text("ack") == "before");
  ASSERT_LE(row["instances_max"], random.max_instances);
  ASSERT_LE(row["instances_mean"], row["instances_max"] + 1e-9);

  const RunResult watched = result_of(scenario, {"timeline"});
  for (const auto& [name, value] : row.cells()) {
    const double same = watched.rows[0].figures[name];
    ASSERT_TRUE(same == value || (std::isnan(same) && std::isnan(value))) << name;
  }
  if (!scenario.sections(Kind::fault).empty() || scenario.number("consumer.starts_at") > 0) return;
  const std::vector<double>& instances = watched.details.at("timeline").find("instances")->numbers;
  ASSERT_GE(*std::min_element(instances.begin(), instances.end()),
            std::min(scenario.number("consumer.min_instances"), scenario.number("consumer.max_instances")));
}

TEST(ConsumerProperties, HoldForRandomPlatformsAndFaults) {
  for (std::uint64_t seed = 0; seed < 1500; ++seed) check_properties(seed);
}

}  // namespace
}  // namespace latecomer::testing
