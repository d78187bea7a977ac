#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "models/simulate.hpp"
#include "sim/study/parallel.hpp"

namespace latecomer {

namespace py = pybind11;

/// Takes plain data, NumPy values and timedeltas.
Node to_node(py::handle value);
py::object to_python(const Node& node);
/// From a mapping of paths to values.
Overrides to_overrides(py::handle settings);
/// Column names to lists of text, or to the bytes of float64 arrays. `_frames.to_frame` makes that a DataFrame.
py::dict to_python(const Table& table);
py::list to_python(const std::vector<Caveat>& caveats);

/// For work done without the GIL. It stops at Ctrl-C, and calls `progress(done, total)` unless that is None.
/// `progress` must outlive the result.
Execution make_execution(int threads, py::handle progress);

}  // namespace latecomer
