#include <nlohmann/json.hpp>
#include <utility>

#include "sim/base/error.hpp"
#include "sim/base/node.hpp"

namespace latecomer {
namespace {

using Json = nlohmann::ordered_json;

Json convert(const Node& node) {
  switch (node.type) {
    case Node::Type::flag: return node.integer != 0;
    case Node::Type::integer: return node.integer;
    case Node::Type::real: return node.real;
    case Node::Type::text: return node.text;
    case Node::Type::list: {
      Json list = Json::array();
      for (const Node& item : node.items) list.push_back(convert(item));
      return list;
    }
    case Node::Type::table: {
      Json table = Json::object();
      for (const Node& item : node.items) table[item.key] = convert(item);
      return table;
    }
    default: return nullptr;
  }
}

/// Builds nodes from the parser's events. The library's own ordered objects take quadratic time to fill.
class Builder {
 public:
  explicit Builder(const std::string& origin) : origin_(origin) {}

  Node take() { return std::move(open_[0].items[0]); }

  bool null() { return add({}); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(static_cast<std::int64_t>(value)); }
  bool number_float(double value, const std::string&) { return add(value); }
  bool string(std::string& value) { return add(std::move(value)); }
  static bool binary(Json::binary_t&) { return false; }
  bool key(std::string& name) {
    key_ = std::move(name);
    return true;
  }
  bool start_object(std::size_t) { return open(Node::table()); }
  bool start_array(std::size_t) { return open(Node::list()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool parse_error(std::size_t, const std::string&, const Json::exception& error) {
    // The message opens with the library's name for the exception.
    const std::string_view message = error.what();
    refuse("{}: not valid JSON: {}", origin_, message.substr(message.find(' ') + 1, 300));
  }

 private:
  static constexpr std::size_t max_depth = 64;

  bool add(Node node) {
    node.key = std::exchange(key_, {});
    open_.back().items.push_back(std::move(node));
    return true;
  }
  bool open(Node node) {
    if (open_.size() > max_depth) refuse("{}: nested more than {} deep", origin_, max_depth);
    node.key = std::exchange(key_, {});
    open_.push_back(std::move(node));
    return true;
  }
  bool close() {
    open_[open_.size() - 2].items.push_back(std::move(open_.back()));
    open_.pop_back();
    return true;
  }

  const std::string& origin_;
  std::vector<Node> open_{Node::list()};
  std::string key_;
};

}  // namespace

Node parse_json(std::string_view document, const std::string& origin) {
  Builder builder(origin);
  Json::sax_parse(document, &builder);
  return builder.take();
}

std::string to_json(const Node& node) { return convert(node).dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace latecomer
