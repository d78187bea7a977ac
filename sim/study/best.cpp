#include <algorithm>
#include <utility>

#include "sim/base/error.hpp"
#include "sim/study/designs.hpp"
#include "sim/study/search.hpp"

namespace latecomer {
namespace {

constexpr double max_exhaustive = 200;
constexpr double max_choices = 64;
constexpr std::size_t samples_per_ladder = 16;
constexpr double open_reach = 2.77;  // A factor of 16 each way.
constexpr double first_stride = 0.69;
constexpr double last_stride = 0.005;
constexpr int max_moves = 100;

/// Among equals, more slack is better: it leads along a constraint to where the objective can fall again.
bool is_better(const Trial& trial, const Trial& other) {
  if (trial.meets != other.meets) return trial.meets;
  if (trial.meets && trial.figures.back().mean != other.figures.back().mean)
    return trial.figures.back().mean < other.figures.back().mean;
  return trial.excess < other.excess;
}

/// Every combination of the rungs of the ladders that `is_free` picks, with the others as in `base`.
template <class Filter>
std::vector<Candidate> combinations(const Search& search, const Candidate& base, Filter is_free) {
  std::vector<Candidate> all{base};
  for (std::size_t index = 0; index < base.size(); ++index) {
    if (!is_free(search.ladders[index])) continue;
    std::vector<Candidate> longer;
    for (const Candidate& candidate : all) {
      for (std::size_t rung = 0; rung < search.ladders[index].positions.size(); ++rung)
        longer.emplace_back(candidate)[index] = rung;
    }
    all = std::move(longer);
  }
  return all;
}

std::vector<Candidate> spread(const Search& search, const Candidate& base) {
  std::vector<Candidate> sample;
  for (const auto& shares : sobol_design(base.size(), samples_per_ladder * base.size(), Stream(0))) {
    Candidate& candidate = sample.emplace_back(base);
    for (std::size_t index = 0; index < base.size(); ++index) {
      const Ladder& ladder = search.ladders[index];
      if (!ladder.is_ordered) continue;
      const double reach = ladder.is_open ? open_reach : unlimited;
      const double low = std::max(ladder.positions.front(), ladder.positions[ladder.start] - reach);
      const double high = std::min(ladder.positions.back(), ladder.positions[ladder.start] + reach);
      candidate[index] = ladder.nearest(low + shares[index] * (high - low));
    }
  }
  return sample;
}

/// Moves of one and two strides along one ladder or two at once, since the best usually lies along a slanted
/// constraint.
std::vector<Candidate> neighbours(const Search& search, const Candidate& centre, double stride) {
  std::vector<Candidate> found;
  for (std::size_t index = 0; index < centre.size(); ++index) {
    if (!search.ladders[index].is_ordered) continue;
    std::vector<Candidate> bases{centre};
    for (const Candidate& earlier : found) {
      std::size_t num_moved = 0;
      for (std::size_t each = 0; each < centre.size(); ++each) num_moved += earlier[each] != centre[each] ? 1 : 0;
      if (num_moved == 1) bases.push_back(earlier);
    }
    for (const Candidate& base : bases) {
      for (const int strides : {-2, -1, 1, 2}) {
        found.emplace_back(base)[index] =
            search.ladders[index].step(centre[index], strides * stride, static_cast<std::size_t>(std::abs(strides)));
      }
    }
  }
  return found;
}

/// The best so far, once it and every candidate that might beat it have had all their replications.
Candidate settle(Trials& trials, Candidate best) {
  while (true) {
    for (const auto& [candidate, trial] : trials.all()) {
      if (is_better(trial, trials.at(best))) best = candidate;
    }
    const Trial& leader = trials.at(best);
    std::vector<Candidate> contenders;
    for (const auto& [candidate, trial] : trials.all()) {
      const bool might_win = leader.is_complete && trial.is_defined && !trial.surely_misses() &&
                             (!leader.meets || trial.figures.back().mean < leader.figures.back().mean);
      if (!trial.is_complete && (candidate == best || might_win)) contenders.push_back(candidate);
    }
    if (contenders.empty()) return best;
    trials.complete(contenders);
  }
}

Finding search_ordered(const Search& search, const Candidate& start, bool is_exhaustive) {
  Trials trials(search);
  trials.screen({start});
  trials.screen(is_exhaustive ? combinations(search, start, [](const Ladder& ladder) { return ladder.is_ordered; })
                              : spread(search, start));
  Candidate best = settle(trials, start);
  int num_moves = 0;
  for (double stride = first_stride; !is_exhaustive && stride > last_stride && num_moves < max_moves;) {
    trials.screen(neighbours(search, best, stride));
    const Candidate before = std::exchange(best, settle(trials, best));
    if (best == before) stride /= 2;
    num_moves += best == before ? 0 : 1;
  }
  const Trial& trial = trials.at(best);
  Finding finding{trial.meets ? Finding::Status::found : Finding::Status::never_met, best, trial};
  finding.is_exhaustive = is_exhaustive;
  finding.ran_out = num_moves == max_moves;
  return finding;
}

}  // namespace

Finding find_best(const Search& search) {
  Candidate start;
  double num_ordered = 1;
  double num_choices = 1;
  for (const Ladder& ladder : search.ladders) {
    start.push_back(ladder.start);
    (ladder.is_ordered ? num_ordered : num_choices) *= static_cast<double>(ladder.positions.size());
  }
  if (num_choices > max_choices)
    refuse("the choices make {:.0f} combinations; the limit is {:.0f}", num_choices, max_choices);
  // Each combination of choices may have its best far from the others', so each gets a search of its own.
  std::optional<Finding> best;
  for (const Candidate& choices : combinations(search, start, [](const Ladder& each) { return !each.is_ordered; })) {
    Finding finding = search_ordered(search, choices, num_ordered <= max_exhaustive);
    if (!best || is_better(finding.trial, best->trial)) best = std::move(finding);
  }
  return *best;
}

}  // namespace latecomer
