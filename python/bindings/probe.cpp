#include "python/bindings/convert.hpp"
#include "sim/base/quantity.hpp"
#include "sim/random/families.hpp"

namespace latecomer {

void bind_probe(py::module_& core) {
  py::module_ probe = core.def_submodule("probe");
  probe.def("rate", [](py::handle written) { return parse_quantity(to_node(written), Unit::rate); });
  probe.def("seconds", [](py::handle written) { return parse_quantity(to_node(written), Unit::duration); });
  probe.def("draw_delays", [](py::handle written, std::size_t count, std::uint64_t seed) {
    Sampler sampler(parse_distribution(to_node(written), Unit::duration), Stream(seed).branch("probe"));
    std::vector<double> seconds(count);
    for (double& delay : seconds) delay = sampler.value() / 1e9;
    return seconds;
  });
}

}  // namespace latecomer
