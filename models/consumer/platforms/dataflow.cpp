#include "models/consumer/platforms/platform.hpp"

namespace latecomer {
namespace {

/// Streaming autoscaling, by the time that the backlog would take at the present throughput.
class Dataflow final : public Platform {
 public:
  static constexpr const char* name = "dataflow";
  static Setting::Defaults documented() {
    return {{"min_instances", 1},           {"max_instances", 100},     {"drop_repeats", "message-id"},
            {"retry_in_place", true},       {"lease.max", "unlimited"}, {"scaling.target_cpu", 0.8},
            {"scaling.backlog_time", "15s"}};
  }
  static Setting::Defaults assumed() {
    return {{"concurrency", 12},
            {"max_outstanding", 1000},
            {"vcpus", 2},
            {"memory", "7680MiB"},
            {"cold_start", "90s"},
            {"scaling.interval", "15s"},
            {"scaling.stabilization", "3m"}};
  }
  static void check(const Section& consumer, const Scenario& scenario) {
    if (is_pushed(consumer, scenario))
      consumer.reject("platform", R"(Dataflow pulls its messages; set delivery = "streaming-pull")");
    if (consumer.number("min_instances") == 0)
      consumer.reject("min_instances", "a streaming job has at least one worker");
  }

  explicit Dataflow(Consumer& consumer)
      : Platform(consumer),
        threshold_(section_.number("scaling.backlog_time")),
        stabilization_(section_.time("scaling.stabilization")),
        vcpus_(section_.number("vcpus")),
        target_(section_.number("scaling.target_cpu")) {
    hold_at(limited(section_.number("instances")));
    watch_backlog();
    if (section_.broker() == "pubsub") note_what_it_ignores(consumer.subscription().section());
  }

  void entered(const Message& message) override {
    ++num_entered_;
    Platform::entered(message);
  }

 private:
  static constexpr double seconds_to_clear = 150;

  void note_what_it_ignores(const Section& subscription) {
    if (subscription.flag("ordering")) {
      run_.caveat("dataflow order", text("Dataflow does not promise to keep the order that {} gives. The order within "
                                         "keys shown here is the best case.",
                                         subscription.path("ordering")));
    }
    if (subscription.flag("exactly_once") || subscription.number("retry.min_backoff") > 0 ||
        subscription.number("dead_letter.max_attempts") != unlimited) {
      run_.caveat("dataflow policies",
                  "Google advises against a retry policy, dead-lettering or exactly-once delivery "
                  "on a subscription that Dataflow reads: it retries failing code without a nack.");
    }
  }

  bool evaluate() override {
    const Time now = run_.now();
    const double input = input_.rate(now, num_entered_);
    const double throughput = output_.rate(now, num_entered_ - backlog());
    const double running = running_.mean(now, consumer_.running());
    // Workers whose handlers all wait on something else are of no less use than workers that compute.
    const double in_use = std::max(cpu_.mean(now, consumer_.cpu_in_use()) / vcpus_, running / concurrency_);

    const bool is_behind = backlog() > threshold_ * throughput;
    const bool is_easy = backlog() <= threshold_ / 2 * throughput && in_use < target_ * wanted();
    const bool is_changing = consumer_.num_ready() != wanted() || now - std::exchange(last_look_, now) > interval_;
    if (!is_behind || is_changing) behind_since_ = now;
    if (!is_easy || is_changing) easy_since_ = now;

    Id count = wanted();
    if (is_behind && !is_changing && now - behind_since_ >= stabilization_) {
      // With nothing finished there is no rate to go by.
      const double needed = throughput > 0 ? (input + backlog() / seconds_to_clear) * in_use / throughput : 2 * in_use;
      count = std::max(count, limited(needed));
    } else if (is_easy && !is_changing && now - easy_since_ >= stabilization_) {
      count = limited(in_use / target_);
    }
    if (count != wanted()) behind_since_ = easy_since_ = now;
    want_exactly(count);
    return backlog() > 0 || input > 0 || throughput > 0 || running > 0 || wanted() > min_instances_;
  }

  double threshold_;
  Time stabilization_;
  double vcpus_;
  double target_;
  double num_entered_ = 0;
  Trailing input_{minute};
  Trailing output_{minute};
  Trailing running_{minute};
  Trailing cpu_{minute};
  Time last_look_ = 0;
  Time behind_since_ = 0;
  Time easy_since_ = 0;
};

}  // namespace

void register_dataflow(Catalog& catalog) {
  add_platform<Dataflow>(catalog);
  catalog.declare(Kind::consumer)
      .when("platform", {})
      .add("scaling.backlog_time", Type::duration, "15s", Basis::documented,
           "It scales up when the backlog would take longer than this to clear.")
      .positive();
}

}  // namespace latecomer
