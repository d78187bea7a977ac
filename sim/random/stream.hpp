#pragma once

#include <cstdint>
#include <string_view>

namespace latecomer {

/// A random stream: SplitMix64 (Steele, Lea and Flood, 2014), the generator that Boost.Random calls splitmix64. It is
/// a uniform random bit generator, so Boost's distributions accept it. Its state is one counter, so it costs nothing
/// to make, and any of its draws can be had by index.
class Stream {
 public:
  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }

  explicit constexpr Stream(std::uint64_t seed) : state_(seed) {}

  /// An independent stream, named by a replication, a component or a purpose. This one does not advance.
  constexpr Stream branch(std::uint64_t number) const { return Stream(mix(at(number) ^ 0x5851F42D4C957F2D)); }
  constexpr Stream branch(std::string_view name) const {
    std::uint64_t hash = name.size();
    for (const char letter : name) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001B3;
    return branch(hash);
  }

  constexpr result_type operator()() { return mix(state_ += step); }
  constexpr void skip(std::uint64_t count) { state_ += count * step; }
  /// The draw `index` places ahead, without advancing: the same for the same message, whenever it is asked.
  constexpr result_type at(std::uint64_t index) const { return mix(state_ + (index + 1) * step); }

  /// Strictly between 0 and 1.
  static constexpr double to_uniform(result_type bits) {
    return static_cast<double>(static_cast<std::int64_t>(bits >> 11 | 1)) * 0x1p-53;
  }
  constexpr double uniform() { return to_uniform((*this)()); }
  /// From 0 to count - 1.
  constexpr std::uint32_t below(std::uint32_t count) {
    return static_cast<std::uint32_t>(((*this)() >> 32) * count >> 32);
  }

 private:
  static constexpr std::uint64_t step = 0x9E3779B97F4A7C15;

  static constexpr std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }

  std::uint64_t state_;
};

/// Something that happens with a fixed probability.
class Chance {
 public:
  Chance(double probability, Stream stream)
      : threshold_(static_cast<std::uint64_t>(probability * 0x1p63)), stream_(stream) {}

  bool possible() const { return threshold_ != 0; }
  bool operator()() { return possible() && stream_() >> 1 < threshold_; }
  /// The same answer each time for the same index.
  bool at(std::int64_t index) const {
    return possible() && stream_.at(static_cast<std::uint64_t>(index)) >> 1 < threshold_;
  }

 private:
  std::uint64_t threshold_;
  Stream stream_;
};

}  // namespace latecomer
