#include <queue>

#include "models/scenario/catalog.hpp"
#include "models/subscription/store.hpp"
#include "models/subscription/subscription.hpp"

namespace latecomer {

void register_queues(Catalog& catalog) {
  const Declarations subscription = catalog.declare(Kind::subscription).for_brokers({"pubsub", "sqs"});
  subscription
      .add("drain", Type::choice, "fifo", Basis::off,
           "The order in which a backlog drains: oldest first, or as shuffled blocks.")
      .one_of({"fifo", "shuffled"});
  const Declarations shuffled = subscription.when("drain", {"shuffled"});
  shuffled.add("drain_block", Type::count, 20, Basis::assumed, "Messages in a block, which stays in order.")
      .range(1, 1e6);
  shuffled.add("drain_span", Type::count, 64, Basis::assumed, "The next block is any of this many of the oldest.")
      .range(1, 1e6);
  subscription
      .add("requeue", Type::choice, "back", Basis::assumed,
           "Whether a failed message comes back ahead of the others, or behind.")
      .one_of({"front", "back"});
  subscription.add("fair_dispatch", Type::flag, false, Basis::off,
                   "Gives each tenant a queue of its own, and serves them in turn.");
}

void Store::acked(Id message) { subscription_.settle(message, Outcome::acked); }
void Store::acked_late(Id message) { subscription_.settle(message, Outcome::acked); }

namespace {

class OldestFirst {
 public:
  explicit OldestFirst(Subscription& /*subscription*/) {}
  void push(Id message) { messages_.push(message); }
  Id pop() { return messages_.pop(); }
  Id likely_next() { return messages_.front(); }

 private:
  Ring<Id> messages_;
};

/// Drains one block at a time, chosen at random among the oldest. A backlog of less than a block stays in order.
class ShuffledBlocks {
 public:
  explicit ShuffledBlocks(Subscription& subscription)
      : block_(subscription.section().count("drain_block")),
        span_(subscription.section().count("drain_span")),
        choice_(subscription.draws().stream("drain")) {}

  void push(Id message) { messages_.push(message); }
  Id pop() {
    if (left_in_block_ == 0) choose_block();
    --left_in_block_;
    return messages_.pop();
  }
  Id likely_next() { return messages_.front(); }

 private:
  void choose_block() {
    left_in_block_ = std::min(block_, messages_.size());
    const Id num_blocks = std::min(span_, messages_.size() / block_);
    if (num_blocks < 2) return;
    const Id chosen = choice_.below(num_blocks) * block_;
    for (Id index = 0; index < block_; ++index) std::swap(messages_[index], messages_[chosen + index]);
  }

  Ring<Id> messages_;
  Id left_in_block_ = 0;
  Id block_;
  Id span_;
  Stream choice_;
};

class TenantsInTurn {
 public:
  explicit TenantsInTurn(Subscription& subscription) : messages_(subscription.run().messages) {}

  void push(Id message) {
    const Id tenant = messages_[message].tenant;
    if (queues_[tenant].empty()) turns_.push(tenant);
    queues_[tenant].push(message);
  }
  Id pop() {
    const Id tenant = turns_.pop();
    const Id message = queues_[tenant].pop();
    if (!queues_[tenant].empty()) turns_.push(tenant);
    return message;
  }
  Id likely_next() { return queues_[turns_.front()].front(); }

 private:
  const Pool<Message>& messages_;
  DenseMap<Ring<Id>> queues_;
  Ring<Id> turns_;
};

template <class Order>
class Queue final : public Store {
 public:
  Queue(Subscription& subscription, Requeue requeue) : Store(subscription), order_(subscription), requeue_(requeue) {
    is_plain_queue_ = true;
  }

  void add(Id message) override {
    ++num_ready_;
    order_.push(message);
  }
  Id take() override {
    --num_ready_;
    if (!returned_.empty()) [[unlikely]]
      return take_returned();
    const Id message = order_.pop();
    // A deep backlog has long since left the cache. A message can lie across two lines.
    if (num_ready_ > deep_backlog) {
      const Message& next = subscription_.run().messages[order_.likely_next()];
      __builtin_prefetch(&next.sequence);
      __builtin_prefetch(&next.marks);
    }
    return message;
  }
  void put_back(Id id) override {
    const Message& message = subscription_.run().messages[id];
    if (requeue_ == Requeue::back || (requeue_ == Requeue::back_if_nacked && message.cause == Cause::nack)) {
      return add(id);
    }
    ++num_ready_;
    returned_.emplace(requeue_ == Requeue::in_place ? message.sequence : num_returns_++, id);
  }

 private:
  static constexpr std::size_t deep_backlog = 1000;

  using Ranked = std::pair<std::int64_t, Id>;

  [[gnu::noinline]] Id take_returned() {
    const Id message = returned_.top().second;
    returned_.pop();
    return message;
  }

  Order order_;
  std::priority_queue<Ranked, std::vector<Ranked>, std::greater<>> returned_;
  std::int64_t num_returns_ = 0;
  Requeue requeue_;
};

}  // namespace

std::unique_ptr<Store> make_queue(Subscription& subscription) {
  return make_queue(subscription, subscription.section().text("requeue") == "front" ? Requeue::front : Requeue::back);
}

std::unique_ptr<Store> make_queue(Subscription& subscription, Requeue requeue) {
  const Section& section = subscription.section();
  if (section.flag("fair_dispatch")) return std::make_unique<Queue<TenantsInTurn>>(subscription, requeue);
  if (section.text("drain") == "shuffled") return std::make_unique<Queue<ShuffledBlocks>>(subscription, requeue);
  return std::make_unique<Queue<OldestFirst>>(subscription, requeue);
}

}  // namespace latecomer
