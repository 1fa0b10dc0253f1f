"""Runs jobs side by side, and hands on every result even when one of them fails."""

import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

J = TypeVar("J")
R = TypeVar("R")

_SECONDS_FOR_STRAGGLERS = 5


def as_finished(
    work: Callable[[J, threading.Event], R], jobs: Sequence[J], threads: int
) -> Iterator[list[R]]:
    """Yield the results in batches. `work` should end early once its event is set."""
    waiting, stop = iter(jobs), threading.Event()
    results: queue.SimpleQueue[R] = queue.SimpleQueue()
    errors: list[Exception] = []

    def serve() -> None:
        try:
            for job in waiting:
                results.put(work(job, stop))
        except Exception as error:
            errors.append(error)
            stop.set()

    # Daemons, since a ThreadPoolExecutor would hold up Ctrl-C until every request has returned.
    pool = [threading.Thread(target=serve, daemon=True) for _ in range(min(threads, len(jobs)))]
    deadline = None
    try:
        for thread in pool:
            thread.start()
        while pool and (deadline is None or time.monotonic() < deadline):
            pool[0].join(0.05)
            pool = [thread for thread in pool if thread.is_alive()]
            if batch := [results.get() for _ in range(results.qsize())]:
                yield batch
            if errors and deadline is None:  # what is under way has been paid for
                deadline = time.monotonic() + _SECONDS_FOR_STRAGGLERS
    finally:
        stop.set()
    if errors:
        raise errors[0]
