#pragma once

#include <vector>

#include "models/subscription/subscription.hpp"

namespace latecomer {

/// Kafka's group coordinator: it gives each partition to one member, and moves partitions when members come and go.
/// Members hear of a change at their next heartbeat, and act on it at their next poll.
class ConsumerGroup {
 public:
  class Clients {
   public:
    virtual ~Clients() = default;
    virtual void assigned(Id member, Id partition) = 0;
    /// The group has already taken them from the member.
    virtual void revoked(Id member, const std::vector<Id>& partitions) = 0;
    /// There is news for the member's next poll.
    virtual void notify(Id member) = 0;
  };

  ConsumerGroup(Subscription& subscription, Id num_partitions, Clients& clients);

  /// `no_id` if it has none.
  Id owner(Id partition) const { return owners_[partition]; }
  /// Members of a lower rank get partitions first.
  void join(Id member, Id rank);
  void leave(Id member);
  /// The member stays, and holds up any rebalance, until its session expires.
  void fall_silent(Id member);
  void polled(Id member) {
    if (members_[member].has_news) [[unlikely]]
      act_on_news(member);
  }

 private:
  enum class Protocol : std::uint8_t { eager, cooperative, incremental };

  struct Member {
    std::vector<Id> partitions;
    Id rank = 0;
    bool is_in = false;
    bool is_listed = false;
    bool is_awaited = false;  ///< The round cannot end until it has joined again.
    bool has_news = false;
  };

  void begin_round();
  void stop_awaiting(Member& member);
  void on_heartbeat();
  void on_round_ended();
  void act_on_news(Id member);
  bool revoke(Id member, bool all);
  void plan();
  void plan_ranges();
  void plan_stickily();
  void carry_out_plan();

  Subscription& subscription_;
  Scheduler& scheduler_;
  Clients& clients_;
  Protocol protocol_;
  Time heartbeat_interval_;
  Time session_timeout_;
  Time initial_delay_;
  Time heartbeat_origin_;  ///< The members' heartbeats start together when a round ends.
  std::vector<Id> owners_;
  std::vector<Id> planned_owners_;
  DenseMap<Member> members_;
  std::vector<Id> roster_;  ///< May hold members that have left since the last plan.
  Id num_members_ = 0;
  Id num_awaited_ = 0;
  bool is_in_round_ = false;
  bool is_round_ending_ = false;
  bool is_heartbeat_due_ = false;
  Action heartbeat_;
  Action round_ended_;
  Action session_expired_;
};

}  // namespace latecomer
