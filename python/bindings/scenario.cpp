#include "models/scenario/presets.hpp"
#include "models/scenario/reference.hpp"
#include "python/bindings/convert.hpp"

namespace latecomer {

void bind_scenario(py::module_& module) {
  py::class_<Scenario>(module, "Scenario")
      .def_static("load", [](const std::string& source) { return Scenario::load(source); })
      .def_static("parse", [](std::string_view document,
                              const std::string& origin) { return Scenario::parse(document, origin); })
      .def("with_settings",
           [](const Scenario& scenario, py::handle settings) { return scenario.with(to_overrides(settings)); })
      .def("get", [](const Scenario& scenario, std::string_view path) { return to_python(scenario.written(path)); })
      .def("number", &Scenario::number)
      .def("fit", [](const Scenario& scenario) { return to_python(scenario.fit()); })
      .def("files", &Scenario::files)
      .def("seed", &Scenario::seed)
      .def("to_toml", &Scenario::to_toml)
      .def("explain", [](const Scenario& scenario) { return to_python(scenario.explain()); });
  module.def("presets", [] { return to_python(list_presets()); });
  module.def("settings_reference", settings_reference);
}

}  // namespace latecomer
