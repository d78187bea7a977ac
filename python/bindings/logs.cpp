#include "python/bindings/logs.hpp"

#include "models/logs/reader.hpp"
#include "models/logs/tallies.hpp"
#include "python/bindings/arrow.hpp"
#include "sim/base/error.hpp"

namespace latecomer {
namespace {

/// Returns false if the reader has started over.
bool read_stream(LogReader& reader, py::handle path, const py::capsule& capsule, const std::vector<int>& types) {
  ArrowArrayStream& stream = *capsule.get_pointer<ArrowArrayStream>();
  std::vector<Cell> cells(types.size());
  reader.begin_file(to_node(path).text);
  const py::gil_scoped_release released;
  for (ArrowBatches batches(stream); batches.next();) {
    for (std::int64_t row = 0; row < batches.num_rows(); ++row) {
      for (std::size_t column = 0; column < cells.size(); ++column)
        cells[column] = batches.cell(column, row, static_cast<Cell::Type>(types[column]));
      reader.add_row(cells);
    }
    if (reader.must_start_over()) return false;
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
  return true;
}

void extend(Analysis& analysis, std::vector<Observation> runs) {
  std::move(runs.begin(), runs.end(), std::back_inserter(analysis.observations));
}

}  // namespace

void bind_logs(py::module_& core) {
  py::module_ module = core.def_submodule("logs");
  py::register_exception<ArrowError>(module, "StreamError");
  py::class_<Extras>(module, "Extras")
      .def(py::init([](py::handle settings) { return Extras(to_overrides(settings)); }))
      .def("wants_sizes", [](const Extras& extras) { return contains(extras.rfc.metrics, "rfc4737"); });
  py::class_<LogReader>(module, "Reader")
      .def(py::init([](py::handle plan, py::handle zone_offset) {
             return std::make_unique<LogReader>(to_node(plan),
                                                [zone_offset](const std::string& zone, std::int64_t local) {
                                                  const py::gil_scoped_acquire gil;
                                                  return zone_offset(zone, local).cast<std::int64_t>();
                                                });
           }),
           py::keep_alive<1, 3>())
      .def("read", read_stream);
  py::class_<Analysis>(module, "Analysis")
      .def(py::init<>())
      .def("add_log",
           [](Analysis& analysis, LogReader& reader, const Extras& extras) {
             const py::gil_scoped_release released;
             reader.finish(analysis, extras);
           })
      .def("add_state_dump", [](Analysis& analysis, const std::string& document,
                                const std::string& origin) { extend(analysis, parse_state_dump(document, origin)); })
      .def("add_counts",
           [](Analysis& analysis, const std::vector<std::string>& header,
              const std::vector<std::vector<std::string>>& rows, const std::string& decimal, char usual_decimal,
              const std::string& origin) {
             extend(analysis, parse_counts(header, rows, {decimal, "", usual_decimal}, origin));
           })
      .def("finish",
           [](Analysis& analysis, py::handle files, py::handle notes) {
             for (const Node& note : to_node(notes).items) analysis.caveats.push_back({note.text, note.text});
             for (const Node& file : to_node(files).items) analysis.files.push_back(file.text);
             analysis.gather_caveats();
           })
      .def("columns", [](const Analysis& analysis) { return to_python(analysis.columns); })
      .def("caveats", [](const Analysis& analysis) { return to_python(analysis.caveats); })
      .def("runs", [](const Analysis& analysis) { return to_python(analysis.runs()); })
      .def("detail", [](const Analysis& analysis, const std::string& name) { return to_python(analysis.detail(name)); })
      .def("history",
           [](const Analysis& analysis, std::size_t index) { return analysis.observations.at(index).history; })
      .def("names",
           [](const Analysis& analysis) {
             std::vector<std::string> names;
             for (const Observation& observation : analysis.observations) names.push_back(observation.name);
             return names;
           })
      .def("only",
           [](const Analysis& analysis, std::size_t index) {
             Analysis one{{analysis.observations.at(index)}, analysis.columns, analysis.files, {}};
             one.gather_caveats();
             return one;
           })
      .def("replay", [](const Analysis& analysis, const Scenario& scenario) { return replaying(scenario, analysis); })
      .def("to_csv", [](const Analysis& analysis) { return to_csv(analysis.runs()); })
      .def("describe", &Analysis::describe);
}

}  // namespace latecomer
