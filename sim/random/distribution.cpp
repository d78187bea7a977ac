#include "sim/random/distribution.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/base/portable_math.hpp"

namespace latecomer {
namespace {

// Keeps interpolation and sums of delays finite.
constexpr double largest_value = 1e18;

/// Values are at most `largest_value`, so this cannot overflow.
Time rounded(double value) { return static_cast<Time>(value + 0.5); }

Tail tail_at(double probability, bool upper) {
  const double score = portable::normal_quantile(probability);
  return {probability, upper, upper ? -score : score};
}

}  // namespace

struct Distribution::Shape {
  std::function<double(const Tail&)> quantile;
  std::vector<Line> lines;
  std::vector<Distribution> parts;
  std::vector<double> cumulative_shares;

  double at(const Tail& tail) const { return std::clamp(quantile(tail), 0.0, largest_value); }
  double share(std::size_t part) const {
    return cumulative_shares[part] - (part > 0 ? cumulative_shares[part - 1] : 0);
  }
};

const std::vector<Tail>& Distribution::knot_tails() {
  static const std::vector<Tail> tails = [] {
    std::vector<Tail> all;
    for (const bool upper : {false, true}) {
      for (std::uint64_t knot = 0; knot < knots_per_tail; ++knot) {
        all.push_back(tail_at(std::bit_cast<double>((first_position + knot) << fraction_bits) * 0x1p-54, upper));
      }
    }
    return all;
  }();
  return tails;
}

Distribution Distribution::continuous(std::function<double(const Tail&)> quantile) {
  auto shape = std::make_shared<Shape>();
  shape->quantile = std::move(quantile);
  shape->lines.resize(num_lines);
  for (std::size_t side = 0; side < 2; ++side) {
    const Tail* tails = &knot_tails()[side * knots_per_tail];
    double value = shape->at(tails[0]);
    for (std::size_t knot = 0; knot + 1 < knots_per_tail; ++knot) {
      const double position = tails[knot].probability * 0x1p54;
      const double next_value = shape->at(tails[knot + 1]);
      const double slope = (next_value - value) / (tails[knot + 1].probability * 0x1p54 - position);
      shape->lines[2 * knot + side] = {value - slope * position, slope};
      value = next_value;
    }
  }
  Distribution distribution;
  distribution.lines_ = shape->lines.data();
  distribution.shape_ = std::move(shape);
  return distribution;
}

Distribution Distribution::mixture(const std::vector<Part>& parts) {
  auto shape = std::make_shared<Shape>();
  double total = 0;
  for (const Part& part : parts) {
    shape->parts.push_back(part.distribution);
    shape->cumulative_shares.push_back(total += part.weight);
  }
  for (double& share : shape->cumulative_shares) share /= total;
  Distribution distribution;
  distribution.shape_ = std::move(shape);
  return distribution;
}

const Distribution& Distribution::exponential() {
  static const Distribution unit = continuous([](const Tail& tail) { return -portable::log(tail.above()); });
  return unit;
}

[[gnu::noinline]] double Distribution::computed(std::uint64_t bits) const {
  if (shape_->parts.empty()) return shape_->at(tail_at(Stream::to_uniform(bits) / 2, (bits & 1) != 0));
  const std::vector<double>& shares = shape_->cumulative_shares;
  const auto chosen = std::upper_bound(shares.begin(), shares.end(), Stream::to_uniform(bits));
  return shape_->parts[static_cast<std::size_t>(chosen - shares.begin())].value(Stream(bits)());
}

[[gnu::always_inline]] inline void Distribution::fill_from_table(Time* block, std::size_t size, Stream stream) const {
  // The first loop is arithmetic alone, so the compiler can make it of vector instructions.
  std::array<double, largest_block> positions;
  std::array<std::uint32_t, largest_block> places;
  Stream draws = stream;
  std::uint32_t furthest = 0;
  for (std::size_t index = 0; index < size; ++index) {
    const Point point = point_of(draws());
    const auto line = static_cast<std::uint32_t>(point.line);
    positions[index] = point.position;
    places[index] = std::min<std::uint32_t>(line, num_lines - 1);
    furthest = std::max(furthest, line);
  }
  const Line* lines = lines_;
  for (std::size_t start = 0; start < size; start += smallest_block) {
    for (std::size_t step = 0; step < smallest_block; ++step)
      block[size - 1 - start - step] = rounded(lines[places[start + step]].at(positions[start + step]));
  }
  if (furthest < num_lines) return;
  for (std::size_t index = 0; index < size; ++index) {
    if (places[index] == num_lines - 1) block[size - 1 - index] = rounded(value(stream.at(index)));
  }
}

#ifdef __x86_64__
/// The same code, and so the same values.
[[gnu::target("avx2")]] void Distribution::fill_from_table_with_avx2(Time* block, std::size_t size,
                                                                     Stream stream) const {
  fill_from_table(block, size, stream);
}
#endif

void Distribution::fill(std::vector<Time>& block, Stream& stream) const {
  if (is_constant()) return std::fill(block.begin(), block.end(), to_time(constant_));
  if (lines_ == nullptr)
    return std::generate(block.rbegin(), block.rend(), [&] { return rounded(computed(stream())); });
  const Stream start = stream;
  stream.skip(block.size());
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return fill_from_table_with_avx2(block.data(), block.size(), start);
#endif
  fill_from_table(block.data(), block.size(), start);
}

void Sampler::refill() {
  constexpr std::size_t largest_block = Distribution::largest_block;
  if (block_.size() < largest_block) {
    block_.resize(std::max(Distribution::smallest_block, 4 * block_.size()));
  } else if (distribution_.is_constant()) {
    num_left_ = largest_block;
    return;
  }
  distribution_.fill(block_, stream_);
  num_left_ = block_.size();
}

double Distribution::quantile(double probability) const {
  if (is_constant()) return constant_;
  if (shape_->parts.empty()) return shape_->at(tail_at(std::min(probability, 1 - probability), probability > 0.5));
  std::vector<std::pair<double, double>> values_and_shares;
  for (std::size_t index = 0; index < shape_->parts.size(); ++index) {
    const Distribution& part = shape_->parts[index];
    const int slices = part.is_constant() ? 1 : 1000;
    for (int slice = 0; slice < slices; ++slice) {
      values_and_shares.emplace_back(part.quantile((slice + 0.5) / slices), shape_->share(index) / slices);
    }
  }
  std::sort(values_and_shares.begin(), values_and_shares.end());
  for (const auto& [value, share] : values_and_shares) {
    probability -= share;
    if (probability <= 0) return value;
  }
  return values_and_shares.back().first;
}

double Distribution::mean() const {
  if (is_constant()) return constant_;
  double sum = 0;
  for (std::size_t part = 0; part < shape_->parts.size(); ++part)
    sum += shape_->share(part) * shape_->parts[part].mean();
  if (lines_ == nullptr) return sum;
  for (std::size_t side = 0; side < 2; ++side) {
    const Tail* tails = &knot_tails()[side * knots_per_tail];
    sum += tails[0].probability * shape_->at(tail_at(tails[0].probability / 3, tails[0].upper));
    for (std::size_t knot = 0; knot + 1 < knots_per_tail; ++knot) {
      const Line& line = lines_[2 * knot + side];
      const double middle = (tails[knot].probability + tails[knot + 1].probability) * 0x1p53;
      sum += (tails[knot + 1].probability - tails[knot].probability) * line.at(middle);
    }
  }
  return sum;
}

}  // namespace latecomer
