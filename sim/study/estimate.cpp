#include "sim/study/estimate.hpp"

#include <algorithm>
#include <cmath>

#include "sim/base/portable_math.hpp"

namespace latecomer {

double sorted_quantile(const std::vector<double>& sorted, double share) {
  const auto count = static_cast<double>(sorted.size());
  const double position = std::clamp(share * (count + 1) - 1, 0.0, count - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, sorted.size() - 1);
  return sorted[below] + (sorted[above] - sorted[below]) * (position - static_cast<double>(below));
}

Estimate estimate(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  Estimate result;
  result.count = values.size();
  if (values.empty()) return result;
  std::sort(values.begin(), values.end());
  const auto count = static_cast<double>(values.size());
  // Summing the excess over the smallest keeps the mean of equal values exact.
  double excess = 0;
  for (const double value : values) excess += value == values[0] ? 0 : value - values[0];
  result.mean = values[0] + excess / count;
  if (values.size() < 2) return result;

  double squares = 0;
  for (const double value : values) squares += (value - result.mean) * (value - result.mean);
  result.deviation = std::sqrt(squares / (count - 1));
  const double margin =
      squares > 0 ? portable::student_quantile(count - 1, 0.975) * result.deviation / std::sqrt(count) : 0;
  result.low = result.mean - margin;
  result.high = result.mean + margin;
  result.band_low = sorted_quantile(values, 0.05);
  result.band_high = sorted_quantile(values, 0.95);
  return result;
}

Estimate paired_difference(const std::vector<double>& before, const std::vector<double>& after) {
  std::vector<double> differences(std::min(before.size(), after.size()));
  for (std::size_t index = 0; index < differences.size(); ++index)
    differences[index] = after[index] == before[index] ? 0 : after[index] - before[index];
  return estimate(std::move(differences));
}

int replications_for(const Estimate& figure, double wanted, int done) {
  constexpr double least_step = 4;
  if (figure.margin() <= wanted) return done;
  const double ratio = figure.margin() / wanted;
  return static_cast<int>(std::max(done + least_step, std::ceil(done * std::min(ratio * ratio, 2.0))));
}

}  // namespace latecomer
