#include <unordered_map>

#include "models/handlers/strategy.hpp"

namespace latecomer {
namespace {

/// Workers claim a job in a shared store before they work on it, and take over only a claim that has lapsed.
class Claim final : public Handler {
 public:
  Claim(Chain& chain, const Section& consumer)
      : Handler(chain),
        timeout_(consumer.time("claim.timeout")),
        is_renewed_(consumer.flag("claim.renew")),
        acks_if_taken_(consumer.text("claim.when_taken") == "ack"),
        pause_(consumer.time("claim.pause")) {}

  Admission admit(const Update& update) override {
    const auto [found, is_new] = jobs_.try_emplace(update.id);
    Job& job = found->second;
    if (job.is_done) return {.works = false, .acks = true};
    if (!is_new && now() < job.lapses)
      return {.works = false, .acks = acks_if_taken_, .pause = acks_if_taken_ ? 0 : pause_};
    if (!is_new) score().took_over();
    job = {.lapses = is_renewed_ ? never : later(now(), timeout_), .owner = update.worker};
    return {};
  }

  void abandon(const Update& update, bool crashed) override {
    const auto found = jobs_.find(update.id);
    if (found == jobs_.end() || found->second.is_done || found->second.owner != update.worker) return;
    if (!crashed) {
      jobs_.erase(found);
    } else if (is_renewed_) {
      found->second.lapses = later(now(), timeout_);
    }
  }

  void receive(const Update& update) override {
    jobs_[update.id].is_done = true;
    pass_on(update);
  }
  std::int64_t num_held() const override { return static_cast<std::int64_t>(jobs_.size()); }

 private:
  struct Job {
    Time lapses = never;
    Id owner = no_id;
    bool is_done = false;
  };

  Time timeout_;
  bool is_renewed_;
  bool acks_if_taken_;
  Time pause_;
  std::unordered_map<std::int64_t, Job> jobs_;
};

}  // namespace

void register_claim(Catalog& catalog) {
  const Declarations settings =
      add_strategy(catalog, {.name = "claim", .role = Strategy::Role::admits, .make = make_handler<Claim>});
  settings
      .add("claim.timeout", Type::duration, "30s", Basis::example,
           "How long after its last renewal a claim lapses, so that another worker may take the job over.")
      .or_unlimited();
  settings.add("claim.renew", Type::flag, true, Basis::example, "Whether a worker renews its claim while it works.");
  settings
      .add("claim.when_taken", Type::choice, "nack", Basis::example,
           "What a worker does with a job that another holds. An ack loses the job if that other then dies.")
      .one_of({"nack", "ack"});
  settings.add("claim.pause", Type::duration, "1s", Basis::example, "How long it keeps its slot before such a nack.")
      .range(1e-3, 86400);
}

}  // namespace latecomer
