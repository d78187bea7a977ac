#include <unordered_map>

#include "models/consumer/per_consumer.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

/// Dataflow's removal of repeats: a message whose work is committed is acked without reaching the handler.
class Deduplication final : public Observer {
 public:
  explicit Deduplication(Consumer& consumer)
      : run_(consumer.run()), has_id_attribute_(consumer.section().text("drop_repeats") == "id-attribute") {
    // While anything watches, the ledger marks the messages that have finished.
    consumer.subscription().ledger().watch(*this);
    consumer.skip_if([this](const Message& message) {
      const bool is_repeat = message.has(Stage::finish) || has_finished_twin(message);
      num_dropped_ += is_repeat ? 1 : 0;
      return is_repeat;
    });
  }

  void entered(const Message& message) override {
    if (!has_id_attribute_ || !message.has(Mark::retried)) return;
    Twins& twins = twins_.try_emplace(message.sequence, Twins{run_.now()}).first->second;
    twins.are_too_far_apart = run_.now() - twins.first_stored > id_lifetime;
  }
  void observe(const Sighting& sighting) override {
    if (sighting.stage == Stage::finish && sighting.is_first && has_id_attribute_ &&
        sighting.message.has(Mark::retried))
      twins_.at(sighting.message.sequence).has_finished = true;
  }
  void retired(std::int64_t sequence) override { twins_.erase(sequence); }

  void report(Row& row) const { row.add("repeats_dropped", num_dropped_); }

 private:
  static constexpr Time id_lifetime = 10 * minute;

  /// The copies that a publisher's retries made, which have different message ids.
  struct Twins {
    Time first_stored;
    bool are_too_far_apart = false;
    bool has_finished = false;
  };

  bool has_finished_twin(const Message& message) const {
    const auto found = twins_.find(message.sequence);
    return found != twins_.end() && found->second.has_finished && !found->second.are_too_far_apart;
  }

  Run& run_;
  bool has_id_attribute_;
  std::unordered_map<std::int64_t, Twins> twins_;
  std::int64_t num_dropped_ = 0;
};

}  // namespace

void register_drop_repeats(Catalog& catalog) {
  catalog.declare(Kind::consumer)
      .add("drop_repeats", Type::choice, "none", Basis::off,
           "How the platform knows a finished message and keeps it from the handler, as Dataflow does. Only an id "
           "attribute catches a publisher's retries.")
      .one_of({"none", "message-id", "id-attribute"});
  catalog.add_part([](Deployment& deployment) {
    return PerConsumer<Deduplication>::where(
        deployment, [](const Section& section) { return section.text("drop_repeats") != "none"; });
  });
}

}  // namespace latecomer
