#pragma once

#include <functional>
#include <vector>

#include "models/topic/forwarders.hpp"

namespace latecomer {

class Subscription;

/// Numbers messages as they are published, and gives each subscription its copy once they are stored.
class Topic {
 public:
  /// What was published, for bills and quotas. Retries count again.
  struct Usage {
    std::int64_t requests = 0;
    std::int64_t messages = 0;
    std::int64_t bytes = 0;
    std::int64_t billed_bytes = 0;  ///< With each request raised to the minimum.
  };

  Topic(Run& run, const Section& section, Id fan_out);

  const Section& section() const { return section_; }
  Forwarders& forwarders() { return forwarders_; }
  void attach(Subscription& subscription) { subscriptions_.push_back(&subscription); }
  /// Those of this slice of the run.
  const std::vector<Subscription*>& subscriptions() const { return subscriptions_; }
  /// How many it has in all.
  Id fan_out() const { return fan_out_; }
  /// `watcher` sees each message once, in the order published, whether or not it is ever stored.
  void watch(std::function<void(const Message&)> watcher) { watchers_.push_back(std::move(watcher)); }

  /// The application has published the message. It is pending until `store` or, if its publish was retried, `close`.
  void number(Message& message) {
    message.sequence = num_published_++;
    if (message.sequence == num_preloaded_) first_sent_ = message.sent;
    last_sent_ = message.sent;
    ++num_unstored_;
    run_.open_work();
    for (const auto& watcher : watchers_) watcher(message);
  }
  /// A request reaches the service at `time`. Returns when it is stored.
  Time receive_request(Time time, Id num_messages, std::int64_t bytes) {
    ++usage_.requests;
    usage_.messages += num_messages;
    usage_.bytes += bytes;
    usage_.billed_bytes += billed_size(num_messages, bytes);
    return forwarders_.adds_delay() ? forwarders_.pass(time, num_messages) : time;
  }
  /// `time` may lie ahead, which saves an event when nothing can happen to the message in between.
  void store(Draft& draft, Time time);
  /// No further copy of a retried message will be stored.
  void close(const Message& message);
  /// Puts a message straight into the subscriptions, as part of a backlog from before the run.
  void preload(Draft& draft);

  std::int64_t num_published() const { return num_published_; }
  std::int64_t num_unstored() const { return num_unstored_; }
  const Usage& usage() const { return usage_; }
  /// Marks that publishers, not only consumers, publish here.
  void note_publisher() { has_publisher_ = true; }
  bool has_publisher() const { return has_publisher_; }
  double achieved_rate() const;
  /// For a write quota that all publishers share: the time up to which this lane's allowance is spent.
  Time& quota_spent_until(Id lane) { return quotas_spent_until_[lane]; }

 private:
  Run& run_;
  std::vector<Subscription*> subscriptions_;
  std::vector<std::function<void(const Message&)>> watchers_;
  std::int64_t num_published_ = 0;
  std::int64_t num_preloaded_ = 0;
  std::int64_t num_unstored_ = 0;
  Time first_sent_ = 0;
  Time last_sent_ = 0;
  Usage usage_;
  Forwarders forwarders_;
  DenseMap<Time> quotas_spent_until_;
  bool has_publisher_ = false;
  Id fan_out_;
  const Section& section_;
};

}  // namespace latecomer
