"""Talks to a server: its address and credentials, its responses, and retrying failed requests."""

import base64
import contextlib
import email.utils
import logging
import math
import os
import random
import re
import threading
import time
from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import parse_qsl, unquote, urlsplit

import openai
from pydantic import BaseModel, Field, field_validator

from probvaa._util.errors import IncompleteRunError, InputError, explain
from probvaa._util.reasoning import starts_with_reasoning
from probvaa.sampling.api.pacing import Pacer
from probvaa.sampling.backend import Answer, ModelOptions
from probvaa.sampling.credentials import HEADERS_OPTION, Mask, public_url

log = logging.getLogger(__name__)

_OPENAI_URL = "https://api.openai.com/v1"
_KEY_VARIABLE, _HEADERS_VARIABLE = "OPENAI_API_KEY", "OPENAI_CUSTOM_HEADERS"
_HEADER_LINE = re.compile(r"[\w!#$%&'*+.^`|~-]+ *:[ -~]*", re.ASCII)
_SHORTEST_REAL_KEY = 16  # a placeholder such as "lmstudio" may well be part of a model's name

_HTTP_LOG = logging.getLogger("httpx2")  # the SDK's client logs each request's whole URL here

BACKOFF = (0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30)
"""Seconds to wait before each retry of a failed request."""
_LONGEST_RATE_LIMIT = 900  # seconds; a limit that lasts longer is not a per-minute one
_TRIES_AT_AN_UNKNOWN_ADDRESS = 3
_HOW_TO_RESUME = "The answers so far are saved; run the same command to resume."
_NO_QUOTA_CODES = {"insufficient_quota", "billing_hard_limit_reached", "billing_not_active"}
_FILTER_CODES = {"content_filter", "content_policy_violation", "invalid_prompt"}


class Address:
    """Where a server is, and the credentials that are sent to it and to nothing else."""

    def __init__(self, name: str, options: ModelOptions) -> None:
        base_url = (options.base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI_URL).strip()
        try:
            parts = urlsplit(base_url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError
            # An @ after the host means that the password has an unescaped /, ? or #.
            if "@" in parts.path + parts.query + parts.fragment:
                raise ValueError
        except ValueError:
            raise InputError(
                "The base URL must look like http://localhost:8000/v1, with any / ? # or @ in a "
                "password percent-encoded."
            ) from None
        self.host = parts.hostname
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
        """The base URL without its login and query."""
        self.shown = public_url(self.url)
        """The base URL as it may appear in files and messages."""
        self.query = dict(parse_qsl(parts.query))
        self.key = os.environ.get(_KEY_VARIABLE, "").strip()
        self.headers = _headers(options)
        credentials = [self.key, *self.query.values()]
        if parts.username is not None:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self.headers["authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
            credentials.append(parts.password or parts.username)
        credentials += self.headers.get("authorization", "").split()[-1:]  # without "Bearer"
        if any(len(secret) >= _SHORTEST_REAL_KEY and secret in name for secret in credentials):
            raise InputError(
                "The model's name holds your key, and the name appears in reports. "
                "Leave the key out of it."
            )
        in_effect = options.backend_options | {HEADERS_OPTION: [*self.headers.values()]}
        given = options.model_copy(update={"base_url": base_url, "backend_options": in_effect})
        self.mask = Mask(f"openai:{name}", given, credentials)

    def check_key(self) -> None:
        if not (self.key or "authorization" in self.headers) and self.url == _OPENAI_URL:
            raise InputError(
                f"Set {_KEY_VARIABLE}, or give another server's address with --base-url."
            )
        if not re.fullmatch(r"[!-~]*", self.key):
            raise InputError(
                f"{_KEY_VARIABLE} holds a space or another invalid character. Set it again."
            )

    def message(self, text: str) -> str:
        """Return a server's or library's message as one short line without credentials."""
        words = "".join(c if c.isprintable() else " " for c in self.mask.message(text)).split()
        return " ".join(words)[:300].rstrip(".")


def _headers(options: ModelOptions) -> dict[str, str]:
    """Return the user's own headers, by their names in lower case.

    The SDK reads the variable too, but silently skips a malformed line, and masks nothing.
    """
    variable = os.environ.get(_HEADERS_VARIABLE, "")
    lines = [line.strip() for line in variable.split("\n") if line.strip()]
    if not all(map(_HEADER_LINE.fullmatch, lines)):
        raise InputError(f"{_HEADERS_VARIABLE} must have one `Name: value` on each line, in ASCII.")
    option = options.backend_options.get(HEADERS_OPTION, {})
    more = [f"{name}: {v}" for name, v in option.items()] if isinstance(option, dict) else [""]
    if not all(map(_HEADER_LINE.fullmatch, more)):
        raise InputError(f'Give {HEADERS_OPTION} in the form {{"Name": "value"}}, in ASCII.')
    pairs = (line.partition(":") for line in lines + more)
    return {name.strip().lower(): value.strip() for name, _, value in pairs}


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None

    @field_validator("content", mode="before")
    @classmethod
    def _join_parts(cls, content: Any) -> Any:
        if isinstance(content, list) and all(isinstance(part, dict) for part in content):
            return "".join(str(part.get("text")) for part in content if part.get("type") == "text")
        return content


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None
    error: None = None

    @field_validator("finish_reason")
    @classmethod
    def _reject_aborted(cls, reason: str | None) -> str | None:
        if reason in ("error", "abort", "insufficient_system_resource"):
            raise ValueError(f"the server aborted the answer ({reason})")
        return reason

    def answer(self) -> Answer:
        text, cut = self.message.content, self.finish_reason == "length"
        if self.finish_reason == "content_filter":
            return Answer(text or "", 1, outcome="content_filter")
        if self.message.refusal or self.finish_reason == "refusal":
            return Answer(self.message.refusal or text or "", 1, cut, outcome="refusal_field")
        return Answer(text or "", 1, cut, outcome="null_content" if text is None else None)

    def shows_reasoning(self) -> bool:
        message = self.message
        all_tokens_hidden = self.finish_reason == "length" and not message.content
        shown = message.reasoning or message.reasoning_content
        return bool(all_tokens_hidden or shown or starts_with_reasoning(message.content or ""))


class _TokenDetails(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    completion_tokens_details: _TokenDetails | None = None


class Completion(BaseModel):
    """The fields of a chat completion that matter here. Any other response is a failure."""

    choices: Annotated[list[_Choice], Field(min_length=1)]
    model: str | None = None
    system_fingerprint: str | None = None
    usage: _Usage | None = None
    error: None = None

    def shows_reasoning(self) -> bool:
        """Return whether the model spent tokens on thinking."""
        details = self.usage and self.usage.completion_tokens_details
        counted = bool(details and details.reasoning_tokens)
        return counted or any(choice.shows_reasoning() for choice in self.choices)

    def is_blocked(self) -> bool:
        return all(choice.finish_reason == "content_filter" for choice in self.choices)


class RejectedError(InputError):
    """The server rejects the request's content, so sending it again cannot help."""


class _TemporaryError(Exception):
    """A failure that a retry may get past."""


class Connection:
    """Sends requests from any thread, retries them, and keeps to the server's rate limit."""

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
        self._queue_lock = threading.Lock()  # held by the thread whose request goes next
        self._state_lock = threading.Lock()
        self._reached = False
        self._limited_since: float | None = None
        self._no_log_until = 0.0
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
            except _TemporaryError as failure:
                self._raise_if_out_of_tries(failure, failures)
                stop.wait(BACKOFF[failures] * random.Random().uniform(0.75, 1.25))
                failures += 1

    def close(self) -> None:
        self._client.close()
        _HTTP_LOG.removeFilter(self._mask_log)

    def _mask_log(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self._address.mask.message(record.getMessage()), ()
        return True

    def _wait_for_turn(self, stop: threading.Event) -> None:
        with self._queue_lock:
            while not stop.is_set():
                with self._state_lock:
                    if not (delay := self._pacer.delay(time.monotonic())):
                        return
                stop.wait(delay)
        raise InterruptedError

    def _try(self, body: Mapping[str, Any]) -> Completion | None:
        """Send the request once. Return None if the server asked for a pause."""
        try:
            # The SDK's typed method checks its arguments more slowly than a fast server answers.
            content = self._client.post("/chat/completions", body=dict(body), cast_to=object)
            self._reached = True
            return Completion.model_validate(content)
        except openai.APIStatusError as error:
            self._reached = True
            failure = (error.status_code, {error.code, error.type}, error.response.headers)
            text = self._address.message(_error_text(error))
        except (openai.APIError, ValueError) as error:
            text = self._address.message(str(error.__cause__ or explain(error)))
            failure = None
        # Raised outside `except`, so that no traceback shows the library's error and its secrets.
        if failure is None:
            raise _TemporaryError(text)
        return self._handle_status(*failure, text, body.get("n", 1))

    def _handle_status(
        self, status: int, codes: set[str | None], headers: Mapping[str, str], text: str, n: int
    ) -> Completion | None:
        if status == 402 or codes & _NO_QUOTA_CODES:
            raise IncompleteRunError(
                f"The account's quota is used up. Add credit. {_HOW_TO_RESUME}"
            )
        if status in (400, 403) and codes & _FILTER_CODES:
            return Completion(choices=[_Choice(finish_reason="content_filter")] * n)
        if status == 401:  # its text often quotes part of the key
            raise InputError(
                f"The server rejects the key. Check {_KEY_VARIABLE} and {_HEADERS_VARIABLE}. "
                f"{_HOW_TO_RESUME}"
            )
        if status in (400, 413, 422):
            raise RejectedError(f"The server rejects the request: {text}.")
        if status < 500 and status not in (408, 409, 429):
            raise InputError(
                f"{self._address.shown} answers {status}: {text}. Check the model's name, "
                "the key's rights, and the base URL, which usually ends in /v1."
            )
        retry_after = _retry_after(headers)
        if status != 429 and retry_after is None:
            raise _TemporaryError(f"status {status}: {text}")
        self._slow_down(retry_after, text)
        return None

    def _slow_down(self, retry_after: float | None, text: str) -> None:
        now = time.monotonic()
        with self._state_lock:
            self._limited_since = since = self._limited_since or now
            if now + (retry_after or 0) - since > _LONGEST_RATE_LIMIT:
                raise IncompleteRunError(
                    f"The server's rate limit lasts over {_LONGEST_RATE_LIMIT // 60} minutes "
                    f"({text}). {_HOW_TO_RESUME}"
                )
            self._pacer.refused(now, retry_after)
            if retry_after and retry_after >= 10 and now > self._no_log_until:
                self._no_log_until = now + retry_after
                log.info("At the server's rate limit: waiting %.0f s.", retry_after)

    def _raise_if_out_of_tries(self, failure: _TemporaryError, earlier: int) -> None:
        if not self._reached and earlier + 1 == _TRIES_AT_AN_UNKNOWN_ADDRESS:
            raise InputError(
                f"Cannot reach {self._address.shown}: {failure}. "
                "Start the server, or fix --base-url."
            ) from None
        if earlier == len(BACKOFF):
            raise IncompleteRunError(
                f"A request failed {earlier + 1} times ({failure}). {_HOW_TO_RESUME}"
            ) from None


def _error_text(error: openai.APIStatusError) -> str:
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
