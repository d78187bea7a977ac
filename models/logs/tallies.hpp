#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "models/logs/log.hpp"
#include "models/logs/spelling.hpp"

namespace latecomer {

/// The runs in a state dump of the 2020 experiment's receiver, by name. Errors name `origin`.
std::vector<Observation> parse_state_dump(std::string_view document, const std::string& origin);

/// A run for each row of a table of counts. `header` is in lower case, with underscores between words.
std::vector<Observation> parse_counts(const std::vector<std::string>& header,
                                      const std::vector<std::vector<std::string>>& rows, Spelling spelling,
                                      const std::string& origin);

}  // namespace latecomer
