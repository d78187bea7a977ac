#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "models/publish/cpu_quota.hpp"
#include "models/topic/topic.hpp"

namespace latecomer {

/// How a client library publishes. The settings give the starting point, and `Broker::adapt_publishing` the rest.
struct PublishRules {
  Id batch_messages = 1;
  std::int64_t batch_bytes = never;
  Time batch_delay = 0;
  Time timeout = never;
  double timeout_factor = 1;  ///< Each retry's timeout is this much longer, up to a minute.
  Time retry_delay = 0;
  Time retry_max_delay = 0;
  double retry_factor = 1;
  Time retry_total = never;
  Id max_retries = no_id;
  double least_retry_share = 0;  ///< A retry waits between these shares of the current delay.
  double most_retry_share = 1;
  Stream draws{0};  ///< For a partitioner.

  /// A message's partition. If not set, its lane is its key.
  std::function<Id(const Message&)> lane_of;
  bool batches_by_lane = false;    ///< Each source has a channel of batches for each lane, not one for all.
  Id max_in_flight = no_id;        ///< Batches of one channel.
  bool shares_connection = false;  ///< A channel's first attempts arrive in order. A retry still falls behind.
  bool keeps_order = false;        ///< A channel's batches are stored in order, even if retried.
  Time deduplication_window = 0;   ///< A retry that comes within this of the stored copy is not stored.
  Time request_gap = 0;            ///< The topic takes one request in this time, over a second, and delays the rest.

  /// Each message of a request succeeds or fails alone, and those that fail are sent again.
  bool fails_by_message = false;
  Time quota_per_message = 0;  ///< What a message uses of its lane's second. Beyond that, it fails.
  double quota_per_byte = 0;
};

/// A publishing client library, for one or more sources: it batches, sends and retries.
class PublishClient {
 public:
  /// `settings` holds the client's settings, and `streams` names its draws.
  PublishClient(Run& run, const Section& settings, Stream streams, Topic& topic, Id num_sources);
  /// For a consumer or a subscription that republishes; `own` may override some of the first publisher's settings.
  static std::unique_ptr<PublishClient> for_republishing(Run& run, const Section& own, Stream streams, Topic& topic);
  PublishClient(const PublishClient&) = delete;
  PublishClient& operator=(const PublishClient&) = delete;

  Id first_source() const { return first_source_; }
  Topic& topic() { return topic_; }
  /// One for each source. They must outlive the client.
  void run_on(std::vector<CpuQuota>& quotas) { quotas_ = quotas.data(); }

  /// Numbers the draft, which has its send time, key, source, size, tenant and lineage.
  [[gnu::always_inline]] void publish(Draft& draft) {
    assign_lane(draft.message);
    topic_.number(draft.message);
    if (!is_plain_) return add_to_batch(draft);
    topic_.store(draft, topic_.receive_request(later(run_.now(), latency_.delay()), 1, draft.message.size));
  }
  /// Publishes a new message with the content of the one that has this id.
  void republish(Id message);
  void assign_lane(Message& message) const { message.lane = rules_.lane_of ? rules_.lane_of(message) : message.key; }

 private:
  struct Queued {
    Id next;
    Draft draft;
  };
  struct Batch {
    Id next = no_id;  ///< In its channel's queue.
    Id first = no_id;
    Id last = no_id;
    Id count = 0;
    std::int64_t bytes = 0;
    std::uint64_t channel = 0;
    Time due = never;  ///< When its timer fires; `never` once it has.
    Id source = 0;
    Id num_events = 0;
    Id retries = 0;
    double retry_delay = 0;
    Time give_up = never;
    Time attempted = 0;
    bool is_full = false;
    bool is_retried = false;
  };
  struct Channel {
    Id first = no_id;  ///< Of the batches not yet sent. The last takes messages until it is full.
    Id last = no_id;
    Id in_flight = 0;
    Time last_arrival = 0;
    Time last_stored = 0;
  };

  static constexpr std::uint64_t max_dense_channels = 1 << 14;

  PublishClient(Run& run, const Section& settings, const Section& own, Stream streams, Topic& topic, Id num_sources);
  Channel& channel_at(std::uint64_t key) { return is_sparse(key) ? sparse_channels_[key] : channels_[key]; }
  bool is_sparse(std::uint64_t key) const { return rules_.batches_by_lane && key >= max_dense_channels; }
  void add_to_batch(const Draft& draft);
  void on_batch_timer(Id batch);
  void send_ready(Channel& channel);
  void send(Id batch, Channel& channel);
  Time attempt_until_confirmed(Batch& batch, Channel& channel, Time start);
  Time departure(const Batch& batch);
  Time arrival_at_topic(const Batch& batch, Time start);
  Time reply_at_client(const Batch& batch, Time arrival);
  Time retry_after(Batch& batch, Time failed);
  void attempt_messages(Id batch, Time start);
  void on_messages_arrived(Id batch);
  bool fits_quota(const Message& message);
  void on_stored(Id batch);
  void on_confirmed(Id batch);
  void store(Id batch, Time time);
  void finish_event(Id batch);

  Run& run_;
  Topic& topic_;
  bool is_plain_;  ///< Every message is a request of its own, and none can fail.
  Sampler latency_;
  PublishRules rules_;
  Sampler reply_latency_;
  Sampler source_latency_;
  Chance request_fails_;
  Chance reply_is_lost_;
  Stream retry_jitter_;
  Id first_source_;
  Id num_sources_;
  CpuQuota* quotas_ = nullptr;
  Pool<Queued> queued_;
  Pool<Batch> batches_;
  DenseMap<Channel> channels_;
  std::unordered_map<std::uint64_t, Channel> sparse_channels_;  ///< Only those in use.
  std::vector<Time> store_times_;
  Action batch_timer_;
  Action stored_;
  Action confirmed_;
  Action messages_arrived_;
};

}  // namespace latecomer
