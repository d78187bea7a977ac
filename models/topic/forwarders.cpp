#include "models/topic/forwarders.hpp"

#include <algorithm>
#include <cmath>

#include "models/scenario/catalog.hpp"

namespace latecomer {

void register_forwarders(Catalog& catalog) {
  for (const Kind kind : {Kind::topic, Kind::subscription}) {
    const Declarations side = catalog.declare(kind).for_brokers({"pubsub"});
    const char* which = kind == Kind::topic ? "publishing" : "subscribing";
    side.add("forwarders.min", Type::count, 1, Basis::off, text("The fewest {} forwarders.", which))
        .range(1, 10'000)
        .plausible(1, 20);
    side.add("forwarders.max", Type::count, 1000, Basis::assumed, text("The most {} forwarders.", which))
        .range(1, 10'000);
    side.add("forwarders.capacity", Type::rate, "unlimited", Basis::off, "The load that calls for one more forwarder.")
        .positive()
        .or_unlimited();
    side.add("forwarders.scaling_period", Type::duration, "10s", Basis::assumed,
             "How often their number follows the load.")
        .positive();
    side.add("forwarders.latency", Type::delay, "0s", Basis::off,
             "Drawn once for each forwarder, and added to all that it carries.");
    side.add("forwarders.state_lifetime", Type::duration, "unlimited", Basis::off,
             "How long a forwarder keeps the state it has loaded.")
        .positive()
        .or_unlimited();
    side.add("forwarders.load_time", Type::delay, "0s", Basis::off,
             "How long requests wait while a forwarder loads its state.");
    side.add(
        "forwarders.warm", Type::flag, false, Basis::off,
        "Whether traffic came before the run, so that each forwarder begins part way through its state's lifetime.");
  }
}

Forwarders::Forwarders(const Draws& draws)
    : min_count_(draws.section().number("forwarders.min")),
      max_count_(std::max(min_count_, draws.section().number("forwarders.max"))),
      capacity_(draws.section().number("forwarders.capacity")),
      scaling_period_(draws.section().time("forwarders.scaling_period")),
      state_lifetime_(draws.section().time("forwarders.state_lifetime")),
      latency_(draws.sampler("forwarders.latency")),
      load_time_(draws.sampler("forwarders.load_time")),
      choice_(draws.stream("forwarders")) {
  adds_delay_ = !latency_.distribution().is_zero() || !load_time_.distribution().is_zero();
  if (adds_delay_) resize(min_count_);
  if (!draws.section().flag("forwarders.warm")) return;
  Stream ages = draws.stream("forwarders.warm");
  for (Forwarder& forwarder : forwarders_) {
    forwarder.expires =
        state_lifetime_ == never ? never : to_time(ages.uniform() * static_cast<double>(state_lifetime_));
  }
}

void Forwarders::resize(double count) {
  const auto wanted = static_cast<std::size_t>(std::clamp(count, min_count_, max_count_));
  if (wanted < forwarders_.size()) forwarders_.resize(wanted);
  while (forwarders_.size() < wanted) forwarders_.push_back({latency_.delay(), 0, -never});
}

[[gnu::noinline]] void Forwarders::rescale(Time time) {
  resize(std::ceil(messages_in_period_ / to_seconds(time - period_start_) / capacity_));
  period_start_ = time;
  messages_in_period_ = 0;
}

Time Forwarders::pass(Time time, Id num_messages) {
  if (time - period_start_ >= scaling_period_) rescale(time);
  messages_in_period_ += num_messages;
  Forwarder& forwarder = forwarders_[choice_.below(static_cast<Id>(forwarders_.size()))];
  if (time >= forwarder.expires) {
    forwarder.loaded = later(time, load_time_.delay());
    forwarder.expires = later(forwarder.loaded, state_lifetime_);
  }
  return later(std::max(time, forwarder.loaded), forwarder.latency);
}

}  // namespace latecomer
