#include "models/observe/rfc_metrics.hpp"

#include <unordered_map>

#include "models/consumer/consumer.hpp"
#include "models/deployment.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

/// Feeds a subscription's first copies to the RFC metrics, and tells them when numbers can no longer come.
class RfcWatcher final : public Observer {
 public:
  explicit RfcWatcher(Subscription& subscription)
      : run_(subscription.run()), ledger_(subscription.ledger()), metrics_(rfc_options_of(run_.scenario().run())) {}

  void entered(const Message& message) override {
    if (!has_begun_ && ledger_.is_measured(message)) first_ = std::min(first_, message.sequence);
  }

  void observe(const Sighting& sighting) override {
    if (sighting.stage != ledger_.observed_stage() || !sighting.is_first) return;
    const Message& message = sighting.message;
    if (message.sequence >= first_) {
      has_begun_ = true;
      metrics_.add(message.sequence - first_, run_.now(), message.size);
    }
    retired(message.sequence);
  }

  void retired(std::int64_t sequence) override {
    if (sequence < floor_) return;
    while (floor_ + is_closed_.size() <= sequence) is_closed_.push(0);
    is_closed_[static_cast<std::uint32_t>(sequence - floor_)] = 1;
    for (; !is_closed_.empty() && is_closed_.front() != 0; ++floor_) is_closed_.pop();
    if (has_begun_) metrics_.close_below(floor_ - first_);
  }

  RfcMetrics& metrics() { return metrics_; }

 private:
  Run& run_;
  const Ledger& ledger_;
  RfcMetrics metrics_;
  std::int64_t first_ = ledger_.is_measured({.sent = 0}) ? 0 : never;  ///< The first number after the warm-up.
  bool has_begun_ = false;
  std::int64_t floor_ = 0;        ///< The lowest number that may still come for the first time.
  Ring<std::uint8_t> is_closed_;  ///< From `floor_` up.
};

class RfcPart final : public Part {
 public:
  explicit RfcPart(Deployment& deployment) : deployment_(deployment) {
    for (const auto& subscription : deployment.subscriptions())
      subscription->ledger().watch(watchers_.try_emplace(subscription.get(), *subscription).first->second);
  }

  void finish() override {
    for (auto& [subscription, watcher] : watchers_) watcher.metrics().finish();
  }
  void report(const Consumer& consumer, Row& row) override { metrics_of(consumer).report(row); }
  void conclude(RunResult& result) override {
    if (!deployment_.run().wants("densities")) return;
    for (const auto& consumer : deployment_.consumers())
      metrics_of(*consumer).append_densities(result.details["densities"], consumer->name());
  }

 private:
  RfcMetrics& metrics_of(const Consumer& consumer) { return watchers_.at(&consumer.subscription()).metrics(); }

  Deployment& deployment_;
  std::unordered_map<const Subscription*, RfcWatcher> watchers_;
};

}  // namespace

RfcOptions rfc_options_of(const Section& run) {
  RfcOptions options;
  for (const Node& metric : run.value("metrics").written.items) options.metrics.push_back(metric.text);
  options.displacement_threshold = to_time(run.number("displacement_threshold"));
  options.buffer_threshold = run.count("buffer_threshold");
  return options;
}

void register_rfc_metrics(Catalog& catalog) {
  const Declarations run = catalog.declare(Kind::run);
  run.add("metrics", Type::choices, Node::list(), Basis::off, "Further columns: the reordering metrics of these RFCs.")
      .one_of({"rfc4737", "rfc5236"});
  const Declarations densities = run.when("metrics", {"rfc5236"});
  densities
      .add("displacement_threshold", Type::count, "unlimited", Basis::off,
           "RFC 5236's DT: a message displaced by more places than this is left out of the reorder density.")
      .range(1, 1e9)
      .or_unlimited();
  densities
      .add("buffer_threshold", Type::count, 1000, Basis::example,
           "RFC 5236's BT: how many early messages its imagined buffer holds before it gives up on a missing one.")
      .range(1, 1e8);
  catalog.add_part([](Deployment& deployment) -> std::unique_ptr<Part> {
    const bool is_wanted = !deployment.scenario().run().value("metrics").written.items.empty();
    return is_wanted ? std::make_unique<RfcPart>(deployment) : nullptr;
  });
}

}  // namespace latecomer
