#include "models/observe/watching.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

/// In a chain of topics, measures each stage against the first publish. A stage that runs twice publishes twice, so
/// one original can come as several distinct messages; those count as duplicates from end to end.
class EndToEnd final : public Observer {
 public:
  explicit EndToEnd(Subscription& subscription) : run_(subscription.run()), ledger_(subscription.ledger()) {}

  void observe(const Sighting& sighting) override {
    if (sighting.stage != Stage::start) return;
    const Lineage& lineage = run_.lineages[run_.deliveries[sighting.delivery].message];
    std::uint64_t& word = seen_[static_cast<std::size_t>(lineage.origin_sequence / 64)];
    const std::uint64_t bit = std::uint64_t{1} << (lineage.origin_sequence % 64);
    if ((std::exchange(word, word | bit) & bit) != 0) {
      ++duplicates_;
    } else if (ledger_.is_measured({.sent = lineage.origin_sent})) {
      latency_.add(run_.now() - lineage.origin_sent);
      order_.add({lineage.origin_sequence, lineage.origin_sent, sighting.message.key, 0});
    }
  }
  std::optional<Stage> only_stage() const override { return Stage::start; }
  void finish() {}
  void report(Row& row) const {
    row.add("end_to_end_duplicates", duplicates_);
    row.add("end_to_end_reordered_pct", percent(order_.reordered(), order_.count()));
    row.add("end_to_end_key_reordered_pct", percent(order_.key_reordered(), order_.count()));
    row.add("end_to_end_latency_mean_ms", latency_.mean_ms());
    row.add("end_to_end_latency_p50_ms", latency_.quantile_ms(0.5));
    row.add("end_to_end_latency_p99_ms", latency_.quantile_ms(0.99));
  }

 private:
  Run& run_;
  const Ledger& ledger_;
  DenseMap<std::uint64_t> seen_;
  std::int64_t duplicates_ = 0;
  OrderMetrics order_;
  LatencyMetrics latency_;
};

}  // namespace

void register_end_to_end(Catalog& catalog) {
  catalog.add_part([](Deployment& deployment) {
    return Watching<EndToEnd>::where(deployment, [&](const Subscription&) { return deployment.run().is_chained; });
  });
}

}  // namespace latecomer
