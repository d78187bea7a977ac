#include "models/observe/watching.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

/// Keeps the tally as the 2020 receiver did: one round trip to Redis for each step, with no lock, while other
/// requests run. Its steps affect nothing else, so they wait in a short list of their own, not in the event queue.
class RacyTally final : public Observer {
 public:
  explicit RacyTally(Subscription& subscription)
      : run_(subscription.run()),
        stage_(subscription.ledger().observed_stage()),
        tally_(subscription.ledger().take_over_tally()),
        round_trip_(subscription.draws().sampler("tally.round_trip")) {}

  void observe(const Sighting& sighting) override {
    if (sighting.stage != stage_ || sighting.failed) return;
    advance_to(run_.now());
    // A command takes effect halfway through its round trip.
    requests_.push_back({later(run_.now(), round_trip_.delay() / 2), Step::swap_max, sighting.message.sequence + 1});
    settle_last();
  }
  std::optional<Stage> only_stage() const override { return stage_; }
  void finish() { advance_to(never); }
  void report(Row& /*row*/) const {}

 private:
  enum class Step : std::uint8_t { swap_max, restore_max, increment_total, swap_last, mark };
  struct Request {
    Time due;
    Step step;
    std::int64_t counter;
    std::int64_t seen = 0;  ///< The maximum, then the last counter.
    std::int64_t total = 0;
  };

  /// Moves the last request to its place. The list is sorted with the next step last, and equal times in the order
  /// they came.
  void settle_last() {
    for (auto place = requests_.end() - 1; place != requests_.begin() && (place - 1)->due <= place->due; --place) {
      std::iter_swap(place - 1, place);
    }
  }

  void advance_to(Time time) {
    while (!requests_.empty() && requests_.back().due <= time) {
      Request& request = requests_.back();
      const Time rival = requests_.size() > 1 ? requests_[requests_.size() - 2].due : never;
      if (run_until(request, std::min(time, rival - 1))) {
        settle_last();
      } else {
        requests_.pop_back();
      }
    }
  }

  /// Takes one step, and any more that are due by `time`. Returns whether steps are left.
  bool run_until(Request& request, Time time) {
    const auto must_wait = [&](Step next) {
      request.step = next;
      request.due = later(request.due, round_trip_.delay());
      return request.due > time;
    };
    if (request.step == Step::swap_max) {
      request.seen = tally_.swap_max(request.counter);
      tally_.count_lateness(std::max<std::int64_t>(request.seen - request.counter, 0));
      if (must_wait(request.seen > request.counter ? Step::restore_max : Step::increment_total)) return true;
    }
    if (request.step == Step::restore_max) {
      tally_.swap_max(request.seen);
      if (must_wait(Step::increment_total)) return true;
    }
    if (request.step == Step::increment_total) {
      request.total = tally_.increment_total();
      if (must_wait(Step::swap_last)) return true;
    }
    if (request.step == Step::swap_last) {
      request.seen = tally_.swap_last(request.counter);
      if (must_wait(Step::mark)) return true;
    }
    tally_.mark(request.counter, request.seen, request.total);
    return false;
  }

  Run& run_;
  Stage stage_;
  Tally& tally_;
  Sampler round_trip_;
  std::vector<Request> requests_;
};

}  // namespace

void register_racy_tally(Catalog& catalog) {
  catalog.declare(Kind::subscription)
      .add("tally.round_trip", Type::delay, "0s", Basis::off,
           "Makes the tally racy, as in the 2020 experiment: each of its steps takes one such round trip, with no "
           "lock.");
  catalog.add_part([](Deployment& deployment) {
    return Watching<RacyTally>::where(deployment, [](const Subscription& subscription) {
      return !subscription.section().distribution("tally.round_trip").is_zero();
    });
  });
}

}  // namespace latecomer
