#include <algorithm>
#include <numeric>

#include "models/study/study.hpp"
#include "models/study/summary.hpp"

namespace latecomer {
namespace {

constexpr int document_format = 1;

/// A block at a time, since records take many times the memory of their text.
void append_records(std::string& json, std::string_view name, const Table& table) {
  constexpr std::size_t block = 1000;
  json += text(",\"{}\":[", name);
  for (std::size_t first = 0; first < table.num_rows(); first += block) {
    std::vector<std::size_t> rows(std::min(block, table.num_rows() - first));
    std::iota(rows.begin(), rows.end(), first);
    const std::string records = to_json(to_records(pick_rows(table, rows)));
    json.append(first > 0 ? "," : "").append(records, 1, records.size() - 2);
  }
  json += ']';
}

Node pack_table(const Table& table) {
  Node columns = Node::table();
  for (const Column& column : table.columns())
    columns.set(column.name, column.is_text ? Node::list(column.texts) : Node(pack_numbers(column.numbers)));
  return columns;
}

Table unpack_table(const Node& columns) {
  Table table;
  for (const Node& cells : columns.items) {
    Column column{cells.key, cells.is(Node::Type::list), unpack_numbers(cells.text), {}};
    for (const Node& cell : cells.items) column.texts.push_back(cell.text);
    table.add_column(std::move(column));
  }
  return table;
}

}  // namespace

std::string to_json(const StudyResult& result, const std::map<std::string, Table>& more) {
  const Study& study = result.study;
  Node caveats = Node::list();
  for (const Caveat& caveat : result.sweep.caveats) caveats.items.emplace_back(caveat.text);
  Node head = Node::table().set("format", document_format).set("release", version());
  head.set("seed", static_cast<std::int64_t>(study.scenario.seed())).set("scenario", study.scenario.to_toml());
  head.set("study", study.request).set("caveats", caveats);
  if (result.was_interrupted) head.set("interrupted", true);
  if (study.command() == "solve")
    head.set("answer", result.answer).set("solution", to_records(result.solution).items[0]);
  std::string json = to_json(head);
  json.pop_back();
  if (study.command() == "compare") append_records(json, "differences", paired_differences(result.sweep));
  append_records(json, "runs", result.sweep.runs);
  for (const auto& [name, table] : more) {
    if (!contains({"runs", "differences", "solution"}, name)) append_records(json, name, table);
  }
  return json + "}\n";
}

Node pack(const StudyResult& result) {
  const SweepResult& sweep = result.sweep;
  Node units = Node::table();
  for (const auto& [path, unit] : sweep.units) units.set(path, static_cast<int>(unit));
  Node caveats = Node::table();
  for (const Caveat& caveat : sweep.caveats) caveats.set(caveat.topic, caveat.text);
  Node packed = Node::table();
  packed.set("scenario", result.study.scenario.to_toml()).set("request", result.study.request);
  packed.set("varied", Node::list(sweep.varied)).set("units", units).set("caveats", caveats);
  packed.set("runs", pack_table(sweep.runs)).set("point_of_row", pack_numbers(sweep.point_of_row));
  packed.set("answer", result.answer).set("solution", pack_table(result.solution)).set("solved", result.solved);
  packed.set("was_interrupted", result.was_interrupted);
  return packed;
}

StudyResult unpack(const Node& packed) {
  StudyResult result{{Scenario::parse(packed["scenario"].text, "scenario"), packed["request"]}};
  SweepResult& sweep = result.sweep;
  for (const Node& name : packed["varied"].items) sweep.varied.push_back(name.text);
  for (const Node& unit : packed["units"].items) sweep.units[unit.key] = static_cast<Unit>(unit.integer);
  for (const Node& caveat : packed["caveats"].items) sweep.caveats.push_back({caveat.key, caveat.text});
  sweep.runs = unpack_table(packed["runs"]);
  sweep.point_of_row = unpack_numbers(packed["point_of_row"].text);
  result.answer = packed["answer"].text;
  result.solution = unpack_table(packed["solution"]);
  result.solved = packed["solved"];
  result.was_interrupted = packed["was_interrupted"].integer != 0;
  return result;
}

}  // namespace latecomer
