"""CSV and JSON as relations that DuckDB can read, with every cell as text."""

from __future__ import annotations

import csv
import itertools
import json
import re
import shutil
from typing import TYPE_CHECKING, TextIO

from latecomer._core import InputError
from latecomer._logs.columns import count_familiar
from latecomer._logs.sources import SAMPLE_ROWS, Context, File, Source, literal

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

MAX_LINE_BYTES = 2_000_000
MAX_COLUMNS = 10_000
_TITLE_LINES = 100
_VARCHAR = literal("VARCHAR")


class Delimited(Source):
    """CSV and its kin. DuckDB's sniffer may take rows of data for titles or comments, so the header is found here."""

    def __init__(self, file: File, context: Context) -> None:
        self.name, self._file, self._context = file.name, file, context
        with file.open_text(context.encoding) as stream:
            lines = list(itertools.islice(self._lines(stream), _TITLE_LINES))
        start, self._separator, header = self._find_header(lines)
        self.columns = [cell.strip() for cell in header]
        self._num_skipped = start + 1
        self.usual_decimal = "," if self._separator == ";" else "."
        if num_titles := sum(bool(line.strip(",;\t| \n")) for line in lines[:start]):
            self.notes = [f"{self.name}: {num_titles} lines above the header were skipped"]
        if context.encoding:
            self.tidy()

    def _lines(self, stream: TextIO) -> Iterator[str]:
        while line := stream.readline(MAX_LINE_BYTES):
            if len(line) == MAX_LINE_BYTES:
                raise InputError(f"{self.name}: a line has at most 2 MB; export only the columns that are needed")
            yield line

    def _find_header(self, lines: list[str]) -> tuple[int, str, list[str]]:
        """Return the place, separator and cells of the line that names most columns; failing that, of the widest."""
        ranked = []
        for start, line in enumerate(lines):
            for separator in (each for each in ",;\t|" if each in line or each == ","):
                cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
                if len(cells) > MAX_COLUMNS:
                    raise InputError(f"{self.name}: a log has at most {MAX_COLUMNS} columns")
                familiar = count_familiar(cells, self._context.given_names)
                if familiar >= 3 or familiar == len(cells) == 2:
                    return start, separator, cells
                ranked.append(((familiar, -start if familiar else 0, len(cells)), (start, separator, cells)))
        return max(ranked, key=lambda each: each[0])[1]

    def rows(self) -> Iterator[list[str]]:
        """Give the rows below the header, of whatever length."""
        limit = csv.field_size_limit(MAX_LINE_BYTES)
        with self._file.open_text(self._context.encoding) as stream:
            lines = itertools.islice(self._lines(stream), self._num_skipped, None)
            # A space after a closing quote is harmless, but a strict reader would refuse it.
            unpadded = (
                re.sub(rf'(?<=[^"]") +(?=[{self._separator}\n])', "", line) if '" ' in line else line for line in lines
            )
            reader = csv.reader(unpadded, delimiter=self._separator, skipinitialspace=True, strict=True)
            line_number = 0
            try:
                for row in reader:
                    line_number = reader.line_num
                    yield row
            except csv.Error as error:
                where = f"{self.name}, line {self._num_skipped + line_number + 1}"
                raise InputError(f"{where}: a quote is not closed where its cell ends ({error})") from None
            finally:
                csv.field_size_limit(limit)

    def sample(self) -> list[dict[str, object]]:
        """Return the first rows."""
        return [dict(zip(self.columns, row, strict=False)) for row in itertools.islice(self.rows(), SAMPLE_ROWS)]

    def tidy(self) -> bool:
        """Copy the rows at one length. DuckDB can pad rows too, but then an open quote swallows the rest unnoticed."""
        if self.has_surplus:
            return False
        path, width = self._context.scratch_file(), len(self.columns)
        with open(path, "w", encoding="utf-8", newline="") as out:
            padding = [""] * width
            csv.writer(out, lineterminator="\n").writerows(
                [*(row + padding)[:width], "".join(row[width:])] for row in self.rows() if row
            )
        self._tidied = File(self.name, path, is_gzip=False)
        self.has_surplus = True
        return True

    def relation(self, used: Sequence[int]) -> str:
        """Read every cell as text, and fail at any row of another length."""
        names = [f"c{place}" for place in range(len(self.columns))] + ["surplus"] * self.has_surplus
        file, separator, skip = (
            (self._tidied, ",", 0) if self.has_surplus else (self._file, self._separator, self._num_skipped)
        )
        return (
            f"read_csv({file.text_arguments}, auto_detect=false, header=false, skip={skip}, delim={literal(separator)},"
            f" quote='\"', escape='\"', strict_mode=true, buffer_size={4 * MAX_LINE_BYTES},"
            f" columns={{{', '.join(f'{name}: {_VARCHAR}' for name in names)}}})"
        )


class Json(Source):
    """JSON Lines, or an array of objects."""

    def __init__(self, file: File, context: Context) -> None:
        self.name, self._file, self._context = file.name, file, context
        self.columns = []
        if context.encoding:
            self._file = File(file.name, context.scratch_file(), is_gzip=False)
            with file.open_text(context.encoding) as stream, open(self._file.path, "w", encoding="utf-8") as out:
                shutil.copyfileobj(stream, out)
        with self._file.open_text(None) as stream:
            has_lines = re.search(r"^\{.*\}\s*$", stream.read(MAX_LINE_BYTES), re.MULTILINE)
        # A line that is not JSON then becomes an empty row, which the core counts.
        skips = has_lines and context.skips_bad_rows
        self._options = "format='newline_delimited', ignore_errors=true" if skips else "format='auto'"

    def sample(self) -> list[dict[str, object]]:
        """Return the first objects, whose members are then the columns."""
        query = f"FROM read_json_objects({self._file.text_arguments}, {self._options}) LIMIT {SAMPLE_ROWS}"
        # DuckDB is more lenient than Python, so it writes each object out again.
        objects = self._context.database.sql(f"SELECT json(json) {query}").fetchall()
        values = [json.loads(written or "null", parse_int=str) for (written,) in objects]
        rows = [value for value in values if isinstance(value, dict)]
        self.columns = list(dict.fromkeys(name for row in rows for name in row))
        return rows

    def place_of(self, column: str) -> int:
        """Any object may have any member."""
        if column not in self.columns:
            self.columns.append(column)
        return self.columns.index(column)

    def relation(self, used: Sequence[int]) -> str:
        """Read members as text; a nested record becomes JSON text."""
        members = ", ".join(f"{literal(self.columns[place])}: {_VARCHAR}" for place in used)
        return (
            f"read_json({self._file.text_arguments}, {self._options}, records=true, columns={{{members}}})"
            f" AS members({', '.join(f'c{place}' for place in used)})"
        )
