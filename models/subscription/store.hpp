#pragma once

#include <memory>

#include "models/message.hpp"

namespace latecomer {

class Subscription;

/// Holds a subscription's messages, and decides which goes next.
///
/// A message comes in with a hold (`Message::holds`) and goes out with one. Each that is taken is later passed to
/// exactly one of `acked`, `put_back` and `discard`. A message may be settled while it is here; the subscription
/// discards it when it is taken.
class Store {
 public:
  explicit Store(Subscription& subscription) : subscription_(subscription) {}
  virtual ~Store() = default;

  /// Whether `take` has anything to give.
  bool has_ready() const { return num_ready_ != 0; }
  std::size_t num_ready() const { return num_ready_; }

  /// Whether a message that was added now would be the next taken, and leave nothing changed.
  bool is_empty_queue() const { return num_ready_ == 0 && is_plain_queue_; }

  virtual void add(Id message) = 0;
  virtual Id take() = 0;
  /// The message that may go out behind this one, to be handled in turn; `no_id` if there is none.
  virtual Id take_follower(Id /*message*/) { return no_id; }

  virtual void acked(Id message);
  /// It is to be delivered again.
  virtual void put_back(Id message) = 0;
  /// It was settled some other way.
  virtual void discard(Id /*message*/) {}
  /// An ack came after its lease had ended.
  virtual void acked_late(Id message);

 protected:
  Subscription& subscription_;
  std::size_t num_ready_ = 0;
  bool is_plain_queue_ = false;
};

/// Where a message waits when it comes back.
enum class Requeue : std::uint8_t {
  back,
  front,           ///< Ahead of those never sent, in the order of return.
  in_place,        ///< Ahead of those never sent, in the order published.
  back_if_nacked,  ///< Otherwise at the front.
};

/// The queue that the settings `drain`, `requeue` and `fair_dispatch` describe.
std::unique_ptr<Store> make_queue(Subscription& subscription);
std::unique_ptr<Store> make_queue(Subscription& subscription, Requeue requeue);

}  // namespace latecomer
