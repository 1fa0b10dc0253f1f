"""Decides when requests go to a server, and runs several of them at once."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

J = TypeVar("J")
R = TypeVar("R")

_FIRST_PAUSE, _LONGEST_GUESSED_PAUSE = 0.25, 30.0
_MARGIN = 0.97  # the new rate is at most this share of the one that was refused
_PAUSES_TO_RECOVER = 25  # the rate is back at the refused one after this many times the last pause
_SECONDS_FOR_STRAGGLERS = 5


@dataclass
class _Cycle:
    """The requests from the end of one pause to the end of the next."""

    start: float
    sent: int = 0
    refused: int = 0
    first_refusal: float | None = None


class Pacer:
    """Says when the next request may go. It learns the rate limit from the server's refusals.

    A refusal pauses every request for as long as the server asks. If the server allows only a small
    burst, such pauses waste most of its limit, so requests are then spaced out. The limit lies
    between the rate that was achieved, pause included, and the rate at which the refusal came.

    Times are in seconds, all on one clock. This class is not thread-safe.
    """

    def __init__(self, now: float) -> None:
        self._cycle = _Cycle(now)
        self._next_request = now
        self._base_rate = math.inf  # requests a second at the start of the cycle
        self._best_achieved: float | None = None  # None until the first cycle has been measured
        self._pause = 0.0
        self._guessed_pause = _FIRST_PAUSE  # for a refusal that does not say how long to wait

    def delay(self, now: float) -> float:
        """Return how long to wait before asking again, or 0 if the request may go now."""
        if now < self._next_request:
            return self._next_request - now
        if self._cycle.first_refusal is not None:
            self._adapt(now, self._cycle.first_refusal)
        if not self._cycle.sent:
            self._cycle.start = now
        self._cycle.sent += 1
        gap = 1 / self._rate(now)
        # A late request does not delay the next.
        self._next_request = max(self._next_request, now - gap) + gap
        return 0

    def refused(self, now: float, retry_after: float | None) -> None:
        """Record a refusal, with the seconds that the server asked to wait."""
        self._cycle.refused += 1
        if self._cycle.first_refusal is None:
            self._cycle.first_refusal = now
        pause = self._guessed_pause if retry_after is None else retry_after
        self._next_request = max(self._next_request, now + pause)

    def _rate(self, now: float) -> float:
        """Return the allowed rate. It rises slowly to the refused rate, then faster beyond it."""
        recovered = (now - self._cycle.start) / (_PAUSES_TO_RECOVER * max(self._pause, 0.01))
        return self._base_rate * (1 + (1 - _MARGIN) * recovered**3)

    def _adapt(self, now: float, first_refusal: float) -> None:
        cycle = self._cycle
        if (accepted := cycle.sent - cycle.refused) > 0:
            sending_time = max(first_refusal - cycle.start, 1e-3)
            offered = min(self._rate(first_refusal), cycle.sent / sending_time)
            achieved = accepted / max(now - cycle.start, 1e-3)
            # Refusals for other reasons must not lower the rate without end, so the best rate so
            # far is a floor. The first cycle does not count: it may have used a saved-up allowance.
            floor = 0 if self._best_achieved is None else max(self._best_achieved, achieved)
            self._best_achieved = floor
            # Guess high: too fast costs one more pause, but too slow takes long to correct.
            guess = achieved**0.25 * offered**0.75
            self._base_rate = max(floor, min(_MARGIN * offered, guess))
            self._guessed_pause = _FIRST_PAUSE
        else:
            self._guessed_pause = min(2 * self._guessed_pause, _LONGEST_GUESSED_PAUSE)
        self._pause = now - first_refusal
        self._cycle = _Cycle(now)


def as_finished(
    work: Callable[[J, threading.Event], R], jobs: Sequence[J], threads: int
) -> Iterator[list[R]]:
    """Run the jobs on several threads, and yield their results in batches as they finish.

    If a job fails, the results of the others are still yielded before its error is raised. `work`
    should end early once its event is set.
    """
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

    # Daemon threads, since a ThreadPoolExecutor would delay Ctrl-C until every request returns.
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
            if errors and deadline is None:  # wait a little for requests that are paid for
                deadline = time.monotonic() + _SECONDS_FOR_STRAGGLERS
    finally:
        stop.set()
    if errors:
        raise errors[0]
