#include <cmath>

#include "models/consumer/consumer.hpp"
#include "models/scenario/catalog.hpp"
#include "models/subscription/subscription.hpp"
#include "sim/base/portable_math.hpp"

namespace latecomer {

void register_push(Catalog& catalog) {
  const Declarations push = catalog.declare(Kind::subscription).for_brokers({"pubsub"}).when("delivery", {"push"});
  push.add("window.initial", Type::count, "unlimited", Basis::off, "Requests that may be outstanding at first.")
      .positive()
      .or_unlimited();
  push.add("window.max", Type::count, "unlimited", Basis::off, "A cap on the window.").positive().or_unlimited();
  push.add("window.linear_above", Type::count, "unlimited", Basis::off,
           "The window doubles each round trip up to this. Beyond, it grows by one, and only while the endpoint is "
           "healthy.")
      .positive()
      .or_unlimited();
  push.add("window.decrease", Type::probability, 0.5, Basis::assumed, "What a failure multiplies the window by.");
  push.add("backoff.enabled", Type::flag, false, Basis::off,
           "Whether failures pause the whole subscription. In Pub/Sub they always do.");
  push.add("backoff.memory", Type::number, 20, Basis::assumed,
           "The number of recent deliveries whose failed share sets the pause.")
      .range(1, 1e6);
}

namespace {

/// A mean over about the last `memory` values, or all of them while there are fewer.
class RecentMean {
 public:
  explicit RecentMean(double memory) : least_weight_(1 / memory) {}

  double value() const { return value_; }
  void add(double value) {
    if (weight_ > least_weight_) [[unlikely]]
      weight_ = std::max(weight_ / (1 + weight_), least_weight_);
    // The offset keeps a mean of zeros from decaying into slow subnormal numbers.
    value_ += (value + 1e-30 - value_) * weight_;
  }

 private:
  double value_ = 0;
  double weight_ = 1;
  double least_weight_;
};

/// Google documents a pause of 100 ms to 60 s, of about 500 ms when a fifth of deliveries fail, and of 30 to 60 s when
/// all do. This curve is exponential through 0.5 s and 45 s.
Time backoff_pause(double failed_share) {
  return from_seconds(std::clamp(0.5 * portable::pow(90, (failed_share - 0.2) / 0.8), 0.1, 60.0));
}

class PushDispatcher final : public Dispatcher {
 public:
  explicit PushDispatcher(Subscription& subscription)
      : Dispatcher(subscription),
        run_(subscription.run()),
        consumer_(*subscription.consumers()[0]),
        max_window_(subscription.section().number("window.max")),
        window_(std::min(subscription.section().number("window.initial"), max_window_)),
        linear_above_(std::max(window_, subscription.section().number("window.linear_above"))),
        decrease_(subscription.section().number("window.decrease")),
        backs_off_(subscription.section().flag("backoff.enabled")),
        failed_share_(subscription.section().number("backoff.memory")),
        resume_(run_.scheduler.bind<&PushDispatcher::resume>(this)) {
    update_allowance();
  }

  [[gnu::flatten]] void dispatch() override {
    while (may_send()) {
      const Id message = subscription_.take();
      if (message == no_id) return;
      send(message);
    }
  }

  [[gnu::flatten]] bool forward(Id message) override {
    if (!may_send()) return false;
    send(message);
    return true;
  }

  void lease_ended(Delivery& delivery, bool acked) override {
    --outstanding_;
    if (is_steady_ && acked) [[likely]]
      return;
    if (linear_above_ != unlimited) {
      unhealthy_share_.add(acked ? 0 : 1);
      round_trip_.add(static_cast<double>(run_.now() - delivery.sent));
    }
    if (acked) [[likely]] {
      window_ = std::min(window_ + (window_ < linear_above_ ? 1 : 1 / window_), max_window_);
    } else {
      back_off();
    }
    if (backs_off_) failed_share_.add(acked ? 0 : 1);
    if (window_ > linear_above_ && !is_healthy()) window_ = linear_above_;
    update_allowance();
  }

  double window() const override { return is_paused_ ? 0 : std::floor(window_); }

  /// The connection breaks, which fails the request at once.
  void orphaned(Id delivery) override { subscription_.fail(delivery, Cause::crash); }

 private:
  /// Without backoff, retries to a dead endpoint would spin, so it waits.
  bool may_send() const { return outstanding_ < allowed_ && (!consumer_.is_down() || backs_off_); }

  [[gnu::always_inline]] void send(Id message) {
    ++outstanding_;
    subscription_.ledger().count_response(1, run_.messages[message].size);
    const Id delivery = subscription_.lease(message, consumer_.id(), no_id, subscription_.rules().ack_deadline);
    consumer_.expect(delivery, later(run_.now(), subscription_.latency()));
  }

  void update_allowance() {
    allowed_ = is_paused_ ? 0 : static_cast<std::int64_t>(std::min(window_, 1e18));
    is_steady_ = !backs_off_ && linear_above_ == unlimited && window_ == max_window_;
  }

  bool is_healthy() const { return unhealthy_share_.value() < 0.01 && round_trip_.value() < second; }

  [[gnu::noinline]] void back_off() {
    if (window_ != unlimited) window_ = std::max(1.0, window_ * decrease_);
    if (!backs_off_) return;
    paused_until_ = std::max(paused_until_, later(run_.now(), backoff_pause(failed_share_.value())));
    if (!std::exchange(is_paused_, true)) run_.scheduler.at(paused_until_, resume_);
  }

  void resume() {
    if (paused_until_ > run_.now()) return run_.scheduler.at(paused_until_, resume_);
    is_paused_ = false;
    update_allowance();
    dispatch();
  }

  static constexpr double health_memory = 3000;

  Run& run_;
  Consumer& consumer_;
  std::int64_t outstanding_ = 0;
  std::int64_t allowed_ = 0;
  double max_window_;
  double window_;
  double linear_above_;
  double decrease_;
  bool backs_off_;
  bool is_steady_ = false;  ///< Whether an ack changes nothing.
  bool is_paused_ = false;
  Time paused_until_ = 0;
  RecentMean failed_share_;
  RecentMean unhealthy_share_{health_memory};
  RecentMean round_trip_{health_memory};
  Action resume_;
};

}  // namespace

std::unique_ptr<Dispatcher> make_push_dispatcher(Subscription& subscription) {
  return std::make_unique<PushDispatcher>(subscription);
}

}  // namespace latecomer
