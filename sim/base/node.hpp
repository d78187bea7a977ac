#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace latecomer {

/// Plain nested data, as TOML, JSON or Python hold it. It keeps their heavy headers out of the rest of the code.
struct Node {
  enum class Type : std::uint8_t { none, flag, integer, real, text, list, table };

  Type type = Type::none;
  int line = 0;              ///< In the file that it came from; 0 if it came from none.
  std::int64_t integer = 0;  ///< Also holds a flag.
  double real = 0;           ///< Also set for an integer.
  std::string text;
  std::string key;  ///< Its name in the enclosing table.
  std::vector<Node> items;

  // Implicit, so that overrides read as {"publisher.rate", 50}.
  Node();
  Node(bool value);
  Node(int value);
  Node(std::int64_t value);
  Node(double value);
  Node(const char* value);
  Node(std::string value);
  Node(const Node& other);
  Node(Node&& other) noexcept;
  Node& operator=(const Node& other);
  Node& operator=(Node&& other) noexcept;
  ~Node();

  static Node list();
  static Node list(const std::vector<std::string>& texts);
  static Node table();

  bool is(Type wanted) const { return type == wanted; }
  bool is_number() const { return is(Type::integer) || is(Type::real); }

  const Node* find(std::string_view name) const;
  Node* find(std::string_view name);
  /// The named item, or a node of type `none`.
  const Node& operator[](std::string_view name) const;
  /// Adds or replaces an item, and returns this table.
  Node& set(std::string_view name, Node value);
  void erase(std::string_view name);
};

/// Parses a TOML document, keeping tables in the order written. Errors name `origin` and the line.
Node parse_toml(std::string_view document, const std::string& origin);
/// Reads what a user typed after `=`: a TOML table, list or quoted text, or else the bare text.
Node parse_value(std::string_view typed);
/// One TOML value, on one line.
std::string to_toml(const Node& node);
std::string to_toml_key(std::string_view key);

Node parse_json(std::string_view document, const std::string& origin);
std::string to_json(const Node& node);

}  // namespace latecomer
