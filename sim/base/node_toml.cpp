#define TOML_HEADER_ONLY 1
#define TOML_MAX_NESTED_VALUES 32
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "sim/base/error.hpp"
#include "sim/base/node.hpp"

namespace latecomer {
namespace {

constexpr int max_depth = 32;

// toml++ limits the nesting of values but not of dotted keys, which it walks recursively.
void refuse_long_dotted_keys(std::string_view document, const std::string& origin) {
  int dots = 0;
  for (const char letter : document) {
    if (letter == '\n' || letter == ',') dots = 0;
    if (letter == '.' && ++dots > 1000) refuse("{}: tables are nested more than {} deep", origin, max_depth);
  }
}

Node convert(const toml::node& source, const std::string& origin, int depth) {
  const auto line = static_cast<int>(source.source().begin.line);
  if (depth > max_depth) refuse("{}:{}: tables are nested more than {} deep", origin, line, max_depth);
  Node node;
  if (const auto* table = source.as_table()) {
    node = Node::table();
    std::vector<std::pair<std::string_view, const toml::node*>> items;
    for (const auto& [key, value] : *table) items.emplace_back(key.str(), &value);
    std::stable_sort(items.begin(), items.end(),
                     [](const auto& a, const auto& b) { return a.second->source().begin < b.second->source().begin; });
    for (const auto& [key, value] : items) {
      node.items.push_back(convert(*value, origin, depth + 1));
      node.items.back().key = key;
    }
  } else if (const auto* array = source.as_array()) {
    node = Node::list();
    for (const toml::node& value : *array) node.items.push_back(convert(value, origin, depth + 1));
  } else if (const auto* words = source.as_string()) {
    node = words->get();
  } else if (const auto* integer = source.as_integer()) {
    node = integer->get();
  } else if (const auto* real = source.as_floating_point()) {
    node = real->get();
  } else if (const auto* flag = source.as_boolean()) {
    node = flag->get();
  } else {
    refuse("{}:{}: no setting takes a date or a time of day; write a duration such as \"90s\"", origin, line);
  }
  node.line = line;
  return node;
}

std::string quoted(std::string_view words) {
  std::ostringstream stream;
  const toml::value<std::string> value{std::string(words)};
  stream << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return stream.str();
}

std::string line_of(std::string_view document, std::size_t number) {
  std::istringstream lines{std::string(document)};
  std::string line;
  while (number > 0 && std::getline(lines, line)) --number;
  std::string shown;
  // Bytes that cannot be seen, such as a pasted no-break space, are the likeliest fault.
  for (const char byte : trimmed(line).substr(0, 100)) {
    shown += byte >= ' ' && byte <= '~' ? std::string(1, byte) : text("<0x{:02X}>", static_cast<unsigned char>(byte));
  }
  return shown;
}

}  // namespace

Node parse_toml(std::string_view document, const std::string& origin) {
  refuse_long_dotted_keys(document, origin);
  try {
    return convert(toml::parse(document), origin, 0);
  } catch (const toml::parse_error& error) {
    const auto line = error.source().begin.line;
    refuse(
        "{}:{}: not valid TOML in `{}`: {}. Files are UTF-8, and text and quantities go in double quotes, as \"10ms\"",
        origin, line, line_of(document, line), error.description());
  }
}

Node parse_value(std::string_view typed) {
  typed = trimmed(typed);
  if (typed.find_first_of("{[\"'") != 0) return std::string(typed);
  Node value = parse_toml(text("value = {}", typed), "the value given")["value"];
  value.key.clear();
  return value;
}

std::string to_toml_key(std::string_view key) {
  constexpr std::string_view bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  return !key.empty() && key.find_first_not_of(bare) == std::string_view::npos ? std::string(key) : quoted(key);
}

std::string to_toml(const Node& node) {
  std::vector<std::string> items;
  for (const Node& item : node.items) {
    items.push_back(node.is(Node::Type::table) ? to_toml_key(item.key) + " = " + to_toml(item) : to_toml(item));
  }
  switch (node.type) {
    case Node::Type::flag: return node.integer != 0 ? "true" : "false";
    case Node::Type::integer: return text("{}", node.integer);
    case Node::Type::real: return text("{}", node.real);
    case Node::Type::list: return "[" + joined(items) + "]";
    case Node::Type::table: return items.empty() ? "{}" : "{ " + joined(items) + " }";
    default: return quoted(node.text);
  }
}

}  // namespace latecomer
