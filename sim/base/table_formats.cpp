#include <algorithm>
#include <charconv>
#include <cmath>

#include "sim/base/table.hpp"
#include "sim/base/text.hpp"

namespace latecomer {
namespace {

bool is_whole(double value) { return std::abs(value) <= 0x1p53 && value == std::floor(value); }

void append_number(std::string& csv, double value) {
  if (std::isnan(value)) return;
  char digits[32];
  char* const limit = digits + sizeof digits;
  const auto written = is_whole(value) ? std::to_chars(digits, limit, static_cast<std::int64_t>(value))
                                       : std::to_chars(digits, limit, value);
  csv.append(digits, written.ptr);
}

void append_text(std::string& csv, std::string_view value) {
  const bool needs_quotes = value.find_first_of(",;\t\"\r\n") != std::string_view::npos;
  if (needs_quotes) csv += '"';
  if (value.find_first_of("=+-@\t\r") == 0) csv += '\'';
  for (const char letter : value) csv.append(letter == '"' ? 2 : 1, letter);
  if (needs_quotes) csv += '"';
}

std::size_t width_of(std::string_view words) {
  const auto starts_a_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  return static_cast<std::size_t>(std::ranges::count_if(words, starts_a_character));
}

}  // namespace

std::string to_csv(const Table& table) {
  if (table.columns().empty()) return {};
  std::string csv;
  for (const Column& column : table.columns()) {
    append_text(csv, column.name);
    csv += ',';
  }
  csv.back() = '\n';
  for (std::size_t row = 0; row < table.num_rows(); ++row) {
    for (const Column& column : table.columns()) {
      if (column.is_text) {
        append_text(csv, column.texts[row]);
      } else {
        append_number(csv, column.numbers[row]);
      }
      csv += ',';
    }
    csv.back() = '\n';
  }
  return csv;
}

Node to_records(const Table& table) {
  Node records = Node::list();
  records.items.assign(table.num_rows(), Node::table());
  for (const Column& column : table.columns()) {
    for (std::size_t row = 0; row < table.num_rows(); ++row) {
      Node cell;
      if (column.is_text) {
        cell = column.texts[row];
      } else if (const double value = column.numbers[row]; std::isfinite(value)) {
        cell = is_whole(value) ? Node(static_cast<std::int64_t>(value)) : Node(value);
      }
      cell.key = column.name;
      records.items[row].items.push_back(std::move(cell));
    }
  }
  return records;
}

std::string describe_number(double value) {
  if (std::isnan(value)) return "-";
  if (std::isinf(value)) return "unlimited";
  return std::abs(value) >= 1000 ? text("{:.0f}", value) : text("{:.4g}", value);
}

std::string to_text(const Table& table) {
  std::vector<std::string> lines(table.num_rows() + 1);
  for (const Column& column : table.columns()) {
    std::vector<std::string> cells{column.name};
    cells.insert(cells.end(), column.texts.begin(), column.texts.end());
    for (const double value : column.numbers) cells.push_back(describe_number(value));
    std::size_t width = 0;
    for (const std::string& cell : cells) width = std::max(width, width_of(cell));
    for (std::size_t row = 0; row < lines.size(); ++row) {
      const std::string padding(width - width_of(cells[row]), ' ');
      lines[row] += (column.is_text ? cells[row] + padding : padding + cells[row]) + "  ";
    }
  }
  for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  return joined(lines, "\n") + "\n";
}

}  // namespace latecomer
