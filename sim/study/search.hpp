#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "sim/study/estimate.hpp"
#include "sim/study/target.hpp"

namespace latecomer {

/// The values that a search may give one setting. It knows them only by their rung and their position.
struct Ladder {
  std::vector<double> positions;  ///< Rising. A distance of 1 is like a factor of e in the value.
  std::size_t start = 0;
  bool is_ordered = true;
  bool is_open = false;       ///< Far longer than is likely to be needed, so that a search goes outward from the start.
  bool prefers_high = false;  ///< Which end to answer with if the whole ladder does equally well.

  std::size_t nearest(double position) const;
  /// The rung about `distance` away, and at least `least` rungs away unless the ladder ends first.
  std::size_t step(std::size_t from, double distance, std::size_t least = 1) const;
};

/// One rung of each ladder.
using Candidate = std::vector<std::size_t>;

/// A search over any noisy function. Replication n of every candidate should use the same random numbers.
struct Search {
  std::vector<Ladder> ladders;
  std::vector<Target> targets;
  int replications = 20;
  /// For each candidate, from its first `replications`: an estimate for each target, then one of any objective.
  std::function<std::vector<std::vector<Estimate>>(const std::vector<Candidate>&, int replications)> measure;
};

/// What is known of one candidate.
struct Trial {
  std::vector<Estimate> figures;
  bool is_complete = false;  ///< Whether it has had all its replications.
  bool is_defined = false;
  bool meets = false;  ///< Judged by the means.
  // The worst target's excess as a share of its bound: at the mean, and at the two ends of the mean's interval.
  double excess = unlimited;
  double best_excess = unlimited;
  double worst_excess = unlimited;

  bool surely_meets() const { return meets && worst_excess <= 0; }
  bool surely_misses() const { return !meets && best_excess >= 0; }
};

/// Every candidate tried so far. Each gets a few replications, and the rest only where they could change the answer.
class Trials {
 public:
  explicit Trials(const Search& search) : search_(search) {}

  void screen(std::vector<Candidate> candidates);
  void complete(const std::vector<Candidate>& candidates) { measure(candidates, search_.replications); }
  const std::map<Candidate, Trial>& all() const { return trials_; }
  const Trial& at(const Candidate& candidate) const { return trials_.at(candidate); }

 private:
  void measure(const std::vector<Candidate>& candidates, int replications);

  const Search& search_;
  std::map<Candidate, Trial> trials_;
};

struct Finding {
  enum class Status : std::uint8_t { found, always_met, never_met };

  Status status = Status::never_met;
  Candidate answer;  ///< If nothing meets the targets, what came nearest.
  Trial trial;

  // Of a boundary.
  bool is_highest = false;  ///< Whether the targets are met below the answer, rather than above it.
  /// The ends of the boundary's 95% interval; empty where the noise leaves it open.
  std::optional<std::size_t> safe_rung{};
  std::optional<std::size_t> hopeful_rung{};
  std::vector<std::size_t> also_changes_at{};  ///< Rungs beyond further boundaries.
  std::vector<std::size_t> turning_targets{};  ///< Those whose figure clearly both rises and falls.

  // Of a best value.
  bool is_exhaustive = false;
  bool ran_out = false;
};

/// The last rung of the one ladder that meets the targets. Of several boundaries, the one nearest the start.
Finding find_boundary(const Search& search);

/// The candidate with the lowest objective among those that meet the targets. Few candidates are all tried; among many
/// it is a pattern search from the best of a Sobol sample, which may stop at a local minimum.
Finding find_best(const Search& search);

}  // namespace latecomer
