#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/subscription/subscription.hpp"

namespace latecomer {

/// Decides how many instances a consumer has, through `Consumer::add_instance` and `retire_instance`.
class Scaler {
 public:
  virtual ~Scaler() = default;
  /// A delivery has arrived, and has been started or queued.
  virtual void on_arrival() = 0;
};

/// A service that handles one subscription's messages: instances, each with slots for handlers.
/// A pushed request goes to any instance with a free slot, or waits in one queue. A pulled one waits in its instance.
class Consumer {
 public:
  struct Instance {
    enum class State : std::uint8_t { stopped, starting, ready, retiring };

    State state = State::stopped;
    bool is_listed = false;
    Id busy = 0;
    Time since = 0;  ///< When it was started.
    Time ready_at = 0;
    Ring<Id> buffer;
  };

  Consumer(Run& run, const Section& section, std::string name, Id id, Subscription& subscription, Topic* next_topic);
  ~Consumer();

  const Section& section() const { return section_; }
  const std::string& name() const { return name_; }
  Id id() const { return id_; }
  Subscription& subscription() const { return subscription_; }
  Draws draws() const { return {section_, run_.streams(name_)}; }

  void start();
  /// The delivery, and any followers, will arrive at `time`.
  void expect(Id delivery, Time time) { run_.scheduler.at(time, arrived_, delivery); }

  /// Starts an instance that is ready after `delay`.
  void add_instance(Time delay);
  /// It takes nothing new, and stops once it has handled what it holds.
  void retire_instance(Id instance);
  /// It stops at once, and its work is lost.
  void crash_instance(Id instance);
  const std::vector<Instance>& instances() const { return instances_; }
  Id num_waiting() const { return pending_.size(); }
  void scale_with(Scaler& scaler) { scaler_ = &scaler; }
  /// Until the end of the run.
  double instance_seconds() const;

  void report(Row& row) const;

 private:
  Message& message_of(Id delivery) { return run_.messages[run_.deliveries[delivery].message]; }
  void on_started_up();
  void on_instance_ready(Id instance);
  void on_arrived(Id delivery);
  void route(Id delivery);
  void reject(Id delivery);
  void on_pending_timeout();
  void begin(Id delivery, Id instance);
  void on_finished(Id delivery);
  void leave(Id delivery);
  void discard_run(Id delivery);
  void fill_slots(Id instance);
  void stop_instance(Id instance);

  Run& run_;
  Subscription& subscription_;
  Id id_;
  Id concurrency_;
  bool acks_first_;
  Action arrived_;
  Action finished_;
  Sampler service_time_;
  Chance nacks_;
  Chance is_poison_;
  std::vector<Instance> instances_;
  Ring<Id> open_instances_;  ///< Those that had a free slot when they were listed.
  Ring<Id> pending_;
  Scaler* scaler_ = nullptr;
  std::unique_ptr<PublishClient> next_client_;
  std::int64_t num_starts_ = 0;

  Id max_pending_;
  Time pending_timeout_;
  bool pending_timer_is_set_ = false;
  Chance republishes_;
  Action pending_timer_;
  Action instance_ready_;
  std::vector<Id> stopped_instances_;
  double stopped_seconds_ = 0;
  const Section& section_;
  std::string name_;
};

}  // namespace latecomer
