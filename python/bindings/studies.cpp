#include "models/observe/trace_limit.hpp"
#include "models/study/display.hpp"
#include "python/bindings/convert.hpp"

namespace latecomer {
namespace {

/// Ctrl-C becomes the core's own exception, so that a study can keep what has finished.
template <class Call>
void interruptibly(Call call) {
  try {
    call();
  } catch (const py::error_already_set& error) {
    const py::gil_scoped_acquire gil;
    if (error.matches(PyExc_KeyboardInterrupt)) throw Interrupted();
    throw;
  }
}

StudyResult perform_study(const Scenario& scenario, py::handle request, int threads, py::handle progress,
                          const std::string& store, py::handle spread) {
  const Study study{scenario, to_node(request)};
  const Execution plain = make_execution(threads, progress);
  const auto report = [&](std::size_t done, std::size_t total) { interruptibly([&] { plain.progress(done, total); }); };
  Resources resources{store};
  if (!spread.is_none()) {
    resources.spread = [&](std::size_t count, const Resources::MakeTask& make, const Resources::TakeAnswer& take) {
      const py::gil_scoped_acquire gil;
      // Python cannot carry `Interrupted` from the callback back to here.
      const auto take_answer = [&](std::size_t first, const std::string& answer) {
        try {
          take(first, answer);
        } catch (const Interrupted&) {
          PyErr_SetNone(PyExc_KeyboardInterrupt);
          throw py::error_already_set();
        }
      };
      interruptibly([&] { spread(count, py::cpp_function(make), py::cpp_function(take_answer)); });
    };
  }
  try {
    const py::gil_scoped_release released;
    return perform(study, {threads, report}, resources);
  } catch (const Interrupted&) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);
    throw py::error_already_set();
  }
}

py::dict table_named(const StudyResult& result, const std::string& name, int threads, py::handle progress) {
  if (name == "runs") return to_python(result.sweep.runs);
  const Table table = [&] {
    const py::gil_scoped_release released;
    return table_of(result, name, make_execution(threads, progress));
  }();
  return to_python(table);
}

std::string json_of(const StudyResult& result, const std::vector<std::string>& more_tables) {
  std::map<std::string, Table> more;
  for (const std::string& name : more_tables) more[name] = table_of(result, name, make_execution(0, py::none()));
  return to_json(result, more);
}

py::list blocks_of(const StudyResult& result, std::size_t max_rows) {
  py::list blocks;
  for (const Block& block : display(result, {{}, max_rows}))
    blocks.append(py::make_tuple(block.words, to_python(block.table)));
  return blocks;
}

py::dict units_of(const StudyResult& result) {
  constexpr const char* symbols[] = {"", "s", "/s", "B"};
  py::dict units;
  for (const auto& [path, unit] : result.sweep.units) units[py::str(path)] = symbols[static_cast<int>(unit)];
  return units;
}

Table from_records(const Node& records) {
  Table table;
  for (const Node& record : records.items) {
    table.add_row();
    for (const Node& cell : record.items)
      cell.is_number() ? table.set(cell.key, cell.real) : table.set(cell.key, cell.text);
  }
  return table;
}

}  // namespace

void bind_studies(py::module_& core) {
  py::module_ module = core.def_submodule("studies");
  py::class_<StudyResult>(module, "StudyResult")
      .def_readonly("answer", &StudyResult::answer)
      .def_readonly("was_interrupted", &StudyResult::was_interrupted)
      .def("scenario", [](const StudyResult& result) { return result.study.scenario; })
      .def("request", [](const StudyResult& result) { return to_python(result.study.request); })
      .def("solved", [](const StudyResult& result) { return to_python(result.solved); })
      .def("varied", [](const StudyResult& result) { return result.sweep.varied; })
      .def("units", units_of)
      .def("caveats", [](const StudyResult& result) { return to_python(result.sweep.caveats); })
      .def("table", table_named)
      .def("blocks", blocks_of)
      .def("describe", [](const StudyResult& result, const std::vector<std::string>& columns,
                          std::size_t max_rows) { return describe(result, {columns, max_rows}); })
      .def("to_csv", [](const StudyResult& result) { return to_csv(main_table(result)); })
      .def("to_json", json_of)
      .def("pack", [](const StudyResult& result) { return to_python(pack(result)); });
  module.attr("detail_names") = detail_names;
  module.attr("max_runs") = max_study_runs;
  module.def("unpack", [](py::handle packed) { return unpack(to_node(packed)); });
  module.def("require_traceable", require_traceable);
  module.def("perform", perform_study);
  module.def("work_on", work_on, py::call_guard<py::gil_scoped_release>());
  module.def("place", [](const Scenario& scenario, py::handle axes, const Design& design) {
    py::list points;
    for (const Overrides& point : place(read_axes(scenario, to_node(axes)), design))
      points.append(to_python(to_node(point)));
    return points;
  });
  module.def("range_around", [](const Scenario& scenario, const std::string& path, double factor) {
    return to_python(Axis{path, {}, span_around(scenario, path, factor)}.written());
  });
  module.def("records_to_csv", [](py::handle records) { return to_csv(from_records(to_node(records))); });
  module.def("records_to_text", [](py::handle records) { return to_text(from_records(to_node(records))); });
}

}  // namespace latecomer
