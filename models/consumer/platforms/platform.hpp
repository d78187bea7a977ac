#pragma once

#include "models/consumer/per_consumer.hpp"
#include "models/consumer/platforms/sampling.hpp"
#include "models/scenario/catalog.hpp"
#include "models/subscription/alarm.hpp"

namespace latecomer {

/// What scalers have in common: limits, a periodic evaluation that sleeps while nothing happens, and idle timeouts.
///
/// A platform is a subclass with a `name`, `documented()` and `assumed()` defaults and a `check`; see `add_platform`.
class Platform : public Scaler, public Observer {
 public:
  explicit Platform(Consumer& consumer);

  void on_demand() final;
  void on_idle(Id instance) final;
  void entered(const Message& /*message*/) override { wake(); }
  void report(Row& row) const;

 protected:
  /// Every `scaling.interval`, outside outages. Returns false once nothing can change without a new message.
  virtual bool evaluate() { return false; }
  /// After each arrival, and at times given to `react_at`.
  virtual void react() {}
  virtual void wake();

  /// Has each message that is published wake the evaluation, which matters when there is no instance to pull it.
  void watch_backlog() { consumer_.subscription().ledger().watch(*this); }
  double backlog() const { return static_cast<double>(consumer_.subscription().ledger().backlog()); }
  /// False in an outage, and once the backlog has lain untouched for so long that it never will be handled.
  bool is_worth_watching() const;
  void react_at(Time time) { reaction_.set(time); }
  /// Adds a caveat if the setting is above the most that the platform allows.
  void note_limit(std::string_view setting, double most, std::string_view in_words);

  /// Rounded up, and within the limits.
  Id limited(double count) const;
  Id wanted() const { return wanted_; }
  /// Replaces instances whenever there are fewer than this.
  void hold_at(Id count) { wanted_ = count; }
  /// Keeps at least this many. Any more stop when they have been idle for `idle_timeout`.
  void want_at_least(Id count);
  /// Any more are retired, the least busy first.
  void want_exactly(Id count);
  /// Starts instances until there are so many, as far as `max_instances` and `scaling.ramp` allow.
  void grow_to(double count);
  /// Starts instances for those of `num_requests` that the ones already starting will not take.
  void start_for(Id num_requests);
  /// Whether the last request in the queue would get a new instance, or a 429, before its turn came.
  bool is_starting_faster() const;

  Consumer& consumer_;
  Run& run_;
  const Section& section_;
  const double concurrency_;
  const Id min_instances_;
  const Id max_instances_;
  const Time interval_;

 private:
  struct Idleness {
    Time since = 0;
    bool has_check = false;
  };

  bool tick();
  void on_reaction_due();
  void check_idle(Id instance);
  void stop_if_long_idle(Id instance);

  Id wanted_;
  Time idle_timeout_;
  Time start_gap_;
  Time next_start_ = 0;
  Time last_activity_;
  double longest_useful_wait_;  ///< In seconds: beyond it, a request gets a new instance sooner, or a 429.
  std::int64_t num_rejected_ = 0;
  DenseMap<Idleness> idleness_;
  Alarm reaction_;
  Action idle_check_;
  Ticker ticker_;
};

bool is_pushed(const Section& consumer, const Scenario& scenario);
/// Refuses a consumer that pulls and may have no instance, on a platform where only a request starts one.
void check_request_driven(const Section& consumer, const Scenario& scenario);

/// Makes `Type::name` a choice of `consumer.platform`. The scaling settings for which it has a default are the ones
/// that apply to it.
template <class Type>
void add_platform(Catalog& catalog) {
  catalog.amend(Kind::consumer, "platform", [](Setting& setting) {
    setting.implies(Type::name, Basis::documented, Type::documented());
    setting.implies(Type::name, Basis::assumed, Type::assumed());
  });
  for (const Setting::Defaults& defaults : {Type::documented(), Type::assumed()}) {
    for (const auto& [name, value] : defaults) {
      catalog.amend(Kind::consumer, name, [](Setting& setting) {
        if (setting.selector == "platform") setting.selected.emplace_back(Type::name);
      });
    }
  }
  static constexpr auto is_chosen = [](const Section& consumer) { return consumer.text("platform") == Type::name; };
  catalog.add_check([](const Scenario& scenario) {
    for (const Section& consumer : scenario.sections(Kind::consumer)) {
      if (is_chosen(consumer)) Type::check(consumer, scenario);
    }
  });
  if constexpr (std::is_base_of_v<Platform, Type>)
    catalog.add_part([](Deployment& deployment) { return PerConsumer<Type>::where(deployment, is_chosen); });
}

}  // namespace latecomer
