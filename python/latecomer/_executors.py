"""Spreads work over any `concurrent.futures` executor, or a Dask cluster."""

from __future__ import annotations

import os
import time
from collections import deque
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol

from latecomer._core import InputError

if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterable, Iterator, Sequence


_MAX_CHUNK = 500
_POLL_SECONDS = 0.005


class Executor(Protocol):
    """A `concurrent.futures` executor, or a Dask client."""

    submit: Callable[..., Any]


def _count_slots(executor: Executor) -> int:
    if not callable(getattr(executor, "submit", None)):
        raise InputError(f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}")
    threads = sum(executor.nthreads().values()) if hasattr(executor, "nthreads") else 0
    return max(threads, getattr(executor, "_max_workers", 0), os.cpu_count() or 1)


def split[Item](executor: Executor, items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Cut items into chunks: enough to keep every worker busy to the end, and few enough to cost little."""
    size = max(1, min(_MAX_CHUNK, len(items) // (8 * _count_slots(executor))))
    return (items[start : start + size] for start in range(0, len(items), size))


def map_as_finished[Item, Answer](
    executor: Executor, function: Callable[[Item], Answer], tasks: Iterable[Item]
) -> Generator[tuple[int, Answer]]:
    """Yield each task's place and answer as it ends. Closing the generator cancels the tasks that are waiting."""
    limit = 4 * _count_slots(executor)
    waiting = enumerate(tasks)
    running: deque[tuple[int, Any]] = deque()
    # Dask would otherwise hash each task's arguments, and share one future between equal tasks.
    options = {"pure": False} if hasattr(executor, "nthreads") else {}
    try:
        while True:
            for place, task in islice(waiting, limit - len(running)):
                running.append((place, executor.submit(function, task, **options)))
            if not running:
                return
            # Polling is the one way of waiting that both kinds of future share.
            finished = [entry for entry in running if entry[1].done()]
            if not finished:
                time.sleep(_POLL_SECONDS)
            for entry in finished:
                running.remove(entry)
                yield entry[0], entry[1].result()
    finally:
        for _, future in running:
            future.cancel()


def map_in_chunks[Item, Answer](
    executor: Executor,
    function: Callable[[Sequence[Item]], Sequence[Answer]],
    items: Sequence[Item],
    progress: Callable[[int, int], None] | None = None,
) -> list[Answer]:
    """Return one answer for each item, in order. `function` takes a chunk of items, and must pickle."""
    answers: dict[int, Sequence[Answer]] = {}
    done = 0
    for place, answer in map_as_finished(executor, function, split(executor, items)):
        answers[place] = answer
        done += len(answer)
        if progress is not None:
            progress(done, len(items))
    return [answer for place in sorted(answers) for answer in answers[place]]


@contextmanager
def connect(address: str | None) -> Iterator[Executor | None]:
    """Give a client of the Dask scheduler at `address`, or None if there is no address."""
    if not address:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.comm.core import CommClosedError
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'latecomer[dask]'") from error
    open_client: Callable[..., Any] = Client
    try:
        client = open_client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            yield client
        except (KilledWorker, CommClosedError, CancelledError) as error:
            raise InputError(f"the cluster at {address} failed: {error!r}") from error
