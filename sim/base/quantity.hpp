#pragma once

#include <cstdint>
#include <string>

#include "sim/base/node.hpp"

namespace latecomer {

/// As numbers, durations are in seconds, rates per second and sizes in bytes.
enum class Unit : std::uint8_t { none, duration, rate, bytes };

/// Reads "1m30s", "50/s", "1 kB", "5%" or a number. "unlimited" is infinity. A duration must carry its unit.
double parse_quantity(const Node& written, Unit unit);

/// What `parse_quantity` reads back as exactly `value`.
Node to_quantity(double value, Unit unit);

/// Three significant digits in a fitting unit, for people.
std::string describe_quantity(double value, Unit unit);

}  // namespace latecomer
