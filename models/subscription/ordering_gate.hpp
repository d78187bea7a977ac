#pragma once

#include <memory>

#include "models/subscription/store.hpp"
#include "sim/base/key_map.hpp"

namespace latecomer {

/// Lets each lane of a queue out in order, one run of messages at a time. The next run goes when all of the last has
/// come back, or is `handled`.
///
/// Each lane is a list of its unsettled messages. A lane that may go out is in the queue, represented by its next.
class OrderingGate final : public Store {
 public:
  /// If acks wait, each counts only once all before it in the lane are settled, so a failure brings back all that was
  /// sent after it. Only the oldest `look_ahead` messages are in lanes; the rest wait, whatever their lane.
  OrderingGate(Subscription& subscription, std::unique_ptr<Store> queue, bool acks_wait, Id look_ahead = no_id);

  /// The consumer is through with a message that is out, though its ack has yet to arrive.
  void handled(Id message);

  void add(Id message) override;
  Id take() override;
  Id take_follower(Id message) override;
  void acked(Id message) override;
  void put_back(Id message) override;
  void discard(Id message) override;
  void acked_late(Id message) override;

 private:
  struct Lane {
    Id head = no_id;
    Id tail = no_id;
    Id last_sent = no_id;  ///< `no_id` if the head is next.
    Id num_out = 0;
    Id num_unhandled = 0;
    bool has_failed = false;  ///< Nothing more goes until all that is out has come back.
    bool is_listed = false;
  };

  Lane& lane_of(Id message) { return lanes_[messages_[message].lane]; }
  Id next_of(const Lane& lane) { return lane.last_sent == no_id ? lane.head : links_[lane.last_sent].next; }
  void join_lane(Id message);
  void admit_unseen();
  void offer(Lane& lane, bool is_return);
  void trim(Lane& lane);
  void come_back(Lane& lane, bool is_return);

  Pool<Message>& messages_;
  DenseMap<LaneLink>& links_;
  std::unique_ptr<Store> queue_;
  bool acks_wait_;
  Id room_;  ///< For more messages in lanes.
  KeyMap<Lane> lanes_;
  Ring<Id> unseen_;
};

}  // namespace latecomer
