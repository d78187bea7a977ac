#include "models/brokers/adviser.hpp"
#include "models/brokers/lanes.hpp"
#include "models/consumer/batch_response.hpp"
#include "models/consumer/consumer.hpp"
#include "models/publish/client.hpp"
#include "models/publish/partitioner.hpp"
#include "models/scenario/catalog.hpp"
#include "models/subscription/partitioned_log.hpp"
#include "models/subscription/ticks.hpp"

namespace latecomer {
namespace {

constexpr Id max_per_put = 500;
constexpr Offset max_per_read = 10'000;
constexpr std::int64_t max_read_bytes = 10 << 20;
constexpr Time throttle_pause = second;

/// Keys have no text here, so any even hash stands for MD5.
void adapt_publishing(PublishRules& rules, const Section& publisher, const Section& topic,
                      const Scenario& /*scenario*/) {
  rules.lane_of = make_partitioner("murmur2", topic.count("partitions"), 0, rules.draws);
  rules.batch_messages = std::min(rules.batch_messages, max_per_put);
  rules.max_in_flight = publisher.count("max_in_flight");
  rules.fails_by_message = true;
  rules.quota_per_message = from_seconds(1 / topic.number("shard_records"));
  rules.quota_per_byte = 1e9 / topic.number("shard_bytes");
}

/// Those that poll a stream share each shard's reads and bytes. Enhanced fan-out, which has no interval, does not.
double num_sharing(const Subscription& subscription) {
  const bool polls = subscription.section().time("read_interval") > 0;
  return polls ? subscription.topic().fan_out() : 1;
}

/// Lambda's event source mapping. Each lane, a shard or a share of its keys, has one invocation at a time, and goes no
/// further until that batch has succeeded or is dropped.
class ShardReader final : public PartitionReader {
 public:
  ShardReader(Subscription& subscription, PartitionedLog& log)
      : PartitionReader(subscription, log),
        function_(*subscription.consumers()[0]),
        batch_size_(function_.section().count("max_messages")),
        batch_window_(function_.section().time("batch_window")),
        read_interval_(from_seconds(subscription.section().number("read_interval") * num_sharing(subscription))),
        poll_interval_(std::max(read_interval_, function_.section().time("poll_interval"))),
        time_per_byte_(second * num_sharing(subscription) * function_.section().number("parallelization") /
                       subscription.section().number("read_bytes")),
        max_record_age_(subscription.section().time("max_record_age")),
        response_(batch_response_of(function_.section())),
        bisects_(function_.section().flag("bisect")),
        lanes_(log.num_partitions()),
        due_(run_.scheduler.bind<&ShardReader::on_due>(this)) {
    Stream phases = subscription.draws().stream("poll");
    for (Lane& lane : lanes_) lane.next_read = to_time(phases.uniform() * static_cast<double>(poll_interval_));
  }

  void dispatch() override {
    for (Id id = no_id; (id = log_.take_grown()) != no_id;) {
      Lane& lane = lanes_[id];
      if (lane.current != no_id || (lane.due != never && !(lane.is_gathering && has_full_batch(id)))) continue;
      const Time now = run_.now();
      resume_at(id, now <= lane.next_read ? lane.next_read : next_tick(lane.next_read, poll_interval_, now));
    }
  }

 private:
  struct Lane {
    Id current = no_id;              ///< The delivery that the function has in hand.
    Offset position = 0;             ///< Its record.
    Offset fetched = 0;              ///< What lies before this has been read from the shard.
    std::vector<Offset> batch_ends;  ///< Where the batch ends, and before that the halves that wait their turn.
    Id failures = 0;                 ///< Of this batch.
    Time due = never;
    Time next_read = 0;  ///< If that read finds nothing, more follow at each poll interval.
    Time window_ends = never;
    bool is_gathering = false;
  };

  void ended(Id delivery, Cause failure, bool has_slot) override {
    const Id id = log_.partition_of(run_.deliveries[delivery].message);
    Lane& lane = lanes_[id];
    if (lane.current != delivery) return;
    if (failure == Cause::rejected) {
      // A throttled invocation uses up no attempt.
      run_.note_failure();
      return end_invocation(id, throttle_pause);
    }
    const bool acked_first = run_.deliveries[delivery].reply == Reply::ack && failure != Cause::first;
    if (failure != Cause::first && !acked_first) return fail(id, failure);
    const bool is_last = ++lane.position == lane.batch_ends.back() || !has_slot;
    if (is_last || response_ == BatchResponse::each || acked_first) checkpoint(id, lane.position, Outcome::acked);
    if (is_last) return end_invocation(id, 0);
    lane.current = hand_over(log_.at(id, lane.position), function_, no_id, delivery, run_.now());
  }

  bool has_full_batch(Id id) const { return log_.end(id) - log_.committed(id) >= batch_size_; }

  void resume_at(Id id, Time time) {
    lanes_[id].is_gathering = false;
    run_.scheduler.at(lanes_[id].due = time, due_, id);
  }

  void end_invocation(Id id, Time pause) {
    lanes_[id].current = no_id;
    resume_at(id, later(run_.now(), later(subscription_.latency(), pause)));
  }

  void on_due(Id id) {
    Lane& lane = lanes_[id];
    if (lane.due != run_.now()) return;
    lane.due = never;
    drop_old_records(id);
    if (log_.committed(id) >= lane.fetched && !read(id)) return;
    lane.position = log_.committed(id);
    if (lane.batch_ends.empty()) {
      const Offset until = std::min(lane.fetched, lane.position + batch_size_);
      lane.batch_ends.push_back(log_.end_of_read(id, lane.position, until, max_invocation_bytes));
    }
    lane.current =
        hand_over(log_.at(id, lane.position), function_, no_id, no_id, later(run_.now(), subscription_.latency()));
  }

  /// Returns whether there is a batch to invoke now.
  bool read(Id id) {
    Lane& lane = lanes_[id];
    const Time now = run_.now();
    lane.next_read = std::max(lane.next_read, now);
    if (log_.end(id) == log_.committed(id)) return false;
    if (lane.next_read > now) {
      resume_at(id, lane.next_read);
      return false;
    }
    lane.window_ends = std::min(lane.window_ends, later(now, batch_window_));
    if (lane.window_ends > now && !has_full_batch(id)) {
      resume_at(id, lane.window_ends);
      lane.is_gathering = true;
      return false;
    }
    lane.window_ends = never;
    fetch(id);
    return true;
  }

  void fetch(Id id) {
    Lane& lane = lanes_[id];
    const Offset first = log_.committed(id);
    lane.fetched = log_.end_of_read(id, first, std::min(log_.end(id), first + max_per_read), max_read_bytes);
    double bytes = 0;
    for (Offset offset = first; offset < lane.fetched; ++offset) bytes += run_.messages[log_.at(id, offset)].size;
    lane.next_read = later(run_.now(), std::max(read_interval_, to_time(bytes * time_per_byte_)));
  }

  void drop_old_records(Id id) {
    for (Offset offset = log_.committed(id); offset < log_.end(id); ++offset) {
      const Id message = log_.at(id, offset);
      if (!has_expired(message) && run_.now() - run_.messages[message].sent <= max_record_age_) return;
      checkpoint(id, offset + 1, Outcome::dead_lettered);
    }
  }

  void checkpoint(Id id, Offset until, Outcome outcome) {
    if (until == log_.committed(id)) return;
    for (Offset offset = log_.committed(id); offset < until; ++offset) {
      const Id message = log_.at(id, offset);
      outcome == Outcome::acked ? subscription_.settle(message, outcome) : subscription_.dead_letter(message);
    }
    log_.commit(id, until);
    Lane& lane = lanes_[id];
    lane.failures = 0;
    if (!lane.batch_ends.empty() && lane.batch_ends.back() == until) lane.batch_ends.pop_back();
  }

  void fail(Id id, Cause cause) {
    Lane& lane = lanes_[id];
    if (response_ == BatchResponse::partial && cause == Cause::nack) checkpoint(id, lane.position, Outcome::acked);
    const Offset first = log_.committed(id);
    for (Offset offset = first; offset <= lane.position; ++offset) {
      const bool is_bystander = cause == Cause::nack && offset < lane.position;
      run_.messages[log_.at(id, offset)].cause = is_bystander ? Cause::ordering : cause;
    }
    const Offset size = lane.batch_ends.back() - first;
    if (bisects_ && size > 1) {
      lane.batch_ends.push_back(first + size / 2);
      return end_invocation(id, 0);
    }
    if (++lane.failures >= subscription_.rules().max_attempts) {
      // A function that answers for each record gives up only the one that failed.
      checkpoint(id, response_ == BatchResponse::each ? first + 1 : first + size, Outcome::dead_lettered);
      return end_invocation(id, 0);
    }
    if (subscription_.rules().max_attempts == no_id && max_record_age_ == never) run_.note_failure();
    // Time must pass for a record to grow too old.
    end_invocation(id, std::max(subscription_.backoff(lane.failures), max_record_age_ == never ? 0 : millisecond));
  }

  Consumer& function_;
  Offset batch_size_;
  Time batch_window_;
  Time read_interval_;
  Time poll_interval_;
  double time_per_byte_;  ///< For one lane.
  Time max_record_age_;
  BatchResponse response_;
  bool bisects_;
  std::vector<Lane> lanes_;
  Action due_;
};

void compose(Subscription& subscription) {
  subscription.rules().keeps_lane_order = true;
  const Id lanes_per_shard = subscription.consumers()[0]->section().count("parallelization");
  PartitionedLog::Placement placement;
  if (lanes_per_shard > 1) {
    placement = [=](const Message& message) {
      return message.lane * lanes_per_shard + Stream(message.key).below(lanes_per_shard);
    };
  }
  const Section& topic = subscription.topic().section();
  const Id num_lanes = topic.count("partitions") * lanes_per_shard;
  note_too_few_lanes(subscription, num_lanes, lanes_per_shard > 1 ? "shards' lanes" : "shards",
                     topic.path("partitions"));
  auto log = std::make_unique<PartitionedLog>(subscription, num_lanes, std::move(placement));
  auto reader = std::make_unique<ShardReader>(subscription, *log);
  subscription.compose(std::move(log), std::move(reader));
}

void check(const Scenario& scenario) {
  std::vector<int> num_consumers(scenario.sections(Kind::subscription).size());
  for (const Section& consumer : scenario.sections(Kind::consumer)) {
    if (consumer.broker() == "kinesis" && ++num_consumers[consumer.parent()] > 1) {
      consumer.reject("subscription",
                      "an event source mapping has one function; use instances, or a subscription each");
    }
  }
}

struct KinesisAdviser final : Adviser {
  using Adviser::Adviser;
  static bool serves(const std::string& broker) { return broker == "kinesis"; }

  std::string on_key_order() const override {
    return stored_out_of_order(
        "requests that overtake (publisher.max_in_flight), or records that failed or were "
        "throttled (topic.shard_records) and were sent again");
  }
};

}  // namespace

void register_kinesis(Catalog& catalog) {
  add_adviser<KinesisAdviser>(catalog);
  catalog.add_broker({"kinesis", "kinesis", adapt_publishing, compose});
  catalog.add_check(check);

  const Declarations stream = catalog.declare(Kind::topic).for_brokers({"kinesis"});
  stream
      .add("shard_records", Type::rate, "unlimited", Basis::off,
           "The records that a shard takes. Any more fail singly, and fall behind when they are sent again.")
      .positive()
      .or_unlimited();
  stream.add("shard_bytes", Type::bytes, "unlimited", Basis::off, "Likewise, the bytes that it takes each second.")
      .positive()
      .or_unlimited();

  const Declarations mapping = catalog.declare(Kind::subscription).for_brokers({"kinesis"});
  mapping.add(
      "read_interval", Type::duration, "0s", Basis::off,
      "The least time between two reads of a shard, which the stream's subscriptions share. After one that finds "
      "nothing, consumer.poll_interval rules.");
  mapping
      .add("read_bytes", Type::bytes, "unlimited", Basis::off,
           "The bytes that a shard gives each second. They too are shared, unless read_interval is 0s.")
      .positive()
      .or_unlimited();
  mapping
      .add("max_record_age", Type::duration, "unlimited", Basis::documented,
           "MaximumRecordAgeInSeconds: an older record is dropped, and counts as dead-lettered.")
      .positive()
      .or_unlimited();

  const Declarations function = catalog.declare(Kind::consumer).for_brokers({"kinesis"});
  function
      .add("parallelization", Type::count, 1, Basis::documented,
           "ParallelizationFactor: batches of one shard that run at once. Each key stays in order.")
      .range(1, 10);
  function.add("bisect", Type::flag, false, Basis::documented,
               "BisectBatchOnFunctionError: a failed batch is halved, which uses up no attempt.");
}

}  // namespace latecomer
