"""Scenarios from the configuration of a real deployment."""

from __future__ import annotations

import os
import re
import textwrap
import warnings
from typing import TYPE_CHECKING

from latecomer import _core
from latecomer._importing.inventory import Inventory
from latecomer._importing.model import Notes
from latecomer._importing.reading import list_files
from latecomer._importing.writing import Writer
from latecomer._scenario import Scenario

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

_OPENING = """\
# Imported from Google Cloud configuration
#
# Replace each "REQUIRED" here, or with --set. `calibrate` leaves [imported] values as they are.
#
"""


class ImportedScenario(Scenario):
    """A scenario with `notes`: what is required, unresolved, assumed and ignored."""

    __slots__ = ("_document", "_files", "notes")

    def __init__(self, files: list[str], subscriptions: Sequence[str]) -> None:
        """Read the files."""
        notes = Notes()
        inventory = Inventory(files, notes)
        body = Writer(inventory.topics, notes).write(inventory.pairs(list(subscriptions)))
        self.notes = notes.lines()
        self._files = files
        self._document = _OPENING + _wrapped(self.notes, "# ") + body
        try:
            super().__init__(_core.Scenario.parse(self._document, "imported"))
        except _core.InputError as error:
            reason = re.sub(r"^imported:\d+: ", "", str(error))
            raise _core.InputError(f"{', '.join(files[:5])}: {reason}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the short, commented file, whole or not at all, and never over a file that it came from."""
        _core.write_file(os.fsencode(path), self._document, [os.fsencode(file) for file in self._files])

    def __repr__(self) -> str:
        """Show the commented file."""
        return self._document


def _wrapped(notes: list[str], prefix: str) -> str:
    wrapper = textwrap.TextWrapper(120, prefix, prefix + "  ", break_on_hyphens=False)
    return "".join(f"{prefix}{note}\n" if len(note) < 118 else wrapper.fill(note) + "\n" for note in notes)


def import_config(*files: str | os.PathLike[str], subscription: str | Iterable[str] = ()) -> ImportedScenario:
    """Make a scenario from gcloud's output, Terraform files or their folder, an app.yaml or a Cloud Run service.

    What only you know, such as the rate and the handler's time, is "REQUIRED": fill it in with `set`. Everything that
    is required, unresolved, assumed or ignored is in a warning, and in the result's `notes`. `subscription` names the
    ones to import, if not all.
    """
    wanted = [subscription] if isinstance(subscription, str) else list(subscription)
    scenario = ImportedScenario(list_files([os.fspath(file) for file in files]), wanted)
    warnings.warn("notes on the import:\n" + _wrapped(scenario.notes, "  "), stacklevel=2)
    return scenario


def import_command(files: list[str], subscriptions: list[str], out: str) -> dict[str, str]:
    """Do the work of `latecomer import`."""
    scenario = ImportedScenario(list_files(files), subscriptions)
    report = _wrapped(scenario.notes, "")
    if out:
        scenario.save(out)
        report += f'Wrote {out}. Replace each "REQUIRED" in it, or give --set PATH=VALUE to `latecomer run`.\n'
    return {"document": repr(scenario), "report": report}
