#define FMT_HEADER_ONLY
#include "sim/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace latecomer {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

/// Whether the name is the candidate with more words before its last, as `publisher.message_size` is `publisher.size`.
bool is_qualified(std::string_view name, std::string_view candidate) {
  const std::size_t last = candidate.rfind('.') + 1;
  return name.size() > candidate.size() && name.starts_with(candidate.substr(0, last)) &&
         name.ends_with("_" + std::string(candidate.substr(last)));
}

}  // namespace

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string lower_case(std::string_view words) {
  std::string lower(words);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string_view trimmed(std::string_view words) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = words.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return words.substr(first, words.find_last_not_of(blanks) - first + 1);
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string whole;
  for (const std::string& part : parts) {
    if (&part != parts.data()) whole += separator;
    whole += part;
  }
  return whole;
}

bool contains(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::contains(names, name);
}

std::string nearest(std::string_view name, const std::vector<std::string>& candidates) {
  const std::string wanted = lower_case(name.substr(0, 100));
  std::string best;
  std::size_t best_distance = std::string::npos;
  for (const std::string& candidate : candidates) {
    // A name that is part of a candidate ("deadline") is closer to it than its length suggests.
    const bool is_part = wanted.size() > 3 && candidate.contains(wanted);
    const std::size_t distance =
        edit_distance(wanted, candidate) * (is_part || is_qualified(wanted, candidate) ? 1 : 4);
    if (distance < best_distance) {
      best_distance = distance;
      best = candidate;
    }
  }
  return best;
}

}  // namespace latecomer
