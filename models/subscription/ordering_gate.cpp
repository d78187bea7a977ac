#include "models/subscription/store.hpp"
#include "models/subscription/subscription.hpp"

namespace latecomer {
namespace {

/// Each lane is a list of its unsettled messages. A lane that may go out is in the queue, represented by its head.
class OrderingGate final : public Store {
 public:
  OrderingGate(Subscription& subscription, std::unique_ptr<Store> queue, bool acks_wait)
      : Store(subscription),
        messages_(subscription.run().messages),
        links_(subscription.run().lane_links),
        queue_(std::move(queue)),
        acks_wait_(acks_wait) {}

  void add(Id message) override {
    links_[message] = {};
    Lane& lane = lanes_[messages_[message].lane];
    (lane.head == no_id ? lane.head : links_[lane.tail].next) = message;
    lane.tail = message;
    offer(lane, false);
  }

  Id take() override {
    --num_ready_;
    const Id listed = queue_->take();
    Lane& lane = lanes_[messages_[listed].lane];
    lane.is_listed = false;
    lane.num_out = 1;
    // A late ack may have settled the head since it was listed.
    if (lane.head == listed || lane.head == no_id) return listed;
    subscription_.release(listed);
    ++messages_[lane.head].holds;
    return lane.head;
  }

  Id take_follower(Id message) override {
    const Id next = links_[message].next;
    if (next == no_id || messages_[next].has(Mark::settled)) return no_id;
    ++lanes_[messages_[next].lane].num_out;
    ++messages_[next].holds;
    return next;
  }

  void acked(Id message) override {
    links_[message].is_acked = true;
    if (!acks_wait_) subscription_.settle(message, Outcome::acked);
    come_back(message, false);
  }
  void put_back(Id message) override {
    come_back(message, true);
    subscription_.release(message);
  }
  void discard(Id message) override { come_back(message, false); }

  void acked_late(Id message) override {
    Lane& lane = lanes_[messages_[message].lane];
    if (lane.head != message) return;
    links_[message].is_acked = true;
    trim(lane);
  }

 private:
  struct Lane {
    Id head = no_id;
    Id tail = no_id;
    Id num_out = 0;
    bool is_listed = false;
  };

  void offer(Lane& lane, bool is_return) {
    if (lane.is_listed || lane.num_out > 0 || lane.head == no_id) return;
    lane.is_listed = true;
    ++num_ready_;
    ++messages_[lane.head].holds;
    is_return ? queue_->put_back(lane.head) : queue_->add(lane.head);
  }

  /// An ack takes effect only once every earlier message of the lane is settled.
  void trim(Lane& lane) {
    while (lane.head != no_id && (links_[lane.head].is_acked || messages_[lane.head].has(Mark::settled))) {
      const Id message = std::exchange(lane.head, links_[lane.head].next);
      subscription_.settle(message, Outcome::acked);
      subscription_.release(message);
    }
  }

  void come_back(Id message, bool is_return) {
    Lane& lane = lanes_[messages_[message].lane];
    trim(lane);
    if (--lane.num_out > 0) return;
    for (Id sent = lane.head; sent != no_id && messages_[sent].sends > 0; sent = links_[sent].next) {
      if (std::exchange(links_[sent].is_acked, false)) messages_[sent].cause = Cause::ordering;
    }
    offer(lane, is_return);
  }

  Pool<Message>& messages_;
  DenseMap<LaneLink>& links_;
  std::unique_ptr<Store> queue_;
  bool acks_wait_;
  DenseMap<Lane> lanes_;
};

}  // namespace

std::unique_ptr<Store> make_ordering_gate(Subscription& subscription, std::unique_ptr<Store> queue, bool acks_wait) {
  return std::make_unique<OrderingGate>(subscription, std::move(queue), acks_wait);
}

}  // namespace latecomer
