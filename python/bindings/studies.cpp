#include "models/study/sweep.hpp"
#include "python/bindings/convert.hpp"

namespace latecomer {

void bind_studies(py::module_& core) {
  py::module_ module = core.def_submodule("studies");
  py::class_<SweepResult>(module, "SweepResult")
      .def_readonly("varied", &SweepResult::varied)
      .def("runs", [](const SweepResult& result) { return to_python(result.runs); })
      .def("summary", [](const SweepResult& result) { return to_python(summarize(result)); })
      .def("caveats", [](const SweepResult& result) { return to_python(result.caveats); })
      .def("detail",
           [](const SweepResult& result, const std::string& name) { return to_python(result.details.at(name)); })
      .def("to_csv", [](const SweepResult& result) { return to_csv(result.runs); })
      .def("describe", [](const SweepResult& result) { return describe(result); });
  module.def("sweep", [](const Scenario& scenario, py::handle varied, int replications,
                         const std::vector<std::string>& details, int threads, py::handle progress) {
    std::vector<Axis> axes;
    for (const Override& axis : to_overrides(varied)) axes.push_back({axis.path, axis.value.items});
    const SweepPlan plan{scenario, grid(axes), replications, details};
    const py::gil_scoped_release released;
    return sweep(plan, make_execution(threads, progress));
  });
}

}  // namespace latecomer
