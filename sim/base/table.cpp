#include "sim/base/table.hpp"

#include <algorithm>

#include "sim/base/time.hpp"

namespace latecomer {
namespace {

void pad(Column& column, std::size_t num_rows) {
  if (column.is_text) {
    column.texts.resize(num_rows);
  } else {
    column.numbers.resize(num_rows, undefined);
  }
}

}  // namespace

double Row::operator[](std::string_view name) const {
  for (const Cell& cell : cells_) {
    if (cell.name == name) return cell.value;
  }
  return undefined;
}

void Row::set(std::string_view name, double value) {
  for (Cell& cell : cells_) {
    if (cell.name == name) cell.value = value;
  }
}

double percent(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? undefined : 100.0 * static_cast<double>(part) / static_cast<double>(whole);
}

void Table::add_row() {
  ++num_rows_;
  next_column_ = 0;
  for (Column& column : columns_) {
    if (column.is_text) {
      column.texts.emplace_back();
    } else {
      column.numbers.push_back(undefined);
    }
  }
}

Column& Table::column_for(std::string_view name, bool is_text) {
  for (std::size_t tried = 0; tried < columns_.size(); ++tried) {
    if (next_column_ >= columns_.size()) next_column_ = 0;
    Column& column = columns_[next_column_++];
    if (column.name == name && column.is_text == is_text) return column;
  }
  columns_.push_back({std::string(name), is_text, {}, {}});
  pad(columns_.back(), num_rows_);
  return columns_.back();
}

void Table::set(std::string_view column, double value) { column_for(column, false).numbers.back() = value; }
void Table::set(std::string_view column, std::string_view value) { column_for(column, true).texts.back() = value; }

void Table::set(const Row& row) {
  for (const Row::Cell& cell : row.cells()) set(cell.name, cell.value);
}

void Table::add_column(Column column) {
  num_rows_ = std::max(column.numbers.size(), column.texts.size());
  columns_.push_back(std::move(column));
}

void Table::append(const Table& other) {
  for (const Column& source : other.columns_) {
    Column& column = column_for(source.name, source.is_text);
    column.numbers.insert(column.numbers.end(), source.numbers.begin(), source.numbers.end());
    column.texts.insert(column.texts.end(), source.texts.begin(), source.texts.end());
  }
  num_rows_ += other.num_rows_;
  for (Column& column : columns_) pad(column, num_rows_);
}

const Column* Table::find(std::string_view name) const {
  for (const Column& column : columns_) {
    if (column.name == name) return &column;
  }
  return nullptr;
}

double Table::number(std::string_view column, std::size_t row) const {
  const Column* found = find(column);
  return found != nullptr && !found->is_text ? found->numbers.at(row) : undefined;
}

}  // namespace latecomer
