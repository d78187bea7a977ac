#include "models/subscription/ordering_gate.hpp"

#include "models/subscription/subscription.hpp"

namespace latecomer {

OrderingGate::OrderingGate(Subscription& subscription, std::unique_ptr<Store> queue, bool acks_wait, Id look_ahead)
    : Store(subscription),
      messages_(subscription.run().messages),
      links_(subscription.run().lane_links),
      queue_(std::move(queue)),
      acks_wait_(acks_wait),
      room_(look_ahead) {}

void OrderingGate::add(Id message) { room_ > 0 ? join_lane(message) : unseen_.push(message); }

/// It may add lanes, which moves them.
void OrderingGate::admit_unseen() {
  while (!unseen_.empty() && room_ > 0) join_lane(unseen_.pop());
}

void OrderingGate::join_lane(Id message) {
  --room_;
  links_[message] = {};
  Lane& lane = lane_of(message);
  (lane.head == no_id ? lane.head : links_[lane.tail].next) = message;
  lane.tail = message;
  offer(lane, false);
}

Id OrderingGate::take() {
  --num_ready_;
  const Id listed = queue_->take();
  Lane& lane = lane_of(listed);
  lane.is_listed = false;
  ++lane.num_out;
  ++lane.num_unhandled;
  // Since it was listed, a late ack may have settled it, or a failure have brought back earlier ones.
  const Id next = next_of(lane);
  if (next == no_id) return listed;
  ++messages_[next].holds;
  subscription_.release(listed);
  return lane.last_sent = next;
}

Id OrderingGate::take_follower(Id message) {
  const Id next = links_[message].next;
  if (next == no_id || messages_[next].has(Mark::settled)) return no_id;
  Lane& lane = lane_of(next);
  ++lane.num_out;
  ++lane.num_unhandled;
  ++messages_[next].holds;
  return lane.last_sent = next;
}

void OrderingGate::handled(Id message) {
  Lane& lane = lane_of(message);
  --lane.num_unhandled;
  offer(lane, false);
}

void OrderingGate::acked(Id message) {
  links_[message].is_acked = true;
  if (!acks_wait_) subscription_.settle(message, Outcome::acked);
  come_back(lane_of(message), false);
}

void OrderingGate::put_back(Id message) {
  lane_of(message).has_failed = true;
  come_back(lane_of(message), true);
  subscription_.release(message);
}

void OrderingGate::discard(Id message) {
  lane_of(message).has_failed = true;
  come_back(lane_of(message), false);
}

void OrderingGate::acked_late(Id message) {
  Lane& lane = lane_of(message);
  if (lane.head != message) return;
  links_[message].is_acked = true;
  trim(lane);
  admit_unseen();
}

void OrderingGate::offer(Lane& lane, bool is_return) {
  if (lane.is_listed || lane.num_unhandled > 0 || lane.has_failed) return;
  const Id next = next_of(lane);
  if (next == no_id) return;
  lane.is_listed = true;
  ++num_ready_;
  ++messages_[next].holds;
  is_return ? queue_->put_back(next) : queue_->add(next);
}

/// An ack takes effect only once every earlier message of the lane is settled.
void OrderingGate::trim(Lane& lane) {
  while (lane.head != no_id && (links_[lane.head].is_acked || messages_[lane.head].has(Mark::settled))) {
    const Id message = std::exchange(lane.head, links_[lane.head].next);
    ++room_;
    if (message == lane.last_sent) lane.last_sent = no_id;
    subscription_.settle(message, Outcome::acked);
    subscription_.release(message);
  }
}

void OrderingGate::come_back(Lane& lane, bool is_return) {
  trim(lane);
  if (--lane.num_out == 0) {
    for (Id sent = lane.head; sent != no_id && messages_[sent].sends > 0; sent = links_[sent].next) {
      if (std::exchange(links_[sent].is_acked, false)) messages_[sent].cause = Cause::ordering;
    }
    lane.last_sent = no_id;
    lane.num_unhandled = 0;
    lane.has_failed = false;
    offer(lane, is_return);
  }
  admit_unseen();
}

}  // namespace latecomer
