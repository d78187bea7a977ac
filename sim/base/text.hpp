#pragma once

// fmt's assertions would need its library, and they guard only its own internals.
#ifndef FMT_ASSERT
#define FMT_ASSERT(condition, message) static_cast<void>(sizeof(condition))
#endif
#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

namespace latecomer {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

/// fmt::format, with its implementation compiled once: builds stay quick and the wheel needs no libfmt.
template <class... Arguments>
std::string text(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
#if FMT_VERSION >= 100000
  return format_arguments(pattern.get(), fmt::make_format_args(arguments...));
#else  // Debian 12's
  return format_arguments(pattern, fmt::make_format_args(arguments...));
#endif
}

std::string lower_case(std::string_view words);
std::string_view trimmed(std::string_view words);
std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");
bool contains(const std::vector<std::string>& names, std::string_view name);

/// The candidate with the smallest edit distance from `name`; empty if there is none.
std::string nearest(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace latecomer
