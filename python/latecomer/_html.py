"""Results as HTML, for notebooks and reports. All text is escaped here."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

# Jupyter would typeset whatever lies between two dollar signs in a user's names.
_PLAIN = "tex2jax_ignore mathjax_ignore"
_CELL = 'style="text-align:left;white-space:pre"'


def _table(columns: Mapping[str, Sequence[str]]) -> str:
    head = "".join(f"<th {_CELL}>{escape(name)}</th>" for name in columns)
    lines = []
    for row in zip(*columns.values(), strict=True):
        tag = "td" if any(row[1:]) else "th"
        if any(row):
            lines.append("<tr>" + "".join(f"<{tag} {_CELL}>{escape(cell)}</{tag}>" for cell in row) + "</tr>")
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(lines)}</tbody></table>"
    return f'<div style="overflow-x:auto">{table}</div>'


def show(
    caveats: Sequence[str], blocks: Iterable[tuple[str, Mapping[str, Sequence[str]]]], seed: int, release: str
) -> str:
    """Lead with how far to trust the result, then give its words and tables."""
    notes = "".join(f"<li>{escape(caveat)}</li>" for caveat in caveats)
    trust = (
        f'<b>Before you trust this</b><ul style="margin:.2em 0">{notes}</ul>'
        if notes
        else "The runs raised no caveats."
    )
    colour = "#e69f00" if notes else "#009e73"
    parts = [f'<div style="border-left:4px solid {colour};padding:.3em .8em;margin:.5em 0">{trust}</div>']
    for words, columns in blocks:
        parts += [f"<p>{escape(words)}</p>"] if words else []
        parts += [_table(columns)] if columns else []
    parts.append(f'<p style="opacity:.65"><small>Seed {seed}, latecomer {escape(release)}</small></p>')
    return f'<div class="{_PLAIN}">{"".join(parts)}</div>'
