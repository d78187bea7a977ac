#include <algorithm>
#include <cmath>
#include <utility>

#include "sim/study/search.hpp"

namespace latecomer {
namespace {

constexpr double doubling = 0.6931471805599453;
constexpr double boundary_resolution = 0.005;
constexpr double interval_resolution = 0.1;
constexpr double finest_count_step = 0.01;
constexpr double window_resolution = 0.05;
constexpr int num_scan_steps = 8;

class BoundarySearch {
 public:
  explicit BoundarySearch(const Search& search) : search_(search), ladder_(search.ladders[0]), trials_(search) {}

  Finding run() {
    std::vector<std::size_t> first{ladder_.start};
    const double length = ladder_.positions.back() - position(0);
    for (int step = 0; step <= num_scan_steps && !ladder_.is_open; ++step)
      first.push_back(ladder_.nearest(position(0) + length * step / num_scan_steps));
    try_rungs(first);
    while (advance()) {
    }
    const std::optional<std::size_t> change = nearest_change();
    Finding finding = change ? describe_boundary(*change) : describe_one_side();
    finding.trial = trials_.at(finding.answer);
    for (std::size_t target = 0; target < search_.targets.size(); ++target) {
      if (turns(target)) finding.turning_targets.push_back(target);
    }
    return finding;
  }

 private:
  // A place is an index into `tried_`.
  const Trial& trial(std::size_t place) const { return trials_.at({tried_[place]}); }
  double position(std::size_t rung) const { return ladder_.positions[rung]; }
  double distance(std::size_t place) const { return std::abs(position(tried_[place]) - position(ladder_.start)); }

  /// Returns whether any was new.
  bool try_rungs(const std::vector<std::size_t>& rungs) {
    std::vector<Candidate> candidates;
    for (const std::size_t rung : rungs) candidates.push_back({rung});
    trials_.screen(candidates);
    std::erase_if(candidates, [&](const Candidate& candidate) {
      const Trial& known = trials_.at(candidate);
      return known.is_complete || known.worst_excess < 0 || known.best_excess > 0;
    });
    trials_.complete(candidates);
    const std::size_t before = tried_.size();
    tried_.clear();
    for (const auto& [candidate, known] : trials_.all()) tried_.push_back(candidate[0]);
    return tried_.size() > before;
  }

  bool complete(std::size_t place) {
    if (trial(place).is_complete) return false;
    trials_.complete({{tried_[place]}});
    return true;
  }

  /// Tries the middle between a place and the next, unless they are close enough.
  bool bisect(std::size_t place, double resolution) {
    const std::size_t low = tried_[place];
    const std::size_t high = tried_[place + 1];
    if (high - low == 1 || position(high) - position(low) <= resolution) return false;
    return try_rungs({std::clamp(ladder_.nearest((position(low) + position(high)) / 2), low + 1, high - 1)});
  }

  /// The places from the first to the last at which the figures are defined; all of them if there is none.
  std::pair<std::size_t, std::size_t> defined_span() const {
    std::size_t first = 0;
    std::size_t last = tried_.size() - 1;
    while (first < last && !trial(first).is_defined) ++first;
    while (last > first && !trial(last).is_defined) --last;
    return trial(first).is_defined ? std::pair(first, last) : std::pair(std::size_t{0}, tried_.size() - 1);
  }

  /// The place after which the verdict changes.
  std::optional<std::size_t> nearest_change() const {
    const auto away = [&](std::size_t place) { return std::min(distance(place), distance(place + 1)); };
    std::optional<std::size_t> nearest;
    for (auto [place, last] = defined_span(); place < last; ++place) {
      if (trial(place).meets != trial(place + 1).meets && (!nearest || away(place) < away(*nearest))) nearest = place;
    }
    return nearest;
  }

  bool is_clearly_nearer(std::size_t place, std::size_t other) const {
    return trial(place).meets ? trial(place).best_excess > trial(other).worst_excess
                              : trial(place).worst_excess < trial(other).best_excess;
  }

  /// Where the verdict is nearest to changing.
  std::size_t tightest() const {
    const auto [first, last] = defined_span();
    std::size_t best = first;
    for (std::size_t place = first; place <= last; ++place) {
      if (std::abs(trial(place).excess) < std::abs(trial(best).excess)) best = place;
    }
    return best;
  }

  /// Goes on in the direction that brings the figures nearer their bounds, or else in each by turns.
  bool widen() {
    const auto [first, last] = defined_span();
    const bool can_fall = first == 0 && tried_.front() > 0;
    const bool can_rise = last + 1 == tried_.size() && tried_.back() + 1 < ladder_.positions.size();
    if (!can_fall && !can_rise) return false;
    const bool is_lower_better =
        is_clearly_nearer(first, last) || (!is_clearly_nearer(last, first) && distance(first) <= distance(last));
    const bool falls = can_fall && (!can_rise || is_lower_better);
    const std::size_t end = falls ? first : last;
    return try_rungs({ladder_.step(tried_[end], (falls ? -1 : 1) * std::max(doubling, distance(end) / 2))});
  }

  /// One look beyond each side of the bracket, to notice a response that turns.
  bool look_beyond(std::size_t change) {
    if (!ladder_.is_open || std::exchange(has_looked_beyond_, true)) return false;
    return try_rungs({ladder_.step(tried_[change], -2 * doubling), ladder_.step(tried_[change + 1], 2 * doubling)});
  }

  bool advance() {
    if (const auto change = nearest_change()) {
      return look_beyond(*change) || bisect(*change, boundary_resolution) ||
             complete(trial(*change).meets ? *change : *change + 1) ||
             complete(trial(*change).meets ? *change + 1 : *change) || complete_interval(*change, false) ||
             complete_interval(*change + 1, true);
    }
    if (widen()) return true;
    // Targets that pull opposite ways can leave a narrow window between the rungs tried.
    const std::size_t place = tightest();
    return (place > 0 && bisect(place - 1, window_resolution)) ||
           (place + 1 < tried_.size() && bisect(place, window_resolution)) || complete(one_sided_answer());
  }

  std::size_t one_sided_answer() const {
    const auto [first, last] = defined_span();
    if (!trial(first).meets) {
      const auto start =
          static_cast<std::size_t>(std::find(tried_.begin(), tried_.end(), ladder_.start) - tried_.begin());
      return is_clearly_nearer(tightest(), start) ? tightest() : start;
    }
    // Whoever bounds figures from above wants to know how high such a setting may go.
    const auto is_upper = [](const Target& target) { return target.is_upper; };
    if (ladder_.prefers_high && std::ranges::all_of(search_.targets, is_upper)) return last;
    if (is_clearly_nearer(first, last)) return first;
    return is_clearly_nearer(last, first) || ladder_.prefers_high ? last : first;
  }

  Finding describe_one_side() const {
    const std::size_t place = one_sided_answer();
    return {trial(place).meets ? Finding::Status::always_met : Finding::Status::never_met, {tried_[place]}, {}};
  }

  /// Walks away from one side of a boundary to the first verdict that is beyond the noise.
  std::optional<std::size_t> first_sure_place(std::size_t from, bool rises) const {
    for (std::size_t place = from; place < tried_.size(); rises ? ++place : --place) {
      if (trial(from).meets ? trial(place).surely_meets() : trial(place).surely_misses()) return place;
    }
    return std::nullopt;
  }

  /// An interval ends between two complete trials, near enough together for a straight line to join them.
  bool complete_interval(std::size_t from, bool rises) {
    const std::optional<std::size_t> place = first_sure_place(from, rises);
    if (!place) return false;
    return (*place != from && bisect(rises ? *place - 1 : *place, interval_resolution)) || complete(*place);
  }

  /// Where verdicts become sure, between the rungs tried.
  std::optional<std::size_t> first_sure_rung(std::size_t from, bool rises) const {
    const std::optional<std::size_t> sure = first_sure_place(from, rises);
    if (!sure) return std::nullopt;
    if (*sure == from) return tried_[from];
    const auto doubt = [&](std::size_t place) {
      return trial(from).meets ? trial(place).worst_excess : -trial(place).best_excess;
    };
    const std::size_t inner = rises ? *sure - 1 : *sure + 1;
    const double share = doubt(inner) / (doubt(inner) - doubt(*sure));
    if (!(share > 0 && share < 1)) return tried_[*sure];
    return ladder_.step(tried_[inner], share * (position(tried_[*sure]) - position(tried_[inner])));
  }

  Finding describe_boundary(std::size_t change) const {
    const bool is_highest = trial(change).meets;
    const std::size_t inside = is_highest ? change : change + 1;
    const std::size_t outside = is_highest ? change + 1 : change;
    Finding finding{Finding::Status::found, {tried_[inside]}, {}, is_highest};
    finding.safe_rung = first_sure_rung(inside, !is_highest);
    if (const auto missing = first_sure_rung(outside, is_highest)) {
      // Between fine rungs lie values that may still meet the targets; between whole numbers there are none.
      const std::size_t before = is_highest ? *missing - 1 : *missing + 1;
      finding.hopeful_rung = std::abs(position(before) - position(*missing)) < finest_count_step ? *missing : before;
    }
    for (auto [place, last] = defined_span(); place <= last; ++place) {
      const bool should_meet = (place <= change) == is_highest;
      if (should_meet ? trial(place).surely_misses() : trial(place).surely_meets())
        finding.also_changes_at.push_back(tried_[place]);
    }
    return finding;
  }

  bool turns(std::size_t target) const {
    // Many pairs are compared, so a change must clear twice the intervals, and be large enough to matter.
    const double floor = 0.05 * std::abs(search_.targets[target].bound);
    double lowest_top = unlimited;
    double highest_bottom = -unlimited;
    bool rises = false;
    bool falls = false;
    for (std::size_t place = 0; place < tried_.size(); ++place) {
      const Estimate& figure = trial(place).figures[target];
      if (figure.count < 2) continue;
      const double margin = 2 * figure.margin() + floor + 0.02 * std::abs(figure.mean);
      rises |= figure.mean - margin > lowest_top;
      falls |= figure.mean + margin < highest_bottom;
      lowest_top = std::min(lowest_top, figure.mean + margin);
      highest_bottom = std::max(highest_bottom, figure.mean - margin);
    }
    return rises && falls;
  }

  const Search& search_;
  const Ladder& ladder_;
  Trials trials_;
  std::vector<std::size_t> tried_;  ///< Rungs, rising.
  bool has_looked_beyond_ = false;
};

}  // namespace

Finding find_boundary(const Search& search) { return BoundarySearch(search).run(); }

}  // namespace latecomer
