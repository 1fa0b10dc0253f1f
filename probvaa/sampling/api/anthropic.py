"""Anthropic's Messages format."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

import anthropic
import httpx2
from pydantic import BaseModel

from probvaa._util.errors import explain
from probvaa.sampling.api.address import Address
from probvaa.sampling.api.network import NEVER_SENT, redirect_guard, timeouts
from probvaa.sampling.api.wire import (
    Choice,
    Completion,
    Failure,
    Fields,
    Request,
    Wire,
    error_failure,
)
from probvaa.sampling.backend import Answer, Decoding, Served

_WHOLE = {"end_turn", "stop_sequence"}
_CUT = {"max_tokens", "model_context_window_exceeded"}
_BLOCKED = "refusal"  # by Anthropic's classifiers. The model's own refusals are ordinary text.
_SMALLEST_THINKING_BUDGET = 1024
_STATUS_OF_ERROR = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


class _Block(BaseModel):
    type: str
    text: str = ""


class _OutputDetails(BaseModel):
    thinking_tokens: int | None = None


class _Usage(BaseModel):
    input_tokens: int
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int
    output_tokens_details: _OutputDetails | None = None

    def tokens(self) -> tuple[int, int, int | None]:
        cached = (self.cache_creation_input_tokens or 0) + (self.cache_read_input_tokens or 0)
        details = self.output_tokens_details or _OutputDetails()
        return self.input_tokens + cached, self.output_tokens, details.thinking_tokens


class _Message(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None
    model: str | None = None
    usage: _Usage | None = None

    def choice(self) -> Choice:
        texts = [block.text for block in self.content if block.type == "text"]
        thinks = any(block.type in ("thinking", "redacted_thinking") for block in self.content)
        reason = self.stop_reason
        if reason == _BLOCKED:
            return Choice(Answer("".join(texts), 1, outcome="content_filter"), thinks)
        answer = Answer("".join(texts), 1, reason in _CUT, None if texts else "null_content")
        return Choice(answer, thinks, aborted=reason not in _WHOLE | _CUT)


class AnthropicWire(Wire):
    limit_fields = ("max_tokens",)

    def __init__(self, model: str, address: Address) -> None:
        super().__init__(model, address)
        self._client = anthropic.Anthropic(
            base_url=address.url.removesuffix("/v1"),
            # Without a key, the SDK looks for a login of its own.
            api_key=address.headers.get("x-api-key") or address.key or "none",
            default_headers=address.headers,
            default_query=address.query,
            max_retries=0,
            http_client=anthropic.DefaultHttpxClient(
                event_hooks={"request": [redirect_guard(address)]}
            ),
            open_telemetry=False,
        )

    def settings(self, decoding: Decoding, thinking: bool) -> dict[str, Sequence[Fields]]:
        budget = max(_SMALLEST_THINKING_BUDGET, decoding.max_new_tokens // 2)
        on: list[Fields] = [
            {"thinking": {"type": "adaptive"}},
            {"thinking": {"type": "enabled", "budget_tokens": budget}},
        ]
        off: list[Fields] = [
            {"thinking": {"type": "disabled"}},
            {"thinking": {"type": "between_tools"}},  # which is never, as there are no tools
            {"output_config": {"effort": "low"}},
        ]
        return {
            "thinking": on if thinking else off,
            # A model that takes only one of these two has a default temperature of 1.
            "top_p": [{"top_p": decoding.top_p}],
            "temperature": [{"temperature": decoding.temperature}],
            "top_k": [{"top_k": 0}],  # other servers of this format have a default
        }

    def body(self, request: Request) -> dict[str, Any]:
        system = [item["content"] for item in request.messages if item["role"] == "system"]
        return {
            "model": self.model,
            **({"system": "\n\n".join(system)} if system else {}),
            "messages": [item for item in request.messages if item["role"] != "system"],
            request.limit_field: request.max_tokens,
            **request.fields,
        }

    def send(self, body: dict[str, Any], timeout: float) -> object:
        return self.post("messages", body, timeout)

    def post(self, path: str, body: dict[str, Any], timeout: float) -> Any:
        """Return the JSON of a path under /v1."""
        with _failures():
            content = self._client.post(
                f"/v1/{path}", body=body, cast_to=bytes, options={"timeout": timeouts(timeout)}
            )
            return json.loads(content)

    def get(self, path: str, timeout: float, **query: object) -> bytes:
        """Return the content of a path under /v1."""
        with _failures():
            return self._client.get(
                f"/v1/{path}",
                cast_to=bytes,
                options={"timeout": timeouts(timeout), "params": query},
            )

    def read(self, reply: object) -> Completion:
        if isinstance(reply, dict) and isinstance(error := reply.get("error"), dict):
            raise error_failure(reply, _STATUS_OF_ERROR.get(str(error.get("type")), 500))
        with _failures():
            message = _Message.model_validate(reply)
        return Completion(
            [message.choice()],
            Served(message.model, "") if message.model else None,
            *(message.usage.tokens() if message.usage else ()),
        )

    def close(self) -> None:
        self._client.close()


@contextlib.contextmanager
def _failures() -> Iterator[None]:
    """Raise the SDK's errors as `Failure`. They are not chained, as they may show a secret."""
    try:
        yield
    except anthropic.APIStatusError as error:
        raise error_failure(error.body, error.status_code, error.response.headers) from None
    except (anthropic.AnthropicError, httpx2.HTTPError, ValueError) as error:
        cause = error.__cause__
        sent = not isinstance(cause, NEVER_SENT)
        raise Failure(str(cause or "") or explain(error), sent=sent) from None
