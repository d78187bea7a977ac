#include "models/cost/prices.hpp"

#include <algorithm>
#include <stdexcept>

#include "models/scenario/presets.hpp"
#include "sim/base/text.hpp"

namespace latecomer {
namespace {

constexpr std::array<std::string_view, num_meters> meter_names{
    "pubsub_bytes",       "pubsub_stored_bytes", "sqs_requests",    "sqs_fifo_requests",     "app_engine_f_hours",
    "app_engine_b_hours", "run_vcpu_seconds",    "run_gib_seconds", "run_idle_vcpu_seconds", "run_requests",
    "vcpu_hours",         "gib_hours",           "function_calls",  "function_ghz_seconds",  "function_gb_seconds",
    "lambda_gb_seconds",  "lambda_invocations",  "dollars"};

double charge(const Node& meter, double usage, double free) {
  double price = meter["usd"].real;
  double from = free;
  double usd = 0;
  for (const Node& tier : meter["above"].items) {
    usd += price * std::max(0.0, std::min(usage, tier.items[0].real) - from);
    from = tier.items[0].real;
    price = tier.items[1].real;
  }
  usd += price * std::max(0.0, usage - from);
  return meter.find("per") != nullptr ? usd / meter["per"].real : usd;
}

}  // namespace

Node read_data(std::string_view name) {
  for (const Config& config : configs()) {
    if (config.folder == "data" && config.name == name) return parse_toml(config.document, std::string(name));
  }
  throw std::logic_error(text("configs/data has no {}", name));
}

const Node& price_list() {
  static const Node list = read_data("prices");
  return list;
}

double hours_per_month() { return price_list()["hours_per_month"].real; }

Readings average_prices(const Readings& total, bool has_free_tier) {
  Readings prices;
  for (std::size_t index = 0; index < num_meters; ++index) {
    const double usage = total.values[index];
    if (!(usage > 0)) continue;
    const Node& meter = price_list()["meters"][meter_names[index]];
    double free = meter["free"].real;
    if (meter_names[index].starts_with("sqs")) {
      const double share = usage / (total[Meter::sqs_requests] + total[Meter::sqs_fifo_requests]);
      free = share * price_list()["sqs"]["free_requests"].real;
    }
    prices.values[index] = charge(meter, usage, has_free_tier ? free : 0) / usage;
  }
  return prices;
}

}  // namespace latecomer
