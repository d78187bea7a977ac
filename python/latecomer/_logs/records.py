"""JSON, and lines of `name=value` pairs, as relations that DuckDB can read, with every member as text."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from latecomer._core import InputError
from latecomer._logs.sources import (
    MAX_COLUMNS,
    MAX_LINE_BYTES,
    SAMPLE_ROWS,
    Context,
    File,
    Source,
    literal,
    text_columns,
)

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

_MAX_DEPTH = 500
# What pasting puts around JSON: comments, and a code fence.
REMARK = re.compile(r"^[ \t]*(?:#|//|```).*", re.MULTILINE)
_PAIR = re.compile(r'(?:^|(?<=\s))([A-Za-z_@][\w.-]{0,99})=(?:"([^"\\]*(?:\\.[^"\\]*){0,1000})"|(\S*))')
_OPENING_TIME = re.compile(r"\[?(\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| UTC| ?[+-]\d\d:?\d\d)?)\]?")


def _is_object(line: str) -> bool:
    return line.lstrip().startswith("{") and line.rstrip().endswith("}")


def _is_too_deep(level: list[object]) -> bool:
    for _ in range(_MAX_DEPTH + 1):
        nested = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [item for items in nested for item in items]
    return bool(level)


def _most(shows: Iterable[object]) -> bool:
    flags = [bool(each) for each in shows]
    return 2 * sum(flags) > len(flags)


def is_json(head: str) -> bool:
    """Whether a file opens as JSON does, or most of its first lines are objects."""
    lines = filter(str.strip, head.split("\n"))
    return bool(re.match(r"\s*(\[\s*)?\{", head)) or _most(map(_is_object, lines))


def has_pairs(head: str) -> bool:
    """Whether most of a file's first lines hold `name=value`."""
    return _most(_PAIR.search(line) for line in head.split("\n") if line.strip())


class Json(Source):
    """JSON Lines, or an array of objects."""

    def __init__(self, file: File, context: Context) -> None:
        self.name, self._file, self._context = file.name, file, context
        self.columns = []
        self._is_tidy = False
        with file.open_text(context.encoding) as stream:
            head = REMARK.sub("", stream.read(MAX_LINE_BYTES))
        first_lines = head.split("\n", 1000)[:1000]
        self._has_lines = not re.match(r"\s*\[\s*\{", head) and any(
            line.startswith("{") and _is_object(line) for line in first_lines
        )
        if context.encoding:
            self.tidy()

    @property
    def _arguments(self) -> str:
        # A line that is not JSON then becomes an empty row, which the core counts.
        skips = self._has_lines and self._context.skips_bad_rows
        options = "format='newline_delimited', ignore_errors=true" if skips else "format='auto'"
        return f"{self._file.text_arguments}, {options}"

    def tidy(self) -> bool:
        """Copy the file as UTF-8, without remarks."""
        if self._is_tidy:
            return False
        path = self._context.scratch_file()
        with self._file.open_text(self._context.encoding) as stream, open(path, "w", encoding="utf-8") as out:
            starts_line, number = True, 0
            while piece := stream.readline(MAX_LINE_BYTES):
                number += starts_line
                is_line = starts_line and len(piece) < MAX_LINE_BYTES
                out.write(self._tidied(piece, number) if is_line else piece)
                starts_line = piece.endswith("\n")
        self._file, self._is_tidy = File(self.name, path, is_gzip=False), True
        return True

    def _tidied(self, line: str, number: int) -> str:
        if REMARK.match(line):
            self.notes = self.notes or [f"{self.name}: comments were skipped; the first is line {number}"]
            return "\n"
        if self._has_lines and not self._context.skips_bad_rows and line.strip() and not _is_object(line):
            raise InputError(
                f"{self.name}, line {number}: not a whole JSON object. "
                "Mend it, or pass --bad-rows skip to leave such lines out"
            )
        return line

    def sample(self) -> list[dict[str, object]]:
        """Return the first objects, whose members are then the columns."""
        # DuckDB is more lenient than Python, so it writes each object out again.
        query = f"SELECT json(json) FROM read_json_objects({self._arguments}) LIMIT {SAMPLE_ROWS}"
        objects = self._context.database.sql(query).fetchall()
        values = [json.loads(written or "null", parse_int=str) for (written,) in objects]
        if _is_too_deep(values):
            raise InputError(f"{self.name}: its JSON is nested too deeply; the limit is {_MAX_DEPTH} levels")
        rows = [value for value in values if isinstance(value, dict)]
        self.columns = list(dict.fromkeys(name for row in rows for name in row))
        if len(self.columns) > MAX_COLUMNS:
            raise InputError(f"{self.name}: a log has at most {MAX_COLUMNS} columns")
        return rows

    def place_of(self, column: str) -> int:
        """Any object may have any member."""
        if column not in self.columns:
            self.columns.append(column)
        return self.columns.index(column)

    def relation(self, used: Sequence[int]) -> str:
        """Read members as text; a nested record becomes JSON text."""
        members = text_columns(literal(self.columns[place]) for place in used)
        names = ", ".join(f"c{place}" for place in used)
        return f"read_json({self._arguments}, records=true, columns={members}) AS members({names})"


def _members(line: str) -> dict[str, str]:
    """Return a line's pairs. A time that opens it is `timestamp`, and the words before the first pair are `msg`."""
    pairs = list(_PAIR.finditer(line))
    if not pairs:
        return {}
    members = {pair[1]: pair[3].rstrip(",;") if pair[2] is None else pair[2] for pair in pairs}
    time = _OPENING_TIME.match(line)
    if time:
        members.setdefault("timestamp", time[1])
    if words := line[time.end() if time else 0 : pairs[0].start()].strip():
        members.setdefault("msg", words)
    return members


def pairs_as_json(file: File, context: Context) -> Json:
    """Read logfmt and its kin, with an object for each line."""
    path = context.scratch_file()
    with file.open_text(context.encoding) as stream, open(path, "w", encoding="utf-8") as out:
        out.writelines(json.dumps(_members(line)) + "\n" for line in file.lines_of(stream))
    return Json(File(file.name, path, is_gzip=False), replace(context, encoding=None))
