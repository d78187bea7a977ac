"""The parts of the study commands that need Python. The command line calls these with plain data."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from latecomer import _core, plots
from latecomer._core import InputError
from latecomer._executors import connect
from latecomer._reports import render, rerun
from latecomer._results import unpack
from latecomer._runs import perform
from latecomer._scenario import Scenario
from latecomer._sensitivity import sensitivity


def check_plot(path: str) -> str:
    """Return the kind of picture that a file's name asks for."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if path and kind not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise InputError(f"cannot draw {path}: the name must end in .png, .svg, .pdf or .jpg")
    return kind


def save_pictures(
    packed: dict[str, Any], plot: str, report: str, show: str, figures: list[str], inputs: list[str]
) -> None:
    """Write the files of --plot and --report."""
    result = unpack(packed)
    if report:
        _core.write_file(report, result.to_html(), inputs)
    if plot:
        of_table = getattr(plots, {"trace": "overtaking"}.get(show, show), None) if show != "differences" else None
        draw = partial(of_table, result) if of_table else partial(result.plot, figures[0] if figures else None)
        _core.write_file(plot, render(draw, check_plot(plot)), inputs)


def perform_on_cluster(scenario: str, request: dict[str, Any], address: str, store: str, threads: int) -> object:
    """Carry out a study with --scheduler."""
    with connect(address) as executor:
        try:
            result = perform(
                Scenario.from_toml(scenario), request, {"executor": executor, "store": store, "threads": threads}
            )
        except KeyboardInterrupt as interrupt:
            if "result" not in vars(interrupt):
                raise
            result = vars(interrupt)["result"]
    return result._core.pack()


def check_saved(path: str, threads: int, address: str) -> dict[str, object]:
    """Carry out `latecomer rerun`."""
    with connect(address) as executor:
        checked = rerun(path, threads=threads, executor=executor)
    return {"matches": checked.matches, "verdict": checked.verdict}


def rank_settings(
    scenario: str, inputs: list[str], address: str, output_format: str, plot: str, **arguments: Any
) -> dict[str, object]:
    """Carry out `latecomer sensitivity`."""
    if arguments["store"]:
        _core.check_output(arguments["store"], inputs)
    if plot:
        check_plot(plot)
        _core.check_output(plot, [*inputs, arguments["store"]])
    with connect(address) as executor:
        ranked = sensitivity(Scenario.from_toml(scenario), executor=executor, **arguments)
    if plot:
        _core.write_file(plot, render(ranked.plot, check_plot(plot)), [*inputs, arguments["store"]])
    if output_format != "json":
        return {"caveats": ranked.caveats, "text": ranked.to_csv() if output_format == "csv" else ranked.describe()}
    document = json.loads(ranked.result.to_json())
    document |= {"metric": ranked.metric, "method": ranked.method, "answer": ranked.answer}
    document["ranking"] = ranked.ranking.to_dict("records")
    return {"caveats": ranked.caveats, "text": json.dumps(document, separators=(",", ":"), ensure_ascii=False) + "\n"}
