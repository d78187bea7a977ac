#include <nlohmann/json.hpp>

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

Node convert(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_null()) return {};
  Node node = json.is_array() ? Node::list() : Node::table();
  for (const auto& item : json.items()) {
    node.items.push_back(convert(item.value()));
    if (json.is_object()) node.items.back().key = item.key();
  }
  return node;
}

}  // namespace

Node parse_json(std::string_view document, const std::string& origin) {
  constexpr int max_depth = 64;
  const auto limit_depth = [&](int depth, Json::parse_event_t, Json&) {
    if (depth > max_depth) refuse("{}: nested more than {} deep", origin, max_depth);
    return true;
  };
  try {
    return convert(Json::parse(document, limit_depth));
  } catch (const Json::exception& error) {
    refuse("{}: not valid JSON: {}", origin, error.what());
  }
}

std::string to_json(const Node& node) { return convert(node).dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace latecomer
