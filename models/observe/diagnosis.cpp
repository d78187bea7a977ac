#include "models/consumer/consumer.hpp"
#include "models/deployment.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

/// Says what a reader of the figures could miss.
class Diagnosis final : public Part {
 public:
  explicit Diagnosis(Deployment& deployment) : deployment_(deployment) {}

  void conclude(RunResult& result) override {
    const Run& run = deployment_.run();
    if (!run.cut_short().empty()) {
      result.caveats.insert(
          result.caveats.begin(),
          {"cut short",
           text("The run was cut short after {} because {}. Undelivered and unacked messages count as pending; acked, "
                "delivered, duplicates and latency cover only the time until then.",
                describe_quantity(to_seconds(run.now()), Unit::duration), run.cut_short())});
    }
    for (const auto& consumer : deployment_.consumers()) diagnose(*consumer, result.caveats);
    if (deployment_.slicing().is_first()) note_idle_settings(result.caveats);
  }

 private:
  void diagnose(const Consumer& consumer, std::vector<Caveat>& caveats) const {
    const Ledger& ledger = consumer.subscription().ledger();
    if (ledger.backlog_was_growing()) {
      add_caveat(caveats,
                 {"growing",
                  text("The backlog{} was still growing when publishing ended, so latency and "
                       "reordering depend on the length of the run.",
                       deployment_.slicing().num_subscriptions() > 1 ? " of " + consumer.subscription().name() : "")});
    }
    if (const std::int64_t count = ledger.order().count(); count > 0 && count < 10'000) {
      add_caveat(caveats,
                 {"few messages", text("With {} messages in a run, fewer than 10 lie beyond its {} percentile.", count,
                                       count < 1000 ? "99th or 99.9th" : "99.9th")});
    }
  }

  void note_idle_settings(std::vector<Caveat>& caveats) const {
    for (std::size_t kind = 0; kind < num_kinds; ++kind) {
      for (const Section& section : deployment_.scenario().sections(static_cast<Kind>(kind))) {
        if (const Setting* idle = section.idle_setting()) {
          add_caveat(caveats,
                     {"idle " + idle->name, text("{} has no effect unless {} is {}.", section.path(idle->name),
                                                 section.path(idle->selector), joined(idle->selected, " or "))});
        }
      }
    }
  }

  Deployment& deployment_;
};

}  // namespace

void register_diagnosis(Catalog& catalog) {
  catalog.add_part(
      [](Deployment& deployment) -> std::unique_ptr<Part> { return std::make_unique<Diagnosis>(deployment); });
}

}  // namespace latecomer
