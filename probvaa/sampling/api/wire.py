"""What every provider's format has in common: a request, its completion, and a failure.

A `Wire` only translates and sends. Retrying, pacing, accounting and storing are done outside it.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from probvaa.sampling.backend import Answer, Decoding, Served

if TYPE_CHECKING:
    from probvaa.sampling.api.address import Address

Fields = Mapping[str, Any]
"""Settings under a format's own names."""

# The finish reasons that servers give in the chat format.
CUT_ENDINGS = {"length", "model_length", "max_tokens", "model_context_window_exceeded"}
BLOCKED_ENDINGS = {
    *("content_filter", "content_filtered", "guardrail_intervened", "sensitive"),
    *("safety", "recitation", "prohibited_content", "blocklist", "spii"),
}

BYTES_A_TOKEN = 4
"""A rough figure, for when a server does not count the tokens."""


class Request(NamedTuple):
    messages: list[dict[str, str]]
    """Each has a `role`, which is `system`, `user` or `assistant`, and a `content`."""
    max_tokens: int
    """For each answer and its thought together."""
    limit_field: str
    """The one of `Wire.limit_fields` that carries `max_tokens`."""
    fields: Fields
    """The settings that the server accepts, with the seed and the user's back-end options."""
    n: int = 1


class Choice(NamedTuple):
    answer: Answer
    """One sample, without any thought that the format keeps apart."""
    shows_thought: bool = False
    aborted: bool = False
    """Whether the server broke it off, so that it must be asked again. It may still be billed."""


class Completion(NamedTuple):
    choices: list[Choice]
    served: Served | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    """All that is billed as output, thought included. None if the server does not say."""
    thought_tokens: int | None = None

    def is_blocked(self) -> bool:
        return all(choice.answer.outcome == "content_filter" for choice in self.choices)

    def is_interrupted(self) -> bool:
        """Return whether a filter or a fault has ended an answer, so that counts mean little."""
        return any(c.aborted or c.answer.outcome == "content_filter" for c in self.choices)


class Failure(Exception):
    """A request that brought no completion. Its text may hold a credential: mask it for showing."""

    def __init__(
        self,
        text: str,
        status: int | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        *,
        sent: bool = True,
    ) -> None:
        """`status` is the HTTP status, or the one that an error inside a 200 names.

        It is None for a timeout, a broken connection, or an unreadable reply.
        `body` is the error's JSON. `sent` is False if the request cannot have reached the server.
        """
        super().__init__(text)
        self.status, self.body, self.headers, self.sent = status, body, headers or {}, sent


def error_failure(
    body: object, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Failure:
    """Return the failure for an error's JSON or text, in any of the shapes that servers use.

    Leave out `status` for an error inside a 200. It is then taken from the error's code.
    """
    while isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict) and isinstance(body.get("error"), dict):
        body = body["error"]
    if not isinstance(body, dict):
        return Failure(str(body), status, body, headers)
    if status is None and re.fullmatch(r"[45]\d\d", str(body.get("code"))):
        status = int(body["code"])
    details = body["metadata"] if isinstance(body.get("metadata"), dict) else {}  # OpenRouter's
    said = body.get("message") or body.get("detail") or body.get("error") or body
    parts = filter(None, [said, details.get("reasons"), details.get("raw")])
    text = ": ".join(p if isinstance(p, str) else json.dumps(p, ensure_ascii=False) for p in parts)
    return Failure(text, status, body, headers)


def ran_out_of_tokens(failure: Failure) -> bool:
    """Return whether a rejection says that the model used up its tokens before it answered."""
    text = str(failure).lower()
    names_the_limit = re.search(r"max_\w*tokens|(?:output|token) limit", text)
    is_used_up = re.search(r"reached|exhausted|ran out|used up", text)
    return failure.status in (400, 422) and bool(names_the_limit and is_used_up)


def byte_length(text: str) -> int:
    return len(text.encode(errors="replace"))


class Wire(ABC):
    """One format, spoken through its maker's SDK with the SDK's own retries off.

    Any thread may use it. Whatever goes wrong is raised as a `Failure`.
    """

    limit_fields: tuple[str, ...]
    """The names under which servers take the token limit, in the order in which to try them."""
    seed_fields: tuple[str, ...] = ()
    """The same for the seed."""
    largest_n = 1
    """The most answers that one request can ask for."""

    def __init__(self, model: str, address: "Address") -> None:
        self.model, self.address = model, address

    @abstractmethod
    def settings(self, decoding: Decoding, thinking: bool) -> dict[str, Sequence[Fields]]:
        """Return the settings to try, in order, each with its ways of being sent, the best first.

        Those named `thinking`, `top_p` and `temperature` are recorded. The seed is not among them.
        """

    @abstractmethod
    def body(self, request: Request) -> dict[str, Any]:
        """Return a request as this format's JSON."""

    @abstractmethod
    def send(self, body: dict[str, Any], timeout: float) -> object:
        """Send a request once, and return the reply's JSON. `timeout` is in seconds."""

    @abstractmethod
    def read(self, reply: object) -> Completion:
        """Return the completion in a reply's JSON, whether it came directly or in a batch."""

    @abstractmethod
    def close(self) -> None:
        """Release the connections."""
