#include "models/subscription/group_reader.hpp"

#include <algorithm>

#include "models/consumer/consumer.hpp"
#include "models/subscription/ticks.hpp"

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
      commits_on_revoke(owner.section().flag("commit.on_revoke")),
      commits_first(owner.section().text("ack") == "before") {}

GroupReader::GroupReader(Subscription& subscription, PartitionedLog& log)
    : LogReader(subscription, log),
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

Id GroupReader::take_from_hand(Id delivery) {
  const Id id = member_with(delivery);
  if (id == no_id) return id;
  members_[id].current = no_id;
  if (!evicted_by_delivery_.empty()) evicted_by_delivery_.erase(delivery);
  return id;
}

void GroupReader::finished(Id delivery, bool failed) {
  if (run_.deliveries[delivery].orphaned) return orphaned(delivery);
  const Id id = take_from_hand(delivery);
  if (id == no_id) return;
  Member& member = members_[id];
  const Id message = run_.deliveries[delivery].message;
  Message& record = run_.messages[message];
  if (!failed || member.application->commits_first) {
    subscription_.settle(message, Outcome::acked);
  } else {
    record.cause = Cause::nack;
    if (record.failures != 0xFFFF) ++record.failures;
    const Id failures = record.failures;
    if (subscription_.rules().max_attempts == no_id) run_.note_failure();
    if (failures >= subscription_.rules().max_attempts) {
      subscription_.dead_letter(message);
    } else if (!seek_back(member, message)) {
      abandon(member, message);
      drop_leftovers(member);
    } else if (const Time wait = subscription_.backoff(failures); wait > 0) {
      member.is_backing_off = true;
      return run_.scheduler.after(wait, backed_off_, id);
    }
  }
  log_.trim(log_.partition_of(message));
  carry_on(id, delivery);
}

void GroupReader::on_backed_off(Id member) {
  members_[member].is_backing_off = false;
  if (members_[member].state != Member::State::gone) carry_on(member, no_id);
}

void GroupReader::orphaned(Id delivery) {
  const Id id = take_from_hand(delivery);
  if (id == no_id) return;
  crash(id);
  abandon(members_[id], run_.deliveries[delivery].message);
}

/// If a commit has passed the record, nobody will read it again.
void GroupReader::abandon(const Member& member, Id message) {
  if (!member.current_is_committed) return;
  subscription_.settle(message, Outcome::lost_dropped);
  log_.trim(log_.partition_of(message));
}

void GroupReader::reply(Id id) {
  const Id member = member_with(id);
  if (member == no_id) return;
  const Delivery& delivery = run_.deliveries[id];
  if (delivery.reply == Reply::ack && members_[member].application->commits_first) {
    subscription_.settle(delivery.message, Outcome::acked);
    commit(members_[member]);
  } else if (delivery.failure == Cause::rejected) {
    // Its instance stopped while the record was on its way.
    take_from_hand(id);
    seek_back(members_[member], delivery.message);
    drop_leftovers(members_[member]);
    members_[member].left_in_poll = 0;
    carry_on(member, no_id);
  }
}

// Fetches.

void GroupReader::dispatch() {
  for (Id partition = no_id; (partition = log_.take_grown()) != no_id;) {
    const Id owner = group_.owner(partition);
    if (owner == no_id) continue;
    note_unfetched(members_[owner], partition);
    notify(owner);
  }
}

void GroupReader::note_unfetched(Member& member, Id partition) {
  Cursor& cursor = cursors_[partition];
  if (cursor.fetched < log_.end(partition) && !std::exchange(cursor.is_unfetched, true)) {
    member.unfetched.push_back(partition);
  }
}

/// Answers the member's request, if that has reached the broker and there are records.
void GroupReader::fetch(Id id) {
  Member& member = members_[id];
  while (!member.unfetched.empty() && member.request_arrives != never && member.state == Member::State::active) {
    if (member.request_arrives > run_.now()) {
      if (!std::exchange(member.is_fetch_scheduled, true)) run_.scheduler.at(member.request_arrives, fetch_due_, id);
      return;
    }
    const Time arrival = later(run_.now(), subscription_.latency());
    if (member.unfetched.size() > 1) std::sort(member.unfetched.begin(), member.unfetched.end());
    std::size_t num_unfinished = 0;
    for (const Id partition : member.unfetched) {
      Cursor& cursor = cursors_[partition];
      const Offset end =
          log_.end_of_read(partition, cursor.fetched, log_.end(partition), member.application->max_fetch_bytes);
      member.buffer.push({partition, static_cast<Id>(end - cursor.fetched), arrival});
      member.num_buffered += end - std::exchange(cursor.fetched, end);
      cursor.is_unfetched = end < log_.end(partition);
      if (cursor.is_unfetched) member.unfetched[num_unfinished++] = partition;
    }
    member.unfetched.resize(num_unfinished);
    member.request_arrives = member.application->fetches_ahead ? later(arrival, subscription_.latency()) : never;
  }
}

void GroupReader::on_fetch_due(Id member) {
  members_[member].is_fetch_scheduled = false;
  notify(member);
}

// Commits.

void GroupReader::note_uncommitted(Id id, Id partition) {
  Member& member = members_[id];
  if (!std::exchange(cursors_[partition].is_uncommitted, true)) member.uncommitted.push_back(partition);
  const Time interval = member.application->commit_interval;
  if (interval == 0 || member.is_commit_due || std::exchange(member.is_commit_scheduled, true)) return;
  run_.scheduler.at(next_tick(member.commit_origin, interval, run_.now()), commit_due_, id);
}

void GroupReader::commit(Member& member) {
  for (const Id partition : member.uncommitted) {
    cursors_[partition].is_uncommitted = false;
    log_.commit(partition, cursors_[partition].position);
  }
  member.current_is_committed |= !member.uncommitted.empty();
  member.uncommitted.clear();
  member.is_commit_due = false;
}

void GroupReader::on_commit_due(Id id) {
  Member& member = members_[id];
  const bool by_timer = member.application->commits_by_timer;
  // A record that is still on its way has not been returned by the poll.
  if (by_timer && member.current != no_id && member.poll_returns >= run_.now()) {
    return run_.scheduler.at(later(member.poll_returns, 1), commit_due_, id);
  }
  member.is_commit_scheduled = false;
  if (member.state != Member::State::active) return;
  member.is_commit_due = true;
  if (by_timer || member.is_idle()) commit(member);
}

}  // namespace latecomer
