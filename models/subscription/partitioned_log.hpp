#pragma once

#include <functional>
#include <vector>

#include "models/subscription/subscription.hpp"

namespace latecomer {

/// A record's place in its partition, from 0.
using Offset = std::int64_t;

/// One reader's view of a log. A record stays until a commit has passed it, so it can be read again even though it is
/// settled. Readers go by offset, not through `take`.
class PartitionedLog final : public Store {
 public:
  using Placement = std::function<Id(const Message&)>;

  /// Without a placement, a message's partition is its lane.
  PartitionedLog(Subscription& subscription, Id num_partitions, Placement placement = {});

  Id num_partitions() const { return static_cast<Id>(partitions_.size()); }
  Id partition_of(Id message) const { return placement_ ? placement_(messages_[message]) : messages_[message].lane; }
  Id at(Id partition, Offset offset) const {
    return partitions_[partition].records[static_cast<Id>(offset - first(partition))];
  }
  Offset first(Id partition) const { return partitions_[partition].first; }
  Offset end(Id partition) const { return first(partition) + partitions_[partition].records.size(); }
  /// Where a new reader begins.
  Offset committed(Id partition) const { return partitions_[partition].committed; }
  /// Where a read that begins at `from` ends. It takes one record even if that is too large.
  Offset end_of_read(Id partition, Offset from, Offset until, std::int64_t max_bytes) const;

  void commit(Id partition, Offset offset) {
    partitions_[partition].committed = offset;
    trim(partition);
  }
  /// Lets go of the records that are both committed and settled.
  void trim(Id partition);
  /// A partition that has grown since this last named it; `no_id` if there is none.
  Id take_grown();

  void add(Id message) override;
  /// Empties the log when the run is over.
  Id take() override;
  void put_back(Id /*message*/) override {}

 private:
  struct Partition {
    Ring<Id> records;
    Offset first = 0;
    Offset committed = 0;
    bool has_grown = false;
  };

  Id pop(Partition& partition);

  const Pool<Message>& messages_;
  Placement placement_;
  std::vector<Partition> partitions_;
  Ring<Id> grown_;
  Id num_emptied_ = 0;
};

/// Reads a log, and gives a handler one record at a time. There are no leases: the reader itself settles, retries and
/// commits.
class PartitionReader : public Dispatcher {
 public:
  PartitionReader(Subscription& subscription, PartitionedLog& log);

  void lease_ended(Delivery& /*delivery*/, bool /*acked*/) override {}
  void reply(Id delivery) override;
  void finished(Id delivery, bool failed) override;
  void orphaned(Id delivery) override { ended(delivery, Cause::crash, false); }

 protected:
  /// The handler is through with the delivery; this may be said more than once. `failure` is `Cause::first` if it
  /// succeeded. If `has_slot`, the next record may take over the slot; otherwise no delivery may be made just now.
  virtual void ended(Id delivery, Cause failure, bool has_slot) = 0;
  /// The handler has acked, which is early if the delivery has not ended.
  virtual void acked(Id /*delivery*/) {}

  /// Makes a delivery that arrives at `time`, or that takes over the slot of `previous`, which is finishing.
  Id hand_over(Id message, Consumer& consumer, Id instance, Id previous, Time time);
  /// Counts the record as lost if it has outlived the retention.
  bool has_expired(Id message);

  Run& run_;
  PartitionedLog& log_;
};

}  // namespace latecomer
