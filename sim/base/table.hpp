#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sim/base/node.hpp"

namespace latecomer {

/// Named figures in order. NaN is undefined. Names are not copied, so they are literals or outlive the row.
class Row {
 public:
  struct Cell {
    std::string_view name;
    double value;
  };

  Row() { cells_.reserve(64); }
  void add(std::string_view name, double value) { cells_.push_back({name, value}); }
  void add(std::string_view name, std::int64_t count) { add(name, static_cast<double>(count)); }
  /// Changes a figure that the row has.
  void set(std::string_view name, double value);
  /// NaN if the row has no such figure.
  double operator[](std::string_view name) const;
  const std::vector<Cell>& cells() const { return cells_; }

 private:
  std::vector<Cell> cells_;
};

/// 100 × part / whole; undefined when the whole is zero.
double percent(std::int64_t part, std::int64_t whole);

/// Holds numbers or texts, never both.
struct Column {
  std::string name;
  bool is_text = false;
  std::vector<double> numbers;
  std::vector<std::string> texts;
};

/// Columns appear in the order first set. A cell that is never set is undefined.
class Table {
 public:
  void add_row();
  /// These set cells of the newest row.
  void set(std::string_view column, double value);
  void set(std::string_view column, std::string_view value);
  void set(const Row& row);

  /// Adds a whole column, as long as any others.
  void add_column(Column column);
  void append(const Table& other);

  std::size_t num_rows() const { return num_rows_; }
  const std::vector<Column>& columns() const { return columns_; }
  const Column* find(std::string_view name) const;
  /// NaN if there is no such column of numbers.
  double number(std::string_view column, std::size_t row) const;

 private:
  Column& column_for(std::string_view name, bool is_text);

  std::vector<Column> columns_;
  std::size_t num_rows_ = 0;
  std::size_t next_column_ = 0;  ///< Rows set their cells in much the same order, so the search starts here.
};

/// Numbers keep every digit. Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string to_csv(const Table& table);
/// A list with one table for each row; undefined cells are `none`.
Node to_records(const Table& table);
/// Aligned columns, for people.
std::string to_text(const Table& table);
/// About four significant digits, or "-" if undefined.
std::string describe_number(double value);

}  // namespace latecomer
