#include "python/bindings/convert.hpp"

#include "sim/base/error.hpp"

namespace latecomer {
namespace {

Node convert(py::handle value, int depth) {
  if (depth > 32) refuse("a value is nested more than 32 deep");
  if (value.is_none()) return {};
  if (py::isinstance<py::bool_>(value)) return value.cast<bool>();
  if (py::isinstance<py::str>(value)) return value.attr("encode")("utf-8", "surrogateescape").cast<std::string>();
  if (py::isinstance<py::float_>(value)) return value.cast<double>();
  if (py::isinstance<py::int_>(value)) {
    const int bits = value.attr("bit_length")().cast<int>();
    return bits < 64 ? Node(value.cast<std::int64_t>()) : bits < 1000 ? Node(value.cast<double>()) : Node(undefined);
  }
  if (py::isinstance<py::dict>(value)) {
    Node table = Node::table();
    for (const auto [key, item] : value.cast<py::dict>()) {
      table.items.push_back(convert(item, depth + 1));
      table.items.back().key = py::str(key);
    }
    return table;
  }
  if (py::isinstance<py::list>(value) || py::isinstance<py::tuple>(value)) {
    Node list = Node::list();
    for (const py::handle item : value) list.items.push_back(convert(item, depth + 1));
    return list;
  }
  return convert(py::module_::import("latecomer._values").attr("to_plain")(value), depth + 1);
}

}  // namespace

Node to_node(py::handle value) { return convert(value, 0); }

py::object to_python(const Node& node) {
  switch (node.type) {
    case Node::Type::flag: return py::bool_(node.integer != 0);
    case Node::Type::integer: return py::int_(node.integer);
    case Node::Type::real: return py::float_(node.real);
    case Node::Type::text: return py::bytes(node.text).attr("decode")("utf-8", "surrogateescape");
    case Node::Type::list: {
      py::list list;
      for (const Node& item : node.items) list.append(to_python(item));
      return list;
    }
    case Node::Type::table: {
      py::dict table;
      for (const Node& item : node.items) table[py::str(item.key)] = to_python(item);
      return table;
    }
    default: return py::none();
  }
}

Overrides to_overrides(py::handle settings) {
  const Node table = to_node(settings);
  if (!table.is(Node::Type::table)) refuse("expected a mapping of paths to values, such as {{\"publisher.rate\": 50}}");
  Overrides overrides;
  for (const Node& item : table.items) overrides.push_back({item.key, item});
  return overrides;
}

py::dict to_python(const Table& table) {
  py::dict columns;
  for (const Column& column : table.columns()) {
    const auto* bytes = reinterpret_cast<const char*>(column.numbers.data());
    columns[py::str(column.name)] =
        column.is_text ? py::cast(column.texts) : py::bytes(bytes, column.numbers.size() * sizeof(double));
  }
  return columns;
}

py::list to_python(const std::vector<Caveat>& caveats) {
  py::list texts;
  for (const Caveat& caveat : caveats) texts.append(caveat.text);
  return texts;
}

Execution make_execution(int threads, py::handle progress) {
  return {threads, [progress](std::size_t done, std::size_t total) {
            const py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            if (!progress.is_none()) progress(done, total);
          }};
}

}  // namespace latecomer
