#include "sim/fit/smoother.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/base/error.hpp"
#include "sim/base/portable_math.hpp"
#include "sim/base/time.hpp"
#include "sim/random/stream.hpp"

namespace latecomer {
namespace {

// A member is a column. Parameters are held as scores, whose prior is standard normal.
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using Index = Eigen::Index;
using Indexes = std::vector<Index>;

// These keep Eigen to one kind of product and one solver, which halves the time to compile.
Matrix times(const Matrix& left, const Matrix& right) { return left.lazyProduct(right); }
Matrix times_transpose(const Matrix& left, const Matrix& right) { return times(left, right.transpose()); }
Matrix solve(const Matrix& symmetric, const Matrix& right) { return symmetric.ldlt().solve(right); }

Index size_of(const auto& list) { return static_cast<Index>(list.size()); }

double quantile(Vector values, double share) {
  std::sort(values.begin(), values.end());
  return values(static_cast<Index>(share * static_cast<double>(values.size())));
}
double median(const Vector& values) { return quantile(values, 0.5); }

Matrix normal_draws(Index rows, Index columns, Stream stream) {
  Matrix draws(rows, columns);
  for (Index index = 0; index < draws.size(); ++index) draws(index) = portable::normal_quantile(stream.uniform());
  return draws.colwise() - Vector(draws.rowwise().mean());
}

struct Evaluations {
  Matrix scores;
  Matrix statistics;

  void append(const Evaluations& more) {
    scores.conservativeResize(more.scores.rows(), scores.cols() + more.scores.cols());
    statistics.conservativeResize(more.statistics.rows(), scores.cols());
    scores.rightCols(more.scores.cols()) = more.scores;
    statistics.rightCols(more.scores.cols()) = more.statistics;
  }
  Evaluations only(const Indexes& members) const {
    return {scores(Eigen::indexing::all, members), statistics(Eigen::indexing::all, members)};
  }
};

/// The least-squares line through evaluations.
struct Line {
  Matrix slopes;
  Vector intercept;
  double widening;  ///< Residuals are smaller than the noise, since the line was fitted to them.

  explicit Line(const Evaluations& points) {
    const Vector centre = points.scores.rowwise().mean();
    const Vector mean = points.statistics.rowwise().mean();
    const Matrix offsets = points.scores.colwise() - centre;
    slopes = solve(times_transpose(offsets, offsets), times_transpose(offsets, points.statistics.colwise() - mean))
                 .transpose();
    intercept = mean - times(slopes, centre);
    widening =
        std::sqrt(static_cast<double>(offsets.cols()) / static_cast<double>(offsets.cols() - offsets.rows() - 1));
  }
  Matrix at(const Matrix& scores) const { return times(slopes, scores).colwise() + intercept; }
  Matrix residuals(const Evaluations& points) const { return widening * (points.statistics - at(points.scores)); }
};

class Smoother {
 public:
  Smoother(const std::vector<Parameter>& parameters, const std::vector<FitTarget>& targets, Index num_members,
           std::uint64_t seed)
      : parameters_(parameters),
        targets_(targets),
        draws_(Stream(seed).branch("fit")),
        starts_(normal_draws(size_of(parameters), num_members, draws_.branch("prior"))),
        observed_(size_of(targets)),
        least_noise_(size_of(targets)),
        slack_(size_of(targets)) {
    for (Index row = 0; row < size_of(targets); ++row) {
      const FitTarget& target = targets[static_cast<std::size_t>(row)];
      observed_(row) = target.observed;
      least_noise_(row) = std::max(target.least_noise, 1e-6);
      slack_(row) = target.slack;
    }
  }

  Posterior run(const EvaluateSets& evaluate, const Effort& effort) {
    const std::size_t num_rounds = effort.rounds;
    Matrix scores = starts_;
    Evaluations pool;
    // Once the ensemble has settled, its rounds sample the same region, and together give a better line.
    const std::size_t first_pooled = 5 * num_rounds / 8;
    for (std::size_t round = 0; round < num_rounds; ++round) {
      const int coarseness = 1 << std::min<std::size_t>(first_pooled - std::min(round, first_pooled), 3);
      const std::uint64_t first_draw = round * static_cast<std::size_t>(scores.cols());
      const Evaluations all{scores, to_matrix(evaluate(values_of(scores), first_draw, coarseness))};
      const Indexes typical = typical_members(all);
      if (round <= first_pooled) pool = {};
      pool.append(all.only(typical));
      // The first lines span the whole prior and are crude, so the first steps are short.
      learn(all, typical, pool, round == 0 ? 4 : round == 1 ? 2 : 1, draws_.branch(round));
      scores = moved(rows_where([](const FitTarget& /*target*/) { return true; }), &discrepancy_);
    }
    if (!effort.drops_strays) return conclude(scores);
    const auto first_draw = num_rounds * static_cast<std::size_t>(scores.cols());
    return conclude(
        scores(Eigen::indexing::all, without_strays(to_matrix(evaluate(values_of(scores), first_draw, 1)))));
  }

 private:
  std::vector<Numbers> values_of(const Matrix& scores) const {
    std::vector<Numbers> sets(static_cast<std::size_t>(scores.cols()));
    for (Index member = 0; member < scores.cols(); ++member) {
      for (Index row = 0; row < scores.rows(); ++row) {
        const Parameter& parameter = parameters_[static_cast<std::size_t>(row)];
        sets[static_cast<std::size_t>(member)].push_back(parameter.value(scores(row, member)));
      }
    }
    return sets;
  }

  Matrix to_matrix(const std::vector<Numbers>& columns) const {
    Matrix matrix(observed_.size(), size_of(columns));
    for (Index member = 0; member < matrix.cols(); ++member) {
      matrix.col(member) = Vector::Map(columns[static_cast<std::size_t>(member)].data(), matrix.rows());
    }
    return matrix;
  }

  Indexes rows_where(const std::function<bool(const FitTarget&)>& is_wanted) const {
    Indexes rows;
    for (Index row = 0; row < size_of(targets_); ++row) {
      if (is_wanted(targets_[static_cast<std::size_t>(row)])) rows.push_back(row);
    }
    return rows;
  }

  /// Leaves out members that failed, and those so far from the line that they would bend it.
  Indexes typical_members(const Evaluations& all) const {
    Indexes members;
    for (Index member = 0; member < all.scores.cols(); ++member) {
      if (all.statistics.col(member).allFinite()) members.push_back(member);
    }
    if (size_of(members) < 2 * all.scores.rows() + 6) {
      refuse("only {} of {} trial settings gave every statistic; narrow the bounds of what is fitted", members.size(),
             all.scores.cols());
    }
    const Evaluations points = all.only(members);
    const Matrix residuals = Line(points).residuals(points);
    const Vector scale = residuals.cwiseAbs().rowwise().mean().cwiseMax(least_noise_);
    const Vector distances = (residuals.array().colwise() / scale.array()).square().colwise().mean().transpose();
    const double limit = std::max(median(distances), 1.0) * (3 + 20 / static_cast<double>(scale.size()));
    Indexes typical;
    for (Index place = 0; place < distances.size(); ++place) {
      if (distances(place) <= limit) typical.push_back(members[static_cast<std::size_t>(place)]);
    }
    return typical;
  }

  /// A line cannot rule out a mechanism that matters only at one end of its prior, so some members keep it, and give
  /// statistics far from both the observations and the other members'. At least half of the members stay.
  Indexes without_strays(const Matrix& statistics) const {
    constexpr double farthest = 3.5;
    Vector distances = Vector::Zero(statistics.cols());
    for (Index row = 0; row < statistics.rows(); ++row) {
      const Vector values =
          statistics.row(row).transpose().array().isFinite().select(statistics.row(row).transpose(), unlimited);
      const double middle = median(values);
      if (!std::isfinite(middle)) continue;
      const Vector gaps = (values.array() - middle).abs();
      // A standard deviation, from a gap wide enough to span a statistic that takes only a few values.
      const double scale = std::max(quantile(gaps, 0.75) / 1.15, least_noise_(row));
      if (!std::isfinite(scale)) continue;
      distances = distances.cwiseMax(gaps.cwiseMin((values.array() - observed_(row)).abs().matrix()) / scale);
    }
    const double limit = std::max(farthest, median(distances));
    Indexes members;
    for (Index member = 0; member < distances.size(); ++member) {
      if (!(distances(member) > limit)) members.push_back(member);
    }
    return members;
  }

  /// `caution` multiplies the noise's variance.
  void learn(const Evaluations& all, const Indexes& typical, const Evaluations& pool, double caution, Stream draws) {
    const Line line(pool);
    const Matrix residuals = line.residuals(pool);
    const auto count = static_cast<double>(residuals.cols());
    // Correlations from few members are unreliable, so they are drawn towards zero.
    noise_ = times_transpose(residuals, residuals) * (caution / count);
    const Vector variances = noise_.diagonal().cwiseMax(least_noise_.cwiseAbs2());
    noise_ *= count / (count + static_cast<double>(residuals.rows()));
    noise_.diagonal() = variances;
    slopes_ = line.slopes;
    surprise_ = observed_ - line.intercept;
    // A target that no plausible parameters come near is set aside, or its misfit would blur all the others.
    for (Index row = 0; row < surprise_.size(); ++row) {
      const double squared = surprise_(row) * surprise_(row);
      if (squared > 25 * (slopes_.row(row).squaredNorm() + noise_(row, row))) noise_(row, row) += squared;
    }

    const auto borrowed = [&] { return residuals.col(draws.below(static_cast<std::uint32_t>(residuals.cols()))); };
    Matrix own = line.residuals(all);
    for (Index member = 0; member < own.cols(); ++member) {
      if (!std::binary_search(typical.begin(), typical.end(), member)) own.col(member) = borrowed();
      own.col(member) += std::sqrt(caution - 1) * borrowed();
    }
    misses_ = (-(line.at(starts_) + own)).colwise() + observed_;
    misfit_draws_ = normal_draws(own.rows(), own.cols(), draws.branch("misfit")).array().colwise() * slack_.array();
  }

  /// The members' scores, given the targets in `rows`.
  Matrix moved(const Indexes& rows, double* found_discrepancy) const {
    if (rows.empty()) return starts_;
    const Matrix slopes = slopes_(rows, Eigen::indexing::all);
    const Matrix expected = times_transpose(slopes, slopes) + noise_(rows, rows);
    const Vector surprise = surprise_(rows);
    const auto widened_by = [&](double discrepancy) {
      Matrix covariance = expected;
      covariance.diagonal() += (discrepancy * slack_(rows)).cwiseAbs2();
      return covariance;
    };
    // The least discrepancy under which the observations are no surprise, by a chi-squared test.
    const auto count = static_cast<double>(rows.size());
    double discrepancy = 0;
    while (discrepancy < 10 &&
           surprise.dot(solve(widened_by(discrepancy), surprise).col(0)) > count + 2 * std::sqrt(2 * count)) {
      discrepancy = std::max(1.15 * discrepancy, 0.002);
    }
    if (found_discrepancy != nullptr) *found_discrepancy = discrepancy;
    const Matrix misses = misses_(rows, Eigen::indexing::all) + discrepancy * misfit_draws_(rows, Eigen::indexing::all);
    const Matrix gain = solve(widened_by(discrepancy), slopes).transpose();
    // Beyond this a score is at its bound, where the simulator no longer responds to it.
    constexpr double farthest = 4;
    return (starts_ + times(gain, misses)).cwiseMax(-farthest).cwiseMin(farthest);
  }

  Posterior conclude(const Matrix& scores) const {
    const Vector centre = scores.rowwise().mean();
    const double kept_share = static_cast<double>(scores.cols()) / static_cast<double>(starts_.cols());
    const Vector spread =
        (scores.colwise() - centre).rowwise().norm().cwiseQuotient(std::sqrt(kept_share) * starts_.rowwise().norm());
    Posterior posterior{values_of(scores), values_of(centre)[0], {spread.begin(), spread.end()}, discrepancy_, {}};
    std::size_t num_groups = 0;
    for (const FitTarget& target : targets_) num_groups = std::max(num_groups, target.group + 1);
    for (std::size_t group = 0; group < num_groups; ++group) {
      const Indexes rows = rows_where([&](const FitTarget& target) { return target.group != group; });
      posterior.without_group.push_back(values_of(moved(rows, nullptr)));
    }
    return posterior;
  }

  const std::vector<Parameter>& parameters_;
  const std::vector<FitTarget>& targets_;
  Stream draws_;
  Matrix starts_;
  Vector observed_;
  Vector least_noise_;
  Vector slack_;

  // What the latest round learnt.
  Matrix slopes_;
  Matrix noise_;
  Vector surprise_;  ///< The observations, less the line's value at the prior's centre.
  Matrix misses_;    ///< The observations, less what each member would give at its start.
  Matrix misfit_draws_;
  double discrepancy_ = 0;
};

}  // namespace

std::size_t Effort::members_for(std::size_t num_parameters, std::size_t num_targets) const {
  return members > 0 ? members : std::clamp<std::size_t>(7 * num_parameters + num_targets, 120, 600);
}

Posterior fit_ensemble(const std::vector<Parameter>& parameters, const std::vector<FitTarget>& targets,
                       const EvaluateSets& evaluate, const Effort& effort, std::uint64_t seed) {
  const std::size_t num_members = effort.members_for(parameters.size(), targets.size());
  const std::size_t fewest = 3 * parameters.size() + 10;
  if (num_members < fewest || num_members > 10'000) refuse("members must be from {} to 10,000", fewest);
  if (effort.rounds < 3 || effort.rounds > 1000) refuse("rounds must be from 3 to 1,000");
  return Smoother(parameters, targets, static_cast<Index>(num_members), seed).run(evaluate, effort);
}

}  // namespace latecomer
