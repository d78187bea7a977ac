#include <cmath>

#include "models/consumer/platforms/utilization.hpp"

namespace latecomer {
namespace {

class CloudRun final : public UtilizationPlatform {
 public:
  static constexpr const char* name = "cloud-run";
  static Setting::Defaults documented() {
    return {{"instances", 0},        {"min_instances", 0},        {"max_instances", 100},
            {"concurrency", 80},     {"timeout", "5m"},           {"pending_timeout", "10s"},
            {"idle_timeout", "15m"}, {"scaling.target_cpu", 0.6}, {"scaling.target_concurrency", 0.6}};
  }
  static Setting::Defaults assumed() {
    return {{"vcpus", 1},
            {"memory", "512MiB"},
            {"cold_start", "2s"},
            {"on_timeout", "continue"},
            {"scaling.interval", "5s"},
            {"scaling.ramp", "unlimited"}};
  }
  static void check(const Section& consumer, const Scenario& scenario) { check_request_driven(consumer, scenario); }

  explicit CloudRun(Consumer& consumer) : UtilizationPlatform(consumer) {
    note_limit("concurrency", 1000, "1,000");
    note_limit("timeout", 3600, "60 minutes");
    if (section_.value("pending_timeout").is_inherited())
      consumer.let_requests_wait(to_time(3.5 * section_.distribution("cold_start").mean()));
  }

 private:
  void react() override {
    if (consumer_.num_waiting() > 0 && is_starting_faster()) start_for(consumer_.num_waiting());
  }

  bool evaluate() override {
    const double recent = last_minute_.mean(run_.now(), consumer_.running());
    const double lasting = last_ten_minutes_.mean(run_.now(), consumer_.running());
    adapt_limit();
    const double needed = std::max({needed_for_cpu(), lasting / concurrency_ / target_concurrency_,
                                    recent / adaptive_limit_ / target_concurrency_});
    const bool is_near_target = std::abs(needed - wanted()) <= 0.1 * wanted();
    settle_on(is_near_target ? wanted() : limited(needed));
    react();
    return lasting > 0 || consumer_.num_waiting() > 0;
  }

  /// Cloud Run keeps such a limit for each instance. Requests are spread evenly, so one stands for all.
  void adapt_limit() {
    const double in_use = cpu_.mean(run_.now(), consumer_.cpu_in_use());
    const double num_ready = consumer_.num_ready();
    if (num_ready == 0) adaptive_limit_ = concurrency_;
    if (in_use > 0.9 * vcpus_ * num_ready) {
      adaptive_limit_ = std::max(1.0, adaptive_limit_ - to_seconds(interval_));
    } else if (in_use < 0.7 * vcpus_ * num_ready &&
               consumer_.running().level() >= adaptive_limit_ * target_concurrency_ * wanted()) {
      adaptive_limit_ = std::min(concurrency_, adaptive_limit_ + to_seconds(interval_));
    }
  }

  Trailing last_minute_{minute};
  Trailing last_ten_minutes_{10 * minute};
  Trailing cpu_{interval_};
  double adaptive_limit_ = concurrency_;
};

}  // namespace

void register_cloud_run(Catalog& catalog) { add_platform<CloudRun>(catalog); }

}  // namespace latecomer
