"""One request, tried until it is answered or there is no point."""

import contextlib
import email.utils
import logging
import math
import random
import threading
import time
from collections.abc import Mapping
from typing import Any

import openai

from probvaa.errors import IncompleteRunError, InputError, explain
from probvaa.sampling.api.address import HEADERS, KEY, Address
from probvaa.sampling.api.completion import Choice, Completion
from probvaa.sampling.api.pacing import Pacer

log = logging.getLogger(__name__)
_HTTP_LOG = logging.getLogger("httpx2")  # which the SDK's client tells each request's whole URL

PATIENCE = 900
"""Seconds without an answer, after which a rate limit is not a per-minute one."""
BACKOFF = (0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30)
"""Seconds between the tries of a request that fails."""
_TRIES_AT_AN_UNKNOWN_ADDRESS = 3
_RESUME = "The answers so far are saved; run the same command to resume."
_NO_QUOTA = {"insufficient_quota", "billing_hard_limit_reached", "billing_not_active"}
_FILTERED = {"content_filter", "content_policy_violation", "invalid_prompt"}


class RejectedError(InputError):
    """The server will not take the request as it is."""


class _Passing(Exception):
    """A failure that may not happen again."""


class Connection:
    def __init__(self, address: Address) -> None:
        address.check_key()
        self._address = address
        self._client = openai.OpenAI(
            base_url=address.url,
            api_key=address.key or "none",
            default_headers=address.headers,
            default_query=address.query,
            max_retries=0,
        )
        self._pacer = Pacer(time.monotonic())
        self._turnstile, self._state = threading.Lock(), threading.Lock()
        self._reached = False
        self._limited_since: float | None = None
        self._quiet_until = 0.0
        _HTTP_LOG.addFilter(self._mask_log)

    def complete(self, body: Mapping[str, Any], stop: threading.Event) -> Completion:
        """Return the server's completion. Raises InterruptedError once `stop` is set."""
        failures = 0
        while True:
            self._wait_for_turn(stop)
            try:
                if completion := self._try(body):
                    self._limited_since = None
                    return completion
            except _Passing as failure:
                self._give_up_if_hopeless(failure, failures)
                stop.wait(BACKOFF[failures] * random.Random().uniform(0.75, 1.25))
                failures += 1

    def close(self) -> None:
        self._client.close()
        _HTTP_LOG.removeFilter(self._mask_log)

    def _mask_log(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self._address.mask.message(record.getMessage()), ()
        return True

    def _wait_for_turn(self, stop: threading.Event) -> None:
        with self._turnstile:
            while not stop.is_set():
                with self._state:
                    if not (delay := self._pacer.delay(time.monotonic())):
                        return
                stop.wait(delay)
        raise InterruptedError

    def _try(self, body: Mapping[str, Any]) -> Completion | None:
        """Return nothing if the server asked for a pause."""
        try:
            # The typed method spends longer on checking its arguments than a fast server takes.
            content = self._client.post("/chat/completions", body=dict(body), cast_to=object)
            self._reached = True
            return Completion.model_validate(content)
        except openai.APIStatusError as error:
            self._reached = True
            failure = (error.status_code, {error.code, error.type}, error.response.headers)
            text = self._address.message(_said(error))
        except (openai.APIError, ValueError) as error:
            text = self._address.message(str(error.__cause__ or explain(error)))
            failure = None
        # Raised out here, so that no traceback can show the library's error and its secrets.
        if failure is None:
            raise _Passing(text)
        return self._on_status(*failure, text, body.get("n", 1))

    def _on_status(
        self, status: int, codes: set[str | None], headers: Mapping[str, str], text: str, n: int
    ) -> Completion | None:
        if status == 402 or codes & _NO_QUOTA:
            raise IncompleteRunError(f"The account's quota is used up. Add credit. {_RESUME}")
        if status in (400, 403) and codes & _FILTERED:
            return Completion(choices=[Choice(finish_reason="content_filter")] * n)
        if status == 401:  # its text often quotes part of the key
            raise InputError(f"The server rejects the key. Check {KEY} and {HEADERS}. {_RESUME}")
        if status in (400, 413, 422):
            raise RejectedError(f"The server rejects the request: {text}.")
        if status < 500 and status not in (408, 409, 429):
            raise InputError(
                f"{self._address.shown} answers {status}: {text}. Check the model's name, "
                "the key's rights, and the base URL, which usually ends in /v1."
            )
        retry_after = _retry_after(headers)
        if status != 429 and retry_after is None:
            raise _Passing(f"status {status}: {text}")
        self._slow_down(retry_after, text)
        return None

    def _slow_down(self, retry_after: float | None, text: str) -> None:
        now = time.monotonic()
        with self._state:
            self._limited_since = since = self._limited_since or now
            if now + (retry_after or 0) - since > PATIENCE:
                raise IncompleteRunError(
                    f"The server's limit holds for over {PATIENCE // 60} minutes ({text}). "
                    f"{_RESUME}"
                )
            self._pacer.refused(now, retry_after)
            if retry_after and retry_after >= 10 and now > self._quiet_until:
                self._quiet_until = now + retry_after
                log.info("At the server's rate limit: waiting %.0f s.", retry_after)

    def _give_up_if_hopeless(self, failure: _Passing, earlier: int) -> None:
        if not self._reached and earlier + 1 == _TRIES_AT_AN_UNKNOWN_ADDRESS:
            raise InputError(
                f"Cannot reach {self._address.shown}: {failure}. "
                "Start the server, or fix --base-url."
            ) from None
        if earlier == len(BACKOFF):
            raise IncompleteRunError(
                f"A request failed {earlier + 1} times ({failure}). {_RESUME}"
            ) from None


def _said(error: openai.APIStatusError) -> str:
    body = error.body
    return str(
        body.get("message") or body.get("detail") or body if isinstance(body, dict) else body
    )


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit) and seconds > 0:
                return seconds
    if date := email.utils.parsedate_tz(headers.get("retry-after", "")):
        return max(email.utils.mktime_tz(date) - time.time(), 1)
    return None
