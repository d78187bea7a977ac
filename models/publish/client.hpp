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
  Time retry_delay = 0;
  Time retry_max_delay = 0;
  double retry_factor = 1;
  Time retry_total = never;
  Id max_retries = no_id;

  /// A message's partition. If not set, its lane is its key.
  std::function<Id(const Message&)> lane_of;
  bool batches_by_lane = false;    ///< Each source has a channel of batches for each lane, not one for all.
  Id max_in_flight = no_id;        ///< Batches of one channel.
  bool shares_connection = false;  ///< A channel's first attempts arrive in order. A retry still falls behind.
  bool keeps_order = false;        ///< A channel's batches are stored in order, even if retried.
  bool deduplicates = false;       ///< A retried batch is stored only once.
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
  void publish(Draft& draft) {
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

  PublishClient(Run& run, const Section& settings, const Section& own, Stream streams, Topic& topic, Id num_sources);
  Channel& channel_at(std::uint64_t key) {
    return rules_.batches_by_lane ? lane_channels_[key] : source_channels_[key];
  }
  void add_to_batch(const Draft& draft);
  void on_batch_timer(Id batch);
  void send_ready(Channel& channel);
  void send(Id batch, Channel& channel);
  Time attempt_until_confirmed(Batch& batch, Channel& channel);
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
  CpuQuota* quotas_ = nullptr;
  Pool<Queued> queued_;
  Pool<Batch> batches_;
  DenseMap<Channel> source_channels_;
  std::unordered_map<std::uint64_t, Channel> lane_channels_;  ///< Only those in use.
  std::vector<Time> store_times_;
  Action batch_timer_;
  Action stored_;
  Action confirmed_;
};

}  // namespace latecomer
