#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "sim/base/node.hpp"

namespace latecomer {

/// A file of configs/data, parsed.
Node read_data(std::string_view name);

/// What a vendor counts. Their prices are in configs/data/prices.toml, under the same names.
enum class Meter : std::uint8_t {
  pubsub_bytes,
  pubsub_stored_bytes,
  sqs_requests,
  sqs_fifo_requests,
  app_engine_f_hours,  ///< The first of those for compute.
  app_engine_b_hours,
  run_vcpu_seconds,
  run_gib_seconds,
  run_idle_vcpu_seconds,
  run_requests,
  vcpu_hours,
  gib_hours,
  function_calls,
  function_ghz_seconds,
  function_gb_seconds,
  lambda_gb_seconds,
  lambda_invocations,
  dollars,
};
inline constexpr std::size_t num_meters = static_cast<std::size_t>(Meter::dollars) + 1;

/// A number for each meter: a month's usage, or a price for each unit of it.
struct Readings {
  std::array<double, num_meters> values{};

  double& operator[](Meter meter) { return values[std::to_underlying(meter)]; }
  double operator[](Meter meter) const { return values[std::to_underlying(meter)]; }
  void add(const Readings& other, double weight = 1) {
    for (std::size_t index = 0; index < num_meters; ++index) values[index] += weight * other.values[index];
  }
};

/// The whole of configs/data/prices.toml.
const Node& price_list();
double hours_per_month();
/// What one unit of each meter costs on average, in an account that uses `total` in a month.
Readings average_prices(const Readings& total, bool has_free_tier);

}  // namespace latecomer
