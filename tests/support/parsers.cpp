#include "tests/support/parsers.hpp"

#include "models/logs/tallies.hpp"
#include "models/scenario/scenario.hpp"
#include "sim/base/error.hpp"
#include "sim/study/target.hpp"

namespace latecomer::testing {
namespace {

void require(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error(what);
}

void read_back(const Scenario& scenario) {
  const std::string saved = scenario.to_toml();
  try {
    require(Scenario::parse(saved, "saved").to_toml() == saved, "a scenario changed when saved:\n" + saved);
  } catch (const InputError& error) {
    require(false, text("a saved scenario was refused: {}\n{}", error.what(), saved));
  }
  scenario.for_replication(1, 0);
}

void feed_quantity(std::string_view input) {
  const auto unit = static_cast<Unit>(input.empty() ? 0 : input[0] & 3);
  const double value = parse_quantity(std::string(input.substr(input.empty() ? 0 : 1)), unit);
  require(parse_quantity(to_quantity(value, unit), unit) == value, "a quantity changed when written");
}

void feed_path(std::string_view input) {
  static const Scenario base =
      Scenario::parse("extends = 'ideal'\ntopic.latency = { dist = 'lognormal', p50 = '1ms', p99 = '5ms' }", "");
  const std::size_t equals = input.find('=');
  const std::string path(input.substr(0, equals));
  if (equals == std::string_view::npos) return static_cast<void>(base.written(path));
  read_back(base.with({{path, parse_value(input.substr(equals + 1))}}));
}

}  // namespace

bool feed(std::string_view parser, std::string_view input) {
  try {
    if (parser == "quantity") {
      feed_quantity(input);
    } else if (parser == "path") {
      feed_path(input);
    } else if (parser == "target") {
      for (const Target& target : parse_targets(input))
        require(parse_targets(target.written()).size() == 1, target.written());
    } else if (parser == "dump") {
      parse_state_dump(input, "dump");
    } else {
      // `extends` is fixed, so that the input cannot name a file.
      read_back(Scenario::parse("extends = 'ideal'\n" + std::string(input), "scenario"));
    }
  } catch (const InputError&) {
    return false;
  }
  return true;
}

}  // namespace latecomer::testing
