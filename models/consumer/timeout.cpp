#include "models/consumer/batch_response.hpp"
#include "models/consumer/per_consumer.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

struct Countdown {
  Id timer = no_id;
  Time deadline = never;
};
using Countdowns = DenseMap<Countdown>;  ///< By delivery.

/// Fails a run that takes too long. Where one invocation takes a batch, the runs of the batch share the time.
class Timeout final : public Step {
 public:
  Timeout(Consumer& consumer, Countdowns& countdowns)
      : Step(consumer),
        run_(consumer.run()),
        timeout_(consumer.section().time("timeout")),
        kills_(consumer.section().text("on_timeout") == "stop"),
        covers_batches_(batch_response_of(consumer.section()) != BatchResponse::each),
        countdowns_(countdowns),
        timers_(run_.scheduler, [this](Id delivery) { expire(delivery); }) {
    consumer.add_step(*this, Order::timeout);
  }

  void begin(Id delivery) override {
    const Time deadline = continues_batch(delivery) ? previous_.deadline : later(run_.now(), timeout_);
    countdowns_[delivery] = {timers_.set(deadline, delivery), deadline};
    previous_ = {};
    pass_on(delivery);
  }
  void ended(Id delivery) override {
    Countdown& countdown = countdowns_[delivery];
    if (countdown.timer == no_id) return;
    timers_.cancel(std::exchange(countdown.timer, no_id));
    if (covers_batches_) previous_ = {delivery, run_.now(), countdown.deadline};
  }
  void report(Row& row) const { row.add("timed_out", num_expired_); }

 private:
  /// The run that has just ended in time.
  struct Previous {
    Id delivery = no_id;
    Time ended = never;
    Time deadline = never;
  };

  /// A follower takes over the slot as the run before it ends, so nothing comes between the two.
  bool continues_batch(Id delivery) const {
    return previous_.ended == run_.now() && run_.deliveries[previous_.delivery].follower == delivery;
  }

  void expire(Id delivery) {
    countdowns_[delivery].timer = no_id;
    ++num_expired_;
    consumer().time_out(delivery, kills_);
  }

  Run& run_;
  Time timeout_;
  bool kills_;
  bool covers_batches_;
  Countdowns& countdowns_;
  Timers timers_;
  Previous previous_;
  std::int64_t num_expired_ = 0;
};

}  // namespace

void register_timeout(Catalog& catalog) {
  const Declarations consumer = catalog.declare(Kind::consumer);
  consumer
      .add("timeout", Type::duration, "unlimited", Basis::off,
           "How long a handler may run before its request fails as a nack does. With batch_response, the time for "
           "a whole batch.")
      .positive()
      .or_unlimited();
  consumer
      .add("on_timeout", Type::choice, "continue", Basis::assumed,
           "Whether the handler then goes on, keeping its slot and having its effects, or is stopped.")
      .one_of({"continue", "stop"});
  catalog.add_part([](Deployment& deployment) {
    return PerConsumer<Timeout, Countdowns>::where(
        deployment, [](const Section& section) { return section.number("timeout") != unlimited; });
  });
}

}  // namespace latecomer
