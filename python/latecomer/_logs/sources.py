"""Files and DataFrames as relations that DuckDB can read."""

from __future__ import annotations

import glob
import gzip
import json
import os
import tempfile
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, BinaryIO, TextIO, cast

from latecomer._core import InputError

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

    import duckdb
    import pandas as pd


SAMPLE_ROWS = 2000
MAX_LINE_BYTES = 2_000_000
MAX_COLUMNS = 10_000


class CellType(IntEnum):
    """How a column's cells reach the core; the same as its `Cell::Type`."""

    TEXT = 1
    INTEGER = 2
    INSTANT = 3
    LOCAL_TIME = 4
    DURATION = 5


def literal(words: str) -> str:
    """Quote text for SQL."""
    return "'" + words.replace("'", "''") + "'"


def text_columns(names: Iterable[str]) -> str:
    """Tell one of DuckDB's readers to take these columns as text."""
    return "{" + ", ".join(f"{name}: 'VARCHAR'" for name in names) + "}"


@dataclass
class Context:
    """What the sources of one analysis share."""

    database: duckdb.DuckDBPyConnection
    scratch: str
    given_names: list[str]
    encoding: str | None
    skips_bad_rows: bool

    def scratch_file(self) -> str:
        """Return a path that is removed after the analysis."""
        return os.path.join(tempfile.mkdtemp(dir=self.scratch), "rows")


class Source:
    """A table. In SQL its columns are c0, c1 and so on, so that their names are never code."""

    name: str
    columns: list[str]
    usual_decimal = "."
    has_surplus = False  # Whether a column named `surplus` holds what lies beyond the header.
    notes: Sequence[str] = ()

    def sample(self) -> list[dict[str, object]]:
        """Return the first rows, to look for nested fields in."""
        raise NotImplementedError

    def relation(self, used: Sequence[int]) -> str:
        """Return SQL for a FROM clause that has at least the columns at these places."""
        raise NotImplementedError

    def expression(self, place: int) -> tuple[str, CellType]:
        """Return SQL that gives a column as text or as 64-bit integers."""
        return f"c{place}", CellType.TEXT

    def place_of(self, column: str) -> int:
        """Find a column that the first shard has."""
        names = self.columns if column in self.columns else [name.lower() for name in self.columns]
        places = [
            place for place, name in enumerate(names) if name in (column, column if column in names else column.lower())
        ]
        if len(places) != 1:
            raise InputError(
                f'{self.name}: there {"are several columns named" if places else "is no column"} "{column}"'
            )
        return places[0]

    def tidy(self) -> bool:
        """Prepare to be read again more forgivingly; return False if that cannot help."""
        return False

    def forgivingly[T](self, read: Callable[[], T]) -> T:
        """Read, and if DuckDB refuses, tidy and read again."""
        import duckdb

        try:
            return read()
        except duckdb.InvalidInputException:
            if not self.tidy():
                raise
        return read()


@dataclass
class File:
    """A local file, perhaps compressed."""

    name: str
    path: str
    is_gzip: bool

    def open_bytes(self) -> BinaryIO:
        """Open it, uncompressed."""
        return cast("BinaryIO", gzip.open(self.path)) if self.is_gzip else open(self.path, "rb")

    def open_text(self, encoding: str | None) -> TextIO:
        """Open it as text. Bytes of another encoding become escapes, which keeps keys and ids distinct."""
        opener: Any = gzip.open if self.is_gzip else open
        return cast("TextIO", opener(self.path, "rt", encoding=encoding or "utf-8-sig", errors="backslashreplace"))

    def lines_of(self, stream: TextIO) -> Iterator[str]:
        """Give the lines of its text, none of which may be endless."""
        while line := stream.readline(MAX_LINE_BYTES):
            if len(line) == MAX_LINE_BYTES:
                raise InputError(f"{self.name}: a line has at most 2 MB; export only the columns that are needed")
            yield line

    @property
    def arguments(self) -> str:
        """How DuckDB's readers are told of this file alone."""
        return f"{literal(glob.escape(self.path))}, hive_partitioning=false"

    @property
    def text_arguments(self) -> str:
        """The same for the readers of text."""
        return f"{self.arguments}, compression='{'gzip' if self.is_gzip else 'uncompressed'}'"


class Parquet(Source):
    """A Parquet file, whose integers and timestamps need no parsing."""

    def __init__(self, file: File, context: Context) -> None:
        self.name, self._database = file.name, context.database
        self._table = f"read_parquet({file.arguments})"
        described = self._database.sql(f"FROM {self._table}")
        self.columns, self._types = described.columns, [str(each) for each in described.types]

    def sample(self) -> list[dict[str, object]]:
        """Return the first rows."""
        places = range(len(self.columns))
        cells = ", ".join(self.expression(place)[0] for place in places)
        rows = self._database.sql(f"SELECT {cells} FROM {self.relation(places)} LIMIT {SAMPLE_ROWS}").fetchall()
        return [dict(zip(self.columns, row, strict=True)) for row in rows]

    def relation(self, used: Sequence[int]) -> str:
        """Name all columns; DuckDB reads only those used."""
        return f"{self._table} AS cells({', '.join(f'c{place}' for place in range(len(self.columns)))})"

    def expression(self, place: int) -> tuple[str, CellType]:
        """Go by the column's type."""
        column, kind = f"c{place}", self._types[place]
        if kind.startswith(("STRUCT", "MAP")) or kind.endswith("]"):
            return f"to_json({column})::VARCHAR", CellType.TEXT
        if kind.startswith("TIMESTAMP"):
            return f"epoch_ns({column})", CellType.INSTANT if "TZ" in kind or "ZONE" in kind else CellType.LOCAL_TIME
        if kind in ("INTEGER", "UINTEGER", "BIGINT"):
            return f"{column}::BIGINT", CellType.INTEGER
        return f"{column}::VARCHAR", CellType.TEXT


class Frame(Source):
    """A pandas DataFrame. A named index counts as columns."""

    name = "DataFrame"

    def __init__(self, frame: pd.DataFrame, context: Context) -> None:
        self._database = context.database
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        self._frame = frame.reset_index(levels) if levels else frame
        self.columns = [str(name) for name in self._frame.columns]

    def sample(self) -> list[dict[str, object]]:
        """Return the first rows."""
        head = self._frame.head(SAMPLE_ROWS)
        return [
            {name: _as_text(cell)}
            for place, name in enumerate(self.columns)
            if head.dtypes.iloc[place].kind in "OU"
            for cell in head.iloc[:, place].dropna()
        ]

    def rows(self) -> Iterator[list[str]]:
        """Give every row as text."""
        for row in self._frame.astype(object).where(self._frame.notna(), "").itertuples(index=False):
            yield [str(cell) for cell in row]

    def expression(self, place: int) -> tuple[str, CellType]:
        """Go by the column's dtype."""
        dtype = self._frame.dtypes.iloc[place]
        if dtype.kind == "M":
            return f"c{place}", CellType.INSTANT if getattr(dtype, "tz", None) else CellType.LOCAL_TIME
        if dtype.kind in "im":
            return f"c{place}::BIGINT", CellType.INTEGER if dtype.kind == "i" else CellType.DURATION
        return f"c{place}::VARCHAR", CellType.TEXT

    def relation(self, used: Sequence[int]) -> str:
        """Hand DuckDB the columns that are used. Times go as integers, since it cuts zoned ones to microseconds."""
        import pandas as pd

        cells: dict[str, Any] = {}
        for place in used:
            column = self._frame.iloc[:, place].reset_index(drop=True)
            if column.dtype.kind in "Mm":
                nanoseconds = column.to_numpy(dtype=f"{column.dtype.kind}8[ns]").view("int64")
                cells[f"c{place}"] = pd.arrays.IntegerArray(nanoseconds, column.isna().to_numpy())
            elif column.dtype.kind in "iuf" or pd.api.types.infer_dtype(column) == "string":
                cells[f"c{place}"] = column
            else:
                cells[f"c{place}"] = column.astype(object).map(_as_text, na_action="ignore").astype("string")
        self._database.register("frame", pd.DataFrame(cells, copy=False))
        return "frame"


def _as_text(cell: object) -> str:
    return json.dumps(cell, default=str) if isinstance(cell, dict | list) else str(cell)
