#include "sim/study/search.hpp"

#include <algorithm>
#include <cmath>

namespace latecomer {
namespace {

constexpr int least_screening_replications = 4;

Trial judge(const std::vector<Target>& targets, std::vector<Estimate> figures) {
  Trial trial{std::move(figures)};
  const auto is_missing = [](const Estimate& figure) { return std::isnan(figure.mean); };
  if (std::ranges::any_of(trial.figures, is_missing)) return trial;
  trial.is_defined = trial.meets = true;
  trial.excess = trial.best_excess = trial.worst_excess = -unlimited;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    const Target& target = targets[index];
    const Estimate& figure = trial.figures[index];
    const double scale = target.bound == 0 ? 1 : std::abs(target.bound);
    const double excess = target.excess(figure.mean);
    trial.meets &= target.holds(figure.mean);
    trial.excess = std::max(trial.excess, excess / scale);
    trial.best_excess = std::max(trial.best_excess, (excess - figure.margin()) / scale);
    trial.worst_excess = std::max(trial.worst_excess, (excess + figure.margin()) / scale);
  }
  return trial;
}

}  // namespace

std::size_t Ladder::nearest(double position) const {
  const auto above = std::lower_bound(positions.begin(), positions.end() - 1, position);
  const bool is_below_nearer = above != positions.begin() && position - *(above - 1) < *above - position;
  return static_cast<std::size_t>(above - positions.begin()) - (is_below_nearer ? 1 : 0);
}

std::size_t Ladder::step(std::size_t from, double distance, std::size_t least) const {
  const std::size_t rung = nearest(positions[from] + distance);
  return distance < 0 ? std::min(rung, from - std::min(from, least))
                      : std::max(rung, std::min(from + least, positions.size() - 1));
}

void Trials::screen(std::vector<Candidate> candidates) {
  std::sort(candidates.begin(), candidates.end());
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
  std::erase_if(candidates, [&](const Candidate& candidate) { return trials_.contains(candidate); });
  measure(candidates, std::min(std::max(least_screening_replications, search_.replications / 5), search_.replications));
}

void Trials::measure(const std::vector<Candidate>& candidates, int replications) {
  if (candidates.empty()) return;
  std::vector<std::vector<Estimate>> figures = search_.measure(candidates, replications);
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    Trial& trial = trials_[candidates[index]] = judge(search_.targets, std::move(figures[index]));
    trial.is_complete = replications == search_.replications;
  }
}

}  // namespace latecomer
