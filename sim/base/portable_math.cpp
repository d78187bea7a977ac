#include "sim/base/portable_math.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "sim/base/time.hpp"

namespace latecomer::portable {
namespace {

// ln 2 in two parts, of which the first multiplies by any exponent exactly.
constexpr double ln2_high = 0x1.62e42fee00000p-1;
constexpr double ln2_low = 0x1.a39ef35793c76p-33;

constexpr auto exp_series = [] {
  std::array<double, 14> terms{1};
  for (std::size_t n = 1; n < terms.size(); ++n) terms[n] = terms[n - 1] / static_cast<double>(n);
  return terms;
}();

constexpr auto atanh_series = [] {
  std::array<double, 12> terms{};
  for (std::size_t n = 0; n < terms.size(); ++n) terms[n] = 1 / static_cast<double>(2 * n + 1);
  return terms;
}();

/// Even and odd terms are summed apart, which halves the chain of dependent operations.
template <std::size_t Size>
double polynomial(const std::array<double, Size>& terms, double x) {
  const double square = x * x;
  double even = 0;
  double odd = 0;
#pragma GCC unroll 8
  for (std::size_t n = Size; n > 0; n -= 2) {
    even = even * square + terms[n - 2];
    odd = odd * square + terms[n - 1];
  }
  return even + odd * x;
}

}  // namespace

double exp(double x) {
  if (std::isnan(x)) return x;
  if (std::abs(x) > 745) return x > 0 ? unlimited : 0;
  const int twos = static_cast<int>(x * std::numbers::log2e + (x < 0 ? -0.5 : 0.5));
  const double fraction = polynomial(exp_series, x - twos * ln2_high - twos * ln2_low);
  // Multiplying by a power of two is as exact as ldexp, and quicker.
  if (std::abs(twos) > 1000) return std::ldexp(fraction, twos);
  return fraction * std::bit_cast<double>(static_cast<std::uint64_t>(1023 + twos) << 52);
}

double log(double x) {
  if (x == 0) return -unlimited;
  if (!(x > 0)) return undefined;
  if (x == unlimited) return x;
  int twos = 0;
  double fraction = std::frexp(x, &twos);
  if (fraction < std::numbers::sqrt2 / 2) {
    fraction *= 2;
    --twos;
  }
  const double ratio = (fraction - 1) / (fraction + 1);
  return twos * ln2_high + (twos * ln2_low + 2 * ratio * polynomial(atanh_series, ratio * ratio));
}

double pow(double base, double exponent) { return exponent == 0 ? 1 : exp(exponent * log(base)); }

}  // namespace latecomer::portable
