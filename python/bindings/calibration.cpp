#include "models/calibration/calibrate.hpp"
#include "python/bindings/convert.hpp"
#include "python/bindings/logs.hpp"

namespace latecomer {
namespace {

/// `data` holds pairs of a `Log` and the settings that its runs had.
CalibrationPlan read_plan(const Scenario& scenario, const py::list& data, const Node& options) {
  CalibrationPlan plan{scenario};
  for (const py::handle item : data) {
    const auto pair = item.cast<py::tuple>();
    const Analysis& analysis = analysis_of(pair[0]);
    plan.files.insert(plan.files.end(), analysis.files.begin(), analysis.files.end());
    for (Observation observation : analysis.observations) {
      for (const Override& own : to_overrides(pair[1])) observation.conditions.set(own.path, own.value);
      plan.observations.push_back(std::move(observation));
    }
  }
  for (const Node& item : options["fit"].items) plan.wanted.push_back({item["path"].text, item["bounds"]});
  for (const Node& item : options["hold_out"].items) plan.held_out.push_back(item.text);
  plan.rules = options["when"];
  plan.leave_one_out = options["leave_one_out"].text;
  plan.effort = {static_cast<std::size_t>(options["members"].integer),
                 static_cast<std::size_t>(options["rounds"].integer)};
  return plan;
}

}  // namespace

void bind_calibration(py::module_& core) {
  py::module_ module = core.def_submodule("calibration");
  module.def("calibrate", [](const Scenario& scenario, const py::list& data, py::handle options,
                             py::handle run_elsewhere, int threads, py::handle progress) {
    CalibrationPlan plan = read_plan(scenario, data, to_node(options));
    if (!run_elsewhere.is_none()) {
      plan.run_elsewhere = [run_elsewhere](const CalibrationTrials& trials) {
        const py::gil_scoped_acquire acquired;
        return to_rows(to_node(run_elsewhere(to_python(trials.to_node()))));
      };
    }
    const Calibration result = [&] {
      const py::gil_scoped_release released;
      return calibrate(plan, make_execution(threads, progress));
    }();
    return py::dict(py::arg("scenario") = result.scenario, py::arg("comparison") = to_python(result.comparison),
                    py::arg("left_out") = to_python(result.left_out),
                    py::arg("parameters") = to_python(result.parameters), py::arg("verdict") = result.verdict,
                    py::arg("caveats") = to_python(result.caveats), py::arg("report") = describe(result));
  });
  module.def("run_trials", [](py::handle written) {
    const CalibrationTrials trials = CalibrationTrials::from_node(to_node(written));
    const py::gil_scoped_release released;
    return run_trials(trials, {1, {}});
  });
  module.def("simulate_sets",
             [](const Scenario& scenario, const std::vector<std::string>& paths, const std::vector<Numbers>& sets,
                const std::vector<std::string>& columns, int threads) {
               const py::none no_progress;
               const py::gil_scoped_release released;
               return simulate_sets(scenario, paths, sets, columns, make_execution(threads, no_progress));
             });
}

}  // namespace latecomer
