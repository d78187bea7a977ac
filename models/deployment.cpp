#include "models/deployment.hpp"

#include "models/consumer/consumer.hpp"
#include "models/publish/publisher.hpp"
#include "models/scenario/catalog.hpp"
#include "models/subscription/subscription.hpp"
#include "models/topic/topic.hpp"

namespace latecomer {
namespace {

void check_connections(const Scenario& scenario) {
  const std::vector<Section>& subscriptions = scenario.sections(Kind::subscription);
  std::vector<bool> has_consumer(subscriptions.size());
  double num_consumers = 0;
  double num_instances = 0;
  for (const Section& consumer : scenario.sections(Kind::consumer)) {
    has_consumer[consumer.parent()] = true;
    const double num_copies = subscriptions[consumer.parent()].number("count");
    num_consumers += num_copies;
    num_instances += num_copies * consumer.number("instances");
    if (num_instances > 1e6) consumer.reject("instances", "a run has at most a million instances, copies included");
    if (num_consumers > 100'000) consumer.reject("subscription", "a run has at most 100,000 consumers");
  }
  double num_subscriptions = 0;
  for (std::size_t index = 0; index < subscriptions.size(); ++index) {
    const Section& subscription = subscriptions[index];
    if (!has_consumer[index]) {
      subscription.reject(
          "topic", text("no consumer reads this subscription; give one subscription = \"{}\"", subscription.name()));
    }
    num_subscriptions += subscription.number("count");
    if (num_subscriptions > 10'000) subscription.reject("count", "a project has at most 10,000 subscriptions");
  }
  for (const Section& publisher : scenario.sections(Kind::publisher)) {
    if (publisher.number("keys") * num_subscriptions > 1e8) {
      publisher.reject("keys", "keys times subscriptions is above the limit of 100 million");
    }
  }
}

}  // namespace

void register_connections(Catalog& catalog) {
  catalog.declare(Kind::publisher)
      .add("topic", Type::text, "", Basis::off, "The topic it publishes to, if there are several.");
  const Declarations subscription = catalog.declare(Kind::subscription);
  subscription.add("topic", Type::text, "", Basis::off, "The topic it is attached to, if there are several.");
  subscription.add("count", Type::count, 1, Basis::example, "Copies of this subscription, each with its own consumers.")
      .range(1, 10'000);
  catalog.declare(Kind::consumer)
      .add("subscription", Type::text, "", Basis::off, "The subscription it reads, if there are several.");
  catalog.add_check(check_connections);
}

Deployment::Deployment(const Scenario& scenario, const RunOptions& options, Slicing& slicing)
    : slicing_(slicing), run_(scenario, options) {
  run_.is_chained = run_.keeps_lineage = slicing.is_chained();
  for (const Section& topic : scenario.sections(Kind::topic))
    topics_.push_back(std::make_unique<Topic>(run_, topic, slicing.num_subscriptions(topics_.size())));
  for (const Section& publisher : scenario.sections(Kind::publisher)) {
    const Publisher* previous = publishers_.empty() ? nullptr : publishers_.back().get();
    publishers_.push_back(std::make_unique<Publisher>(run_, publisher, *topics_[publisher.parent()], previous));
  }
  build_subscriptions();
  for (const Catalog::PartFactory make : Catalog::get().parts()) {
    if (auto part = make(*this)) parts_.push_back(std::move(part));
  }
  // Held open, so that a publisher with nothing to send does not end the run for the others.
  run_.begin_publishing();
  for (const auto& publisher : publishers_) publisher->start();
  for (const auto& consumer : consumers_) consumer->start();
  run_.end_publishing();
}

Deployment::~Deployment() = default;

void Deployment::build_subscriptions() {
  const std::vector<Section>& sections = scenario().sections(Kind::subscription);
  const auto name_of_copy = [&](const Section& section, Slicing::Copy copy) {
    return sections[copy.section].count("count") == 1 ? section.name()
                                                      : text("{}[{}]", section.name(), copy.number + 1);
  };
  const auto topic_named = [&](const Section& section, std::string_view setting) {
    return section.text(setting).empty() ? nullptr : topics_[scenario().follow(section, setting, Kind::topic)].get();
  };
  for (const Slicing::Copy copy : slicing_.subscriptions()) {
    const Section& section = sections[copy.section];
    subscriptions_.push_back(std::make_unique<Subscription>(run_, section, name_of_copy(section, copy),
                                                            *topics_[section.parent()],
                                                            topic_named(section, "dead_letter.topic")));
  }
  for (const Slicing::Reader reader : slicing_.consumers()) {
    const Section& section = scenario().sections(Kind::consumer)[reader.section];
    consumers_.push_back(std::make_unique<Consumer>(
        run_, section, name_of_copy(section, slicing_.subscriptions()[reader.subscription]),
        static_cast<Id>(consumers_.size()), *subscriptions_[reader.subscription], topic_named(section, "publish_to")));
  }
  for (const auto& subscription : subscriptions_)
    Catalog::get().broker(subscription->section().broker()).compose(*subscription);
}

bool Deployment::counts_usage_of(const Topic& topic) const { return slicing_.is_first() || !topic.has_publisher(); }

std::vector<double> Deployment::num_sent() const {
  std::vector<double> counts;
  for (const auto& topic : topics_)
    counts.push_back(topic->has_publisher() ? static_cast<double>(topic->num_published()) : 0);
  return counts;
}

RunResult Deployment::report() {
  for (const auto& subscription : subscriptions_) subscription->expire_backlog();
  for (const auto& part : parts_) part->finish();
  RunResult result;
  for (const auto& consumer : consumers_) {
    Row row;
    consumer->subscription().ledger().report(consumer->subscription().topic(), row);
    consumer->report(row);
    for (const auto& part : parts_) part->report(*consumer, row);
    result.rows.push_back({consumer->name(), std::move(row)});
  }
  result.num_events = run_.scheduler.num_events();
  result.caveats = run_.caveats();
  for (const auto& part : parts_) part->conclude(result);
  return result;
}

}  // namespace latecomer
