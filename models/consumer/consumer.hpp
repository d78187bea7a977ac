#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "models/consumer/gauge.hpp"
#include "models/consumer/step.hpp"
#include "models/subscription/subscription.hpp"

namespace latecomer {

/// Decides how many instances a consumer has, through `Consumer::add_instance` and `retire_instance`.
class Scaler {
 public:
  virtual ~Scaler() = default;
  /// A delivery has arrived, or instances have come or gone by another's doing.
  virtual void on_demand() = 0;
  /// The instance is ready and has no handler running.
  virtual void on_idle(Id /*instance*/) {}
  /// Whether pushed requests wait for an instance to start. Otherwise, with none ready, they are refused.
  virtual bool starts_on_request() const { return false; }
};

/// A service that handles one subscription's messages: instances, each with slots for handlers.
/// A pushed request goes to any instance with a free slot, or waits in one queue. A pulled one waits in its instance.
///
/// consumer.cpp has the path of a delivery, instances.cpp the life of instances, and steps.cpp what a run does beyond
/// waiting for its service time.
class Consumer {
 public:
  static constexpr Id most_instances = 100'000;

  struct Instance {
    enum class State : std::uint8_t { stopped, starting, ready, retiring };
    /// Delivery ids are reused, so the time tells whether it is still the same one.
    struct Held {
      Id delivery;
      Time sent;
    };

    bool is_active() const { return state == State::starting || state == State::ready; }

    State state = State::stopped;
    bool is_listed = false;
    bool is_spare = false;  ///< It gets a request only when the others are full.
    Id busy = 0;
    Ring<Id> buffer;
    std::int64_t serial = 0;  ///< Its place among all that the consumer has started, from 1.
    Time ready_at = 0;
    double slowdown = 1;
    Id running = 0;          ///< Like `busy`, but exact between a run's end and the next's start. Only if metered.
    std::vector<Held> held;  ///< All that it holds, and some that it no longer does. Only if crashes are expected.
    std::size_t prune_at = 0;
  };

  Consumer(Run& run, const Section& section, std::string name, Id id, Subscription& subscription, Topic* next_topic);
  ~Consumer();

  Run& run() const { return run_; }
  const Section& section() const { return section_; }
  const std::string& name() const { return name_; }
  Id id() const { return id_; }
  Subscription& subscription() const { return subscription_; }
  Draws draws() const { return {section_, run_.streams(name_)}; }

  void start();
  /// The delivery, and any followers, will arrive at `time`.
  void expect(Id delivery, Time time) {
    run_.scheduler.at(time, arrived_, delivery);
    if (expects_crashes_) [[unlikely]]
      note_held(delivery);
  }
  /// Whether a pushed request would find nothing to connect to.
  bool is_down() const { return num_ready_ == 0 && (is_out() || scaler_ == nullptr || !scaler_->starts_on_request()); }

  // Instances.
  /// Starts an instance that is ready after `delay`. During an outage, it starts when that ends.
  void add_instance(Time delay);
  /// The same, after a cold start.
  void start_instance();
  /// It takes nothing new, and stops once it has handled what it holds.
  void retire_instance(Id instance);
  /// Must be called before the run if `crash_instance` or `begin_outage` will be.
  void expect_crashes() { expects_crashes_ = is_metered_ = true; }
  /// It stops at once, and its work is lost.
  void crash_instance(Id instance);
  /// Lets go of what waits in the instance, whose channel has closed.
  void drop_waiting(Id instance);
  /// Crashes every instance. They start again when the last of any overlapping outages ends.
  void begin_outage();
  void end_outage();
  bool is_out() const { return num_outages_ > 0; }
  /// Makes all but the first `count` instances spare, now and as more start.
  void prefer_instances(Id count);
  const std::vector<Instance>& instances() const { return instances_; }
  Id num_ready() const { return num_ready_; }
  /// Those that are ready or starting.
  Id num_active() const { return num_active_; }
  /// With those that are retiring.
  Id num_alive() const { return static_cast<Id>(alive_.level()); }
  void scale_with(Scaler& scaler, Id num_at_first);
  /// Raises `pending_timeout` to this.
  void let_requests_wait(Time wait) { pending_timeout_ = std::max(pending_timeout_, wait); }
  /// Lets the scaler and the subscription respond to instances that have come or gone.
  void note_change();

  // Runs of the handler.
  void add_step(Step& step, Step::Order order);
  /// A message that passes the test is acked when its turn comes, and no handler sees it.
  void skip_if(std::function<bool(const Message&)> test);
  /// For the step that has the run: skips the rest of it.
  void finish_early(Id delivery, bool failed);
  /// Fails a running delivery, unless it has had its reply. If `kills`, its slot is freed and its work is lost.
  void time_out(Id delivery, bool kills);
  /// Multiplies the times of runs that begin from now on, in one instance or (`no_id`) in all.
  void slow_down(Id instance, double factor);
  double slowdown_of(Id instance) const { return slowdown_ * instances_[instance].slowdown; }

  // Load.
  Id num_waiting() const { return pending_.size(); }
  /// When the request at this place in the queue arrived.
  Time waiting_since(Id place) const { return run_.deliveries[pending_[place]].arrived; }
  /// How many of them had arrived by then.
  Id num_waiting_since(Time time) const;
  /// Turns on the gauges below, `busy_seconds` and `handler_seconds`. Every platform but `fixed` does.
  void meter() { is_metered_ = true; }
  const Gauge& running() const { return running_; }
  const Gauge& busy_instances() const { return busy_instances_; }
  /// In vCPUs. The step that shares out the cores keeps it.
  Gauge& cpu_in_use() { return cpu_in_use_; }

  // Totals, until the end of the run.
  double instance_seconds() const { return alive_.area_until(run_.end()); }
  /// Instance time with at least one handler running.
  double busy_seconds() const { return busy_instances_.area_until(run_.end()); }
  double handler_seconds() const { return running_.area_until(run_.end()); }
  std::int64_t num_starts() const { return num_starts_; }
  std::int64_t num_cold_starts() const { return num_cold_starts_; }

  void report(Row& row) const;

 private:
  friend class Step;

  Message& message_of(Id delivery) { return run_.messages[run_.deliveries[delivery].message]; }
  void on_arrived(Id delivery);
  void route(Id delivery);
  void route_when_full(Id delivery);
  void reject(Id delivery);
  void on_pending_timeout();
  void begin(Id delivery, Id instance);
  void on_finished(Id delivery);
  void finish(Id delivery, bool failed, bool did_work = true);
  bool handler_fails(Id delivery);
  void leave(Id delivery);
  void discard_run(Id delivery);
  void free_slot(Id instance, Id follower);
  void begin_follower(Id delivery, Id instance);
  void fill_slots(Id instance);

  void on_started_up();
  void resume();
  void on_instance_ready(Id instance);
  void make_ready(Id instance);
  void withdraw(Id instance, bool crashed);
  void stop_instance(Id instance);
  void note_held(Id delivery);
  bool still_holds(Id instance, const Instance::Held& held) const;
  void orphan(Id delivery);

  void note_start(Id delivery);
  void begin_metered(Id delivery);
  void on_skipped(Id delivery);
  void enter_steps(Id delivery);
  void continue_at(Step* step, Id delivery);
  void on_metered_finished(Id delivery);
  void on_finished_early(Id delivery);
  void on_failed_early(Id delivery);
  void finish_metered(Id delivery, bool failed, bool did_work = true);
  void end_metered(Id delivery);
  void note_if_idle(Id instance);

  Run& run_;
  Subscription& subscription_;
  Id id_;
  Id concurrency_;
  bool acks_first_;
  bool is_metered_ = false;
  bool expects_crashes_ = false;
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
  Id num_ready_ = 0;

  Id max_pending_;
  Time pending_timeout_;
  bool pending_timer_is_set_ = false;
  Chance republishes_;
  Action pending_timer_;
  Action instance_ready_;
  Action metered_finished_;
  Action finished_early_;
  Action failed_early_;
  Action skipped_;
  Sampler cold_start_;
  std::vector<Id> spare_instances_;  ///< Listed likewise. The last used is used again, so that the rest go idle.
  std::vector<Id> stopped_instances_;
  Id num_at_first_;
  Id num_preferred_ = no_id;
  Id num_active_ = 0;
  Id num_outages_ = 0;
  Id num_due_after_outage_ = 0;
  std::int64_t num_instances_started_ = 0;
  std::int64_t num_cold_starts_ = 0;
  Step* first_step_ = nullptr;
  std::function<bool(const Message&)> is_skipped_;
  bool retries_in_place_;
  double slowdown_ = 1;
  Gauge alive_;
  Gauge running_;
  Gauge busy_instances_;
  Gauge cpu_in_use_;
  const Section& section_;
  std::string name_;
};

}  // namespace latecomer
