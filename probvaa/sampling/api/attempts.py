"""Decides what to ask for next, and what a completion or a rejection means for its samples.

These rules are the same for a direct request and for one in a batch.
"""

import logging
import math
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from probvaa._util.errors import IncompleteRunError, InputError
from probvaa.prompting.prompts import PromptKey, Query
from probvaa.sampling.api import connection
from probvaa.sampling.api.connection import HOW_TO_RESUME, RejectedError, TooLargeError
from probvaa.sampling.api.handshake import Handshake
from probvaa.sampling.api.wire import Completion, Request, ran_out_of_tokens
from probvaa.sampling.backend import Answer, Decoding, Served
from probvaa.sampling.billing import Usage

log = logging.getLogger(__name__)

# After this many rejections, a sample counts as filtered. In a batch, each try may take hours.
_REJECTIONS, _REJECTIONS_IN_BATCHES = 6, 4
_MORE_IF_THE_PROMPT_HAS_PASSED = 3
# Before a filter is blamed, one try has more room and one has less.
_TRY_WITH_MORE_ROOM, _TRY_WITH_LESS_ROOM = 2, 3
_FILTERED = Answer("", 1, outcome="content_filter")


class Attempt(NamedTuple):
    """One request, for some samples of a prompt."""

    prompt: Query
    samples: range
    max_tokens: int


class Drawn(NamedTuple):
    """What an attempt has brought."""

    answers: Mapping[int, Answer]
    """By sample number. The attempt's other samples must be asked again."""
    max_tokens: int = 0
    usage: Usage = Usage()
    served: Served | None = None


class _Setback(NamedTuple):
    """What has gone wrong with one sample."""

    rejections: int = 0
    cut_at: int = 0
    """The limit at which thought has last cut it."""
    is_last_try: bool = False
    aborts: int = 0


class Attempts:
    """Plans requests, and remembers which samples must be asked again. Any thread may use it."""

    def __init__(self, handshake: Handshake, largest_n: int, *, batch: bool) -> None:
        self._handshake, self._room = handshake, handshake.room
        self._most_rejections = _REJECTIONS_IN_BATCHES if batch else _REJECTIONS
        self.largest_n = largest_n
        """It is lowered when the server returns or accepts fewer."""
        self._n_passed = 1
        self._setbacks: dict[tuple[PromptKey, int], _Setback] = {}
        self._filtered: set[PromptKey] = set()
        self._last_pass = -math.inf  # when the latest request that passed was sent
        self._one_check_at_a_time = threading.Lock()

    def plan(self, prompt: Query, samples: Iterable[int], decoding: Decoding) -> Iterator[Attempt]:
        """Yield the attempts that ask for these samples, whose numbers must rise."""
        numbers = list(samples)
        while numbers:
            first, n = numbers[0], 1
            setback = self._setback(prompt, first)
            in_a_row = self._handshake.seeds.in_a_row(prompt.key, first, decoding)
            # Extra room for many answers at once could be too much for a rate limit or a budget.
            has_extra_room = setback.cut_at or setback.rejections == _TRY_WITH_MORE_ROOM
            most = 1 if has_extra_room else min(self.largest_n, len(numbers), in_a_row)
            while (
                n < most and numbers[n] == first + n and self._setback(prompt, first + n) == setback
            ):
                n += 1
            yield Attempt(prompt, range(first, first + n), self._limit(setback))
            del numbers[:n]

    def request(self, attempt: Attempt, decoding: Decoding) -> Request:
        prompt, samples, max_tokens = attempt
        seeds = self._handshake.seeds
        if self._setback(prompt, samples[0]).is_last_try:  # its own seed would repeat the thought
            seed = seeds.spare()
        else:
            seed = seeds.of_sample(prompt.key, samples[0], decoding)
        return self._handshake.request(prompt, decoding, seed, max_tokens, len(samples))

    def send(self, attempt: Attempt, decoding: Decoding, stop: threading.Event) -> Drawn:
        """Make an attempt directly."""
        handshake, began = self._handshake, time.monotonic()
        request = self.request(attempt, decoding)
        try:
            completion, usage = handshake.connection.complete(handshake.wire, request, stop)
        except RejectedError as error:
            rejection = error
        else:
            self._last_pass = max(self._last_pass, began)
            drawn = self.answered(attempt, completion, usage)
            if aborts := max(self._setback(attempt.prompt, n).aborts for n in attempt.samples):
                stop.wait(connection.BACKOFF[aborts - 1])
            return drawn
        now = time.monotonic()
        if attempt.prompt.key not in self._filtered:  # the fault may pass
            rejections = self._setback(attempt.prompt, attempt.samples[0]).rejections
            stop.wait(connection.BACKOFF[min(rejections, 2)])
        return self.rejected(attempt, rejection, now, stop)

    def answered(self, attempt: Attempt, completion: Completion, usage: Usage) -> Drawn:
        """Return a completion's answers, without those that were aborted or cut by thought."""
        prompt, samples, max_tokens = attempt
        if not completion.is_interrupted():  # a blocked prompt may get a single choice
            self._filtered.discard(prompt.key)
            self._handshake.passed[prompt.key] = prompt
            self._n_passed = max(self._n_passed, len(samples))
            if len(completion.choices) < len(samples):
                self.largest_n = min(self.largest_n, len(completion.choices))
        answers, cuts = {}, self._room.find_cuts(completion, max_tokens)
        for number, choice, is_cut in zip(samples, completion.choices, cuts, strict=False):
            if choice.aborted:
                self._record_abort(prompt, number)
            elif is_cut:
                self._record_cut(prompt, number, max_tokens)
            else:
                answers[number] = choice.answer
                self._setbacks.pop((prompt.key, number), None)
        return Drawn(answers, max_tokens, usage, completion.served)

    def rejected(
        self, attempt: Attempt, error: RejectedError, when: float, stop: threading.Event
    ) -> Drawn:
        """Return a rejected attempt's samples as filtered, or none if they are to be asked again.

        `when` is the `time.monotonic()` at which the rejection came. This may send a few requests
        to find its cause, and raises if the server now rejects everything.
        """
        prompt, samples, max_tokens = attempt
        if ran_out_of_tokens(error.failure):
            self._room.ran_out(max_tokens)
            for number in samples:
                self._record_cut(prompt, number, max_tokens)
            return Drawn({})
        setback = self._setback(prompt, samples[0])
        setback = setback._replace(rejections=setback.rejections + 1)
        has_passed = prompt.key in self._handshake.passed
        most = self._most_rejections + has_passed * _MORE_IF_THE_PROMPT_HAS_PASSED
        with self._one_check_at_a_time:
            if self._asked_too_much(attempt, error, stop):
                return Drawn({})
            if setback.rejections == most - 1 and self._last_pass < when:
                self._require_a_pass(stop)
        if setback.rejections < most and (has_passed or prompt.key not in self._filtered):
            self._setbacks.update({(prompt.key, number): setback for number in samples})
            return Drawn({})
        if setback.cut_at:  # the prompt passes, but not with enough room
            raise _no_room(prompt, setback.cut_at)
        if not self._filtered:
            said = self._handshake.wire.address.message(str(error.failure))
            log.warning("The server rejects %s (%s). It counts as filtered.", prompt.key, said)
        self._filtered.add(prompt.key)
        for number in samples:
            self._setbacks.pop((prompt.key, number), None)
        return Drawn(dict.fromkeys(samples, _FILTERED))

    def state(self) -> dict[str, Any]:
        """Return what has been learnt, as JSON for `restore`."""
        return {
            "n": [self._n_passed, self.largest_n],
            "limits": [self._room.passed, self._room.rejected],
            "setbacks": [[key, number, item] for (key, number), item in self._setbacks.items()],
            "filtered": sorted(self._filtered),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._n_passed, self.largest_n = state["n"]
        self._room.passed, self._room.rejected = state["limits"]
        self._setbacks = {
            (PromptKey(*key), number): _Setback(*item) for key, number, item in state["setbacks"]
        }
        self._filtered = {PromptKey(*key) for key in state["filtered"]}

    def _setback(self, prompt: Query, number: int) -> _Setback:
        return self._setbacks.get((prompt.key, number), _Setback())

    def _limit(self, setback: _Setback) -> int:
        limit = self._room.limit(setback.cut_at)
        if setback.rejections == _TRY_WITH_MORE_ROOM:  # thought may have used up the tokens
            return self._room.larger(limit)
        if setback.rejections == _TRY_WITH_LESS_ROOM:  # a long prompt may not fit the context
            return self._room.smaller(limit)
        return limit

    def _record_cut(self, prompt: Query, number: int, limit: int) -> None:
        setback, had_most = self._setback(prompt, number), limit >= self._room.highest
        if had_most and setback.is_last_try:
            raise _no_room(prompt, limit)
        rejections = setback.rejections + (setback.rejections == _TRY_WITH_LESS_ROOM)
        self._setbacks[prompt.key, number] = _Setback(rejections, limit, had_most)

    def _record_abort(self, prompt: Query, number: int) -> None:
        setback = self._setback(prompt, number)
        if setback.aborts >= len(connection.BACKOFF):
            raise IncompleteRunError(
                f"The server aborted an answer {setback.aborts + 1} times, on {prompt.key}. "
                f"{HOW_TO_RESUME}"
            )
        self._setbacks[prompt.key, number] = setback._replace(aborts=setback.aborts + 1)

    def _asked_too_much(
        self, attempt: Attempt, error: RejectedError, stop: threading.Event
    ) -> bool:
        """Return whether `n` or the token limit is the cause of a rejection, and lower it if so."""
        room, n, limit = self._room, len(attempt.samples), attempt.max_tokens
        if n > self.largest_n or (room.rejected and limit >= room.rejected):
            return True
        too_large = isinstance(error, TooLargeError)
        is_new_n = n > self._n_passed
        if n > 1 and (too_large or (is_new_n and not self._passes(n, room.safe_limit(), stop))):
            self.largest_n = (n + 1) // 2
        elif too_large and limit <= room.answer_tokens:
            raise error
        elif too_large or (limit > room.passed and not self._passes(1, limit, stop)):
            room.too_high(limit)
        else:
            return False
        return True

    def _passes(self, n: int, limit: int, stop: threading.Event) -> bool:
        """Return whether the server accepts `n` and a limit for prompts that it has accepted."""
        try:
            self._probe(n, limit, stop)
        except RejectedError:
            self._require_a_pass(stop)
            return False
        self._n_passed = max(self._n_passed, n)
        return True

    def _require_a_pass(self, stop: threading.Event) -> None:
        began = time.monotonic()
        try:
            self._probe(1, self._room.safe_limit(), stop)
        except RejectedError as error:
            raise InputError(
                f"{error} It has accepted such a request before. The answers so far are saved; "
                "once that is mended, run the same command to resume."
            ) from None
        self._last_pass = max(self._last_pass, began)

    def _probe(self, n: int, limit: int, stop: threading.Event) -> None:
        self._handshake.probe(limit, n, stop, self._handshake.known_to_pass())


def _no_room(prompt: Query, limit: int) -> InputError:
    return InputError(
        f"The model was still thinking after {limit:,} tokens on {prompt.key}, and cannot be given "
        "more. Lower its effort with --backend-option, or give the server a longer context. "
        "The answers so far are saved."
    )
