"""SQL that takes the chosen fields, and the wanted rows, from a source."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

from latecomer._core import InputError
from latecomer._logs.columns import TIME_ROLES, Field, Step
from latecomer._logs.sources import SAMPLE_ROWS, CellType, Context, Source, literal

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    import duckdb


@dataclass
class Selection:
    """The fields to read by role, and the pattern that each of some others must match."""

    fields: Mapping[str, Field]
    conditions: Mapping[Field, str]
    context: Context

    def rows(self, source: Source) -> tuple[duckdb.DuckDBPyRelation, list[CellType]]:
        """Select a cell for each role, then `surplus`, then `unwanted`. No row is left out, so the core counts them."""
        cells = [self._cell(source, field, role) for role, field in self.fields.items()]
        cells.append(("surplus" if source.has_surplus else "NULL::VARCHAR", CellType.TEXT))
        cells.append((f"CASE WHEN NOT ({self._wanted(source)}) THEN 'x' END", CellType.TEXT))
        listed = ", ".join(f"{sql} AS f{index}" for index, (sql, _) in enumerate(cells))
        rows = self.context.database.sql(f"SELECT {listed} FROM {self._relation(source)}")
        return rows, [kind for _, kind in cells]

    def require_one_row_each(self, source: Source, labels: Sequence[Field]) -> None:
        """Refuse a log with a row for each step, such as "received" and "acked", which would pass for duplicates."""
        for label in labels:
            if label in self.conditions or source.columns.count(label.column) > 1:
                continue
            steps = self._steps_by_message(source, label)
            if 2 * sum(len(set(each)) > 1 for each in steps) > len(steps) > 4:
                common = [step for step, _ in Counter(step for each in steps for step in each).most_common(4)]
                raise InputError(
                    f"{source.name}: most messages have several rows that differ in {label.name} "
                    f"({', '.join(common)}), which would count as duplicates. Keep one kind, as with "
                    f"--where '{label.name}={common[0]}', or all with --where '{label.name}=*'"
                )

    def _steps_by_message(self, source: Source, label: Field) -> list[list[str]]:
        """List the label's values for each message in the first rows."""
        name = self.fields.get("sequence") or self.fields.get("id")
        if name is None:
            return []
        sent = self.fields.get("sent") or self.fields.get("published") or self.fields.get("id") or name
        scopes = [self.fields[role] for role in ("source", "key", "by") if role in self.fields]
        cells = ", ".join(self._cell(source, field)[0] for field in (label, sent, name, *scopes))
        query = f"SELECT {cells} FROM {self._relation(source, label)} WHERE {self._wanted(source)} LIMIT {SAMPLE_ROWS}"
        steps, send_times = defaultdict(list), defaultdict(set)
        for step, time, *message in self.context.database.sql(query).fetchall():
            if step and message[0]:
                # Numbers and ids within the words vary from row to row.
                steps[tuple(message)].append(re.sub(r"(?s)\S*\d.*", "*", step.strip()[:60]))
                send_times[tuple(message)].update([time] if time else [])
        # Rows with other send times are other messages, as when a publisher counts afresh.
        return [each if len(send_times[message]) < 2 else [] for message, each in steps.items()]

    def _relation(self, source: Source, *others: Field) -> str:
        fields = (*self.fields.values(), *self.conditions, *others)
        return source.relation(sorted({source.place_of(field.column) for field in fields}))

    def _wanted(self, source: Source) -> str:
        tests = []
        for field, pattern in self.conditions.items():
            like = re.sub(r"[%_!]", r"!\g<0>", pattern).replace("*", "%")
            tests.append(f"trim(coalesce({self._cell(source, field)[0]}, '')) LIKE {literal(like)} ESCAPE '!'")
        return " AND ".join(tests) or "true"

    def _cell(self, source: Source, field: Field, role: str = "") -> tuple[str, CellType]:
        sql, kind = source.expression(source.place_of(field.column))
        takes_integers = role in ("sequence", "size") and kind == CellType.INTEGER
        if field.steps or not (role in TIME_ROLES or takes_integers):
            sql, kind = f"{sql}::VARCHAR", CellType.TEXT
        # Rows that will be left out may have plain text where the others have JSON.
        may_be_plain = self.context.skips_bad_rows or self.conditions or not role
        for step in field.steps:
            record = f"CASE WHEN json_valid({sql}) THEN {sql} END" if may_be_plain else f"nullif({sql}, '')"
            sql = _member(record, step)
        return sql, kind


def _member(record: str, step: Step) -> str:
    if not step.label:
        return f"json_extract_string({record}, {literal('/' + step.name.replace('~', '~0').replace('/', '~1'))})"
    names, values = (f"json_extract_string({record}, '$[*].{part}')" for part in (step.label, "value"))
    return f"list_extract({values}, list_position({names}, {literal(step.name)}))"
