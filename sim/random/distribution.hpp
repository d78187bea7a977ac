#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "sim/base/time.hpp"
#include "sim/random/stream.hpp"

namespace latecomer {

/// A probability, held as its distance from the nearer end so that the far tail keeps its precision.
struct Tail {
  double probability;
  bool upper;
  double normal_score;

  /// The probability of a larger value.
  double above() const { return upper ? probability : 1 - probability; }
};

/// An immutable distribution of non-negative values, cheap to copy. Delays are in nanoseconds.
///
/// A continuous one is drawn from a table of its quantiles, with 32 knots for each halving of either tail. Beyond the
/// last knot (1 draw in 4,096) the quantile is computed, so the far tail is exact.
class Distribution {
 public:
  struct Part;
  static constexpr std::size_t smallest_block = 8;
  static constexpr std::size_t largest_block = 128;

  Distribution() = default;
  explicit Distribution(double constant) : constant_(constant) {}
  static Distribution continuous(std::function<double(const Tail&)> quantile);
  static Distribution mixture(const std::vector<Part>& parts);
  /// With a mean of 1.
  static const Distribution& exponential();

  /// The value for 64 random bits.
  double value(std::uint64_t bits) const {
    if (lines_ == nullptr) return shape_ ? computed(bits) : constant_;
    const Point point = point_of(bits);
    return point.line < num_lines ? lines_[point.line].at(point.position) : computed(bits);
  }
  /// Rounded values for the stream's next draws, last first. Its size is a multiple of the smallest block.
  void fill(std::vector<Time>& block, Stream& stream) const;

  bool is_constant() const { return !shape_; }
  bool is_zero() const { return is_constant() && constant_ == 0; }
  /// For a mixture, within 0.1% in probability.
  double quantile(double probability) const;
  /// By quadrature; finite even where the true mean is not.
  double mean() const;

 private:
  static constexpr int num_octaves = 12;
  static constexpr int fraction_bits = 52 - 5;
  static constexpr std::uint64_t knots_per_tail = num_octaves * 32 + 1;
  static constexpr std::uint64_t num_lines = 2 * (knots_per_tail - 1);
  static constexpr std::uint64_t first_position = std::uint64_t{1023 + 53 - num_octaves} * 32;

  struct Line {
    double intercept;
    double slope;

    double at(double position) const { return intercept + slope * position; }
  };
  struct Shape;

  static const std::vector<Tail>& knot_tails();
  [[gnu::cold]] double computed(std::uint64_t bits) const;

  /// Where 64 random bits fall in the table.
  struct Point {
    double position;
    std::uint64_t line;  ///< `num_lines` or more in the far tails.
  };
  static Point point_of(std::uint64_t bits) {
    // The top 53 bits as a double, in two exact halves: vector units cannot convert 64-bit integers.
    const auto high = std::bit_cast<double>(bits >> 43 | std::bit_cast<std::uint64_t>(0x1p84));
    const auto low = std::bit_cast<double>(bits << 21 >> 32 | std::bit_cast<std::uint64_t>(0x1p52));
    const double position = high - (0x1p84 + 0x1p52) + low;
    // The exponent and leading digits of a double are the index of its knot.
    const std::uint64_t knot = (std::bit_cast<std::uint64_t>(position) >> fraction_bits) - first_position;
    return {position, 2 * knot + (bits & 1)};
  }
  void fill_from_table(Time* block, std::size_t size, Stream stream) const;
  void fill_from_table_with_avx2(Time* block, std::size_t size, Stream stream) const;

  const Line* lines_ = nullptr;  ///< From each knot to the next, with the two tails interleaved.
  double constant_ = 0;
  std::shared_ptr<const Shape> shape_;
};

struct Distribution::Part {
  double weight;
  Distribution distribution;
};

/// A distribution with a stream of its own. It draws in blocks, which keeps the arithmetic off the event loop's
/// critical path; the values do not depend on the size of a block.
class Sampler {
 public:
  Sampler(Distribution distribution, Stream stream) : stream_(stream), distribution_(std::move(distribution)) {}

  /// The next value, rounded: nanoseconds, or bytes.
  Time delay() {
    if (num_left_ == 0) [[unlikely]]
      refill();
    return block_[--num_left_];
  }
  /// Unrounded, and drawn singly.
  double value() { return distribution_.value(stream_()); }
  /// The same delay each time for the same index, on a sampler that `delay` is not used on.
  Time delay_at(std::uint64_t index) const {
    return distribution_.is_zero() ? 0 : to_time(distribution_.value(stream_.at(index)));
  }
  const Distribution& distribution() const { return distribution_; }

 private:
  [[gnu::noinline]] void refill();

  std::size_t num_left_ = 0;
  std::vector<Time> block_;  ///< It starts small, for short runs and for runs with thousands of samplers.
  Stream stream_;
  Distribution distribution_;
};

}  // namespace latecomer
