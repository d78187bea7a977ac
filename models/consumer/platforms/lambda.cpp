#include "models/consumer/platforms/platform.hpp"

namespace latecomer {
namespace {

/// Lambda's event source mapping for SQS. An instance is one concurrent batch.
class Lambda final : public Platform {
 public:
  static constexpr const char* name = "lambda";
  static Setting::Defaults documented() {
    return {{"instances", 5},     {"min_instances", 5},        {"max_instances", 1250},    {"concurrency", 1},
            {"max_messages", 10}, {"scaling.ramp", "300/min"}, {"batch_response", "whole"}};
  }
  static Setting::Defaults assumed() {
    return {{"cold_start", "500ms"},
            {"timeout", "15m"},
            {"on_timeout", "stop"},
            {"scaling.interval", "1s"},
            {"scaling.stabilization", "60s"}};
  }
  static void check(const Section& consumer, const Scenario& /*scenario*/) {
    if (!consumer.broker().starts_with("sqs")) {
      consumer.reject("platform",
                      "Lambda scales by this rule only on SQS; the kinesis preset has its rule for shards without it");
    }
    if (consumer.number("min_instances") == 0) consumer.reject("min_instances", "Lambda never stops polling a queue");
  }

  explicit Lambda(Consumer& consumer) : Platform(consumer), stabilization_(section_.time("scaling.stabilization")) {
    watch_backlog();
  }

 private:
  /// Messages lie in the queue only while no poller is free.
  void react() override {
    if (!consumer_.subscription().store().has_ready()) return;
    quiet_since_ = run_.now();
    peak_ = 0;
    grow_to(consumer_.num_ready() + backlog() / batch_size_);
  }

  bool evaluate() override {
    react();
    peak_ = std::max(peak_, consumer_.busy_instances().level());
    if (run_.now() - quiet_since_ > stabilization_) {
      want_exactly(std::min(consumer_.num_active(), limited(peak_ + 1)));
      hold_at(min_instances_);
      quiet_since_ = run_.now();
      peak_ = 0;
    }
    return backlog() > 0 || consumer_.num_active() > min_instances_;
  }

  double batch_size_ = section_.number("max_messages");
  Time stabilization_;
  Time quiet_since_ = 0;
  double peak_ = 0;  ///< Of batches at work since then.
};

}  // namespace

void register_lambda(Catalog& catalog) { add_platform<Lambda>(catalog); }

}  // namespace latecomer
