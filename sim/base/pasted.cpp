#include "sim/base/pasted.hpp"

#include <algorithm>

namespace latecomer {

std::string unpasted(std::string_view words) {
  constexpr std::string_view no_break = "\u00A0";
  constexpr std::string_view narrow_no_break = "\u202F";
  std::string plain;
  plain.reserve(words.size());
  while (!words.empty()) {
    std::size_t length = 1;
    if (words[0] == '\r') {
      if (!words.starts_with("\r\n")) plain += '\n';
    } else if (words.starts_with(no_break) || words.starts_with(narrow_no_break)) {
      length = (words.starts_with(no_break) ? no_break : narrow_no_break).size();
      plain += ' ';
    } else if (words.starts_with("```") && (plain.empty() || plain.back() == '\n')) {
      length = std::min(words.find_first_of("\r\n"), words.size());
    } else {
      plain += words[0];
    }
    words.remove_prefix(length);
  }
  return plain;
}

}  // namespace latecomer
