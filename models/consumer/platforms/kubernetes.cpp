#include <cmath>
#include <deque>

#include "models/consumer/platforms/platform.hpp"
#include "models/topic/topic.hpp"

namespace latecomer {
namespace {

/// Pub/Sub tells nobody its backlog but Cloud Monitoring, so that metric is always old.
Time metric_delay_of(const Consumer& consumer, bool reads_backlog) {
  const Section& section = consumer.section();
  const Section& topic = consumer.subscription().topic().section();
  const bool is_monitored = reads_backlog && topic.broker() == "pubsub" && !topic.text("region").empty();
  if (!is_monitored || !section.value("scaling.metric_delay").is_inherited())
    return section.time("scaling.metric_delay");
  consumer.run().caveat(
      "metric delay", text("Pub/Sub's backlog reaches a scaler through Cloud Monitoring, and is taken to be 2 minutes "
                           "old. Set {} to use another delay.",
                           section.path("scaling.metric_delay")));
  return 2 * minute;
}

/// A scaler that sees one metric, as it was `scaling.metric_delay` ago.
class MetricPlatform : public Platform {
 public:
  MetricPlatform(Consumer& consumer, bool reads_backlog)
      : Platform(consumer),
        metric_(metric_delay_of(consumer, reads_backlog)),
        sampler_(run_.scheduler, interval_, (interval_ - metric_.delay() % interval_) % interval_,
                 [this] { return sample(); }) {
    watch_backlog();
  }

 protected:
  virtual double measure() = 0;
  /// Returns whether it would do anything more if the metric stayed at zero.
  virtual bool respond(double metric) = 0;

 private:
  void wake() final {
    Platform::wake();
    if (metric_.delay() > 0) sampler_.wake();
  }

  bool sample() {
    const double value = measure();
    metric_.record(run_.now(), value);
    return is_worth_watching() && (value > 0 || backlog() > 0 || consumer_.running().level() > 0);
  }

  bool evaluate() final {
    if (metric_.delay() == 0) sample();
    const double metric = metric_.value(run_.now());
    return respond(metric) || metric > 0 || !metric_.is_current() || backlog() > 0 || consumer_.running().level() > 0;
  }

  Delayed metric_;
  Ticker sampler_;
};

/// The Horizontal Pod Autoscaler with its default behaviour.
class Autoscaler final : public MetricPlatform {
 public:
  static constexpr const char* name = "kubernetes";
  static Setting::Defaults documented() {
    return {{"min_instances", 1}, {"scaling.interval", "15s"}, {"scaling.stabilization", "5m"}};
  }
  static Setting::Defaults assumed() {
    return {{"max_instances", 100},         {"vcpus", 1},
            {"cold_start", "10s"},          {"scaling.metric", "backlog"},
            {"scaling.target_backlog", 10}, {"scaling.target_cpu", 0.6},
            {"scaling.metric_delay", "0s"}};
  }
  static void check(const Section& consumer, const Scenario& /*scenario*/) {
    if (consumer.text("scaling.metric") != "cpu") return;
    if (consumer.distribution("cpu_time").is_zero() || consumer.number("vcpus") == unlimited)
      consumer.reject("scaling.metric", "to scale on CPU, the consumer needs a cpu_time and a number of vcpus");
    if (consumer.number("min_instances") == 0)
      consumer.reject("min_instances", "with no pod there is no CPU use to scale up on");
  }

  explicit Autoscaler(Consumer& consumer)
      : MetricPlatform(consumer, consumer.section().text("scaling.metric") == "backlog"),
        watches_cpu_(section_.text("scaling.metric") == "cpu"),
        per_pod_(watches_cpu_ ? section_.number("scaling.target_cpu") * section_.number("vcpus")
                              : section_.number("scaling.target_backlog")),
        stabilization_(section_.time("scaling.stabilization")) {
    hold_at(limited(section_.number("instances")));
    recommendations_.emplace_back(0, wanted());
  }

 private:
  static constexpr double tolerance = 0.1;
  static constexpr Time growth_period = 15 * second;

  double measure() override { return watches_cpu_ ? cpu_.mean(run_.now(), consumer_.cpu_in_use()) : backlog(); }

  Id recommend(double metric) const {
    const double replicas = wanted();
    double needed = metric / per_pod_;
    if (watches_cpu_) {
      // Pods that are not ready count as idle on the way up, and as at their target on the way down.
      const bool goes_up = needed > consumer_.num_ready();
      if (!goes_up) needed += replicas - consumer_.num_ready();
      if (goes_up != (needed > replicas)) return wanted();
    }
    return std::abs(needed - replicas) <= tolerance * replicas ? wanted() : limited(needed);
  }

  bool respond(double metric) override {
    const Id recommended = recommend(metric);
    // Kept in falling order, so that the first is the highest of the period.
    while (!recommendations_.empty() && recommendations_.back().second <= recommended) recommendations_.pop_back();
    recommendations_.emplace_back(run_.now(), recommended);
    while (recommendations_.size() > 1 && recommendations_.front().first <= run_.now() - stabilization_)
      recommendations_.pop_front();

    if (recommended > wanted()) {
      if (run_.now() >= period_ends_) {
        period_ends_ = later(run_.now(), growth_period);
        ceiling_ = wanted() + std::max<Id>(4, wanted());
      }
      want_exactly(std::min(recommended, ceiling_));
    } else {
      want_exactly(std::min(wanted(), recommendations_.front().second));
    }
    return wanted() > min_instances_;
  }

  bool watches_cpu_;
  double per_pod_;
  Time stabilization_;
  Trailing cpu_{interval_};
  std::deque<std::pair<Time, Id>> recommendations_;
  Time period_ends_ = 0;
  Id ceiling_ = 0;
};

/// Starts jobs for the messages that it believes nobody has taken, as a KEDA ScaledJob with the "accurate" strategy.
class Jobs final : public MetricPlatform {
 public:
  static constexpr const char* name = "kubernetes-jobs";
  static Setting::Defaults documented() { return {}; }
  static Setting::Defaults assumed() {
    return {{"instances", 0},
            {"min_instances", 0},
            {"max_instances", 100},
            {"concurrency", 1},
            {"max_outstanding", 1},
            {"vcpus", 1},
            {"cold_start", "10s"},
            {"idle_timeout", "60s"},
            {"scaling.interval", "30s"},
            {"scaling.target_backlog", 1},
            {"scaling.metric_delay", "0s"}};
  }
  static void check(const Section& consumer, const Scenario& scenario) {
    if (is_pushed(consumer, scenario))
      consumer.reject("platform", R"(jobs pull their messages; set delivery = "pull" or "streaming-pull")");
  }

  explicit Jobs(Consumer& consumer) : MetricPlatform(consumer, true) {}

 private:
  double measure() override { return std::max(0.0, backlog() - (acks_first_ ? 0 : consumer_.running().level())); }
  bool respond(double metric) override {
    if (metric > 0) grow_to(consumer_.num_ready() + std::ceil(metric / per_job_));
    return false;
  }

  bool acks_first_ = section_.text("ack") == "before";
  double per_job_ = section_.number("scaling.target_backlog");
};

}  // namespace

void register_kubernetes(Catalog& catalog) {
  add_platform<Autoscaler>(catalog);
  add_platform<Jobs>(catalog);
  catalog.declare(Kind::consumer)
      .when("platform", {})
      .add("scaling.metric", Type::choice, "backlog", Basis::example,
           "What it scales on: unacked messages, or CPU use.")
      .one_of({"backlog", "cpu"});
}

}  // namespace latecomer
