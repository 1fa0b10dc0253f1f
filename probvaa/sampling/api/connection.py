"""Sends requests in any provider's format: retries them, paces them, and meters their cost."""

import logging
import math
import random
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from probvaa._util.errors import IncompleteRunError, InputError, ProbvaaError
from probvaa.sampling.api.background import Background
from probvaa.sampling.api.diagnosis import Kind, is_free, kind_of, retry_after
from probvaa.sampling.api.pacing import Pacer, Turn
from probvaa.sampling.api.patience import Patience
from probvaa.sampling.api.wire import BYTES_A_TOKEN, Completion, Failure, Request, Wire, byte_length
from probvaa.sampling.billing import Meter, Usage
from probvaa.sampling.credentials import MASK

if TYPE_CHECKING:
    from probvaa.sampling.api.address import Address

log = logging.getLogger(__name__)

T = TypeVar("T")

BACKOFF = (0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30)
"""Seconds to wait before each retry of a failed request."""
NEVER = threading.Event()
"""The `stop` for a request that nothing should stop."""
_LONGEST_SILENCE = 900  # seconds without any answer; a limit that lasts longer is not per-minute
_LONGEST_CALL = 3600  # seconds; a call may upload a large batch
_TRIES_AT_AN_UNKNOWN_ADDRESS = 3
_TOO_UNLIKELY = 1e-6  # if so many 429s in a row are less likely than this, it is not bad luck
_LEAST_REFUSED_SHARE, _FIRST_TRIES_REMEMBERED = 0.2, 20
_LONG_WAIT, _LONG_SILENCE = 8, 30  # seconds; the user is told of any that lasts longer
_SECONDS_BETWEEN_NOTICES = (60, 120, 300, 600)
_TOKENS_AROUND_MESSAGES = 256  # a chat template adds role markers, and may add a system prompt
HOW_TO_RESUME = "The answers so far are saved; run the same command to resume."

# These show addresses, headers and errors. A logger's filter does not apply to its children.
_HTTP_LOGGERS = [
    *("httpx", "httpx2", "openai._base_client", "anthropic._base_client"),
    "google_genai._api_client",
    *(
        f"{library}.{part}"
        for library in ("httpcore", "httpcore2")
        for part in ("connection", "http11", "http2", "proxy", "socks")
    ),
]


class RejectedError(InputError):
    """The server rejects the request. The message is masked, but the text of `failure` is not."""

    def __init__(self, message: str, failure: Failure | None = None) -> None:
        super().__init__(message)
        self.failure = failure or Failure(message)


class TooLargeError(RejectedError):
    """The request asks for more tokens than a per-minute limit allows, so it can never pass."""


@dataclass
class _Tries:
    """What has happened to one request so far."""

    began: float
    size: int
    """The output tokens that it asks for. It is 0 for a free call."""
    failures: int = 0
    stalls: int = 0
    refusals: int = 0
    first_refusal: float = math.inf
    chance: float = 1.0
    """The probability that an ordinary request would be rate-limited this many times in a row."""


class Connection:
    """Sends each request to one server until it succeeds, or until a retry cannot help.

    Any thread may use it. Its methods raise InterruptedError once their `stop` is set.
    """

    def __init__(self, address: "Address", meter: Meter) -> None:
        address.check_key()
        self._address, self._meter = address, meter
        self._background = Background()
        self._queue_lock = threading.Lock()  # held by the thread whose request goes next
        self._lock = threading.RLock()  # for everything below
        self._pacer, self._patience = Pacer(), Patience()
        self._reached = False
        self._last_answer = -math.inf
        self._largest_answered = 0
        self._refused_share = 0.0  # of the recent first tries
        self._extra_input, self._extra_output = _TOKENS_AROUND_MESSAGES, 0
        self._notices: dict[str, tuple[int, float]] = {}
        for name in _HTTP_LOGGERS:
            logging.getLogger(name).addFilter(self._mask_log)

    def complete(
        self, wire: Wire, request: Request, stop: threading.Event
    ) -> tuple[Completion, Usage]:
        """Return a request's completion, and what it used."""
        body = wire.body(request)
        tries = _Tries(time.monotonic(), request.max_tokens * request.n)

        def limit() -> float:
            with self._lock:
                return self._patience.limit(request.max_tokens + self._extra_output, tries.stalls)

        def send() -> Completion:
            with self._lock:
                began, load = time.monotonic(), self._patience.started(request.n)
            try:
                # The socket stays open after we give up, so a late reply raises later timeouts.
                completion = wire.read(wire.send(body, 2 * limit()))
            finally:
                with self._lock:
                    self._patience.ended(request.n)
            self._learn(request, completion, time.monotonic() - began, load)
            return completion

        def attempt() -> tuple[Completion, Usage]:
            with self._meter.request(self._meter.priced(*self.most_tokens(request)).cost) as charge:
                if stop.is_set():  # while it waited for money
                    charge.settle(Usage())
                    raise InterruptedError
                try:
                    completion = self._within(limit, send, tries)
                except Failure as failure:
                    if is_free(failure):
                        charge.settle(Usage())
                    raise
                usage = self._meter.priced(*tokens_used(request, completion))
                charge.settle(usage)
                return completion, usage

        return self._retry(attempt, tries, stop)

    def call(self, function: Callable[[], T], stop: threading.Event) -> T:
        """Return the result of a request that costs nothing, and that raises `Failure`."""
        tries = _Tries(time.monotonic(), 0)
        return self._retry(
            lambda: self._within(lambda: _LONGEST_CALL, function, tries), tries, stop
        )

    def most_tokens(self, request: Request) -> tuple[int, int]:
        """Return the most input and output tokens that a request can be billed for."""
        # No tokenizer makes more than one token of a byte.
        most_input = _message_bytes(request) + self._extra_input
        return most_input, (request.max_tokens + self._extra_output) * request.n

    def close(self) -> None:
        if not self._background.is_busy:  # a request that was given up may still write to the log
            for name in _HTTP_LOGGERS:
                logging.getLogger(name).removeFilter(self._mask_log)
        self._background.close()

    def _learn(self, request: Request, completion: Completion, seconds: float, load: int) -> None:
        input_tokens, output_tokens = tokens_used(request, completion)
        each = math.ceil(output_tokens / max(len(completion.choices), 1))
        with self._lock:
            self._patience.answered(seconds, each, load)
            # A server may add a long prompt of its own, or leave thought out of the token limit.
            self._extra_input = max(self._extra_input, input_tokens)
            if completion.output_tokens:
                self._extra_output = max(self._extra_output, 2 * (each - request.max_tokens))

    def _wait_for_turn(self, stop: threading.Event) -> Turn:
        with self._queue_lock:
            while not stop.is_set():
                with self._lock:
                    if not (delay := self._pacer.delay(now := time.monotonic())):
                        return self._pacer.send(now)
                if delay >= _LONG_WAIT:
                    self._notice("At the server's rate limit: waiting %.0f s.", delay)
                stop.wait(delay)
        raise InterruptedError

    def _within(self, limit: Callable[[], float], function: Callable[[], T], tries: _Tries) -> T:
        """Return a function's result, or raise a `Failure` once it has taken `limit()` seconds.

        It runs on another thread, since a socket's timeout starts again with every byte.
        """
        began = time.monotonic()

        def check() -> None:
            now = time.monotonic()
            if now - began > limit():
                tries.stalls += 1
                self._notice("A request had no reply for %.0f s, and is given up.", now - began)
                raise Failure(f"no reply in {now - began:.0f} s")
            if (silence := now - max(began, self._last_answer)) >= _LONG_SILENCE:
                self._notice("No reply from the server for %.0f s. Still waiting.", silence)

        return self._background.run(function, check)

    def _retry(self, attempt: Callable[[], T], tries: _Tries, stop: threading.Event) -> T:
        while True:
            turn = self._wait_for_turn(stop)
            try:
                result = attempt()
            except Failure as caught:
                failure = caught
            else:
                with self._lock:
                    self._reached, self._last_answer = True, time.monotonic()
                    self._largest_answered = max(self._largest_answered, tries.size)
                    self._count_first_try(tries, refused=False)
                return result
            # Outside `except`, so that no traceback shows the library's error and its secrets.
            self._reached |= failure.status is not None
            kind, text = kind_of(failure), self._address.message(str(failure))
            if kind is Kind.BUSY:
                stop.wait(self._after_refusal(failure, text, tries, turn))
            elif kind is Kind.TEMPORARY:
                stop.wait(self._after_failure(failure, text, tries))
            else:
                raise self._error(kind, failure, text)

    def _after_refusal(self, failure: Failure, text: str, tries: _Tries, turn: Turn) -> float:
        """Return the seconds to wait after a rate limit, or raise if waiting cannot help."""
        now, asked = time.monotonic(), retry_after(failure)
        if self._silence(tries) + (asked or 0) > _LONGEST_SILENCE:
            raise IncompleteRunError(
                f"The server's rate limit lasts over {_LONGEST_SILENCE // 60} minutes ({text}). "
                f"{HOW_TO_RESUME}"
            )
        with self._lock:
            self._pacer.refused(turn, now, asked)
            self._count_first_try(tries, refused=True)
        tries.refusals += 1
        tries.chance *= max(self._refused_share, _LEAST_REFUSED_SHARE)
        tries.first_refusal = min(tries.first_refusal, now)
        outlasts_a_minute_limit = now - tries.first_refusal >= 2 * sum(BACKOFF)
        if failure.status == 429 and tries.chance < _TOO_UNLIKELY and outlasts_a_minute_limit:
            if tries.size > self._largest_answered > 0:
                raise self._error(Kind.TOO_LARGE, failure, text)
            raise IncompleteRunError(
                f"A request was refused {tries.refusals} times ({text}). {HOW_TO_RESUME}"
            )
        seconds = asked or _backoff(tries.refusals)
        if seconds >= _LONG_WAIT:
            self._notice("At the server's rate limit: waiting %.0f s.", seconds)
        return seconds

    def _count_first_try(self, tries: _Tries, *, refused: bool) -> None:
        """Requests of a size that has never passed are left out: the size may be the cause."""
        if not tries.refusals and tries.size <= (self._largest_answered or math.inf):
            self._refused_share += (refused - self._refused_share) / _FIRST_TRIES_REMEMBERED

    def _after_failure(self, failure: Failure, text: str, tries: _Tries) -> float:
        """Return the seconds to wait before the next try, or raise if there is to be none."""
        tries.failures += 1
        text = f"status {failure.status}: {text}" if failure.status else text
        if not self._reached and tries.failures == _TRIES_AT_AN_UNKNOWN_ADDRESS:
            raise InputError(
                f"Cannot reach {self._address.shown}: {text}. Start the server, or fix --base-url."
            )
        gone_silent = tries.failures > 2 and self._silence(tries) > _LONGEST_SILENCE
        if tries.failures > len(BACKOFF) or gone_silent:
            raise IncompleteRunError(
                f"A request failed {tries.failures} times ({text}). {HOW_TO_RESUME}"
            )
        if (seconds := _backoff(tries.failures)) >= _LONG_WAIT / 2:
            self._notice("A request has failed %d times (%s). Trying again.", tries.failures, text)
        return seconds

    def _silence(self, tries: _Tries) -> float:
        """Return for how long a request has waited without any request being answered."""
        return time.monotonic() - max(tries.began, self._last_answer)

    def _error(self, kind: Kind, failure: Failure, text: str) -> ProbvaaError:
        """Return the error for a failure that a retry cannot get past."""
        if kind is Kind.NO_CREDIT:
            return IncompleteRunError(
                f"The account's quota is used up ({text}). Add credit. {HOW_TO_RESUME}"
            )
        if kind is Kind.DAILY_LIMIT:
            return IncompleteRunError(
                f"The account's daily limit is reached ({text}). The answers so far are saved; "
                "run the same command tomorrow to resume."
            )
        if kind is Kind.BAD_KEY:
            said = _without_parts_of([self._address.key, *self._address.headers.values()], text)
            return InputError(
                f"The server rejects the key ({said}). Check {self._address.key_variable}, and any "
                f"headers of your own. {HOW_TO_RESUME}"
            )
        if kind is Kind.TOO_LARGE:
            return TooLargeError(
                f"A request is too large for the account's rate limit: {text}. Lower "
                "--max-new-tokens, or have the limit raised.",
                failure,
            )
        if failure.status in (400, 413, 422):
            return RejectedError(f"The server rejects the request: {text}.", failure)
        message = (
            f"{self._address.shown} answers {failure.status}: {text}. Check the model's name, "
            "the key's rights, and the base URL, which usually ends in /v1."
        )
        return RejectedError(message, failure) if kind is Kind.REJECTED else InputError(message)

    def _notice(self, message: str, *values: object) -> None:
        """Log why the run waits. The more often a message has been shown, the rarer it gets."""
        with self._lock:
            times, quiet_until = self._notices.get(message, (0, -math.inf))
            if (now := time.monotonic()) < quiet_until:
                return
            quiet = _SECONDS_BETWEEN_NOTICES[min(times, len(_SECONDS_BETWEEN_NOTICES) - 1)]
            self._notices[message] = times + 1, now + quiet
        log.info(message, *values)

    def _mask_log(self, record: logging.LogRecord) -> bool:
        text = logging.Formatter().format(record)  # with any traceback
        record.msg, record.args = self._address.mask.message(text), ()
        record.exc_info = record.exc_text = None
        return True


def tokens_used(request: Request, completion: Completion) -> tuple[int, int]:
    """Return a completion's input and output tokens, estimated if the server does not say."""
    input_tokens, output_tokens = completion.input_tokens, completion.output_tokens
    if input_tokens is None:
        input_tokens = math.ceil(_message_bytes(request) / BYTES_A_TOKEN)
    if output_tokens is None:
        output_tokens = sum(
            # Thought that is neither counted nor part of the text may have taken every token.
            request.max_tokens
            if choice.answer.truncated or choice.shows_thought
            else min(request.max_tokens, 1 + byte_length(choice.answer.text) // BYTES_A_TOKEN)
            for choice in completion.choices[: request.n]
        )
    return input_tokens, output_tokens


def _without_parts_of(secrets: list[str], text: str) -> str:
    """A server that rejects a key often quotes its first or last characters, as in sk-ab****yz."""

    def may_be_a_part(word: str) -> bool:
        pieces = (word[start : start + 4] for start in range(len(word) - 3))
        is_shortened = re.search(r"\*|…|\.\.\.", word)
        return bool(is_shortened) or any(piece in " ".join(secrets) for piece in pieces)

    return " ".join(MASK if may_be_a_part(word) else word for word in text.split())


def _message_bytes(request: Request) -> int:
    return sum(byte_length(message["content"]) for message in request.messages)


def _backoff(tries: int) -> float:
    return BACKOFF[min(tries, len(BACKOFF)) - 1] * random.Random().uniform(0.75, 1.25)
