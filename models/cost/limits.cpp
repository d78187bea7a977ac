#include "models/deployment.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

constexpr double max_request_bytes = 10e6;
constexpr double max_request_messages = 1000;

bool has_limits(const Section& topic) { return !topic.text("region").empty(); }

/// One limit of a batch may be left unlimited if the other keeps it small enough.
void check_batch(const Section& section, const std::string& prefix, const Section& publisher) {
  const auto limit = [&](const std::string& name) {
    return section.is_written(prefix + name) ? section.number(prefix + name) : publisher.number(name);
  };
  const double messages = limit("batch.max_messages");
  const double bytes = limit("batch.max_bytes");
  if (messages <= max_request_messages && bytes <= max_request_bytes) return;
  const double size = publisher.distribution("size").quantile(0.5);
  if ((messages == unlimited ? bytes / size : messages) > max_request_messages)
    section.reject(prefix + "batch.max_messages", "Pub/Sub refuses a publish request of more than 1,000 messages");
  if ((bytes == unlimited ? messages * size : bytes) > max_request_bytes)
    section.reject(prefix + "batch.max_bytes", "Pub/Sub refuses a publish request of more than 10 MB");
}

void check_limits(const Scenario& scenario) {
  const std::vector<Section>& topics = scenario.sections(Kind::topic);
  const std::vector<Section>& publishers = scenario.sections(Kind::publisher);
  for (const Section& publisher : publishers) {
    if (!has_limits(topics[publisher.parent()])) continue;
    if (publisher.distribution("size").quantile(0.5) > max_request_bytes)
      publisher.reject("size", "Pub/Sub refuses a message of more than 10 MB");
    check_batch(publisher, "", publisher);
  }
  for (const Section& consumer : scenario.sections(Kind::consumer)) {
    if (!consumer.text("publish_to").empty() &&
        has_limits(topics[scenario.follow(consumer, "publish_to", Kind::topic)]))
      check_batch(consumer, "publish.", publishers[0]);
  }
}

/// Notes settings that are useful in a what-if, but that the service does not offer.
class Ranges final : public Part {
 public:
  explicit Ranges(const Scenario& scenario) : scenario_(scenario) {}

  void conclude(RunResult& result) override {
    caveats_ = &result.caveats;
    const std::vector<Section>& topics = scenario_.sections(Kind::topic);
    const std::vector<Section>& subscriptions = scenario_.sections(Kind::subscription);
    constexpr double longest_retention = to_seconds(31 * day);
    for (const Section& topic : topics) {
      if (has_limits(topic) && topic.number("retention") > 0)
        check(topic, "retention", 600, longest_retention, "10 minutes to 31 days");
    }
    for (const Section& subscription : subscriptions) {
      if (!has_limits(topics[subscription.parent()])) continue;
      check(subscription, "ack_deadline", 10, 600, "10 to 600 s");
      check(subscription, "retention", 600, longest_retention, "10 minutes to 31 days");
      check(subscription, "retry.min_backoff", 0, 600, "0 to 600 s");
      check(subscription, "retry.max_backoff", 0, 600, "0 to 600 s");
      if (subscription.number("dead_letter.max_attempts") != unlimited)
        check(subscription, "dead_letter.max_attempts", 5, 100, "5 to 100");
    }
    for (const Section& consumer : scenario_.sections(Kind::consumer)) {
      const Section& subscription = subscriptions[consumer.parent()];
      if (has_limits(topics[subscription.parent()]) && subscription.text("delivery") == "pull")
        check(consumer, "max_messages", 1, max_request_messages, "at most 1,000");
    }
    for (const Section& publisher : scenario_.sections(Kind::publisher)) {
      if (has_limits(topics[publisher.parent()]) &&
          publisher.distribution("size").quantile(0.9999) > max_request_bytes) {
        add_caveat(result.caveats,
                   {"range size",
                    text("The tail of {} passes 10 MB. Pub/Sub would refuse those messages.", publisher.path("size"))});
      }
    }
  }

 private:
  void check(const Section& section, std::string_view setting, double least, double most, std::string_view range) {
    if (const double value = section.number(setting); value >= least && value <= most) return;
    const Node& written = section.value(setting).written;
    add_caveat(*caveats_, {text("range {}", setting),
                           text("{} is {}, which you cannot set in Pub/Sub: it allows {}.", section.path(setting),
                                written.is(Node::Type::text) ? written.text : to_toml(written), range)});
  }

  const Scenario& scenario_;
  std::vector<Caveat>* caveats_ = nullptr;
};

}  // namespace

void register_limits(Catalog& catalog) {
  catalog.declare(Kind::topic)
      .for_brokers({"pubsub"})
      .add("region", Type::text, "", Basis::off,
           R"(Whose quotas apply, such as "us-central1"; "any" has the smallest. If empty, Pub/Sub has no limits.)");
  catalog.add_check(check_limits);
  catalog.add_part([](Deployment& deployment) -> std::unique_ptr<Part> {
    return deployment.slicing().is_first() ? std::make_unique<Ranges>(deployment.scenario()) : nullptr;
  });
}

}  // namespace latecomer
