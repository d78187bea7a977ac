"""The progress bar."""

from __future__ import annotations

import sys
import time
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Callable[[int, int], None] | None]:
    """Give the core's progress callback. A bar appears after a second: by default, in a terminal or a notebook."""
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules if wanted is None else wanted):
        yield None
        return
    start = time.monotonic()
    bar: Any = None

    def show(done: int, total: int) -> None:
        nonlocal bar
        if bar is None and total > 1 and time.monotonic() - start > 1:
            from tqdm import tqdm

            bar = tqdm(total=total, initial=done, unit="run", leave=False)
        if bar is not None:
            bar.total = total
            bar.update(done - bar.n)

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()
