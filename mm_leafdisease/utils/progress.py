"""Progress bars and notes on standard error, and work spread over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import cv2
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def usable_cores() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def progress_bar() -> Progress:
    """A bar with a count and the time left."""
    return Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=console, refresh_per_second=2
    )


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Yield `items` under a progress bar."""
    with progress_bar() as bar:
        yield from bar.track(items, total=total, description=description)


def map_in_threads(
    work: Callable[[Item], Outcome], items: Iterable[Item], *, threads: int | None = None
) -> Iterator[Outcome]:
    """Yield `work(item)` in order, only a few items ahead, so that memory stays flat."""
    threads = threads or usable_cores()
    pending: deque[Future[Outcome]] = deque()
    pool = ThreadPoolExecutor(threads)
    opencv_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # its own pool would only compete with this one
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        cv2.setNumThreads(opencv_threads)
