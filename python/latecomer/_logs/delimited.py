"""CSV and its kin as relations that DuckDB can read, with every cell as text."""

from __future__ import annotations

import csv
import itertools
import re
from typing import TYPE_CHECKING, NamedTuple

from latecomer._core import InputError
from latecomer._logs.columns import count_familiar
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
    from collections.abc import Iterator, Sequence

_TITLE_LINES = 100
_SAMPLE_CELLS = 1_000_000


class Header(NamedTuple):
    """The line that names the columns."""

    titles: list[str]
    separator: str
    names: list[str]
    is_familiar: bool


def find_header(file: File, context: Context) -> Header:
    """Find the line that names most columns, or else the widest. DuckDB's sniffer may take rows of data for titles."""
    with file.open_text(context.encoding) as stream:
        lines = list(itertools.islice(file.lines_of(stream), _TITLE_LINES))
    ranked = []
    num_cells = 0
    for start, line in enumerate(lines):
        for separator in (each for each in ",;\t|" if each in line or each == ","):
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
            if len(cells) > MAX_COLUMNS:
                raise InputError(f"{file.name}: a log has at most {MAX_COLUMNS} columns")
            familiar = count_familiar(cells, context.given_names)
            header = Header(lines[:start], separator, [cell.strip() for cell in cells], familiar > 0)
            if familiar >= 3 or familiar == len(cells) == 2:
                return header
            ranked.append(((familiar, -start if familiar else 0, len(cells)), header))
            num_cells += len(cells)
        # Rows this wide are data, not titles.
        if num_cells > 3 * MAX_COLUMNS:
            break
    return max(ranked, key=lambda each: each[0])[1]


class Delimited(Source):
    """The rows below a header."""

    def __init__(self, file: File, header: Header, context: Context) -> None:
        self.name, self._file, self._context = file.name, file, context
        self.columns, self._separator, self._num_skipped = header.names, header.separator, len(header.titles) + 1
        self.usual_decimal = "," if self._separator == ";" else "."
        if num_titles := sum(bool(line.strip(",;\t| \n")) for line in header.titles):
            self.notes = [f"{self.name}: {num_titles} lines above the header were skipped"]
        if context.encoding:
            self.tidy()

    def rows(self) -> Iterator[list[str]]:
        """Give the rows below the header, of whatever length."""
        limit = csv.field_size_limit(MAX_LINE_BYTES)
        with self._file.open_text(self._context.encoding) as stream:
            lines = itertools.islice(self._file.lines_of(stream), self._num_skipped, None)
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
        rows = itertools.islice(self.rows(), min(SAMPLE_ROWS, 1 + _SAMPLE_CELLS // len(self.columns or [""])))
        return [dict(zip(self.columns, row, strict=False)) for row in rows]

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
            f" columns={text_columns(names)})"
        )
