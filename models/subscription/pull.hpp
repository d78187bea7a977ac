#pragma once

#include <functional>
#include <vector>

#include "models/subscription/dispatcher.hpp"
#include "sim/engine/scheduler.hpp"
#include "sim/metrics/histogram.hpp"

namespace latecomer {

class Run;

/// How the client library of one consumer receives. Each of its instances is one client.
struct PullRules {
  /// Whether each response needs a request of its own. Otherwise the server streams while the client has room.
  bool polls = false;
  Time poll_interval = 0;  ///< Between a response and the next request.
  Id max_polls = 1;        ///< Requests at once. More than one need connections of their own, which keep no order.
  Id max_per_response = no_id;
  std::int64_t max_response_bytes = never;
  double time_per_byte = 0;    ///< A client that is over a second ahead of this pace gets nothing.
  Id max_outstanding = no_id;  ///< No response takes the client beyond this.
  Id resume_below = no_id;     ///< No response begins until it holds fewer than this.
  std::int64_t max_outstanding_bytes = never;
  Time ack_delay = 0;             ///< Replies leave together, at multiples of this.
  Time max_extension = 0;         ///< How long it keeps extending a lease; 0 if it does not.
  Time min_extension = 0;         ///< The least that it extends by.
  double extension_share = 0.99;  ///< It extends by this quantile of the time it has held messages.
  bool renews_at_random = true;   ///< Otherwise shortly before each extension ends.
  bool extends_buffered = true;
  bool leases = true;          ///< Whether its deliveries have a deadline.
  bool sends_batches = false;  ///< One handler takes a whole response in turn, which counts as one outstanding.
  bool keeps_turn = false;     ///< A client that is full loses its place only if it still is when its turn comes.
  Id priority = 0;             ///< It gets nothing while a client of a higher priority has room.
};

/// Hands messages in turn to the clients that have room: unary pull, streaming pull, and prefetch.
class PullDispatcher : public Dispatcher {
 public:
  PullDispatcher(Subscription& subscription, const std::function<PullRules(const Consumer&)>& rules_of);

  void dispatch() override;
  void lease_ended(Delivery& delivery, bool acked) override;
  void replied_late(Delivery& delivery) override;
  void reply(Id delivery) override;
  void started(Id delivery) override;
  void orphaned(Id delivery) override;
  void instance_joined(Consumer& consumer, Id instance) override;
  void instance_left(Consumer& consumer, Id instance, bool crashed) override;

 protected:
  struct Group {
    Consumer* consumer;
    PullRules rules;
    Id level = 0;                 ///< The place of its priority, from the highest.
    DenseMap<Id> clients{no_id};  ///< By instance.
    Histogram held_seconds{};
    std::int64_t num_held = 0;
    std::int64_t next_estimate = 1;
    Time extension = 0;
  };
  struct Client {
    Id group;
    Id instance;
    Id outstanding = 0;
    std::int64_t outstanding_bytes = 0;
    Id num_between_polls = 0;
    Time last_arrival = 0;  ///< A connection keeps its responses in order.
    Time paced_until = 0;   ///< When it would have had all its bytes, at the pace allowed.
    bool is_connected = false;
    bool is_listed = false;
  };

  Group& group_of(Id consumer) { return groups_[group_index_[consumer - first_consumer_]]; }
  Id client_of(const Delivery& delivery) { return group_of(delivery.consumer).clients[delivery.instance]; }
  bool wants_messages(const Client& client) const;
  void list_if_wanting(Id client);
  void list(Id client);
  /// The most messages that the service would put in a response now. If it says none, it must wake itself later.
  virtual Id allowance(const Group& group) { return group.rules.max_per_response; }
  /// Returns the number of messages sent.
  virtual Id respond(Id client, Id max_messages);
  void return_credit(Delivery& delivery);

  Run& run_;
  std::vector<Group> groups_;
  std::vector<Client> clients_;

 private:
  void on_poll(Id client);
  void learn_extension(Group& group, Time held);
  void pause(Id client, Time until);
  static Time rest_of_extension(const Group& group);
  static Time extended_lease(const Group& group) { return later(group.rules.max_extension, rest_of_extension(group)); }

  Id first_consumer_;
  DenseMap<Id> group_index_;
  std::vector<Ring<Id>> turns_;  ///< By level.
  Action poll_;
};

}  // namespace latecomer
