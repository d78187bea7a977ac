"""What the importers find: sections of a scenario, and notes on the rest."""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, Literal

from latecomer._importing.fields import Fields, Unknown

if TYPE_CHECKING:
    from collections.abc import Callable

type Value = str | bool | int | float | Decimal
type NoteKind = Literal["required", "unresolved", "assumed", "ignored"]

REQUIRED = "REQUIRED"


class Notes:
    """What a reader must know of an import, most urgent first."""

    def __init__(self) -> None:
        self._texts: dict[NoteKind, dict[str, None]] = {"required": {}, "unresolved": {}, "assumed": {}, "ignored": {}}

    def add(self, kind: NoteKind, text: str) -> None:
        """Keep a note on one line, with nothing in it that a terminal or a TOML parser would act on."""
        self._texts[kind]["".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)] = None

    def ignore(self, origin: str, names: list[str]) -> None:
        """Note fields or resources that have no part in the scenario."""
        if names:
            self.add("ignored", f"{origin}: {', '.join(name[:120] for name in dict.fromkeys(names))}")

    def lines(self) -> list[str]:
        """Return each note, led by its kind."""
        return [f"{kind}: {text}" for kind, texts in self._texts.items() for text in texts]


@dataclass(frozen=True)
class Line:
    """A setting. A Decimal is a duration in seconds. The remark never holds text from a file."""

    value: Value
    remark: str = ""
    basis: str = "imported"


@dataclass
class Resource:
    """A subscription, a topic or a service, and the settings that it gives."""

    fields: Fields
    name: str
    lines: dict[str, Line] = field(default_factory=dict)
    notes: list[tuple[NoteKind, str]] = field(default_factory=list)

    def take(
        self, setting: str, fields: Fields, key: str, convert: Callable[[object], Value], default: Value | None = None
    ) -> None:
        """Set a setting from a field. One that cannot be resolved becomes a blank, never the default."""
        value = fields.get(key, convert)
        if isinstance(value, Unknown):
            self.leave_blank(setting, fields.name_of(key), value)
        elif value is not None:
            self.lines[setting] = Line(value)
        elif default is not None and setting not in self.lines:
            self.lines[setting] = Line(default, "The service's default.")

    def leave_blank(self, setting: str, field_name: str, unknown: Unknown) -> None:
        """Ask the user for what the files do not say."""
        self.lines[setting] = Line(REQUIRED, "The files do not determine it.")
        self.note("unresolved", f"{field_name} depends on {unknown.cause}")

    def value(self, setting: str) -> Value | None:
        """Return what a setting has been given."""
        return self.lines[setting].value if setting in self.lines else None

    def note(self, kind: NoteKind, text: str) -> None:
        """Keep a note, which is shown if the resource is used."""
        self.notes.append((kind, f"{self.fields.origin}: {text}"))

    def report(self, notes: Notes) -> None:
        """Hand over the notes, and list the fields that were never read."""
        for kind, text in self.notes:
            notes.add(kind, text)
        notes.ignore(self.fields.origin, self.fields.unread())
