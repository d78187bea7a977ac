#include "models/calibration/windows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/base/portable_math.hpp"
#include "sim/base/text.hpp"
#include "sim/study/estimate.hpp"

namespace latecomer {
namespace {

constexpr std::size_t messages_per_slice = 250;
constexpr std::size_t max_slices = 400;
constexpr int max_groups = 4;
constexpr double distinct_ratio = 1.6;

/// Messages `first` up to but not including `last`.
struct Stretch {
  std::size_t first;
  std::size_t last;

  std::size_t size() const { return last - first; }
};

/// For each group of rates, its stretches of consecutive slices. Slices hold equally many messages, so that a quiet
/// time is measured as well as a busy one.
std::vector<std::vector<Stretch>> find_stretches(const std::vector<Time>& times) {
  const std::size_t count = std::clamp<std::size_t>(times.size() / messages_per_slice, 1, max_slices);
  const auto edge = [&](std::size_t slice) { return slice * times.size() / count; };
  std::vector<double> levels;
  for (std::size_t slice = 0; slice < count; ++slice) {
    const Time span = times[std::min(edge(slice + 1), times.size() - 1)] - times[edge(slice)];
    levels.push_back(-portable::log(static_cast<double>(std::max<Time>(span, 1))));
  }
  // A median of three drops a lone slice that straddles a pause.
  std::vector<double> smooth = levels;
  for (std::size_t slice = 1; slice + 1 < count; ++slice) {
    const auto [low, high] = std::minmax(levels[slice - 1], levels[slice + 1]);
    smooth[slice] = std::clamp(levels[slice], low, high);
  }
  const double lowest = *std::min_element(smooth.begin(), smooth.end());
  const double range = *std::max_element(smooth.begin(), smooth.end()) - lowest;
  const double step = portable::log(distinct_ratio);
  if (range < step) return {{{0, times.size()}}};

  const int num_groups = std::min(static_cast<int>(range / step) + 1, max_groups);
  const auto group_of = [&](std::size_t slice) {
    if (levels[slice] < smooth[slice] - 2 * step) return -1;
    return std::min(static_cast<int>((smooth[slice] - lowest) / range * num_groups), num_groups - 1);
  };
  std::vector<std::vector<Stretch>> groups(static_cast<std::size_t>(num_groups));
  for (std::size_t first = 0, last = 0; first < count; first = last) {
    while (last < count && group_of(last) == group_of(first)) ++last;
    const bool is_inner = first > 0 && last < count;
    // A single slice between two rates is the change itself, and the slices at a stretch's ends may hold part of one.
    if (group_of(first) < 0 || (is_inner && last - first == 1 && count > 8)) continue;
    const std::size_t trim = last - first >= 5 ? 1 : 0;
    groups[static_cast<std::size_t>(group_of(first))].push_back(
        {edge(first > 0 ? first + trim : first), edge(last < count ? last - trim : last)});
  }
  std::erase_if(groups, [](const auto& group) { return group.empty(); });
  // Bursts longer than a slice, as a batch job sends, are a pattern of arrivals and not a change of rate.
  std::size_t num_kept = 0;
  for (const auto& group : groups) {
    for (const Stretch& stretch : group) num_kept += stretch.size();
  }
  if (2 * num_kept < times.size()) return {{{0, times.size()}}};
  return groups;
}

/// Up to three pieces from the longest stretches, spread over them.
std::vector<Stretch> choose_pieces(std::vector<Stretch> stretches, std::size_t max_messages) {
  constexpr std::size_t max_pieces = 3;
  std::stable_sort(stretches.begin(), stretches.end(), [](Stretch a, Stretch b) { return a.size() > b.size(); });
  if (stretches.size() == 1 && stretches[0].size() <= max_messages) return stretches;
  const std::size_t size = max_messages / max_pieces;
  std::vector<Stretch> all;
  for (const Stretch& stretch : stretches) {
    if (all.size() >= max_pieces || 4 * stretch.size() < std::min(stretches[0].size(), size)) break;
    const std::size_t length = std::min(stretch.size(), size);
    for (std::size_t first = stretch.first; first + length <= stretch.last; first += length) {
      all.push_back({first, first + length});
    }
  }
  if (all.size() <= max_pieces) return all;
  return {all[all.size() / 6], all[all.size() / 2], all[all.size() * 5 / 6]};
}

double rounded(double value) { return std::round(value * 100) / 100; }

}  // namespace

std::vector<Time> sorted_send_times(const Log& log) {
  std::vector<Time> times;
  for (std::size_t row = 0; row < log.send_times().size(); ++row) {
    if (log.is_first[row]) times.push_back(log.send_times()[row]);
  }
  std::sort(times.begin(), times.end());
  return times;
}

std::vector<std::vector<Window>> split_by_rate(const std::vector<Time>& times, std::size_t max_messages) {
  const std::vector<std::vector<Stretch>> groups = find_stretches(times);
  std::vector<std::vector<Window>> windows;
  for (const std::vector<Stretch>& group : groups) {
    windows.emplace_back();
    for (const Stretch& piece : choose_pieces(group, max_messages / groups.size())) {
      windows.back().push_back({times[piece.first], times[piece.last - 1] + 1});
    }
  }
  return windows;
}

Overrides describe_arrivals(const std::vector<std::vector<Time>>& stretches, Time tick) {
  std::vector<double> gaps;  // In units of their stretch's mean.
  std::vector<double> short_gaps;
  double coarseness = 0;
  constexpr double short_gap = 0.1;
  for (const std::vector<Time>& times : stretches) {
    const double mean = static_cast<double>(times.back() - times[0]) / static_cast<double>(times.size() - 1);
    coarseness = std::max(coarseness, static_cast<double>(tick) / mean);
    for (std::size_t index = 1; index < times.size(); ++index) {
      const Time gap = times[index] - times[index - 1];
      gaps.push_back(static_cast<double>(gap) / mean);
      if (gaps.back() < short_gap) short_gaps.push_back(to_seconds(gap));
    }
  }
  // A clock that ticks less often than messages are sent hides their pattern.
  if (coarseness > 1.01) return {{"arrivals", "poisson"}};

  Overrides settings;
  if (5 * short_gaps.size() > 2 * gaps.size()) {
    const auto num_gaps = static_cast<double>(gaps.size());
    std::erase_if(gaps, [](double gap) { return gap < short_gap; });
    settings.push_back({"burst.size", static_cast<int>(std::round(num_gaps / static_cast<double>(gaps.size())))});
    settings.push_back({"burst.gap", text("{:.3f}ms", 1e3 * estimate(short_gaps).mean)});
  }
  // The longest few are pauses, and would outweigh the rest.
  std::sort(gaps.begin(), gaps.end());
  gaps.resize(gaps.size() - gaps.size() / 500);
  const Estimate gap = estimate(gaps);
  const double variance = (gap.deviation * gap.deviation - coarseness * coarseness / 4) / (gap.mean * gap.mean);
  const bool is_poisson = variance > 0.65 && variance < 1.5;
  settings.push_back({"arrivals", is_poisson ? "poisson" : "periodic"});
  if (is_poisson) return settings;
  double sigma = std::sqrt(portable::log(1 + std::max(variance, 0.0)));
  // A timer that is mostly steady is described by its usual gaps, not by its few hiccups.
  if (const double low = sorted_quantile(gaps, 0.1); variance < 1 && low > 0) {
    sigma = std::min(sigma, portable::log(sorted_quantile(gaps, 0.9) / low) / (2 * portable::normal_quantile(0.9)));
  }
  settings.push_back({"gap_sigma", rounded(sigma)});
  return settings;
}

std::int64_t peak_concurrency(const Log& log) {
  std::vector<std::pair<Time, int>> changes;
  for (std::size_t row = 0; row < log.finished.size() && !log.received.empty(); ++row) {
    if (log.finished[row] <= log.received[row]) continue;
    changes.emplace_back(log.received[row], 1);
    changes.emplace_back(log.finished[row], -1);
  }
  std::sort(changes.begin(), changes.end());
  std::int64_t running = 0;
  std::int64_t peak = 0;
  for (const auto& [time, change] : changes) peak = std::max(peak, running += change);
  return peak;
}

}  // namespace latecomer
