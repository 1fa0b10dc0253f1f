"""When requests go to a server, and how many at once."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

J = TypeVar("J")
R = TypeVar("R")

# When the next request may go, learnt from a server's refusals alone.
#
# A refusal pauses every request for as long as the server asks. Where the server allows only a
# small
# burst, such pauses waste most of its limit, so requests are then spaced out. The limit lies
# between
# the rate that was achieved, pause included, and the rate that drew the refusal.


_FIRST_PAUSE, _LONGEST_GUESSED_PAUSE = 0.25, 30.0
_MARGIN = 0.97
_PAUSES_TO_RECOVER = 25


@dataclass
class _Cycle:
    """The requests from the end of one pause to the end of the next."""

    start: float
    sent: int = 0
    refused: int = 0
    hit: float | None = None
    """When the first refusal came."""


class Pacer:
    """Times are seconds on one clock. It is not thread-safe."""

    def __init__(self, now: float) -> None:
        self._cycle = _Cycle(now)
        self._next = now
        self._base = math.inf  # requests a second at the start of the cycle
        self._achieved: list[float] = []
        self._pause = 0.0
        self._guess = _FIRST_PAUSE

    def delay(self, now: float) -> float:
        """Return how long to wait before asking again; 0 means that the request is now counted."""
        if now < self._next:
            return self._next - now
        if self._cycle.hit is not None:
            self._adapt(now, self._cycle.hit)
        if not self._cycle.sent:
            self._cycle.start = now
        self._cycle.sent += 1
        gap = 1 / self._rate(now)
        self._next = max(self._next, now - gap) + gap  # a late request does not delay the next
        return 0

    def refused(self, now: float, retry_after: float | None) -> None:
        self._cycle.refused += 1
        if self._cycle.hit is None:
            self._cycle.hit = now
        self._next = max(self._next, now + (self._guess if retry_after is None else retry_after))

    def _rate(self, now: float) -> float:
        """Creep back to the rate that was refused, and then ever faster beyond it."""
        recovered = (now - self._cycle.start) / (_PAUSES_TO_RECOVER * max(self._pause, 0.01))
        return self._base * (1 + (1 - _MARGIN) * recovered**3)

    def _adapt(self, now: float, hit: float) -> None:
        cycle = self._cycle
        if (accepted := cycle.sent - cycle.refused) > 0:
            offered = min(self._rate(hit), cycle.sent / max(hit - cycle.start, 1e-3))
            achieved = accepted / max(now - cycle.start, 1e-3)
            # Refusals that have nothing to do with the rate must not slow it without end. The
            # first cycle does not count, since it may have spent a saved-up allowance.
            self._achieved = [*self._achieved[:1], max([achieved, *self._achieved[1:]])]
            floor = self._achieved[1] if self._achieved[1:] else 0
            # Nearer the upper end: too fast costs one more pause, but too slow lasts long.
            guess = achieved**0.25 * offered**0.75
            self._base = max(floor, min(_MARGIN * offered, guess))
            self._guess = _FIRST_PAUSE
        else:
            self._guess = min(2 * self._guess, _LONGEST_GUESSED_PAUSE)
        self._pause = now - hit
        self._cycle = _Cycle(now)


# Runs jobs side by side, and hands on every result even when one of them fails.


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
