#include "models/consumer/consumer.hpp"
#include "models/deployment.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

/// The histograms and the history behind the result's columns.
class Details final : public Part {
 public:
  explicit Details(Deployment& deployment) : deployment_(deployment) {
    if (!deployment.run().wants("history")) return;
    for (const auto& subscription : deployment.subscriptions()) subscription->ledger().tally().keep_history();
  }

  void conclude(RunResult& result) override {
    const Run& run = deployment_.run();
    for (const auto& consumer : deployment_.consumers()) {
      Ledger& ledger = consumer->subscription().ledger();
      const std::string& name = consumer->name();
      if (run.wants("waits")) append_bins(result.details["waits"], name, ledger.order().watermark(), "wait_ms", 1e6);
      if (run.wants("lateness"))
        append_bins(result.details["lateness"], name, ledger.order().lateness(), "lateness", 1);
      if (run.wants("latencies"))
        append_bins(result.details["latencies"], name, ledger.latency().histogram(), "latency_ms", 1e6);
      if (!run.wants("history")) continue;
      Table& histories = result.details["history"];
      histories.add_row();
      histories.set("consumer", name);
      histories.set("history", ledger.tally().history());
    }
  }

 private:
  Deployment& deployment_;
};

}  // namespace

void register_details(Catalog& catalog) {
  catalog.add_part(
      [](Deployment& deployment) -> std::unique_ptr<Part> { return std::make_unique<Details>(deployment); });
}

}  // namespace latecomer
