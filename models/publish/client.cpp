#include "models/publish/client.hpp"

#include "models/scenario/catalog.hpp"
#include "models/topic/call_limit.hpp"

namespace latecomer {
namespace {

PublishRules read_rules(const Section& settings, const Section& own, const Section& topic, const Scenario& scenario,
                        Stream streams) {
  const auto batching = [&](const std::string& name) {
    const bool is_overridden = own.kind() == Kind::consumer && own.is_written("publish." + name);
    return is_overridden ? own.number("publish." + name) : settings.number(name);
  };
  PublishRules rules;
  rules.draws = streams.branch("partitioner");
  rules.batch_messages = static_cast<Id>(std::min<double>(batching("batch.max_messages"), no_id));
  rules.batch_bytes = to_time(batching("batch.max_bytes"));
  rules.batch_delay = from_seconds(batching("batch.max_delay"));
  rules.timeout = settings.time("timeout");
  rules.retry_delay = settings.time("retry.delay");
  rules.retry_max_delay = settings.time("retry.max_delay");
  rules.retry_factor = settings.number("retry.factor");
  rules.retry_total = settings.time("retry.total");
  rules.max_retries = settings.count("retry.max");
  Catalog::get().broker(topic.broker()).adapt_publishing(rules, settings, topic, scenario);
  return rules;
}

}  // namespace

PublishClient::PublishClient(Run& run, const Section& settings, Stream streams, Topic& topic, Id num_sources)
    : PublishClient(run, settings, settings, streams, topic, num_sources) {}

PublishClient::PublishClient(Run& run, const Section& settings, const Section& own, Stream streams, Topic& topic,
                             Id num_sources)
    : run_(run),
      topic_(topic),
      latency_(Draws(settings, streams).sampler("latency")),
      rules_(read_rules(settings, own, topic.section(), run.scenario(), streams)),
      reply_latency_(latency_.distribution(), streams.branch("reply")),
      source_latency_(&own == &settings ? settings.distribution("region_latency") : Distribution(),
                      streams.branch("region_latency")),
      request_fails_(Draws(settings, streams).chance("error_probability")),
      reply_is_lost_(Draws(settings, streams).chance("lost_reply_probability")),
      retry_jitter_(streams.branch("retry")),
      first_source_(run.add_sources(num_sources)),
      num_sources_(num_sources),
      batch_timer_(run.scheduler.bind<&PublishClient::on_batch_timer>(this)),
      stored_(run.scheduler.bind<&PublishClient::on_stored>(this)),
      confirmed_(run.scheduler.bind<&PublishClient::on_confirmed>(this)),
      messages_arrived_(run.scheduler.bind<&PublishClient::on_messages_arrived>(this)) {
  is_plain_ = rules_.batch_messages == 1 && !rules_.batches_by_lane && rules_.max_in_flight == no_id &&
              !rules_.shares_connection && !rules_.keeps_order && rules_.timeout == never &&
              !request_fails_.possible() && !reply_is_lost_.possible() && source_latency_.distribution().is_zero() &&
              !rules_.fails_by_message && rules_.request_gap == 0 && !CpuQuota::is_used_by(settings);
}

std::unique_ptr<PublishClient> PublishClient::for_republishing(Run& run, const Section& own, Stream streams,
                                                               Topic& topic) {
  const Section& settings = run.scenario().sections(Kind::publisher)[0];
  return std::unique_ptr<PublishClient>(new PublishClient(run, settings, own, streams, topic, 1));
}

[[gnu::noinline]] void PublishClient::republish(Id message) {
  const Message& original = run_.messages[message];
  Draft draft{{.sent = run_.now(),
               .key = original.key,
               .source = first_source_,
               .size = original.size,
               .tenant = original.tenant},
              run_.lineages[message]};
  ++draft.lineage.hops;
  run_.check_hops(draft.lineage);
  publish(draft);
}

[[gnu::noinline]] void PublishClient::add_to_batch(const Draft& draft) {
  const Id source = draft.message.source - first_source_;
  const std::uint64_t key = rules_.batches_by_lane ? std::uint64_t{draft.message.lane} * num_sources_ + source : source;
  Channel& channel = channel_at(key);
  if (channel.last != no_id && batches_[channel.last].bytes + draft.message.size > rules_.batch_bytes) {
    batches_[channel.last].is_full = true;
  }
  if (channel.last == no_id || batches_[channel.last].is_full) {
    const Id id = batches_.add();
    batches_[id] = {.channel = key, .source = source};
    (channel.last == no_id ? channel.first : batches_[channel.last].next) = id;
    channel.last = id;
  }

  const Id queued = queued_.add();
  queued_[queued] = {no_id, draft};
  Batch& batch = batches_[channel.last];
  (batch.last == no_id ? batch.first : queued_[batch.last].next) = queued;
  batch.last = queued;
  batch.bytes += draft.message.size;
  batch.is_full = ++batch.count >= rules_.batch_messages || batch.bytes >= rules_.batch_bytes;
  if (batch.count == 1 && !batch.is_full) {
    batch.due = later(run_.now(), rules_.batch_delay);
    run_.scheduler.at(batch.due, batch_timer_, channel.last);
  }
  send_ready(channel);
}

LATECOMER_HOT_ACTION void PublishClient::on_batch_timer(Id id) {
  Batch& batch = batches_[id];
  if (batch.due != run_.now()) return;
  if (quotas_ != nullptr) batch.due = quotas_[batch.source].background_runnable(run_.now());
  if (batch.due > run_.now()) return run_.scheduler.at(batch.due, batch_timer_, id);
  batch.due = never;
  send_ready(channel_at(batch.channel));
}

void PublishClient::send_ready(Channel& channel) {
  while (channel.first != no_id && channel.in_flight < rules_.max_in_flight) {
    const Id id = channel.first;
    Batch& batch = batches_[id];
    if (!batch.is_full && batch.due != never) return;
    batch.due = never;
    channel.first = batch.next;
    if (channel.first == no_id) channel.last = no_id;
    send(id, channel);
  }
}

Time PublishClient::departure(const Batch& batch) {
  return quotas_ != nullptr ? quotas_[batch.source].send(run_.now()) : run_.now();
}

Time PublishClient::arrival_at_topic(const Batch& batch, Time start) {
  return later(start, later(source_latency_.delay_at(batch.source), latency_.delay()));
}

Time PublishClient::reply_at_client(const Batch& batch, Time arrival) {
  return later(arrival, later(source_latency_.delay_at(batch.source), reply_latency_.delay()));
}

/// When the next attempt starts; `never` if the client gives up.
[[gnu::noinline]] Time PublishClient::retry_after(Batch& batch, Time failed) {
  const auto longest = static_cast<double>(rules_.retry_max_delay);
  batch.retry_delay = std::min(
      longest, batch.retries == 0 ? static_cast<double>(rules_.retry_delay) : batch.retry_delay * rules_.retry_factor);
  const double share =
      rules_.least_retry_share + (rules_.most_retry_share - rules_.least_retry_share) * retry_jitter_.uniform();
  const Time start = later(failed, to_time(std::min(longest, batch.retry_delay * share)));
  return batch.retries++ == rules_.max_retries || start >= batch.give_up ? never : start;
}

/// A batch's fate depends on nothing that happens later, so all its attempts are drawn at once. Leaves the times at
/// which it is stored in `store_times_`, and returns when the client is done with it.
Time PublishClient::attempt_until_confirmed(Batch& batch, Channel& channel, Time start) {
  store_times_.clear();
  Time timeout = rules_.timeout;
  while (true) {
    Time arrival = arrival_at_topic(batch, start);
    if (batch.retries == 0) {
      if (rules_.request_gap > 0) arrival = admit_call(topic_.quota_spent_until(0), rules_.request_gap, arrival);
      if (rules_.shares_connection) arrival = channel.last_arrival = std::max(arrival, channel.last_arrival);
    }
    bool failed = request_fails_();
    if (!failed) {
      arrival = topic_.receive_request(arrival, batch.count, batch.bytes);
      if (rules_.keeps_order) arrival = std::max(arrival, channel.last_stored);
      const Time window = rules_.deduplication_window;
      if (store_times_.empty() || window == 0 || arrival - store_times_.back() > window)
        store_times_.push_back(arrival);
      failed = reply_is_lost_();
    }
    const Time reply = reply_at_client(batch, arrival);
    const Time deadline = later(start, timeout);
    if (!failed && reply <= deadline) return reply;

    batch.is_retried = true;
    timeout = std::max(timeout, std::min(minute, to_time(static_cast<double>(timeout) * rules_.timeout_factor)));
    start = retry_after(batch, std::min(reply, deadline));
    if (start == never) return std::min(reply, deadline);
  }
}

void PublishClient::send(Id id, Channel& channel) {
  Batch& batch = batches_[id];
  const Time start = departure(batch);
  batch.give_up = later(start, rules_.retry_total);
  if (rules_.fails_by_message) {
    ++channel.in_flight;
    return attempt_messages(id, start);
  }
  Time done = attempt_until_confirmed(batch, channel, start);
  if (!store_times_.empty()) channel.last_stored = *std::min_element(store_times_.begin(), store_times_.end());

  const bool awaits_reply = batch.is_retried || rules_.max_in_flight != no_id || is_sparse(batch.channel);
  if (!awaits_reply && !rules_.shares_connection && !rules_.keeps_order) {
    batch.num_events = 1;
    store(id, store_times_[0]);
    return finish_event(id);
  }
  batch.num_events = static_cast<Id>(store_times_.size());
  for (const Time time : store_times_) run_.scheduler.at(time, stored_, id);
  if (!awaits_reply) return;
  ++channel.in_flight;
  ++batch.num_events;
  // The channel must remember a batch until it is stored, even one that the client gave up on.
  if (rules_.keeps_order) done = std::max(done, channel.last_stored);
  run_.scheduler.at(done, confirmed_, id);
}

void PublishClient::store(Id batch, Time time) {
  for (Id queued = batches_[batch].first; queued != no_id; queued = queued_[queued].next) {
    Draft& draft = queued_[queued].draft;
    if (batches_[batch].is_retried) draft.message.set(Mark::retried);
    topic_.store(draft, time);
  }
}

void PublishClient::on_stored(Id batch) {
  store(batch, run_.now());
  finish_event(batch);
}

void PublishClient::on_confirmed(Id batch) {
  const std::uint64_t key = batches_[batch].channel;
  finish_event(batch);
  Channel& channel = channel_at(key);
  --channel.in_flight;
  send_ready(channel);
  if (is_sparse(key) && channel.in_flight == 0 && channel.first == no_id) sparse_channels_.erase(key);
}

void PublishClient::finish_event(Id id) {
  Batch& batch = batches_[id];
  if (--batch.num_events > 0) return;
  for (Id queued = batch.first; queued != no_id;) {
    if (batch.is_retried) topic_.close(queued_[queued].draft.message);
    queued_.remove(std::exchange(queued, queued_[queued].next));
  }
  batches_.remove(id);
}

}  // namespace latecomer
