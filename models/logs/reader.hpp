#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "models/logs/clock.hpp"
#include "models/logs/numbering.hpp"
#include "models/logs/rows.hpp"

namespace latecomer {

/// What to measure beyond the usual figures.
struct Extras {
  RfcOptions rfc;
  Overrides handling;

  /// From settings as a scenario has them: those of the RFC metrics, and those of handler strategies.
  explicit Extras(const Overrides& settings);
};

/// Turns the cells of a log's files into observations. Finding the cells in a file is the caller's work.
class LogReader {
 public:
  static constexpr std::int64_t max_rows = 100'000'000;
  static constexpr Id max_groups = 10'000;

  /// What a column holds. `group` splits the log into runs, and so does `nominal_rate`. A row with
  /// anything under `unwanted`, which is the last column, is left out.
  enum class Role : std::uint8_t {
    sequence,
    sent,
    published,
    received,
    finished,
    id,
    key,
    source,
    size,
    cause,
    ending,
    group,
    nominal_rate,
    surplus,
    unwanted
  };

  /// `plan` has `name`, `columns` (each with `role`, `name` and perhaps `unit`), and the options of `analyze`.
  LogReader(Node plan, ZoneOffset zone_offset);

  void begin_file(std::string path);
  /// One cell for each column of the plan.
  void add_row(std::span<Cell> cells);
  /// True if a cell has shown that earlier ones were misread. All rows are then dropped, to be added again.
  bool must_start_over();
  /// Adds an observation for each run.
  void finish(Analysis& analysis, const Extras& extras);

 private:
  /// Numbers texts densely, and remembers the first of them.
  struct Labels {
    Numbering numbering;
    std::vector<std::string> names;

    Id number(std::string_view label, std::size_t max_names);
  };
  struct Field {
    Role role;
    std::string name;
    Clock clock;
    std::int64_t value = 0;  ///< In the row being read.
    std::int64_t num_blank = 0;
    std::int64_t num_filled = 0;
    std::string first_blank{};  ///< Where.
  };
  struct Group {
    Rows rows;
    std::string name;
    Node conditions = Node::table();
  };
  /// Rows that were left out for one reason.
  struct Omission {
    std::int64_t count = 0;
    std::string first;
  };

  static bool is_time(Role role) { return role >= Role::sent && role <= Role::finished; }
  static const std::string& name_of(Role role);
  static std::vector<Time>& times_of(Log& log, Role role);

  void start();
  Field* find(Role role);
  std::string where() const;
  bool is_not_data(std::span<const Cell> cells);
  void parse(Field& field, const Cell& cell);
  std::int64_t parse_sequence(const Cell& cell);
  Group& group_of(std::span<const Cell> cells);
  void store(const Field& field, const Cell& cell, Rows& rows);
  void leave_out(Omission& omission) const;
  void reject_row(const std::string& reason);
  void settle_blanks(Analysis& analysis);
  void report_reading(Analysis& analysis);
  AssemblyOptions assembly_options();

  Node plan_;
  ZoneOffset zone_offset_;
  Spelling spelling_;
  bool skips_bad_rows_;
  std::vector<Field> fields_;
  std::deque<Group> groups_;
  Labels group_labels_, keys_, sources_;
  std::optional<Wide> number_base_;
  std::string path_;
  std::int64_t row_in_file_ = 0;
  std::int64_t num_rows_ = 0;
  Omission bad_, empty_, remarks_, unwanted_;
};

}  // namespace latecomer
