#include "models/observe/watching.hpp"
#include "models/publish/publisher.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

/// The latency of every tenant but the one with the most traffic.
class SmallTenants final : public Part, public Observer {
 public:
  SmallTenants(Deployment& deployment, Id largest) : run_(deployment.run()), largest_(largest) {
    for (const auto& consumer : deployment.consumers())
      first_consumers_.push_back(consumer->subscription().consumers()[0]->id());
    for (const auto& subscription : deployment.subscriptions()) subscription->ledger().watch(*this);
    ledger_ = &deployment.subscriptions()[0]->ledger();
  }

  void observe(const Sighting& sighting) override {
    const Message& message = sighting.message;
    if (sighting.stage != Stage::start || !sighting.is_first || message.tenant == largest_ ||
        !ledger_->is_measured(message))
      return;
    latencies_[first_consumers_[run_.deliveries[sighting.delivery].consumer]].add(run_.now() - message.sent);
  }
  std::optional<Stage> only_stage() const override { return Stage::start; }
  void report(const Consumer& consumer, Row& row) override {
    const LatencyMetrics& latency = latencies_[first_consumers_[consumer.id()]];
    row.add("small_tenant_latency_p50_ms", latency.quantile_ms(0.5));
    row.add("small_tenant_latency_p99_ms", latency.quantile_ms(0.99));
  }

 private:
  Run& run_;
  Id largest_;
  const Ledger* ledger_;
  std::vector<Id> first_consumers_;  ///< For each consumer, the one that stands for its subscription.
  DenseMap<LatencyMetrics> latencies_;
};

std::unique_ptr<Part> make_small_tenants(Deployment& deployment) {
  const Publisher& last = *deployment.publishers().back();
  if (last.first_tenant() + last.tenants().count() == 1) return nullptr;
  const auto load = [](const auto& publisher) {
    return (RateCurve::peak_rate(publisher->section()) + publisher->section().number("backlog")) *
           publisher->tenants().largest_share();
  };
  const auto& publishers = deployment.publishers();
  const auto largest =
      std::max_element(publishers.begin(), publishers.end(), [&](auto& a, auto& b) { return load(a) < load(b); });
  return std::make_unique<SmallTenants>(deployment, (*largest)->first_tenant());
}

void check_tenants(const Scenario& scenario) {
  double num_tenants = 0;
  for (const Section& publisher : scenario.sections(Kind::publisher)) num_tenants += publisher.number("tenants");
  for (const Section& subscription : scenario.sections(Kind::subscription)) {
    if (subscription.broker() == "pubsub" && subscription.flag("fair_dispatch") && num_tenants > 10'000) {
      subscription.reject(
          "fair_dispatch",
          text("each of the {} tenants needs a topic, and a project has at most 10,000 topics", num_tenants));
    }
  }
}

}  // namespace

void register_tenants(Catalog& catalog) {
  catalog.add_part(make_small_tenants);
  catalog.add_check(check_tenants);
}

}  // namespace latecomer
