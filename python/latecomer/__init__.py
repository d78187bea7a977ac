"""Predicts how out of order, duplicated and late messages will be, and what to set."""

from importlib import import_module

from latecomer._core import InputError as InputError
from latecomer._core import version

__version__: str = version

# Importing `typing` or the modules below would slow the start of every command.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from latecomer import plots as plots
    from latecomer._calibration import Calibration as Calibration
    from latecomer._calibration import calibrate as calibrate
    from latecomer._calibration import simulator as simulator
    from latecomer._decisions import compare as compare
    from latecomer._decisions import sensitivity as sensitivity
    from latecomer._decisions import solve as solve
    from latecomer._importing import import_config as import_config
    from latecomer._logs import Log as Log
    from latecomer._logs import analyze as analyze
    from latecomer._probe import Probe as Probe
    from latecomer._probe import probe as probe
    from latecomer._reports import rerun as rerun
    from latecomer._results import Comparison as Comparison
    from latecomer._results import Result as Result
    from latecomer._results import Solution as Solution
    from latecomer._runs import run as run
    from latecomer._runs import sweep as sweep
    from latecomer._scenario import Scenario as Scenario
    from latecomer._scenario import load as load
    from latecomer._scenario import presets as presets
else:
    _HOMES = {
        "_calibration": ("Calibration", "calibrate", "simulator"),
        "_decisions": ("compare", "sensitivity", "solve"),
        "_importing": ("import_config",),
        "_logs": ("Log", "analyze"),
        "_probe": ("Probe", "probe"),
        "_reports": ("rerun",),
        "_results": ("Comparison", "Result", "Solution"),
        "_runs": ("run", "sweep"),
        "_scenario": ("Scenario", "load", "presets"),
    }
    __all__ = ["InputError", "plots"]
    __all__ += [name for names in _HOMES.values() for name in names]

    def __getattr__(name: str) -> object:
        if name == "plots":
            return import_module("latecomer.plots")
        for home, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"latecomer.{home}"), name))
        raise AttributeError(f"module 'latecomer' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted([*__all__, "__version__"])
