#include <cmath>

#include "models/consumer/platforms/on_demand.hpp"
#include "models/consumer/platforms/utilization.hpp"

namespace latecomer {
namespace {

void check_class(const Section& consumer, char letter) {
  const std::string& instance_class = consumer.text("instance_class");
  if (instance_class == "none" || instance_class[0] == letter) return;
  consumer.reject("instance_class", "F classes go with automatic scaling, and B classes with basic or manual scaling");
}

/// A fixed number of instances, so it needs no scaler.
struct Manual {
  static constexpr const char* name = "app-engine-manual";
  static Setting::Defaults documented() {
    return {{"instance_class", "b2"}, {"timeout", "24h"}, {"pending_timeout", "10s"}};
  }
  /// The default entrypoint has 8 workers of 4 threads.
  static Setting::Defaults assumed() { return {{"concurrency", 32}, {"cold_start", "2s"}, {"on_timeout", "stop"}}; }
  static void check(const Section& consumer, const Scenario& /*scenario*/) { check_class(consumer, 'b'); }
};

class Basic final : public OnDemandPlatform {
 public:
  static constexpr const char* name = "app-engine-basic";
  static Setting::Defaults documented() {
    Setting::Defaults defaults = Manual::documented();
    defaults.insert(defaults.end(), {{"instances", 0}, {"min_instances", 0}, {"idle_timeout", "5m"}});
    return defaults;
  }
  /// app.yaml must give a maximum; this is the quota in most regions.
  static Setting::Defaults assumed() {
    Setting::Defaults defaults = Manual::assumed();
    defaults.insert(defaults.end(), {{"max_instances", 25}, {"scaling.ramp", "unlimited"}});
    return defaults;
  }
  static void check(const Section& consumer, const Scenario& scenario) {
    check_class(consumer, 'b');
    check_request_driven(consumer, scenario);
  }

  using OnDemandPlatform::OnDemandPlatform;
};

class Automatic final : public UtilizationPlatform {
 public:
  static constexpr const char* name = "app-engine-automatic";
  static Setting::Defaults documented() {
    return {{"instance_class", "f1"},
            {"instances", 0},
            {"max_instances", 20},
            {"concurrency", 10},
            {"timeout", "10m"},
            {"pending_timeout", "10s"},
            {"idle_timeout", "15m"},
            {"scaling.target_cpu", 0.6},
            {"scaling.target_concurrency", 0.6},
            {"scaling.min_pending_latency", "0s"}};
  }
  static Setting::Defaults assumed() {
    return {{"min_instances", 0},
            {"cold_start", "2s"},
            {"on_timeout", "stop"},
            {"scaling.interval", "5s"},
            {"scaling.ramp", "unlimited"},
            {"scaling.min_idle_instances", 0},
            {"scaling.max_concurrent_requests", "unlimited"},
            {"scaling.max_pending_latency", "5s"}};
  }
  static void check(const Section& consumer, const Scenario& scenario) {
    check_class(consumer, 'f');
    check_request_driven(consumer, scenario);
    if (!consumer.value("scaling.max_pending_latency").is_inherited() &&
        consumer.number("scaling.min_pending_latency") > consumer.number("scaling.max_pending_latency"))
      consumer.reject("scaling.min_pending_latency", "it is above scaling.max_pending_latency");
  }

  explicit Automatic(Consumer& consumer)
      : UtilizationPlatform(consumer),
        max_requests_(section_.number("scaling.max_concurrent_requests") == unlimited
                          ? concurrency_
                          : section_.number("scaling.max_concurrent_requests")),
        min_idle_(section_.number("scaling.min_idle_instances")),
        min_pending_(section_.time("scaling.min_pending_latency")),
        max_pending_(std::max(min_pending_, section_.time("scaling.max_pending_latency"))) {
    note_limit("concurrency", 1000, "1,000");
    note_limit("timeout", 600, "10 minutes");
  }

 private:
  double needed_for(double num_requests) const { return num_requests / max_requests_ / target_concurrency_; }

  void react() override {
    // An instance may be given more requests than it has workers for.
    const double room = std::max(0.0, max_requests_ - concurrency_) * consumer_.num_ready();
    const double running = consumer_.running().level() + std::min<double>(consumer_.num_waiting(), room);
    // Reaching the target, not only passing it, starts an instance.
    grow_to(min_idle_ + (running > 0 ? std::floor(needed_for(running) + 1e-9) + 1 : 0));
    if (consumer_.num_waiting() == 0) return;
    start_for(count_waiting_for(max_pending_));
    const Id num_eligible = count_waiting_for(min_pending_);
    if (is_starting_faster()) start_for(num_eligible);
  }

  /// Those that have waited this long. It arranges to react again when the next one has.
  Id count_waiting_for(Time wait) {
    const Id count = consumer_.num_waiting_since(run_.now() - wait);
    if (count < consumer_.num_waiting()) react_at(later(consumer_.waiting_since(count), wait));
    return count;
  }

  bool evaluate() override {
    const double running = running_.mean(run_.now(), consumer_.running());
    settle_on(limited(min_idle_ + std::max(needed_for_cpu(), needed_for(running))));
    react();
    return running > 0 || consumer_.num_waiting() > 0;
  }

  double max_requests_;
  double min_idle_;
  Time min_pending_;
  Time max_pending_;
  Trailing running_{minute};
};

Setting::Defaults machine(double vcpus, const char* memory) { return {{"vcpus", vcpus}, {"memory", memory}}; }

}  // namespace

void register_app_engine(Catalog& catalog) {
  add_platform<Manual>(catalog);
  add_platform<Basic>(catalog);
  add_platform<Automatic>(catalog);

  // 2.4 GHz is about one vCPU.
  catalog.declare(Kind::consumer)
      .add("instance_class", Type::choice, "none", Basis::off, "App Engine's class, which sets vcpus and memory.")
      .one_of({"none"})
      .implies("f1", Basis::documented, machine(0.25, "384MiB"))
      .implies("f2", Basis::documented, machine(0.5, "768MiB"))
      .implies("f4", Basis::documented, machine(1, "1536MiB"))
      .implies("f4-1g", Basis::documented, machine(1, "3072MiB"))
      .implies("b1", Basis::documented, machine(0.25, "384MiB"))
      .implies("b2", Basis::documented, machine(0.5, "768MiB"))
      .implies("b4", Basis::documented, machine(1, "1536MiB"))
      .implies("b4-1g", Basis::documented, machine(1, "3072MiB"))
      .implies("b8", Basis::documented, machine(2, "3072MiB"));
  const Declarations automatic = catalog.declare(Kind::consumer).when("platform", {});
  automatic
      .add("scaling.min_idle_instances", Type::count, 0, Basis::off, "Instances kept on top of what the load needs.")
      .range(0, 1000);
  automatic
      .add("scaling.max_concurrent_requests", Type::count, "unlimited", Basis::off,
           "What target_concurrency is a share of, if the instance has fewer workers than it is given requests. Unless "
           "it is set, concurrency.")
      .positive()
      .or_unlimited();
  automatic.add("scaling.min_pending_latency", Type::duration, "0s", Basis::off,
                "A request that has waited less starts no instance.");
  automatic.add("scaling.max_pending_latency", Type::duration, "5s", Basis::assumed,
                "A request that has waited longer always starts one.");
}

}  // namespace latecomer
