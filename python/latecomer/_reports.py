"""Self-contained HTML reports, and checking that a saved result can be made again."""

from __future__ import annotations

import base64
import io
import json
import os
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from latecomer import _core
from latecomer._core import InputError, studies
from latecomer._html import show
from latecomer._runs import Options, perform
from latecomer._scenario import Scenario

if TYPE_CHECKING:
    from collections.abc import Callable

    from latecomer._results import Result

_FORMAT = 1
_MAX_BYTES = 2_000_000_000
_OPENING_BYTES = 4096
_LINES_REPORTED = 500
_DATA_TAG = '<script type="application/json" id="latecomer-result">'
_TITLES = {"run": "A simulated run", "sweep": "A sweep", "compare": "A comparison", "solve": "What to set"}
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; max-width: 78em; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.6em } h2 { font-size: 1.15em; margin-top: 1.8em } img { max-width: 100% }
table { border-collapse: collapse; margin: .8em 0; font-size: .9em; font-variant-numeric: tabular-nums }
th, td { padding: .2em .7em; border-bottom: 1px solid #e2e2e2 } thead th { border-bottom: 1px solid #555 }
pre { background: #f5f5f5; padding: .8em; overflow-x: auto } summary { cursor: pointer }
"""


def render(draw: Callable[..., object], kind: str) -> bytes:
    """Return the file of what `draw(ax=...)` draws. It opens no window, and holds no date."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.6), dpi=150, layout="constrained")
    draw(ax=figure.subplots())
    picture = io.BytesIO()
    with rc_context({"svg.hashsalt": "latecomer"}):
        figure.savefig(picture, format=kind, metadata={"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind))
    return picture.getvalue()


def _picture(draw: Callable[..., object], description: str) -> str:
    try:
        encoded = base64.b64encode(render(draw, "svg")).decode()
    except InputError as error:
        return f"<p>{description} cannot be drawn: {escape(str(error))}.</p>"
    return f'<p><img alt="{description}" src="data:image/svg+xml;base64,{encoded}"></p>'


def write_report(result: Result) -> str:
    """Return one page with the caveats, the figures, plots, and all that `rerun` needs."""
    from latecomer import plots

    request = result._core.request()
    title = _TITLES[request["command"]]
    pictures = _picture(result.plot, "The main plot")
    if not result.varied:
        pictures += _picture(lambda ax: plots.timeline(result, ax=ax), "The timeline")
    asked = json.dumps(request, indent=2, ensure_ascii=False)
    data = result.to_json().replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>latecomer: {title.lower()}</title><style>{_STYLE}</style></head><body>
<h1>{title}</h1>
{show(result.caveats, result._core.blocks(_LINES_REPORTED), result.seed, result.release)}
{pictures}
<h2>To reproduce it</h2>
<p>This page holds the scenario and every run. <code>latecomer rerun THIS_FILE</code> makes the runs again, and confirms
that the numbers match.</p>
<details><summary>What was asked</summary><pre>{escape(asked)}</pre></details>
<details><summary>The scenario</summary><pre>{escape(result.scenario.to_toml())}</pre></details>
{_DATA_TAG}{data}</script>
</body></html>
"""


@dataclass(frozen=True, repr=False)
class Rerun:
    """Whether a saved result came out the same. It is true if so, and `result` is the new one."""

    matches: bool
    verdict: str
    result: Result

    def __bool__(self) -> bool:
        return self.matches

    def __repr__(self) -> str:
        return self.verdict


def _read_saved(path: str) -> dict[str, Any]:
    wanted = "give the output of --format json or --report, or a result saved as .json or .html"
    try:
        if Path(path).stat().st_size > _MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of 2 GB")
        with Path(path).open("rb") as file:
            content = file.read(_OPENING_BYTES)
            # A device such as /dev/zero has no size and no end.
            content += file.read() if b"{" in content or b"<" in content else b""
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    embedded = re.search(re.escape(_DATA_TAG.encode()) + b"([^<]*)</script>", content)
    try:
        saved = json.loads(embedded[1] if embedded else content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} does not hold a whole result; {wanted}") from error
    kinds = {"scenario": str, "study": dict, "runs": list, "release": str}
    if not isinstance(saved, dict) or not all(isinstance(saved.get(name), kind) for name, kind in kinds.items()):
        raise InputError(f"{path} does not hold the scenario and the runs; {wanted}")
    if saved.get("format") != _FORMAT:
        raise InputError(
            f"{path} has format {saved.get('format')}, and this release reads {_FORMAT}; upgrade latecomer"
        )
    if saved.get("interrupted"):
        raise InputError(f"{path} is of a study that was interrupted, so it cannot come out the same")
    return saved


def _first_difference(saved: Any, fresh: Any, place: str) -> str | None:
    if saved == fresh:
        return None
    if isinstance(saved, dict) and isinstance(fresh, dict):
        pairs = [(saved.get(name), fresh.get(name), f"{place}.{name}") for name in {**saved, **fresh}]
    elif isinstance(saved, list) and isinstance(fresh, list):
        if len(saved) != len(fresh):
            return f"{place} had {len(saved)} rows, and now has {len(fresh)}"
        pairs = [(old, new, f"{place}[{index}]") for index, (old, new) in enumerate(zip(saved, fresh, strict=True))]
    else:
        return f"{place} was {saved!r:.80}, and is now {fresh!r:.80}"
    return next(filter(None, (_first_difference(*pair) for pair in pairs)), None)


def rerun(path: str | os.PathLike[str], **options: Unpack[Options]) -> Rerun:
    """Repeat the study in a saved `.json` result or `.html` report, and compare every number.

    The options are `threads`, `executor` and `progress`.
    """
    saved = _read_saved(os.fspath(path))
    result = perform(Scenario.from_toml(saved["scenario"]), saved["study"], options)
    fresh = json.loads(result._core.to_json([name for name in ("summary", *studies.detail_names) if name in saved]))
    compared = [name for name in fresh if name not in ("release", "scenario", "study", "caveats", "answer")]
    difference = next(filter(None, (_first_difference(saved.get(name), fresh[name], name) for name in compared)), None)
    if difference is None:
        return Rerun(True, f"The numbers match: all {len(fresh['runs'])} rows came out the same.", result)
    hint = f" It was made by release {saved['release']}, and this is {_core.version}."
    return Rerun(False, f"The numbers differ: {difference}.{hint if saved['release'] != _core.version else ''}", result)
