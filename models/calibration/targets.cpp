#include "models/calibration/targets.hpp"

#include <algorithm>
#include <cmath>

#include "sim/base/portable_math.hpp"
#include "sim/study/estimate.hpp"

namespace latecomer {
namespace {

double tick_ms(const Condition& condition) {
  return to_milliseconds(std::max(condition.setups[0].view.tick, microsecond));
}

/// Settings mostly multiply their effects, so statistics are fitted as logarithms, or as log odds. The offsets keep
/// zero finite, and stop one message or one tick from looking like a large change.
double to_scale(const Condition& condition, std::size_t statistic, double value) {
  if (statistics[statistic].scale == Statistic::Scale::rate) return portable::log(value);
  if (statistics[statistic].scale == Statistic::Scale::milliseconds) return portable::log(value + tick_ms(condition));
  const double offset = 200 / condition.num_messages;
  return portable::log((value + offset) / (100 - value + offset));
}

}  // namespace

double counting_noise(const Condition& condition, std::size_t statistic, double value) {
  if (statistics[statistic].scale == Statistic::Scale::rate) return value / 100;
  if (statistics[statistic].scale == Statistic::Scale::milliseconds)
    return std::max(tick_ms(condition) / 2, value / 300);
  const double one = 100 / condition.num_messages;
  return std::sqrt(std::max(value, one) * std::max(100 - value, one) / condition.num_messages);
}

double Targets::Source::summarize(const Numbers& values) const {
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return undefined;
  if (!is_spread) return to_scale(*condition, statistic, estimate(values).mean);
  Numbers scaled;
  for (const double value : values) scaled.push_back(to_scale(*condition, statistic, value));
  constexpr double least_spread = 0.01;
  return portable::log(estimate(scaled).deviation + least_spread);
}

Targets::Targets(std::vector<const Condition*> conditions) {
  for (std::size_t group = 0; group < conditions.size(); ++group) {
    const Condition& condition = *conditions[group];
    for (std::size_t statistic = 0; statistic < num_statistics; ++statistic) {
      const Numbers values = condition.values_of(statistic);
      if (values.empty()) continue;
      Source source{&condition, statistic, setups_.size(), std::min(values.size(), condition.setups.size()), false};
      const double mean = estimate(values).mean;
      const double num_averaged =
          statistics[statistic].scale == Statistic::Scale::share ? static_cast<double>(source.num_runs) : 1;
      const double noise = counting_noise(condition, statistic, mean) / std::sqrt(4 * num_averaged);
      const double observed = source.summarize(values);
      const double shifted = to_scale(condition, statistic, mean > 50 ? mean - noise : mean + noise);
      sources_.push_back(source);
      targets_.push_back({observed, std::abs(shifted - observed), statistics[statistic].slack, group});
      // A spread says nothing where most runs count no event at all.
      if (!statistics[statistic].tracks_spread || source.num_runs < 3 || mean < 20 * noise) continue;
      source.is_spread = true;
      sources_.push_back(source);
      targets_.push_back({source.summarize(values), 0.2, 1, group});
    }
    setups_.insert(setups_.end(), condition.setups.begin(), condition.setups.end());
  }
}

Numbers Targets::summarize(const Numbers& trial) const {
  Numbers summary;
  for (const Source& source : sources_) {
    Numbers values;
    for (std::size_t run = 0; run < source.num_runs; ++run) {
      values.push_back(trial[(source.first_setup + run) * num_statistics + source.statistic]);
    }
    summary.push_back(source.summarize(values));
  }
  return summary;
}

}  // namespace latecomer
