#include "models/subscription/throttle.hpp"

#include "models/scenario/catalog.hpp"
#include "models/subscription/alarm.hpp"
#include "models/subscription/subscription.hpp"
#include "models/topic/call_limit.hpp"

namespace latecomer {
namespace {

/// Hides a store's ready messages while the allowance is spent.
class Throttle final : public Store {
 public:
  Throttle(Subscription& subscription, std::unique_ptr<Store> store, const Section& consumer)
      : Store(subscription),
        run_(subscription.run()),
        store_(std::move(store)),
        time_per_message_(from_seconds(1 / consumer.number("quota.messages"))),
        time_per_byte_(static_cast<double>(second) / consumer.number("quota.bytes")),
        alarm_(run_.scheduler, [this] {
          refresh();
          subscription_.wake();
        }) {}

  Id take() override {
    const Id id = store_->take();
    const Message& message = run_.messages[id];
    // One that is about to be discarded is never sent.
    if (!message.has(Mark::settled) && run_.now() - message.sent <= subscription_.rules().retention) {
      const Time cost = std::max(time_per_message_, to_time(time_per_byte_ * message.size));
      spent_until_ = later(std::max(spent_until_, run_.now()), cost);
    }
    refresh();
    return id;
  }

  void add(Id message) override { pass_on(&Store::add, message); }
  void acked(Id message) override { pass_on(&Store::acked, message); }
  void put_back(Id message) override { pass_on(&Store::put_back, message); }
  void discard(Id message) override { pass_on(&Store::discard, message); }
  void acked_late(Id message) override { pass_on(&Store::acked_late, message); }

 private:
  void pass_on(void (Store::*call)(Id), Id message) {
    (*store_.*call)(message);
    refresh();
  }

  void refresh() {
    const Time opens = earliest_call(spent_until_, time_per_message_, run_.now());
    num_ready_ = opens > run_.now() ? 0 : store_->num_ready();
    if (opens > run_.now() && store_->has_ready()) alarm_.set(opens);
  }

  Run& run_;
  std::unique_ptr<Store> store_;
  Time time_per_message_;
  double time_per_byte_;
  Time spent_until_ = 0;
  Alarm alarm_;
};

}  // namespace

std::unique_ptr<Store> with_quota(Subscription& subscription, std::unique_ptr<Store> store, const Section& consumer) {
  if (consumer.number("quota.messages") == unlimited && consumer.number("quota.bytes") == unlimited) return store;
  return std::make_unique<Throttle>(subscription, std::move(store), consumer);
}

void register_throttle(Catalog& catalog) {
  const Declarations consumer = catalog.declare(Kind::consumer).for_brokers({"pubsub"});
  consumer
      .add("quota.messages", Type::rate, "unlimited", Basis::off,
           "Push: the most deliveries that the platform lets through. The rest wait in the subscription.")
      .positive()
      .or_unlimited();
  consumer.add("quota.bytes", Type::bytes, "unlimited", Basis::off, "Push: likewise, the most bytes each second.")
      .positive()
      .or_unlimited();
}

}  // namespace latecomer
