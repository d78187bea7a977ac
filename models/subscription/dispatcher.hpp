#pragma once

#include <memory>

#include "models/message.hpp"

namespace latecomer {

class Consumer;
class Subscription;

/// The rule by which a subscription hands messages to its consumers, and the client library's side of that.
class Dispatcher {
 public:
  explicit Dispatcher(Subscription& subscription) : subscription_(subscription) {}
  virtual ~Dispatcher() = default;

  /// Sends what the rule allows. The subscription calls it after any change, if the store has messages ready.
  virtual void dispatch() = 0;
  /// A message has come to an empty queue. Sends it at once and returns true, if `dispatch` would.
  virtual bool forward(Id /*message*/) { return false; }
  /// By a reply, or by expiry.
  virtual void lease_ended(Delivery& delivery, bool acked) = 0;
  /// A reply arrived after the lease had ended.
  virtual void replied_late(Delivery& /*delivery*/) {}

  /// The consumer has put its reply in the delivery. By default it is sent at once.
  virtual void reply(Id delivery);
  /// A handler has begun. Called only if `watches_starts` is set.
  virtual void started(Id /*delivery*/) {}
  /// A handler has ended, or crashed (the delivery is then orphaned), and has not replied yet. Called only if
  /// `watches_finishes` is set. Unless it crashed, this may add deliveries and change this one's follower.
  virtual void finished(Id /*delivery*/, bool /*failed*/) {}
  /// The instance that had this delivery crashed before replying.
  virtual void orphaned(Id delivery) = 0;
  /// An instance begins, or stops, taking new messages.
  virtual void instance_joined(Consumer& /*consumer*/, Id /*instance*/) {}
  virtual void instance_left(Consumer& /*consumer*/, Id /*instance*/, bool /*crashed*/) {}

  /// How many deliveries may be outstanding; NaN if the rule has no such limit.
  virtual double window() const { return undefined; }

  bool watches_starts = false;
  bool watches_finishes = false;

 protected:
  Subscription& subscription_;
};

/// Pub/Sub's push: a window of requests to one endpoint, with slow start and backoff.
std::unique_ptr<Dispatcher> make_push_dispatcher(Subscription& subscription);

}  // namespace latecomer
