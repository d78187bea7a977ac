"""Streams the chosen columns from DuckDB into the core, which parses and measures them."""

from __future__ import annotations

import itertools
import os
import re
import tempfile
import zlib
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from latecomer._core import InputError, logs
from latecomer._logs.columns import ROLES, choose, fields_in, find_field, is_table_of_counts, labels_in, words_of
from latecomer._logs.delimited import Delimited
from latecomer._logs.files import expand, local_file, open_source
from latecomer._logs.selection import Selection
from latecomer._logs.sources import Context, Frame, Source
from latecomer._logs.zones import zone_offset

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

MAX_COUNTED_RUNS = 10_000


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Turn the failures of reading a file into bad input."""
    import duckdb

    try:
        yield
    except (duckdb.Error, logs.StreamError, OSError, EOFError, UnicodeError, RecursionError, zlib.error) as error:
        if isinstance(error, duckdb.InterruptException):
            raise KeyboardInterrupt from None
        if isinstance(error, RecursionError):
            raise InputError(f"{name}: its JSON is nested too deeply") from None
        # What follows is advice on DuckDB's own options, and the query.
        reason = re.split(
            r"\s*(?:Possible (?:fixes|Solution)|Try |LINE \d)", getattr(error, "strerror", None) or str(error)
        )[0]
        reason = (
            re.sub(
                r'^.*Malformed JSON in file ".*?", at byte \d+ in \S+ (\d+)', r"not valid JSON near record \1", reason
            )
            .removeprefix("Invalid Input Error: ")
            .replace("input length is 0", "a comma has no item after it")
        )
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


def _read_rows(sources: Sequence[Source], plan: Mapping[str, object], selection: Selection) -> logs.Reader:
    import duckdb

    reader = logs.Reader(plan, zone_offset)
    pending = list(sources)
    while pending:
        source = pending.pop(0)
        with _naming(source.name):
            try:
                rows, types = selection.rows(source)
                if not reader.read(source.name, rows.__arrow_c_stream__(), types):
                    pending = list(sources)
            except duckdb.InvalidInputException, logs.StreamError:
                if not source.tidy():
                    raise
                for other in pending:
                    other.tidy()
                reader, pending = logs.Reader(plan, zone_offset), list(sources)
    return reader


class Reading:
    """Gathers logs, state dumps and tables of counts into one analysis."""

    def __init__(self, options: Mapping[str, str], where: Mapping[str, str], extras: logs.Extras) -> None:
        self._options, self._where, self._extras = options, where, extras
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
                self._refuse_conditions(name)
                self._analysis.add_state_dump(source, name)
            elif source is not None:
                yield source

    def _refuse_conditions(self, name: str) -> None:
        if self._where:
            raise InputError(f"{name}: --where picks deliveries, and this holds only counts")

    def _took_counts(self, source: Source) -> bool:
        names_order = self._options.keys() & {"sequence", "sent", "published"}
        if names_order or not isinstance(source, Delimited | Frame) or not is_table_of_counts(source.columns):
            return False
        self._refuse_conditions(source.name)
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
                sample = first.forgivingly(first.sample)
            if sample:
                break
        given = {role: options[role] for role in ROLES if role in options}
        fields = fields_in(first.columns, sample)
        choice = choose(fields, given, self._extras.wants_sizes(), first.name)
        conditions = {find_field(column, fields, first.name): pattern for column, pattern in self._where.items()}
        selection = Selection(choice.fields, conditions, context)
        with _naming(first.name):
            first.forgivingly(lambda: selection.require_one_row_each(first, labels_in(fields)))
        columns = [
            {"role": role, "name": field.name, "unit": options.get("time_unit", "s" if choice.is_trace else field.unit)}
            for role, field in choice.fields.items()
        ]
        plan = {
            "name": name,
            "columns": [*columns, {"role": "surplus", "name": "the cell"}, {"role": "unwanted", "name": "--where"}],
            "usual_decimal": first.usual_decimal,
            "decimal": "" if isinstance(first, Delimited) else ".",
            "is_trace": choice.is_trace,
            "first": "1" if choice.is_trace else "",
            "trusts_ids": "id" in given or ("id" in choice.fields and choice.fields["id"].meaning != "id"),
            "guessed_received": choice.guessed_received,
            "numbered_per": choice.numbered_per,
            **options,
        }
        reader = _read_rows(sources, plan, selection)
        self._notes += choice.notes + [note for source in sources for note in source.notes][:3]
        if not choice.fields.keys() & {"sequence", "id"}:
            self._notes.append("with no id or sequence number, duplicates cannot be told from other messages")
        return reader
