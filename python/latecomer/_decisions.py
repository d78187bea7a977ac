"""Studies that answer a decision: whether a change helps, what to set, and which settings matter."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Unpack, cast

from latecomer._core import InputError
from latecomer._results import Comparison, Solution
from latecomer._runs import Options, as_axis, perform
from latecomer._scenario import Scenario, ScenarioLike, load
from latecomer._sensitivity import sensitivity

if TYPE_CHECKING:
    from collections.abc import Iterable

__all__ = ["compare", "sensitivity", "solve"]


def compare(
    scenario: ScenarioLike,
    variants: Mapping[str, Mapping[str, object] | ScenarioLike],
    **options: Unpack[Options],
) -> Comparison:
    """Measure what each variant changes, by runs that share their random numbers with the scenario's.

    `variants` gives each name the settings to change, as in `{"serial": {"consumer.concurrency": 1}}`, or a whole other
    scenario. A preset's name stands for that service under the scenario's own load and handlers. The options are
    those of `sweep`.
    """
    if not isinstance(variants, Mapping):
        raise InputError('variants have names, as in {"serial": {"consumer.concurrency": 1}}')
    listed: list[dict[str, object]] = []
    for name, variant in variants.items():
        if isinstance(variant, Scenario | str | os.PathLike):
            other = load(variant)
            is_preset = other is not variant and not other._core.files()
            listed.append({"name": str(name), "scenario": other.to_toml(), "is_preset": is_preset, "settings": {}})
        elif isinstance(variant, Mapping):
            listed.append({"name": str(name), "settings": variant})
        else:
            raise InputError(f'give each variant a name, as in {{"mine": {{"{name}": {variant!r}}}}}')
    return cast(Comparison, perform(scenario, {"command": "compare", "variants": listed}, options))


def solve(
    scenario: ScenarioLike,
    settings: str | Iterable[str] | Mapping[str, object],
    targets: str | Iterable[str] = (),
    *,
    between: tuple[object, object] | None = None,
    minimize: str | None = None,
    maximize: str | None = None,
    **options: Unpack[Options],
) -> Solution:
    """Find the value of a setting at which the targets are just met, or the best values of several.

    Args:
        scenario: A `Scenario`, a preset's name or a path.
        settings: A path, or several. A mapping gives each a range `(low, high)`, a list of values to choose from, or
            None to look outward from the scenario's value.
        targets: Bounds on the means of figures, such as `"reordered_pct <= 1"`.
        between: The range, where `settings` is not a mapping.
        minimize: A figure or one of the settings, to make as low as the targets allow.
        maximize: Or as high.
        **options: As for `sweep`.

    """
    if not isinstance(settings, Mapping):
        paths = [settings] if isinstance(settings, str) else settings
        settings = dict.fromkeys(paths, None if between is None else tuple(between))
    elif between is not None:
        raise InputError("give the ranges in the mapping or as between=, not both")
    request = {
        "command": "solve",
        "for": {path: as_axis(values) for path, values in settings.items()},
        "targets": [targets] if isinstance(targets, str) else targets,
        "minimize": minimize,
        "maximize": maximize,
    }
    return cast(Solution, perform(scenario, request, options))
