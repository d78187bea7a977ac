// What a group's members ask of the broker: fetches and commits.

#include <algorithm>

#include "models/subscription/group_reader.hpp"
#include "models/subscription/ticks.hpp"

namespace latecomer {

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
