#include "models/subscription/group_reader.hpp"

#include <algorithm>

#include "models/consumer/consumer.hpp"

namespace latecomer {

GroupReader::Application::Application(Consumer& owner, Id num_partitions)
    : consumer(&owner),
      num_threads(std::min(owner.section().count("concurrency"), num_partitions)),
      max_poll_records(owner.section().count("max_poll_records")),
      max_poll_interval(owner.section().time("max_poll_interval")),
      max_fetch_bytes(to_time(owner.section().number("fetch.max_bytes"))),
      commit_interval(owner.section().time("commit.interval")),
      fetches_ahead(owner.section().flag("fetch.ahead")),
      commits_by_timer(owner.section().text("commit.by") == "timer"),
      commits_on_revoke(owner.section().flag("commit.on_revoke")) {}

GroupReader::GroupReader(Subscription& subscription, PartitionedLog& log)
    : PartitionReader(subscription, log),
      group_(subscription, log.num_partitions(), *this),
      cursors_(log.num_partitions()),
      commit_phases_(subscription.draws().stream("commit")),
      poll_timers_(run_.scheduler, [this](Id member) { on_poll_overdue(member); }),
      backed_off_(run_.scheduler.bind<&GroupReader::on_backed_off>(this)),
      fetch_due_(run_.scheduler.bind<&GroupReader::on_fetch_due>(this)),
      commit_due_(run_.scheduler.bind<&GroupReader::on_commit_due>(this)) {
  for (Consumer* consumer : subscription.consumers()) applications_.emplace_back(*consumer, log.num_partitions());
}

GroupReader::Application& GroupReader::application_of(const Consumer& consumer) {
  return *std::partition_point(applications_.begin(), applications_.end(),
                               [&](const Application& each) { return each.consumer->id() < consumer.id(); });
}

// Coming and going.

void GroupReader::instance_joined(Consumer& consumer, Id instance) {
  Application& application = application_of(consumer);
  application.first_members[instance] = static_cast<Id>(members_.size());
  for (Id thread = 0; thread < application.num_threads; ++thread) {
    const Time phase = to_time(commit_phases_.uniform() * static_cast<double>(application.commit_interval));
    members_.push_back({&application, instance, thread, run_.now() - phase});
    group_.join(static_cast<Id>(members_.size() - 1), thread);
  }
}

void GroupReader::instance_left(Consumer& consumer, Id instance, bool crashed) {
  Application& application = application_of(consumer);
  const Id first = application.first_members[instance];
  for (Id id = first; id < first + application.num_threads; ++id) {
    members_[id].is_leaving = true;
    crashed ? crash(id) : notify(id);
  }
}

void GroupReader::crash(Id id) {
  Member& member = members_[id];
  if (member.state == Member::State::active) group_.fall_silent(id);
  member.state = Member::State::gone;
  member.has_crashed = true;
  stop_poll_timer(member);
  drop_leftovers(member);
}

/// The member loses its partitions, but knows nothing of that until it has worked through the rest of its poll.
void GroupReader::on_poll_overdue(Id id) {
  Member& member = members_[id];
  member.poll_timer = no_id;
  member.state = Member::State::evicted;
  if (member.current != no_id) evicted_by_delivery_[member.current] = id;
  while (member.left_in_poll > 0) {
    member.leftovers.push(read_next(id));
    ++run_.messages[member.leftovers.back()].holds;
  }
  group_.leave(id);
}

void GroupReader::assigned(Id member, Id partition) {
  cursors_[partition] = {log_.committed(partition), log_.committed(partition)};
  note_unfetched(members_[member], partition);
}

void GroupReader::revoked(Id id, const std::vector<Id>& partitions) {
  Member& member = members_[id];
  const bool is_evicted = member.state == Member::State::evicted;
  if (member.application->commits_on_revoke && !member.has_crashed && !is_evicted) commit(member);
  const Cause cause = member.has_crashed ? Cause::crash : is_evicted ? Cause::deadline : Cause::rebalance;
  for (const Id partition : partitions) {
    for (Offset offset = log_.committed(partition); offset < cursors_[partition].position; ++offset) {
      run_.messages[log_.at(partition, offset)].cause = cause;
      if (is_evicted) run_.note_failure();
    }
  }
  const auto is_revoked = [&](Id partition) { return group_.owner(partition) != id; };
  std::erase_if(member.unfetched, is_revoked);
  std::erase_if(member.uncommitted, is_revoked);
  for (Id count = member.buffer.size(); count > 0; --count) {
    const Chunk chunk = member.buffer.pop();
    if (is_revoked(chunk.partition)) {
      member.num_buffered -= chunk.num_left;
    } else {
      member.buffer.push(chunk);
    }
  }
}

// The poll loop.

void GroupReader::notify(Id member) {
  fetch(member);
  if (members_[member].is_idle()) carry_on(member, no_id);
}

void GroupReader::carry_on(Id id, Id previous) {
  Member& member = members_[id];
  while (!member.leftovers.empty() || member.left_in_poll > 0 || poll(id)) {
    const bool is_leftover = !member.leftovers.empty();
    const Id message = is_leftover ? member.leftovers.pop() : read_next(id);
    const bool is_dead_letter = run_.messages[message].failures >= subscription_.rules().max_attempts;
    if (!is_dead_letter && !has_expired(message)) {
      member.current = hand_over(message, *member.application->consumer, member.instance, previous,
                                 std::max(run_.now(), member.poll_returns));
      member.current_is_committed = false;
      if (is_leftover) evicted_by_delivery_[member.current] = id;
    }
    if (is_leftover) subscription_.release(message);
    if (member.current != no_id) return;
  }
}

/// Returns whether it has records. An idle member waits inside its poll, which so costs nothing.
bool GroupReader::poll(Id id) {
  Member& member = members_[id];
  const Application& application = *member.application;
  stop_poll_timer(member);
  if (member.is_commit_due || application.commit_interval == 0) {
    commit(member);
    member.commit_origin = run_.now();
  }
  if (member.is_leaving) {
    member.state = Member::State::gone;
    group_.leave(id);
    return false;
  }
  if (std::exchange(member.state, Member::State::active) == Member::State::evicted) group_.join(id, member.thread);
  group_.polled(id);

  const auto send_fetch = [&](Time time) {
    if (member.request_arrives == never) member.request_arrives = later(time, subscription_.latency());
    fetch(id);
  };
  if (member.num_buffered == 0) send_fetch(run_.now());
  if (member.num_buffered == 0) return false;
  while (member.buffer.front().num_left == 0) member.buffer.pop();
  member.poll_returns = std::max(run_.now(), member.buffer.front().arrival);
  for (Id index = 0; index < member.buffer.size() && member.left_in_poll < application.max_poll_records; ++index) {
    const Chunk& chunk = member.buffer[index];
    if (chunk.arrival > member.poll_returns) break;
    member.left_in_poll += std::min(chunk.num_left, application.max_poll_records - member.left_in_poll);
  }
  if (member.left_in_poll == member.num_buffered) send_fetch(member.poll_returns);
  if (application.max_poll_interval != never) {
    member.poll_timer = poll_timers_.set(later(member.poll_returns, application.max_poll_interval), id);
  }
  return true;
}

/// An empty chunk is dropped only here, so that `seek_back` still finds it.
Id GroupReader::read_next(Id id) {
  Member& member = members_[id];
  while (member.buffer.front().num_left == 0) member.buffer.pop();
  const Id partition = member.buffer.front().partition;
  --member.buffer.front().num_left;
  --member.num_buffered;
  --member.left_in_poll;
  note_uncommitted(id, partition);
  return log_.at(partition, cursors_[partition].position++);
}

/// Returns false if the member can no longer read the record again.
bool GroupReader::seek_back(Member& member, Id message) {
  const Id partition = log_.partition_of(message);
  Offset& position = cursors_[partition].position;
  if (member.state != Member::State::active || position == log_.first(partition)) return false;
  log_.commit(partition, std::min(--position, log_.committed(partition)));
  ++member.buffer.front().num_left;
  ++member.num_buffered;
  member.left_in_poll = 0;
  return true;
}

void GroupReader::stop_poll_timer(Member& member) {
  if (member.poll_timer != no_id) poll_timers_.cancel(std::exchange(member.poll_timer, no_id));
}

void GroupReader::drop_leftovers(Member& member) {
  while (!member.leftovers.empty()) subscription_.release(member.leftovers.pop());
}

// What becomes of the record in hand.

/// `no_id` if no member has it in hand any more.
Id GroupReader::member_with(Id delivery) const {
  const Id owner = group_.owner(log_.partition_of(run_.deliveries[delivery].message));
  if (owner != no_id && members_[owner].current == delivery) return owner;
  if (evicted_by_delivery_.empty()) return no_id;
  const auto found = evicted_by_delivery_.find(delivery);
  return found == evicted_by_delivery_.end() ? no_id : found->second;
}

void GroupReader::acked(Id delivery) {
  const Id member = member_with(delivery);
  if (member == no_id) return;
  subscription_.settle(run_.deliveries[delivery].message, Outcome::acked);
  commit(members_[member]);
}

void GroupReader::ended(Id delivery, Cause failure, bool has_slot) {
  const Id id = member_with(delivery);
  if (id == no_id) return;
  Member& member = members_[id];
  member.current = no_id;
  if (!evicted_by_delivery_.empty()) evicted_by_delivery_.erase(delivery);
  const Id message = run_.deliveries[delivery].message;
  const Id partition = log_.partition_of(message);
  Time wait = 0;
  // If its instance is still there, only the handler was stopped.
  if (failure == Cause::crash && member.is_leaving) {
    crash(id);
    abandon(member, message);
  } else if (failure == Cause::first || run_.deliveries[delivery].reply == Reply::ack) {
    subscription_.settle(message, Outcome::acked);
  } else {
    wait = note_failure(member, message, failure);
  }
  log_.trim(partition);
  if (has_slot && wait == 0) return carry_on(id, delivery);
  member.is_backing_off = true;
  run_.scheduler.after(wait, backed_off_, id);
}

/// Returns how long the member waits before it polls again.
Time GroupReader::note_failure(Member& member, Id id, Cause cause) {
  Message& message = run_.messages[id];
  // A record is rejected if its instance stopped while it was on its way.
  if (cause != Cause::rejected) {
    message.cause = cause;
    if (message.failures != 0xFFFF) ++message.failures;
    if (subscription_.rules().max_attempts == no_id) run_.note_failure();
    if (message.failures >= subscription_.rules().max_attempts) {
      subscription_.dead_letter(id);
      return 0;
    }
  }
  if (seek_back(member, id)) return cause == Cause::rejected ? 0 : subscription_.backoff(message.failures);
  abandon(member, id);
  drop_leftovers(member);
  return 0;
}

void GroupReader::on_backed_off(Id member) {
  members_[member].is_backing_off = false;
  if (members_[member].state != Member::State::gone) carry_on(member, no_id);
}

/// If a commit has passed the record, nobody will read it again.
void GroupReader::abandon(const Member& member, Id message) {
  if (member.current_is_committed) subscription_.settle(message, Outcome::lost_dropped);
}

}  // namespace latecomer
