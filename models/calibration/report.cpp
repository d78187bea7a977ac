#include "models/calibration/report.hpp"

#include <algorithm>
#include <cmath>

#include "models/calibration/targets.hpp"
#include "sim/base/text.hpp"
#include "sim/study/estimate.hpp"

namespace latecomer {
namespace {

constexpr double undetermined_above = 0.75;
constexpr double near_bound = 0.03;

const std::string& text_at(const Table& table, const char* column, std::size_t row) {
  return table.find(column)->texts[row];
}

/// The rows of a comparison that have one use.
struct Score {
  std::size_t count = 0;
  std::vector<std::string> misses;

  Score(const Table& table, std::string_view use) {
    for (std::size_t row = 0; row < table.num_rows(); ++row) {
      if (text_at(table, "use", row) != use) continue;
      ++count;
      if (text_at(table, "result", row) != "miss") continue;
      misses.push_back(text("{} at {} ({} against {} observed)", text_at(table, "statistic", row),
                            text_at(table, "condition", row), describe_number(table.number("predicted", row)),
                            describe_number(table.number("observed", row))));
    }
  }
  double missed_share() const {
    return count == 0 ? 0 : static_cast<double>(misses.size()) / static_cast<double>(count);
  }
  std::string line(std::string_view what) const {
    constexpr std::size_t max_named = 3;
    if (count == 0) return "";
    const std::vector named(misses.begin(),
                            misses.begin() + static_cast<std::ptrdiff_t>(std::min(misses.size(), max_named)));
    return text(
        "{}: {} of {} observed figures lie in their 90% bands.{}\n", what, count - misses.size(), count,
        named.empty() ? "" : text(" Misses{}: {}.", misses.size() > max_named ? " include" : "", joined(named, "; ")));
  }
};

std::string settings_line(const Table& parameters, std::string_view status, std::string_view lead) {
  std::vector<std::string> names;
  for (std::size_t row = 0; row < parameters.num_rows(); ++row) {
    if (text_at(parameters, "status", row) == status) names.push_back(text_at(parameters, "setting", row));
  }
  return names.empty() ? "" : text("{}: {}.\n", lead, joined(names));
}

Table readable_comparison(const Table& comparison, const Table& left_out) {
  Table table;
  std::size_t left_row = 0;
  for (std::size_t row = 0; row < comparison.num_rows(); ++row) {
    const auto shown = [&](const char* column) { return describe_number(comparison.number(column, row)); };
    const bool is_held_out = text_at(comparison, "use", row) == "held out";
    table.add_row();
    table.set("condition", text_at(comparison, "condition", row) + (is_held_out ? " (held out)" : ""));
    table.set("statistic", text_at(comparison, "statistic", row));
    table.set("observed", comparison.number("observed", row));
    table.set("predicted", comparison.number("predicted", row));
    table.set("90% of runs", text("{} to {}", shown("band_low"), shown("band_high")));
    if (left_out.num_rows() > 0)
      table.set("when left out", is_held_out ? undefined : left_out.number("predicted", left_row++));
    table.set("result", text_at(comparison, "result", row));
  }
  return table;
}

Table readable_parameters(const Calibration& calibration) {
  const Table& parameters = calibration.parameters;
  Table table;
  for (std::size_t row = 0; row < parameters.num_rows(); ++row) {
    const std::string& path = text_at(parameters, "setting", row);
    const auto shown = [&](const char* column) {
      return describe_quantity(parameters.number(column, row), calibration.scenario.unit(path));
    };
    table.add_row();
    table.set("setting", path);
    table.set("estimate", shown("estimate"));
    table.set("90% interval", text("{} to {}", shown("low"), shown("high")));
    table.set("bounds", text("{} to {}", shown("bound_low"), shown("bound_high")));
    table.set("status", text_at(parameters, "status", row));
  }
  return table;
}

}  // namespace

void add_comparison(Table& table, const Condition& condition, const std::vector<Numbers>& trials,
                    std::string_view use) {
  for (std::size_t statistic = 0; statistic < num_statistics; ++statistic) {
    const Estimate observed = estimate(condition.values_of(statistic));
    if (observed.count == 0) continue;
    Numbers values;
    for (const Numbers& trial : trials) {
      for (std::size_t cell = statistic; cell < trial.size(); cell += num_statistics) values.push_back(trial[cell]);
    }
    const Estimate predicted = estimate(values);
    const double noise = counting_noise(condition, statistic, observed.mean);
    const bool is_inside =
        observed.mean >= predicted.band_low - noise / 2 && observed.mean <= predicted.band_high + noise / 2;
    table.add_row();
    table.set("condition", condition.name);
    table.set("nominal_rate", condition.rate);
    table.set("statistic", statistics[statistic].name);
    table.set("use", use);
    table.set("runs", static_cast<double>(observed.count));
    table.set("observed", observed.mean);
    table.set("observed_sd", observed.deviation);
    table.set("predicted", predicted.mean);
    table.set("band_low", predicted.band_low);
    table.set("band_high", predicted.band_high);
    table.set("error", predicted.mean - observed.mean);
    table.set("error_in_sd", (predicted.mean - observed.mean) /
                                 std::fmax(observed.count > 1 ? observed.deviation : predicted.deviation, noise));
    table.set("result", is_inside ? "ok" : "miss");
  }
}

Table tabulate_parameters(const std::vector<Parameter>& parameters, const Posterior& posterior) {
  Table table;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const Parameter& parameter = parameters[index];
    Numbers values;
    for (const Numbers& set : posterior.sample) values.push_back(set[index]);
    const Estimate spread = estimate(values);
    const double position = parameter.position(posterior.centre[index]);
    table.add_row();
    table.set("setting", parameter.name);
    table.set("estimate", posterior.centre[index]);
    table.set("low", spread.band_low);
    table.set("high", spread.band_high);
    table.set("bound_low", parameter.low);
    table.set("bound_high", parameter.high);
    table.set("remaining_spread", posterior.remaining_spread[index]);
    table.set("status", std::min(position, 1 - position) < near_bound            ? "at a bound"
                        : posterior.remaining_spread[index] > undetermined_above ? "not determined"
                                                                                 : "determined");
  }
  return table;
}

std::string judge(const Calibration& calibration) {
  const Score fitted(calibration.comparison, "fitted");
  const Score held_out(calibration.comparison, "held out");
  const Score left_out(calibration.left_out, "left out");
  // Bands can also hold the data by being too wide to be of use.
  std::size_t num_far = 0;
  const Table& table = calibration.comparison;
  for (std::size_t row = 0; row < table.num_rows(); ++row) {
    const double error = std::abs(table.number("error", row));
    const bool is_close = error <= table.number("observed", row) / 2 || std::abs(table.number("error_in_sd", row)) < 1;
    num_far += is_close && table.number("band_high", row) <= 10 * table.number("observed", row) + 1 ? 0 : 1;
  }
  const double far_share = static_cast<double>(num_far) / static_cast<double>(table.num_rows());
  const double unseen_missed = std::max(held_out.missed_share(), left_out.missed_share());
  const char* lead =
      fitted.missed_share() > 0.3 || far_share > 0.4
          ? "Do not trust this fit: the scenario does not reproduce the data."
      : fitted.missed_share() > 0.15 || far_share > 0.2 ? "Use this fit with care: it reproduces only part of the data."
      : unseen_missed > 0.25 ? "Use this fit with care: it reproduces the data, but predicts unseen conditions poorly."
      : held_out.count + left_out.count == 0
          ? "This fit reproduces the data. It has not been tested on a condition that it did not see."
          : "This fit reproduces the data, and predicts conditions that it did not see.";
  return text("{}\n", lead) + fitted.line("Fitted") + held_out.line("Held out") +
         left_out.line("Each condition left out in turn") +
         settings_line(calibration.parameters, "at a bound", "At a bound") +
         settings_line(calibration.parameters, "not determined", "Not determined by the data");
}

std::string describe(const Calibration& calibration) {
  return text("{}\n{}\n{}", calibration.verdict,
              to_text(readable_comparison(calibration.comparison, calibration.left_out)),
              to_text(readable_parameters(calibration)));
}

}  // namespace latecomer
