#include "sim/metrics/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/base/time.hpp"

namespace latecomer {

void Histogram::add_outside(std::int64_t value) {
  constexpr std::uint32_t margin = 64;
  if (value == 0) {
    // One bin that no value falls in, so that later zeros take the quick way.
    num_bins_ = 1;
    counts_ = {1, 0};
    return;
  }
  const std::uint32_t bin = bin_of(value);
  if (first_bin_ == 0) {
    first_bin_ = bin;
    counts_.resize(1);
  }
  if (bin < first_bin_) {
    counts_.insert(counts_.begin() + 1, first_bin_ - bin + margin, 0);
    first_bin_ = bin - margin;
  } else {
    counts_.resize(bin - first_bin_ + 2 + margin);
  }
  num_bins_ = static_cast<std::uint32_t>(counts_.size() - 1);
  ++counts_[bin - first_bin_ + 1];
}

double Histogram::value_at(std::size_t place) const {
  if (place == 0) return 0;
  const auto edge = [&](std::uint64_t index) { return std::bit_cast<double>((first_bin_ + index) << dropped_bits); };
  return std::floor((edge(place - 1) + edge(place)) / 2);
}

std::int64_t Histogram::count() const { return std::accumulate(counts_.begin(), counts_.end(), std::int64_t{0}); }

double Histogram::quantile(double share) const {
  // The allowance keeps 0.99 × 100 from rounding up to the 100th.
  const double rank = std::ceil(share * static_cast<double>(count()) * (1 - 1e-14));
  std::int64_t remaining = std::max<std::int64_t>(1, static_cast<std::int64_t>(rank));
  for (std::size_t place = 0; place < counts_.size(); ++place) {
    remaining -= counts_[place];
    if (remaining <= 0) return value_at(place);
  }
  return undefined;
}

std::vector<Histogram::Bin> Histogram::bins() const {
  std::vector<Bin> bins;
  for (std::size_t place = 0; place < counts_.size(); ++place) {
    if (counts_[place] != 0) bins.push_back({value_at(place), counts_[place]});
  }
  return bins;
}

}  // namespace latecomer
