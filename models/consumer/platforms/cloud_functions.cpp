#include "models/consumer/platforms/cloud_functions.hpp"

#include "models/consumer/platforms/on_demand.hpp"

namespace latecomer {
namespace {

/// The first generation. Later ones are Cloud Run services.
class CloudFunctions final : public OnDemandPlatform {
 public:
  static constexpr const char* name = "cloud-functions";
  static Setting::Defaults documented() {
    return {{"instances", 0},   {"min_instances", 0}, {"max_instances", 3000},
            {"concurrency", 1}, {"memory", "256MiB"}, {"vcpus", 0.167}};
  }
  /// The cold start and idle time are Mikhail Shilkov's measurements of January 2021, for Python.
  static Setting::Defaults assumed() {
    Node cold_start = Node::table();
    cold_start.set("dist", "lognormal");
    cold_start.set("median", "1.1s");
    cold_start.set("sigma", 0.18);
    return {{"trigger", "event"}, {"cold_start", cold_start}, {"idle_timeout", "15m"},
            {"timeout", "60s"},   {"on_timeout", "stop"},     {"scaling.ramp", "unlimited"}};
  }
  static void check(const Section& consumer, const Scenario& scenario) {
    if (!is_pushed(consumer, scenario)) consumer.reject("platform", "a function needs Pub/Sub's push delivery");
    if (consumer.number("concurrency") > 1)
      consumer.reject("concurrency", R"(a first-generation function takes one request at a time; use "cloud-run")");
  }

  explicit CloudFunctions(Consumer& consumer) : OnDemandPlatform(consumer) {
    note_limit("timeout", 540, "540 s");
    if (section_.text("trigger") == "event") manage(consumer.subscription());
  }

 private:
  static constexpr Time managed_deadline = 10 * minute;
  static constexpr Time managed_backoff = 10 * second;

  /// Google makes an event function's subscription. What the user has set still holds.
  void manage(Subscription& subscription) {
    const Section& section = subscription.section();
    SubscriptionRules& rules = subscription.rules();
    if (!section.is_written("retry.min_backoff") && section_.text("ack") == "after")
      rules.min_backoff = std::min(managed_backoff, rules.max_backoff);
    if (!section.value("ack_deadline").is_inherited() || rules.ack_deadline >= managed_deadline) return;
    rules.ack_deadline = managed_deadline;
    run_.caveat("managed subscription",
                text("Google makes an event function's subscription, so its ack deadline is taken to be 10 minutes. "
                     "Set {} to use another.",
                     section.path("ack_deadline")));
  }
};

}  // namespace

double vcpus_of(const Section& consumer) {
  if (consumer.text("platform") != CloudFunctions::name || !consumer.value("vcpus").is_inherited())
    return consumer.number("vcpus");
  const double mebibytes = consumer.number("memory") / 0x1p20;
  for (const auto& [size, vcpus] : {std::pair{128, 0.083}, {256, 0.167}, {512, 0.333}, {1024, 0.583}, {2048, 1.0}}) {
    if (mebibytes <= size) return vcpus;
  }
  return 2;
}

void register_cloud_functions(Catalog& catalog) {
  add_platform<CloudFunctions>(catalog);
  catalog.declare(Kind::consumer)
      .when("platform", {})
      .add(
          "trigger", Type::choice, "event", Basis::example,
          "An event waits for an instance, and is dropped if it fails, unless ack is \"after\". An HTTP request gets a "
          "429 after 30 s.")
      .implies("event", Basis::documented, {{"ack", "before"}, {"quota.messages", "1000/s"}, {"quota.bytes", "10MB"}})
      // Google does not publish it. This is the pace at which Shilkov saw instances added in 2018.
      .implies("event", Basis::fitted, {{"scaling.ramp", "80/min"}})
      .implies("http", Basis::documented, {{"pending_timeout", "30s"}});
}

}  // namespace latecomer
