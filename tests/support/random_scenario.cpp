#include "tests/support/random_scenario.hpp"

#include "models/scenario/catalog.hpp"
#include "sim/base/containers.hpp"
#include "sim/base/error.hpp"

namespace latecomer::testing {
namespace {

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(Stream(seed).branch("scenario")) {}

  Scenario generate() {
    Scenario scenario = Scenario::parse(topology(), "random");
    for (Id remaining = 5 + random_.below(40); remaining > 0; --remaining) {
      const std::vector<Section>& sections = scenario.sections(static_cast<Kind>(random_.below(num_kinds)));
      if (sections.empty()) continue;
      const Section& section = pick(sections);
      const Setting& setting = pick(Catalog::get().settings(section.kind()));
      if (!section.uses(setting) || contains(structural_, setting.name)) continue;
      try {
        scenario = scenario.with({{section.path(setting.name), value_for(setting)}});
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a refused combination is simply not used.
      }
    }
    return scenario;
  }

 private:
  template <class Items>
  const typename Items::value_type& pick(const Items& items) {
    return items[random_.below(static_cast<Id>(items.size()))];
  }
  std::string one_of(const std::vector<std::string>& options) { return pick(options); }
  bool one_in(Id count) { return random_.below(count) == 0; }

  std::string delay(const std::vector<std::string>& means) {
    const std::string mean = one_of(means);
    return one_in(3) ? text("'{}'", mean) : text("{{ dist = 'exponential', mean = '{}' }}", mean);
  }

  /// A chain of one to three topics, each with one or two subscriptions. Each draw is a statement of its own, so
  /// that no compiler's order of evaluation matters.
  std::string topology() {
    std::string document =
        text("extends = '{}'\ndrain_limit = '10min'\nmemory_limit = '500kB'\n", one_of({"ideal", "pubsub-push"}));
    document += text("messages = {}\n", 1 + random_.below(120));
    document += text("[publisher]\ntopic = 't0'\nrate = {}\n", one_of({"2", "30", "1000"}));
    document += text("keys = {}\n", 1 + random_.below(8));
    document += "latency = " + delay({"1ms", "20ms"}) + "\n";
    const Id num_topics = one_in(2) ? 1 : 2 + random_.below(2);
    for (Id topic = 0; topic < num_topics; ++topic) {
      const Setting& brokers = Catalog::get().settings(Kind::topic)[Catalog::get().index_of(Kind::topic, "broker")];
      const std::string broker = one_in(2) ? "pubsub" : pick(brokers.choices);
      document += text("[[topic]]\nname = 't{}'\nbroker = '{}'\nlatency = {}\n", topic, broker, delay({"0s", "30ms"}));
      for (Id remaining = 1 + random_.below(2); remaining > 0; --remaining) {
        document +=
            subscription(text("s{}-{}", topic, remaining), topic, broker, remaining == 1 && topic + 1 < num_topics);
      }
    }
    for (Id remaining = random_.below(3); remaining > 0; --remaining) {
      document += text("[[fault]]\nconsumer = 's0-1-c1'\nkind = '{}'\n", one_of({"crash", "outage", "slow", "join"}));
      document += text("at = '{}'\n", one_of({"100ms", "1s", "4s"}));
      document += text("duration = '{}'\n", one_of({"50ms", "3s"}));
    }
    return document;
  }

  std::string subscription(const std::string& name, Id topic, const std::string& broker, bool feeds_next) {
    std::string document =
        text("[[subscription]]\nname = '{}'\ntopic = 't{}'\nlatency = {}\n", name, topic, delay({"2ms", "40ms"}));
    const std::string delivery = broker == "pubsub" ? one_of({"push", "pull", "streaming-pull"}) : "";
    if (broker == "pubsub") {
      document += text("delivery = '{}'\nack_deadline = '{}'\n", delivery, one_of({"400ms", "10s"}));
      document += text("ordering = {}\n", one_in(2));
      document += text("exactly_once = {}\n", delivery != "push" && one_in(2));
    }
    const bool may_compete = delivery != "push" && broker != "kinesis";
    for (Id remaining = may_compete ? 1 + random_.below(2) : 1; remaining > 0; --remaining) {
      document += text("[[consumer]]\nname = '{0}-c{1}'\nsubscription = '{0}'\n", name, remaining);
      document += text("instances = {}\n", 1 + random_.below(3));
      document += text("concurrency = {}\n", 1 + random_.below(4));
      document += "service_time = " + delay({"5ms", "100ms"}) + "\n";
      document += text("nack_probability = {}\n", one_of({"0", "0", "0.1"}));
      if (feeds_next) document += text("publish_to = 't{}'\n", topic + 1);
    }
    return document;
  }

  Node value_for(const Setting& setting) {
    switch (setting.type) {
      case Type::flag: return one_in(2);
      case Type::count: return one_of({"0", "1", "2", "3", "7"});
      case Type::number: return one_of({"0.5", "1", "2"});
      case Type::probability: return one_of({"0.02", "0.3", "0.9"});
      case Type::duration: return one_of({"0s", "50ms", "700ms", "5s"});
      case Type::rate: return one_of({"5/s", "200/s"});
      case Type::bytes: return one_of({"150B", "10kB"});
      case Type::size: return one_of({"10B", "2kB"});
      case Type::delay: return parse_value(delay({"3ms", "200ms"}));
      case Type::choice:
      case Type::choices: return pick(setting.choices);
      default: return setting.fallback.written;
    }
  }

  Stream random_;
  const std::vector<std::string> structural_{"duration", "drain_limit", "memory_limit", "broker", "publish_to"};
};

}  // namespace

Scenario random_scenario(std::uint64_t seed) { return Generator(seed).generate(); }

}  // namespace latecomer::testing
