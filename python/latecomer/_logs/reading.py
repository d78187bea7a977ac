"""Streams the chosen columns from DuckDB into the core, which parses and measures them."""

from __future__ import annotations

import datetime
import itertools
import os
import re
import tempfile
import zlib
import zoneinfo
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from latecomer._core import InputError, logs
from latecomer._logs.columns import ROLES, TIME_ROLES, Field, choose, fields_in, is_table_of_counts, words_of
from latecomer._logs.files import expand, local_file, open_source
from latecomer._logs.sources import CellType, Context, Frame, Source, literal
from latecomer._logs.text_sources import Delimited

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

MAX_COUNTED_RUNS = 10_000
# Only abbreviations with one meaning; CST, IST and BST have several.
_ZONE_HOURS = {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "WEST": 1, "JST": 9, "AEST": 10, "AEDT": 11}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


def _zone_offset(zone: str, local_seconds: int) -> int:
    if zone.upper() in _ZONE_HOURS:
        return _ZONE_HOURS[zone.upper()] * 3600
    if written := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", zone):
        return int(written[1] + "1") * (int(written[2]) * 3600 + int(written[3] or 0) * 60)
    try:
        rules = zoneinfo.ZoneInfo(zone)
    except (ValueError, KeyError, OSError):
        raise InputError(
            f'the time zone "{zone[:60]}" is unknown or ambiguous; use a name such as Europe/Berlin'
        ) from None
    local = datetime.datetime(1970, 1, 1, tzinfo=rules) + datetime.timedelta(seconds=local_seconds)
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise InputError(
            f"{local:%Y-%m-%d %H:%M} is ambiguous in {zone}, whose clocks changed then; export times in UTC"
        )
    return int((local.utcoffset() or datetime.timedelta()).total_seconds())


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Turn the failures of reading a file into bad input."""
    import duckdb

    try:
        yield
    except (duckdb.Error, logs.StreamError, OSError, EOFError, UnicodeError, RecursionError, zlib.error) as error:
        if isinstance(error, duckdb.InterruptException):
            raise KeyboardInterrupt from None
        # What follows is advice on DuckDB's own options, and the query.
        reason = re.split(
            r"\s*(?:Possible (?:fixes|Solution)|Try |LINE \d)", getattr(error, "strerror", None) or str(error)
        )[0]
        raise InputError(f"{name}: cannot be read: {' '.join(reason.split())[:400]}") from error


@contextmanager
def _context(options: Mapping[str, str]) -> Iterator[Context]:
    import duckdb

    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "arrow_large_buffer_size": True,
        "temp_directory": "",
        # The core takes rows on one thread, so more would only hold more of them in memory.
        "threads": min(2, os.cpu_count() or 1),
        # These wait on remote storage, and each would reserve 64 MB of address space.
        "async_threads": 0,
        "enable_external_file_cache": False,
    }
    with tempfile.TemporaryDirectory(prefix="latecomer-") as scratch, duckdb.connect(config=config) as database:
        # In Jupyter without ipywidgets the bar is off, and DuckDB refuses any setting of it.
        if database.execute("SELECT current_setting('enable_progress_bar')").fetchall()[0][0]:
            database.execute("SET enable_progress_bar = false")
        given = [options[role] for role in ROLES if role in options]
        yield Context(database, scratch, given, options.get("encoding"), options.get("bad_rows") == "skip")


def _select(source: Source, role: str, field: Field, skips_bad_rows: bool) -> tuple[str, CellType]:
    sql, kind = source.expression(source.place_of(field.column))
    takes_integers = role in ("sequence", "size") and kind == CellType.INTEGER
    if field.steps or not (role in TIME_ROLES or takes_integers):
        sql, kind = f"{sql}::VARCHAR", CellType.TEXT
    for step in field.steps:
        sql = f"CASE WHEN json_valid({sql}) THEN {sql} END" if skips_bad_rows else f"nullif({sql}, '')"
        if step.label:
            names, values = (f"json_extract_string({sql}, '$[*].{part}')" for part in (step.label, "value"))
            sql = f"list_extract({values}, list_position({names}, {literal(step.name)}))"
        else:
            sql = f"json_extract_string({sql}, {literal('/' + step.name.replace('~', '~0').replace('/', '~1'))})"
    return sql, kind


def _stream(reader: logs.Reader, source: Source, fields: Mapping[str, Field], context: Context) -> bool:
    """Give the reader all of a source's rows; return False if it has started over."""
    selected = [_select(source, role, field, context.skips_bad_rows) for role, field in fields.items()]
    selected.append(("surplus" if source.has_surplus else "NULL::VARCHAR", CellType.TEXT))
    used = sorted({source.place_of(field.column) for field in fields.values()})
    cells = ", ".join(f"{sql} AS f{index}" for index, (sql, _) in enumerate(selected))
    rows = context.database.sql(f"SELECT {cells} FROM {source.relation(used)}")
    return reader.read(source.name, rows.__arrow_c_stream__(), [kind for _, kind in selected])


def _read_rows(
    sources: Sequence[Source], plan: Mapping[str, object], fields: Mapping[str, Field], context: Context
) -> logs.Reader:
    import duckdb

    reader = logs.Reader(plan, _zone_offset)
    pending = list(sources)
    while pending:
        source = pending.pop(0)
        with _naming(source.name):
            try:
                if not _stream(reader, source, fields, context):
                    pending = list(sources)
            except (duckdb.InvalidInputException, logs.StreamError):
                if not source.tidy():
                    raise
                for other in pending:
                    other.tidy()
                reader, pending = logs.Reader(plan, _zone_offset), list(sources)
    return reader


class Reading:
    """Gathers logs, state dumps and tables of counts into one analysis."""

    def __init__(self, options: Mapping[str, str], extras: logs.Extras) -> None:
        self._options, self._extras = options, extras
        self._analysis = logs.Analysis()
        self._files: list[str] = []
        self._notes: list[str] = []

    def add(self, inputs: Sequence[Any]) -> None:
        """Read paths, patterns and DataFrames, whose deliveries make one log."""
        with _context(self._options) as context:
            sources = [
                source for each in inputs for source in self._open(each, context) if not self._took_counts(source)
            ]
            if not sources:
                return
            names = [{"-": "stdin"}.get(each, each) if isinstance(each, str) else Frame.name for each in inputs]
            reader = self._read_log(sources, names[0] + (f" and {len(names) - 1} more" if names[1:] else ""), context)
        # The database has gone by now, which leaves its memory to the sorting.
        self._analysis.add_log(reader, self._extras)

    def finish(self) -> logs.Analysis:
        """Return what was read."""
        if not self._analysis.names():
            raise InputError(f"{self._files[0]}: the file is empty")
        self._analysis.finish(self._files, self._notes)
        return self._analysis

    def _open(self, given: Any, context: Context) -> Iterator[Source]:
        if not isinstance(given, str):
            yield Frame(given, context)
            return
        for name in expand(given):
            self._files.append(name)
            with _naming(name):
                source = open_source(local_file(name, context), context)
            if isinstance(source, str):
                self._analysis.add_state_dump(source, name)
            elif source is not None:
                yield source

    def _took_counts(self, source: Source) -> bool:
        names_order = self._options.keys() & {"sequence", "sent", "published"}
        if names_order or not isinstance(source, Delimited | Frame) or not is_table_of_counts(source.columns):
            return False
        with _naming(source.name):
            rows = list(itertools.islice(source.rows(), MAX_COUNTED_RUNS + 1))
        if len(rows) > MAX_COUNTED_RUNS:
            raise InputError(f"{source.name}: a table of counts has at most {MAX_COUNTED_RUNS} rows")
        header = ["_".join(words_of(name)) for name in source.columns]
        decimal = "." if isinstance(source, Frame) else self._options.get("decimal", "")
        self._analysis.add_counts(header, rows, decimal, source.usual_decimal, source.name)
        return True

    def _read_log(self, sources: Sequence[Source], name: str, context: Context) -> logs.Reader:
        options = self._options
        for first in sources:
            with _naming(first.name):
                sample = first.sample()
            if sample:
                break
        given = {role: options[role] for role in ROLES if role in options}
        choice = choose(fields_in(first.columns, sample), given, self._extras.wants_sizes(), first.name)
        columns = [
            {"role": role, "name": field.name, "unit": options.get("time_unit", "s" if choice.is_trace else field.unit)}
            for role, field in choice.fields.items()
        ]
        plan = {
            "name": name,
            "columns": [*columns, {"role": "surplus", "name": "the cell"}],
            "usual_decimal": first.usual_decimal,
            "decimal": "" if isinstance(first, Delimited) else ".",
            "is_trace": choice.is_trace,
            "first": "1" if choice.is_trace else "",
            "trusts_ids": "id" in given or ("id" in choice.fields and choice.fields["id"].meaning != "id"),
            "guessed_received": choice.guessed_received,
            "numbered_per": choice.numbered_per,
            **options,
        }
        self._notes += choice.notes + [note for source in sources for note in source.notes][:3]
        if not choice.fields.keys() & {"sequence", "id"}:
            self._notes.append("with no id or sequence number, duplicates cannot be told from other messages")
        return _read_rows(sources, plan, choice.fields, context)
