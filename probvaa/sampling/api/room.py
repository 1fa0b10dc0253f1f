"""Notices that a model thinks, and chooses token limits that leave room for the thought."""

import logging
import math
import re
import threading
from collections import Counter

from probvaa._util.reasoning import starts_with_reasoning, without_reasoning
from probvaa.sampling.api.wire import BYTES_A_TOKEN, Choice, Completion, byte_length
from probvaa.sampling.backend import Answer, Notes

log = logging.getLogger(__name__)

FIRST_ROOM = 1024
_LEAST_ROOM, _MOST_ROOM = 256, 131_072
_RETRY_FACTOR = 8
_ONE_CUT_IN = 100
_FRAMING_TOKENS = 8  # a server may bill a few tokens that only start and end an answer
_ENDS_THOUGHT_FIRST = re.compile(r"[^<]*</think>")


class Room:
    """Room is the tokens that a request gets beyond `answer_tokens`. Any thread may use this.

    There is none until a thought is seen. From then on every request has it: if only the cut
    answers were asked again, those given without thought would be favoured. It is no larger than
    99% of the answers need, since a budget and a rate limit count a request's whole limit.
    """

    def __init__(self, answer_tokens: int, notes: Notes, *, always_large: bool = False) -> None:
        self.answer_tokens, self._notes = answer_tokens, notes
        self._least = FIRST_ROOM if always_large else _LEAST_ROOM
        self.thought_seen = False
        self.passed = answer_tokens
        """The highest limit that the server has accepted."""
        self.rejected: int | None = None
        """The lowest limit that it has rejected."""
        self._usual_room = 0
        self._needs: Counter[int] = Counter()
        self._thought_starts_unmarked = False
        self._lock = threading.RLock()
        if stored := notes.get("room"):
            self.enable(stored)

    def enable(self, room: int = FIRST_ROOM) -> None:
        """Give every request room from now on. The amount holds until many answers are seen."""
        with self._lock:
            if not self._usual_room:
                self._record_need(room)

    def limit(self, cut_at: int = 0) -> int:
        """Return the token limit for an answer. `cut_at` is a limit at which thought has cut it."""
        room = max(self._usual_room, _RETRY_FACTOR * (cut_at - self.answer_tokens))
        return min(self.answer_tokens + room, self.highest)

    def safe_limit(self) -> int:
        """Return the usual limit, or a lower one if the server has not yet accepted that."""
        return min(self.limit(), self.passed)

    def larger(self, limit: int) -> int:
        return min(max(self.limit(limit), self.answer_tokens + FIRST_ROOM), self.highest)

    def smaller(self, limit: int) -> int:
        return (self.answer_tokens + limit) // 2

    @property
    def highest(self) -> int:
        """The highest limit worth trying: halfway to one that was rejected, until that is near."""
        if self.rejected is None:
            return self.answer_tokens + _MOST_ROOM
        gap = self.rejected - self.passed
        return self.passed + gap // 2 if gap > self.passed // 8 else self.passed

    def too_high(self, limit: int) -> None:
        """Record that the server does not accept a limit."""
        with self._lock:
            self.rejected = min(limit, self.rejected or limit)
            if self.passed >= limit:  # it has passed with a shorter prompt
                self.passed = self.answer_tokens

    def ran_out(self, limit: int) -> None:
        """Record that thought took all of a limit."""
        with self._lock:
            self._passed(limit)
            self._saw_thought()
            self._record_need(limit - self.answer_tokens + 1)

    def find_cuts(self, completion: Completion, limit: int) -> list[bool]:
        """Learn from a completion, and return for each choice whether thought has cut it."""
        thinks = _shows_thought(completion)
        with self._lock:
            self._passed(limit)
            if thinks:
                self._saw_thought()
            if any(_ENDS_THOUGHT_FIRST.match(c.answer.text) for c in completion.choices):
                self._thought_starts_unmarked = True  # the chat template has opened it
            cuts = [self._is_cut(choice.answer) for choice in completion.choices]
            for is_cut in cuts:
                if is_cut:
                    self.ran_out(limit)
                elif self._usual_room and completion.output_tokens is None:
                    self._record_need(self._usual_room)
                elif self._usual_room and completion.output_tokens:
                    self._record_need(completion.output_tokens // len(cuts) - self.answer_tokens)
            return cuts

    def _is_cut(self, answer: Answer) -> bool:
        """An answer that had its own tokens in full is only a long one."""
        if not (answer.truncated and self._usual_room) or answer.outcome == "refusal_field":
            return False
        if self._thought_starts_unmarked and "</think>" not in answer.text:
            return True
        return byte_length(without_reasoning(answer.text)) < BYTES_A_TOKEN * self.answer_tokens

    def _passed(self, limit: int) -> None:
        if self.rejected is None or limit < self.rejected:
            self.passed = max(self.passed, limit)

    def _saw_thought(self) -> None:
        if not self.thought_seen:
            log.info("The model thinks before it answers, so every request gets room for that.")
        self.thought_seen = True
        self.enable()

    def _record_need(self, room: int) -> None:
        self._needs[_rounded_up(max(room, self._least))] += 1
        may_be_cut = self._needs.total() // _ONE_CUT_IN
        for enough in sorted(self._needs, reverse=True):
            if (may_be_cut := may_be_cut - self._needs[enough]) < 0:
                break
        if enough != self._usual_room:
            self._usual_room = enough
            self._notes.set("room", enough)


def _rounded_up(tokens: int) -> int:
    """Return the next of four steps to each doubling: 256, 320, 384, 448, 512, 640 and so on."""
    step = 1 << (tokens.bit_length() - 3)
    return math.ceil(tokens / step) * step


def _shows_thought(completion: Completion) -> bool:
    # No token is shorter than a byte, so any tokens beyond the text's bytes were hidden.
    shown = sum(byte_length(choice.answer.text) + _FRAMING_TOKENS for choice in completion.choices)
    has_hidden_tokens = (completion.output_tokens or 0) > shown and not completion.is_interrupted()
    return bool(
        completion.thought_tokens or has_hidden_tokens or any(map(_has_thought, completion.choices))
    )


def _has_thought(choice: Choice) -> bool:
    text = choice.answer.text
    in_tags = starts_with_reasoning(text) or _ENDS_THOUGHT_FIRST.match(text)
    return bool(choice.shows_thought or in_tags or (choice.answer.truncated and not text))
