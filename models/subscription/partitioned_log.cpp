#include "models/subscription/partitioned_log.hpp"

#include "models/consumer/consumer.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {

void register_partitioned_log(Catalog& catalog) {
  catalog.declare(Kind::topic)
      .for_brokers({"kafka", "kinesis"})
      .add("partitions", Type::count, 1, Basis::example, "Partitions or shards. Order holds only within each.")
      .range(1, 10'000);
  catalog.add_check([](const Scenario& scenario) {
    double num_read = 0;
    for (const Section& subscription : scenario.sections(Kind::subscription)) {
      const Section& topic = scenario.sections(Kind::topic)[subscription.parent()];
      num_read += topic.number("partitions") * subscription.number("count");
      if (num_read > 1e6) topic.reject("partitions", "partitions times subscriptions is above the limit of a million");
    }
  });
}

PartitionedLog::PartitionedLog(Subscription& subscription, Id num_partitions, Placement placement)
    : Store(subscription),
      messages_(subscription.run().messages),
      placement_(std::move(placement)),
      partitions_(num_partitions) {}

void PartitionedLog::add(Id message) {
  const Id id = partition_of(message);
  partitions_[id].records.push(message);
  ++num_ready_;
  if (!std::exchange(partitions_[id].has_grown, true)) grown_.push(id);
}

Id PartitionedLog::take_grown() {
  if (grown_.empty()) return no_id;
  partitions_[grown_.front()].has_grown = false;
  return grown_.pop();
}

Offset PartitionedLog::end_of_read(Id partition, Offset from, Offset until, std::int64_t max_bytes) const {
  if (max_bytes == never) return until;
  for (Offset offset = from; offset < until; ++offset) {
    max_bytes -= messages_[at(partition, offset)].size;
    if (max_bytes < 0) return std::max(offset, from + 1);
  }
  return until;
}

Id PartitionedLog::pop(Partition& partition) {
  --num_ready_;
  ++partition.first;
  return partition.records.pop();
}

void PartitionedLog::trim(Id id) {
  Partition& partition = partitions_[id];
  while (partition.first < partition.committed && messages_[partition.records.front()].has(Mark::settled)) {
    subscription_.release(pop(partition));
  }
}

Id PartitionedLog::take() {
  while (partitions_[num_emptied_].records.empty()) ++num_emptied_;
  return pop(partitions_[num_emptied_]);
}

PartitionReader::PartitionReader(Subscription& subscription, PartitionedLog& log)
    : Dispatcher(subscription), run_(subscription.run()), log_(log) {
  watches_finishes = true;
}

void PartitionReader::reply(Id id) {
  const Delivery& delivery = run_.deliveries[id];
  if (delivery.place == Delivery::Place::running) {
    if (delivery.reply != Reply::fail) acked(id);
    return;
  }
  // It was turned away, or known to be done already.
  ended(id, delivery.reply == Reply::fail ? Cause::rejected : Cause::first, false);
}

void PartitionReader::finished(Id id, bool failed) {
  const Delivery& delivery = run_.deliveries[id];
  const Cause failure = delivery.failure == Cause::timeout ? Cause::timeout
                        : delivery.orphaned                ? Cause::crash
                        : failed                           ? Cause::nack
                                                           : Cause::first;
  ended(id, failure, !delivery.orphaned);
}

Id PartitionReader::hand_over(Id message, Consumer& consumer, Id instance, Id previous, Time time) {
  ++run_.messages[message].holds;
  const Id id = subscription_.deliver(message, consumer.id(), instance);
  if (previous == no_id || time > run_.now()) {
    consumer.expect(id, time);
    return id;
  }
  run_.deliveries[previous].follower = id;
  run_.deliveries[id].arrived = time;
  run_.deliveries[id].place = Delivery::Place::waiting;
  subscription_.ledger().arrived(id, run_.messages[message]);
  return id;
}

bool PartitionReader::has_expired(Id message) {
  if (run_.now() - run_.messages[message].sent <= subscription_.rules().retention) return false;
  subscription_.settle(message, Outcome::lost_retention);
  return true;
}

}  // namespace latecomer
