#pragma once

#include <limits>
#include <string>
#include <vector>

#include "models/study/study.hpp"

namespace latecomer {

/// A piece of what people read: words, a table of text, or both.
struct Block {
  std::string words;
  Table table{};
};

struct DisplayOptions {
  /// Figures by name, by a pattern with a star such as "cost_*", or "all". Empty for the usual choice.
  std::vector<std::string> columns{};
  std::size_t max_rows = std::numeric_limits<std::size_t>::max();
};

/// The result for people, with what matters most first. The caveats are apart.
std::vector<Block> display(const StudyResult& result, const DisplayOptions& options = {});
std::string describe(const StudyResult& result, const DisplayOptions& options = {});

/// Such as "12.3 ±0.4".
std::string describe_estimate(double mean, double margin);

/// The figures that a display shows, in groups.
struct FigureGroup {
  std::string title;
  std::vector<std::string> names;
};
struct FigureChoice {
  std::vector<FigureGroup> groups;  ///< The first leads.
  std::vector<std::string> zeros;   ///< Left out for being zero in every run.
};
/// With `is_brief`, leaves out the finer figures that every scenario has.
FigureChoice choose_figures(const SweepResult& result, const std::vector<std::string>& patterns, bool is_brief);
/// The figures that match, in the order asked for. Refuses a pattern that matches none.
std::vector<std::string> match_figures(const SweepResult& result, const std::vector<std::string>& patterns);

}  // namespace latecomer
