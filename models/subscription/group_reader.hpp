#pragma once

#include <unordered_map>
#include <vector>

#include "models/subscription/consumer_group.hpp"
#include "models/subscription/partitioned_log.hpp"

namespace latecomer {

/// The clients of a Kafka consumer group. Each handler slot is a member: a thread that polls, handles what the poll
/// returned one record at a time, and polls again. After a failure it seeks back to the record, which ends the poll.
class GroupReader final : public PartitionReader, private ConsumerGroup::Clients {
 public:
  GroupReader(Subscription& subscription, PartitionedLog& log);

  void dispatch() override;
  void instance_joined(Consumer& consumer, Id instance) override;
  void instance_left(Consumer& consumer, Id instance, bool crashed) override;

 private:
  /// What the instances of one consumer have in common.
  struct Application {
    explicit Application(Consumer& owner, Id num_partitions);

    Consumer* consumer;
    Id num_threads;
    Id max_poll_records;
    Time max_poll_interval;
    std::int64_t max_fetch_bytes;
    Time commit_interval;
    bool fetches_ahead;
    bool commits_by_timer;
    bool commits_on_revoke;
    DenseMap<Id> first_members;  ///< By instance.
  };
  /// How far the owner has got in a partition.
  struct Cursor {
    Offset position = 0;
    Offset fetched = 0;
    bool is_unfetched = false;
    bool is_uncommitted = false;
  };
  /// One partition's part of a fetch response.
  struct Chunk {
    Id partition;
    Id num_left;
    Time arrival;
  };
  struct Member {
    enum class State : std::uint8_t { active, evicted, gone };

    const Application* application;
    Id instance;
    Id thread;
    Time commit_origin;
    State state = State::active;
    bool is_leaving = false;
    bool has_crashed = false;
    bool is_backing_off = false;

    Id current = no_id;  ///< The delivery that it has in hand.
    bool current_is_committed = false;
    Id left_in_poll = 0;
    Time poll_returns = 0;
    Id poll_timer = no_id;
    Ring<Id> leftovers{};  ///< The rest of the poll during which it was evicted.

    Ring<Chunk> buffer{};  ///< With responses that are on their way.
    std::int64_t num_buffered = 0;
    std::vector<Id> unfetched{};
    Time request_arrives = never;  ///< At the broker, which holds it until there are records; `never` if none is sent.
    bool is_fetch_scheduled = false;

    std::vector<Id> uncommitted{};
    bool is_commit_scheduled = false;
    bool is_commit_due = false;

    bool is_idle() const { return state == State::active && current == no_id && !is_backing_off; }
  };

  void assigned(Id member, Id partition) override;
  void revoked(Id member, const std::vector<Id>& partitions) override;
  void notify(Id member) override;
  void ended(Id delivery, Cause failure, bool has_slot) override;
  void acked(Id delivery) override;

  void carry_on(Id member, Id previous);
  bool poll(Id member);
  Id read_next(Id member);
  bool seek_back(Member& member, Id message);
  Id member_with(Id delivery) const;
  Time note_failure(Member& member, Id message, Cause cause);
  void on_backed_off(Id member);
  void on_poll_overdue(Id member);
  void crash(Id member);
  void stop_poll_timer(Member& member);
  void drop_leftovers(Member& member);
  void abandon(const Member& member, Id message);

  void note_unfetched(Member& member, Id partition);
  void fetch(Id member);
  void on_fetch_due(Id member);

  void note_uncommitted(Id member, Id partition);
  void commit(Member& member);
  void on_commit_due(Id member);

  Application& application_of(const Consumer& consumer);

  ConsumerGroup group_;
  std::vector<Application> applications_;
  std::vector<Member> members_;
  std::vector<Cursor> cursors_;
  std::unordered_map<Id, Id> evicted_by_delivery_;
  Stream commit_phases_;
  Timers poll_timers_;
  Action backed_off_;
  Action fetch_due_;
  Action commit_due_;
};

}  // namespace latecomer
