#include "models/cost/quotas.hpp"

#include <map>

#include "models/consumer/consumer.hpp"
#include "models/cost/prices.hpp"
#include "models/publish/publisher.hpp"
#include "models/topic/topic.hpp"

namespace latecomer {
namespace {

constexpr double max_key_rate = 1e6;
constexpr double max_stream_rate = 10e6;

/// What a region carries each second.
struct Load {
  double publish = 0;
  double push = 0;
  double pull = 0;
  double streaming_pull = 0;
  double exactly_once = 0;
  double streams = 0;
};

std::string bytes_per_second(double rate) { return describe_quantity(rate, Unit::bytes) + "/s"; }

void warn(RunResult& result, std::string_view quota, const std::string& words) {
  add_caveat(result.caveats, {text("quota {}", quota), words + " The run was not throttled; the service would be."});
}

void check_region(std::string_view region, const Load& load, RunResult& result) {
  static const Node quotas = read_data("quotas");
  const Node* size = &quotas["sizes"]["small"];
  for (const Node& each : quotas["sizes"].items) {
    for (const Node& name : each["regions"].items) size = name.text == region ? &each : size;
  }
  const auto where = [&] {
    return region == "any" ? "a small region (set topic.region to yours)" : text("{}, a {} region", region, size->key);
  };
  const auto check_bytes = [&](std::string_view what, double rate, std::string_view quota) {
    if (!(rate > (*size)[quota].real)) return;
    warn(result, what,
         text("{} reaches {}, above Pub/Sub's default quota of {} in {}. Each request counts as 1 kB or more.", what,
              bytes_per_second(rate), bytes_per_second((*size)[quota].real), where()));
  };
  check_bytes("Publishing", load.publish, "publish");
  check_bytes("Push delivery", load.push, "push");
  check_bytes("Pull delivery", load.pull, "pull");
  check_bytes("Streaming pull", load.streaming_pull, "pull");
  if (load.streams > (*size)["streams"].real) {
    warn(result, "streams",
         text("{:.0f} streams are open, above Pub/Sub's default quota of {:.0f} in {}.", load.streams,
              (*size)["streams"].real, where()));
  }
  const Node& exactly_once = quotas["exactly_once_per_minute"];
  const double allowed = exactly_once[exactly_once.find(region) != nullptr ? region : "elsewhere"].real;
  if (60 * load.exactly_once > allowed) {
    warn(result, "exactly once",
         text("Exactly-once delivery reaches {:.0f} messages a minute, above Pub/Sub's default quota "
              "of {:.0f} in {}.",
              60 * load.exactly_once, allowed, where()));
  }
}

struct RegionalLoads final : RunTotal {
  void conclude(RunResult& result) override {
    for (const auto& [region, load] : regions) check_region(region, load, result);
  }

  std::map<std::string_view, Load> regions;
};

class Quotas {
 public:
  Quotas(const Deployment& deployment, const Traffic& traffic, RunResult& result)
      : deployment_(deployment),
        traffic_(traffic),
        result_(result),
        peak_factor_(peak_factor()),
        regions_(deployment.slicing().total<RegionalLoads>().regions) {}

  void check() {
    for (const auto& topic : deployment_.topics()) {
      const std::string& region = topic->section().text("region");
      if (!region.empty() && deployment_.counts_usage_of(*topic)) {
        regions_[region].publish +=
            static_cast<double>(topic->usage().billed_bytes) * traffic_.per_second(*topic) * peak_factor_;
      }
    }
    if (regions_.empty()) return;
    for (std::size_t index = 0; index < deployment_.subscriptions().size(); ++index) add_subscription(index);
    check_keys();
  }

 private:
  /// How far above the run's mean its schedules, spikes and daily patterns take the rate.
  double peak_factor() const {
    const Scenario& scenario = deployment_.scenario();
    double peak = 0;
    bool varies = false;
    for (const Section& publisher : scenario.sections(Kind::publisher)) {
      peak += RateCurve::peak_rate(publisher) * scenario.run().number("load_factor");
      varies = varies || RateCurve::peak_rate(publisher) != publisher.number("rate");
    }
    if (!varies) return 1;
    const double mean = traffic_.offered_rate();
    return mean > 0 ? std::max(1.0, peak / mean) : 1;
  }

  void add_subscription(std::size_t index) {
    const Subscription& subscription = *deployment_.subscriptions()[index];
    const std::string& region = subscription.topic().section().text("region");
    if (region.empty()) return;
    Load& load = regions_[region];
    const double per_second = traffic_.per_second(index) * peak_factor_;
    const double bytes = static_cast<double>(subscription.ledger().billed_bytes()) * per_second;
    const std::string& delivery = subscription.section().text("delivery");
    (delivery == "push" ? load.push : delivery == "pull" ? load.pull : load.streaming_pull) += bytes;
    const Row& row = result_.rows[subscription.consumers()[0]->id()].figures;
    if (subscription.section().flag("exactly_once"))
      load.exactly_once += (row["delivered"] + row["duplicates"]) * per_second;
    if (delivery != "streaming-pull") return;

    double streams = 0;
    for (const Consumer* consumer : subscription.consumers()) {
      streams += consumer->section().number("streams") * result_.rows[consumer->id()].figures["instances_max"];
    }
    load.streams += streams;
    // A stream's limit is on what it carries, with no minimum for each response.
    const Topic::Usage& usage = subscription.topic().usage();
    const double carried = static_cast<double>(usage.bytes) / static_cast<double>(usage.messages) *
                           (row["delivered"] + row["duplicates"]) * per_second;
    if (streams > 0 && carried / streams > max_stream_rate) {
      add_caveat(
          result_.caveats,
          {"quota stream",
           text("Each stream of {} would have to carry {}, and Pub/Sub holds it to 10 MB/s; add instances or streams.",
                subscription.name(), bytes_per_second(carried / streams))});
    }
  }

  void check_keys() {
    for (const auto& publisher : deployment_.publishers()) {
      const Section& section = publisher->section();
      const Topic& topic = *deployment_.topics()[section.parent()];
      const double bytes = static_cast<double>(topic.usage().bytes) * traffic_.per_second(topic) * peak_factor_;
      if (!(bytes > max_key_rate) || topic.section().text("region").empty() || !is_ordered(topic)) continue;
      const Picker keys(section.count("keys"), false, section.number("key_skew"), Stream(0));
      const double own = RateCurve::peak_rate(section) * deployment_.scenario().run().number("load_factor") *
                         section.distribution("size").mean();
      const double hottest = std::min(bytes, own) * keys.largest_share();
      if (hottest <= max_key_rate) continue;
      warn(result_, "key",
           text("The busiest ordering key of {} carries {}, above Pub/Sub's limit of 1 MB/s; see {}.", section.name(),
                bytes_per_second(hottest), section.path("keys")));
    }
  }

  static bool is_ordered(const Topic& topic) {
    return std::any_of(topic.subscriptions().begin(), topic.subscriptions().end(),
                       [](const Subscription* each) { return each->section().flag("ordering"); });
  }

  const Deployment& deployment_;
  const Traffic& traffic_;
  RunResult& result_;
  double peak_factor_;
  std::map<std::string_view, Load>& regions_;
};

}  // namespace

void check_quotas(const Deployment& deployment, const Traffic& traffic, RunResult& result) {
  Quotas(deployment, traffic, result).check();
}

}  // namespace latecomer
