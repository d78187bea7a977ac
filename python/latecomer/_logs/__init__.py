"""Measuring real logs with the simulator's own metrics."""

import os
from collections.abc import Mapping
from typing import Any

from latecomer._core import InputError, logs
from latecomer._logs.log import Log as Log
from latecomer._logs.reading import Reading

_CHOICES = {
    "time_unit": ("s", "ms", "us", "ns", "d"),
    "date_order": ("dmy", "mdy"),
    "decimal": (".", ","),
    "rows": ("oldest-first", "newest-first"),
    "numbered_per": ("log", "source", "key"),
    "bad_rows": ("refuse", "skip"),
}


def _input_of(data: Any) -> Any:
    if isinstance(data, str | bytes | os.PathLike):
        return os.fsdecode(data)
    frame = data.to_pandas() if hasattr(data, "to_pandas") else data
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return frame
    raise InputError(f"a log is a path or a DataFrame, or a list of these; not a {type(data).__name__}")


def analyze(
    data: Any,
    *,
    sequence: str | None = None,
    sent: str | None = None,
    published: str | None = None,
    received: str | None = None,
    finished: str | None = None,
    id: str | None = None,
    key: str | None = None,
    source: str | None = None,
    size: str | None = None,
    by: str | None = None,
    where: Mapping[str, object] | None = None,
    first: int | None = None,
    since: object = None,
    until: object = None,
    time_unit: str | None = None,
    time_zone: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    rows: str | None = None,
    numbered_per: str | None = None,
    bad_rows: str | None = None,
    settings: Mapping[str, object] | None = None,
    separate: bool = False,
) -> Log:
    """Measure a real log as a simulation is measured.

    Columns with obvious names are found unaided, and `"none"` turns one off. A nested field is `attributes.user_id`.

    Args:
        data: A DataFrame, a file (CSV, JSON, logfmt, Parquet, gzip; also a state dump or a table of counts), a folder
            or a pattern; or a list of these, which are the shards of one log.
        sequence: The column of sequence numbers. It is not looked for if `sent` or `published` is named.
        sent: Send times, on the publisher's clock.
        published: The broker's stamps, which miss reordering on the way in.
        received: Receive times. Without them, the rows are in the order received.
        finished: When each handler finished.
        id: What is the same for all copies of a message. It never implies order.
        key: Keys, for order within each.
        source: Publishers, for order within each.
        size: Sizes in bytes, for RFC 4737's byte offset.
        by: A column whose values are separate runs or subscriptions.
        where: Keep only the rows with these values, as in `{"msg": "received*"}`; `*` stands for any text.
        first: The first sequence number sent, so that loss at the start counts.
        since: Keep the messages sent at or after this time.
        until: Keep the messages sent before this time.
        time_unit: Of times that are plain numbers: "s", "ms", "us", "ns", or "d" for a spreadsheet's days.
        time_zone: Of times that name none, such as "Europe/Berlin"; UTC by default.
        date_order: "dmy" or "mdy", where the dates do not show it.
        decimal: "." or ",", where the numbers do not show it.
        encoding: Of text files; UTF-8 by default.
        rows: "newest-first", for such a log with no receive times.
        numbered_per: What sequence numbers count within: "log", "source" or "key". By default, as they show.
        bad_rows: "skip" leaves out and counts the rows that cannot be read; by default they are refused.
        settings: More to measure, as in a scenario: `{"metrics": ["rfc4737", "rfc5236"]}`, or handler strategies.
        separate: Take each item of a list as a log of its own.

    Raises:
        InputError: The log cannot be read, or has two readings. The message names the cause.

    """
    arguments = dict(locals())
    options = {
        name: str(value)
        for name, value in arguments.items()
        if value is not None and name not in ("data", "where", "settings", "separate")
    }
    for name, choices in _CHOICES.items():
        if name in options and options[name] not in choices:
            raise InputError(f'{name} must be one of {" ".join(choices)}; not "{options[name]}"')
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(f'there is no encoding "{encoding}"') from None
    inputs = [_input_of(each) for each in (data if isinstance(data, list | tuple) else [data])]
    if not inputs:
        raise InputError("there is no log to analyze")
    if not isinstance(where or {}, Mapping):
        raise InputError('where takes columns and their values, as in {"msg": "received"}')
    conditions = {
        column: str(value).lower() if isinstance(value, bool) else str(value) for column, value in (where or {}).items()
    }
    reading = Reading(options, conditions, logs.Extras(settings or {}))
    for shards in [[each] for each in inputs] if separate else [inputs]:
        reading.add(shards)
    return Log(reading.finish())
