#include "sim/base/node.hpp"

#include <utility>

namespace latecomer {

Node::Node() = default;
Node::Node(bool value) : type(Type::flag), integer(value ? 1 : 0) {}
Node::Node(int value) : Node(std::int64_t{value}) {}
Node::Node(std::int64_t value) : type(Type::integer), integer(value), real(static_cast<double>(value)) {}
Node::Node(double value) : type(Type::real), real(value) {}
Node::Node(const char* value) : Node(std::string(value)) {}
Node::Node(std::string value) : type(Type::text), text(std::move(value)) {}
Node::Node(const Node& other) = default;
Node::Node(Node&& other) noexcept = default;
Node& Node::operator=(const Node& other) = default;
Node& Node::operator=(Node&& other) noexcept = default;
Node::~Node() = default;

Node Node::list() {
  Node node;
  node.type = Type::list;
  return node;
}

Node Node::list(const std::vector<std::string>& texts) {
  Node node = list();
  node.items.assign(texts.begin(), texts.end());
  return node;
}

Node Node::table() {
  Node node;
  node.type = Type::table;
  return node;
}

const Node* Node::find(std::string_view name) const {
  for (const Node& item : items) {
    if (item.key == name) return &item;
  }
  return nullptr;
}

Node* Node::find(std::string_view name) { return const_cast<Node*>(std::as_const(*this).find(name)); }

const Node& Node::operator[](std::string_view name) const {
  static const Node absent;
  const Node* item = find(name);
  return item != nullptr ? *item : absent;
}

Node& Node::set(std::string_view name, Node value) {
  value.key = name;
  if (Node* item = find(name)) {
    *item = std::move(value);
  } else {
    items.push_back(std::move(value));
  }
  return *this;
}

void Node::erase(std::string_view name) {
  std::erase_if(items, [&](const Node& item) { return item.key == name; });
}

}  // namespace latecomer
