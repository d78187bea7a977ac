#include "models/consumer/per_consumer.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

struct TimerIds {
  DenseMap<Id> of_delivery{no_id};
};

/// Fails a run that takes too long.
class Timeout final : public Step {
 public:
  Timeout(Consumer& consumer, TimerIds& ids)
      : Step(consumer),
        timeout_(consumer.section().time("timeout")),
        kills_(consumer.section().text("on_timeout") == "stop"),
        timer_of_(ids.of_delivery),
        timers_(consumer.run().scheduler, [this](Id delivery) { expire(delivery); }) {
    consumer.add_step(*this, Order::timeout);
  }

  void begin(Id delivery) override {
    timer_of_[delivery] = timers_.set(later(consumer().run().now(), timeout_), delivery);
    pass_on(delivery);
  }
  void ended(Id delivery) override {
    if (timer_of_[delivery] != no_id) timers_.cancel(std::exchange(timer_of_[delivery], no_id));
  }
  void report(Row& row) const { row.add("timed_out", num_expired_); }

 private:
  void expire(Id delivery) {
    timer_of_[delivery] = no_id;
    ++num_expired_;
    consumer().time_out(delivery, kills_);
  }

  Time timeout_;
  bool kills_;
  DenseMap<Id>& timer_of_;
  Timers timers_;
  std::int64_t num_expired_ = 0;
};

}  // namespace

void register_timeout(Catalog& catalog) {
  const Declarations consumer = catalog.declare(Kind::consumer);
  consumer
      .add("timeout", Type::duration, "unlimited", Basis::off,
           "How long a handler may run before its request fails as a nack does.")
      .positive()
      .or_unlimited();
  consumer
      .add("on_timeout", Type::choice, "continue", Basis::assumed,
           "Whether the handler then goes on, keeping its slot and having its effects, or is stopped.")
      .one_of({"continue", "stop"});
  catalog.add_part([](Deployment& deployment) {
    return PerConsumer<Timeout, TimerIds>::where(
        deployment, [](const Section& section) { return section.number("timeout") != unlimited; });
  });
}

}  // namespace latecomer
