#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace latecomer {

/// Counts non-negative integers in 128 bins to the octave: exact below 256, and within 0.4% above.
/// It holds only the range of bins that it has seen.
class Histogram {
 public:
  struct Bin {
    double value;  ///< The middle of the bin.
    std::int64_t count;
  };

  void add(std::int64_t value) {
    // Zero has the first place to itself, so that it does not stretch the range.
    const std::uint32_t offset = bin_of(value) - first_bin_;
    const std::uint32_t nonzero = value == 0 ? 0 : ~std::uint32_t{0};
    if ((offset & nonzero) >= num_bins_) [[unlikely]]
      return add_outside(value);
    ++counts_[(offset + 1) & nonzero];
  }

  std::int64_t count() const;
  /// The smallest value that at least this share is at or below; NaN if there are none.
  double quantile(double share) const;
  /// The bins that are not empty, rising.
  std::vector<Bin> bins() const;

 private:
  static constexpr int dropped_bits = 52 - 7;

  static std::uint32_t bin_of(std::int64_t value) {
    return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(static_cast<double>(value)) >> dropped_bits);
  }
  double value_at(std::size_t place) const;
  void add_outside(std::int64_t value);

  std::uint32_t first_bin_ = 0;
  std::uint32_t num_bins_ = 0;
  std::vector<std::int64_t> counts_;
};

}  // namespace latecomer
