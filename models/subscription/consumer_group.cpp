#include "models/subscription/consumer_group.hpp"

#include <algorithm>

#include "models/subscription/ticks.hpp"

namespace latecomer {

ConsumerGroup::ConsumerGroup(Subscription& subscription, Id num_partitions, Clients& clients)
    : subscription_(subscription),
      scheduler_(subscription.run().scheduler),
      clients_(clients),
      protocol_(subscription.section().text("rebalance") == "eager"         ? Protocol::eager
                : subscription.section().text("rebalance") == "cooperative" ? Protocol::cooperative
                                                                            : Protocol::incremental),
      heartbeat_interval_(subscription.section().time("heartbeat_interval")),
      session_timeout_(subscription.section().time("session_timeout")),
      initial_delay_(subscription.section().time("initial_rebalance_delay")),
      heartbeat_origin_(
          -to_time(subscription.draws().stream("heartbeat").uniform() * static_cast<double>(heartbeat_interval_))),
      owners_(num_partitions, no_id),
      planned_owners_(owners_),
      heartbeat_(scheduler_.bind<&ConsumerGroup::on_heartbeat>(this)),
      round_ended_(scheduler_.bind<&ConsumerGroup::on_round_ended>(this)),
      session_expired_(scheduler_.bind<&ConsumerGroup::leave>(this)) {}

void ConsumerGroup::join(Id id, Id rank) {
  if (num_members_ == 0 && !is_round_ending_) {
    // The members that a run begins with formed their group long before.
    const bool waits = scheduler_.now() > 0 && protocol_ != Protocol::incremental;
    is_in_round_ = is_round_ending_ = true;
    scheduler_.after(waits ? initial_delay_ : 0, round_ended_);
  }
  begin_round();
  Member& member = members_[id];
  member.rank = rank;
  member.is_in = true;
  ++num_members_;
  if (!std::exchange(member.is_listed, true)) roster_.push_back(id);
}

void ConsumerGroup::leave(Id id) {
  Member& member = members_[id];
  if (!std::exchange(member.is_in, false)) return;
  --num_members_;
  member.has_news = false;
  revoke(id, true);
  stop_awaiting(member);
  if (num_members_ > 0) begin_round();
}

void ConsumerGroup::fall_silent(Id member) {
  const Time now = scheduler_.now();
  const Time last_heartbeat = next_tick(heartbeat_origin_, heartbeat_interval_, now) - heartbeat_interval_;
  const Time expiry = std::max(now, last_heartbeat + session_timeout_);
  subscription_.run().expect_change_at(expiry);
  scheduler_.at(expiry, session_expired_, member);
}

void ConsumerGroup::begin_round() {
  if (is_in_round_) return;
  if (!std::exchange(is_heartbeat_due_, true)) {
    scheduler_.at(next_tick(heartbeat_origin_, heartbeat_interval_, scheduler_.now()), heartbeat_);
  }
  if (protocol_ == Protocol::incremental) return;
  is_in_round_ = true;
  for (const Id id : roster_) members_[id].is_awaited = members_[id].is_in;
  num_awaited_ = num_members_;
}

void ConsumerGroup::stop_awaiting(Member& member) {
  if (!std::exchange(member.is_awaited, false) || --num_awaited_ > 0) return;
  is_round_ending_ = true;
  // The reply to the join, and then a round trip for the assignment.
  Time delay = 0;
  for (int trip = 0; trip < 3; ++trip) delay = later(delay, subscription_.latency());
  scheduler_.after(delay, round_ended_);
}

void ConsumerGroup::on_heartbeat() {
  is_heartbeat_due_ = false;
  if (protocol_ == Protocol::incremental) return carry_out_plan();
  for (const Id id : std::vector(roster_)) {
    if (!members_[id].is_awaited) continue;
    members_[id].has_news = true;
    clients_.notify(id);
  }
}

void ConsumerGroup::on_round_ended() {
  is_in_round_ = is_round_ending_ = false;
  if (scheduler_.now() > 0) heartbeat_origin_ = scheduler_.now();
  carry_out_plan();
}

void ConsumerGroup::act_on_news(Id id) {
  members_[id].has_news = false;
  // Unless all stop, what one member gives up goes to another in a further round.
  if (revoke(id, protocol_ == Protocol::eager)) begin_round();
  stop_awaiting(members_[id]);
}

/// Takes all the member's partitions, or those that are planned for another. Returns whether there were any.
bool ConsumerGroup::revoke(Id member, bool all) {
  std::vector<Id> taken;
  std::erase_if(members_[member].partitions, [&](Id partition) {
    if (!all && planned_owners_[partition] == member) return false;
    owners_[partition] = no_id;
    taken.push_back(partition);
    return true;
  });
  if (!taken.empty()) clients_.revoked(member, taken);
  return !taken.empty();
}

void ConsumerGroup::carry_out_plan() {
  plan();
  if (roster_.empty()) return;
  for (Id partition = 0; partition < owners_.size(); ++partition) {
    const Id planned = planned_owners_[partition];
    if (owners_[partition] == no_id) {
      owners_[partition] = planned;
      members_[planned].partitions.push_back(partition);
      clients_.assigned(planned, partition);
    } else if (owners_[partition] != planned) {
      members_[owners_[partition]].has_news = true;
    }
  }
  for (const Id id : std::vector(roster_)) {
    if (!members_[id].partitions.empty()) clients_.notify(id);
  }
}

void ConsumerGroup::plan() {
  std::erase_if(roster_, [&](Id id) { return !(members_[id].is_listed = members_[id].is_in); });
  if (roster_.empty()) return;
  std::sort(roster_.begin(), roster_.end(), [&](Id one, Id other) {
    return std::pair(members_[one].rank, one) < std::pair(members_[other].rank, other);
  });
  protocol_ == Protocol::eager ? plan_ranges() : plan_stickily();
}

/// Consecutive blocks, of which the first are one longer.
void ConsumerGroup::plan_ranges() {
  const std::size_t share = owners_.size() / roster_.size();
  const std::size_t num_longer = owners_.size() % roster_.size();
  auto next = planned_owners_.begin();
  for (std::size_t index = 0; index < roster_.size(); ++index) {
    next = std::fill_n(next, share + (index < num_longer ? 1 : 0), roster_[index]);
  }
}

/// Shares as even as the ranges, reached by moving as few partitions as can be.
void ConsumerGroup::plan_stickily() {
  const std::size_t share = owners_.size() / roster_.size();
  std::size_t num_longer = owners_.size() % roster_.size();
  std::vector<std::size_t> quotas(roster_.size(), share);
  for (const bool has_more : {true, false}) {
    for (std::size_t index = 0; index < roster_.size() && num_longer > 0; ++index) {
      if ((members_[roster_[index]].partitions.size() > share) != has_more) continue;
      ++quotas[index];
      --num_longer;
    }
  }
  std::fill(planned_owners_.begin(), planned_owners_.end(), no_id);
  for (std::size_t index = 0; index < roster_.size(); ++index) {
    for (const Id partition : members_[roster_[index]].partitions) {
      if (quotas[index] == 0) break;
      --quotas[index];
      planned_owners_[partition] = roster_[index];
    }
  }
  std::size_t index = 0;
  for (Id& planned : planned_owners_) {
    if (planned != no_id) continue;
    while (quotas[index] == 0) ++index;
    --quotas[index];
    planned = roster_[index];
  }
}

}  // namespace latecomer
