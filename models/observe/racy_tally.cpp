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
    wait({later(run_.now(), round_trip_.delay() / 2), Step::swap_max, sighting.message.sequence + 1});
  }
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

  /// Keeps the list sorted with the next step last, and equal times in the order they came.
  void wait(const Request& request) {
    auto place = requests_.end();
    while (place != requests_.begin() && (place - 1)->due <= request.due) --place;
    requests_.insert(place, request);
  }

  void advance_to(Time time) {
    while (!requests_.empty() && requests_.back().due <= time) {
      Request request = requests_.back();
      requests_.pop_back();
      if (!take_step(request)) continue;
      request.due = later(request.due, round_trip_.delay());
      wait(request);
    }
  }

  /// Returns whether the request has more steps.
  bool take_step(Request& request) {
    switch (request.step) {
      case Step::swap_max:
        request.seen = tally_.swap_max(request.counter);
        tally_.count_lateness(std::max<std::int64_t>(request.seen - request.counter, 0));
        request.step = request.seen > request.counter ? Step::restore_max : Step::increment_total;
        return true;
      case Step::restore_max:
        tally_.swap_max(request.seen);
        request.step = Step::increment_total;
        return true;
      case Step::increment_total:
        request.total = tally_.increment_total();
        request.step = Step::swap_last;
        return true;
      case Step::swap_last:
        request.seen = tally_.swap_last(request.counter);
        request.step = Step::mark;
        return true;
      default: tally_.mark(request.counter, request.seen, request.total); return false;
    }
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
