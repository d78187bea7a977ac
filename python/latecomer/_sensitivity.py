"""Which settings drive a figure, by SALib's designs and indices."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from latecomer._core import InputError, studies
from latecomer._runs import Options, as_axis, sweep
from latecomer._scenario import Scenario, ScenarioLike, load

if TYPE_CHECKING:
    from collections.abc import Iterable

    import pandas as pd
    from numpy.typing import NDArray

    from latecomer._results import Result

_DEFAULT_SAMPLES = {"morris": 10, "sobol": 64}
_MAX_SAMPLES = 65_536
_MEANINGS = {
    "morris": "effect is the mean change in {} from one end of a setting's range to the other",
    "sobol": "effect is the share of the variance of {} that involves a setting",
}


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivity:
    """Settings ranked by their effect on a figure. `result` is the sweep behind the ranking."""

    ranking: pd.DataFrame
    metric: str
    method: str
    result: Result

    @property
    def caveats(self) -> list[str]:
        """What to know before trusting the runs."""
        return self.result.caveats

    @property
    def answer(self) -> str:
        """The ranking in a sentence."""
        first, others = self.ranking.iloc[0], self.ranking.iloc[1:]
        if first["effect"] == 0:
            return f"None of these settings moves {self.metric}."
        rivals = others["setting"][others["effect"] + others["margin"] >= first["effect"] - first["margin"]]
        doubt = f", though not clearly more than {', '.join(rivals)}" if len(rivals) else ""
        return f"{first['setting']} drives {self.metric} most{doubt}."

    def plot(self, **options: Any) -> Any:
        """Draw the ranking, and return the axes."""
        from latecomer import plots

        return plots.ranking(self, **options)

    def to_csv(self) -> str:
        """Return what `--format csv` prints."""
        return studies.records_to_csv(self.ranking.to_dict("records"))

    def describe(self) -> str:
        """Return the table for people."""
        return f"{self.answer}\n\n{studies.records_to_text(self.ranking.to_dict('records'))}\n{self._key()}\n"

    def _key(self) -> str:
        return f"The {_MEANINGS[self.method].format(self.metric)}; margin is half its 95% interval."

    def __repr__(self) -> str:
        return "".join(f"note: {caveat}\n" for caveat in self.caveats) + self.describe().rstrip("\n")

    def _repr_html_(self) -> str:
        from latecomer._html import show

        cells = {
            str(name): [f"{cell:.4g}" if isinstance(cell, float) else cell for cell in column]
            for name, column in self.ranking.items()
        }
        return show(self.caveats, [(self.answer, cells), (self._key(), {})], self.result.seed, self.result.release)


def _rates_and_delays(scenario: Scenario) -> list[str]:
    paths = []
    for path in scenario.explain()["setting"]:
        if path.startswith("variation."):
            continue
        written = scenario[path]
        if isinstance(written, dict) and "dist" in written:
            # A percentile cannot be halved or doubled where it would pass another.
            is_narrow = "p99" in written and scenario.number(f"{path}.p99") < 4 * scenario.number(f"{path}.median")
            if written["dist"] != "percentiles" and not is_narrow:
                paths += [f"{path}.{name}" for name in ("median", "p50", "mean", "sigma", "p99") if name in written]
        elif path.endswith((".rate", "latency", ".service_time", "batch.max_delay")):
            paths.append(path)
    return [path for path in paths if 0 < scenario.number(path) < math.inf]


def _responses(result: Result, metric: str, num_points: int) -> NDArray[Any]:
    consumer, _, figure = metric.rpartition(".")
    rows = result.summary[result.summary["consumer"] == consumer] if consumer else result.summary
    if rows.empty or len(rows) % num_points:
        raise InputError(f"{metric} needs the same consumers at every point; name one, as in CONSUMER.{figure}")
    values: NDArray[Any] = rows[figure].to_numpy().reshape(num_points, -1).mean(axis=1)
    if missing := sum(not math.isfinite(value) for value in values):
        reason = result.caveats[0] if "error" in rows else ""
        raise InputError(f"{metric} is undefined at {missing} of {num_points} points; narrow the ranges. {reason}")
    return values


def sensitivity(
    scenario: ScenarioLike,
    settings: Iterable[str] | Mapping[str, object] | None = None,
    metric: str = "reordered_pct",
    *,
    method: str = "morris",
    samples: int | None = None,
    **options: Unpack[Options],
) -> Sensitivity:
    """Rank settings by how much they move a figure. Needs the `sensitivity` extra.

    Args:
        scenario: A `Scenario`, a preset's name or a path.
        settings: Each path's range, `(low, high)` or text such as `"1..1000:log"`. A bare path goes from half to
            twice its value. By default, the scenario's rates and delays.
        metric: The figure; its mean over the consumers, unless written `CONSUMER.FIGURE`.
        method: `"morris"` takes `samples` × (settings + 1) points; `"sobol"` takes `samples` × (settings + 2).
        samples: 10 for Morris and 64 for Sobol, by default.
        **options: As for `sweep`.

    """
    if method not in _DEFAULT_SAMPLES:
        raise InputError(f"method is morris or sobol, not {method!r}")
    samples = _DEFAULT_SAMPLES[method] if samples is None else samples
    if not 2 <= samples <= _MAX_SAMPLES or samples != int(samples):
        raise InputError(f"samples must be a whole number from 2 to {_MAX_SAMPLES}")
    loaded = load(scenario) if options.get("seed") is None else load(scenario).set({"seed": options["seed"]})
    if not isinstance(settings, Mapping) or not settings:
        settings = dict.fromkeys(
            [settings] if isinstance(settings, str) else list(settings or _rates_and_delays(loaded))
        )
    if len(settings) < 2:
        raise InputError("a ranking needs at least two settings; for one, use sweep")
    axes = {
        path: studies.range_around(loaded._core, path, 2) if given is None else as_axis(given)
        for path, given in settings.items()
    }
    lows, highs = studies.place(loaded._core, axes, [[0] * len(axes), [1] * len(axes)])
    # Two runs show a misspelt figure, or a store that cannot be used, before the whole design has been paid for.
    sweep(loaded, [lows, highs], replications=1, store=options.get("store")).describe(metric.rpartition(".")[2])

    # Last, since it takes seconds.
    import pandas as pd

    try:
        from SALib.analyze import morris, sobol
        from SALib.sample import morris as morris_design
        from SALib.sample import sobol as sobol_design
    except ImportError as error:
        raise InputError("sensitivity needs SALib: pip install 'latecomer[sensitivity]'") from error
    problem = {"num_vars": len(axes), "names": list(axes), "bounds": [[0, 1]] * len(axes)}
    seed = loaded._core.seed() % 2**31 + 1  # SALib takes 0 for no seed.
    if method == "morris":
        design = morris_design.sample(problem, int(samples), seed=seed)
    else:
        design = sobol_design.sample(problem, int(samples), calc_second_order=False, seed=seed)
    result = sweep(loaded, studies.place(loaded._core, axes, design.tolist()), **options)
    responses = _responses(result, metric, len(design))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A figure that never moves has no variance to divide by.
        if method == "morris":
            indices = morris.analyze(problem, design, responses, seed=seed)
            names = {"effect": "mu_star", "margin": "mu_star_conf", "signed_effect": "mu", "spread": "sigma"}
        else:
            indices = sobol.analyze(problem, responses, calc_second_order=False, seed=seed)
            names = {"effect": "ST", "margin": "ST_conf", "alone": "S1", "alone_margin": "S1_conf"}
    ranking = pd.DataFrame(
        {
            "setting": list(axes),
            "range": [f"{_shorten(lows[path])}..{_shorten(highs[path])}" for path in axes],
            # NumPy's last digits depend on the CPU.
            **{ours: [float(f"{value:.6g}") for value in indices[theirs]] for ours, theirs in names.items()},
        }
    )
    return Sensitivity(
        ranking.fillna(0.0).sort_values("effect", ascending=False, kind="stable", ignore_index=True),
        metric,
        method,
        result,
    )


def _shorten(value: object) -> str:
    return re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.4g}", str(value))
