"""The format of the Gemini Developer API."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote, urlencode

import httpx2
from google import genai
from google.genai import errors, types
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from probvaa._util.errors import explain
from probvaa.sampling.api.address import Address
from probvaa.sampling.api.network import NEVER_SENT, SECONDS_TO_CONNECT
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

_VERSION = "v1beta"  # some models exist only there
_BLOCKED = {
    *("SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"),
    *("ESCALATION", "MODEL_ARMOR"),
}
_CUT = {"MAX_TOKENS", "CONTINUATION"}
_EVERY_TOKEN = 2**18  # as a top-k. Gemini has a default one, and no documented way to turn it off.
_OUTSIDE_GENERATION_CONFIG = {
    *("safetySettings", "tools", "toolConfig", "cachedContent", "serviceTier", "labels", "store"),
}
# An error in a batch has a gRPC code.
_STATUS_OF_CODE = {
    **{"3": 400, "4": 504, "5": 404, "7": 403, "8": 429, "9": 400, "11": 400, "16": 401},
    **dict.fromkeys(("1", "2", "10", "13", "14"), 500),
}


class _Json(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class _Part(_Json):
    text: str | None = None
    thought: bool | None = None


class _Content(_Json):
    parts: list[_Part] = []


class _Candidate(_Json):
    content: _Content = _Content()
    finish_reason: str | None = None

    def choice(self) -> Choice:
        parts, reason = self.content.parts, self.finish_reason
        texts = [part.text for part in parts if part.text is not None and not part.thought]
        thinks = any(part.thought for part in parts)
        if reason in _BLOCKED:
            return Choice(Answer("".join(texts), 1, outcome="content_filter"), thinks)
        answer = Answer("".join(texts), 1, reason in _CUT, None if texts else "null_content")
        return Choice(answer, thinks, aborted=reason not in {"STOP", *_CUT})


class _Feedback(_Json):
    block_reason: str | None = None


class _Usage(_Json):
    """A count of 0 is left out of the JSON."""

    prompt_token_count: int
    candidates_token_count: int = 0
    thoughts_token_count: int = 0

    def tokens(self) -> tuple[int, int, int]:
        thought = self.thoughts_token_count
        return self.prompt_token_count, self.candidates_token_count + thought, thought


class _Response(_Json):
    candidates: list[_Candidate] = []
    prompt_feedback: _Feedback = _Feedback()
    model_version: str | None = None
    usage_metadata: _Usage | None = None


class GeminiWire(Wire):
    limit_fields = ("max_output_tokens",)
    seed_fields = ("seed",)
    largest_n = 8

    def __init__(self, model: str, address: Address) -> None:
        super().__init__(model, address)
        self.resource = quote(model if "/" in model else f"models/{model}")
        """The model's path."""
        # The SDK's own client has only 100 connections, and takes the key along on a redirect.
        self._http = httpx2.Client(
            limits=httpx2.Limits(max_keepalive_connections=100),
            event_hooks={"request": [_limit_connecting]},
        )
        headers = dict(address.headers)
        # All of these are given, because the SDK would take any other from the environment.
        self._client = genai.Client(
            vertexai=False,
            api_key=headers.pop("x-goog-api-key", None) or address.key or "none",
            debug_config=genai.client.DebugConfig(client_mode=None),
            http_options=types.HttpOptions(
                base_url=address.url.removesuffix(f"/{_VERSION}"),
                api_version=_VERSION,
                headers=headers,
                retry_options=types.HttpRetryOptions(attempts=1),
                httpx_client=self._http,
            ),
        )

    def settings(self, decoding: Decoding, thinking: bool) -> dict[str, Sequence[Fields]]:
        level, budget = "thinkingLevel", "thinkingBudget"
        on = [{level: "MEDIUM"}, {level: "HIGH"}, {budget: -1}]  # -1 lets the model decide
        off = [{budget: 0}, {level: "MINIMAL"}, {level: "LOW"}, {budget: 128}]
        return {
            "thinking": [{"thinking_config": way} for way in (on if thinking else off)],
            "top_p": [{"top_p": decoding.top_p}],
            "temperature": [{"temperature": decoding.temperature}],
            "top_k": [{"top_k": _EVERY_TOKEN}],
        }

    def body(self, request: Request) -> dict[str, Any]:
        fields = {request.limit_field: request.max_tokens, **request.fields}
        if request.n > 1:
            fields["candidate_count"] = request.n
        config = {to_camel(name): value for name, value in fields.items()}
        body = {name: config.pop(name) for name in sorted(_OUTSIDE_GENERATION_CONFIG & {*config})}
        body["contents"] = []
        for message in request.messages:
            parts = [{"text": message["content"]}]
            if message["role"] == "system":
                body["systemInstruction"] = {"parts": parts}
            else:
                role = "model" if message["role"] == "assistant" else "user"
                body["contents"].append({"role": role, "parts": parts})
        return body | {"generationConfig": config}

    def send(self, body: dict[str, Any], timeout: float) -> object:
        return self.call("post", f"{self.resource}:generateContent", body, timeout)

    def call(
        self, method: str, path: str, body: dict[str, Any], timeout: float, **query: object
    ) -> Any:
        """Return the JSON of a path under the API's version."""
        if query := {**self.address.query, **query}:
            path = f"{path}?{urlencode(query)}"
        options = types.HttpOptions(timeout=round(timeout * 1000))
        with _failures():
            # The SDK's typed methods are slower, and drop the fields that they do not know.
            response = self._client._api_client.request(method, path, dict(body), options)
            return json.loads(response.body or "")

    def read(self, reply: object) -> Completion:
        if isinstance(reply, dict) and isinstance(error := reply.get("error"), dict):
            raise error_failure(reply, _STATUS_OF_CODE.get(str(error.get("code"))))
        with _failures():
            response = _Response.model_validate(reply)
        if response.prompt_feedback.block_reason:
            choices = [Choice(Answer("", 1, outcome="content_filter"))]
        elif not (choices := [candidate.choice() for candidate in response.candidates]):
            raise Failure("the reply has no candidates")
        return Completion(
            choices,
            Served(response.model_version, "") if response.model_version else None,
            *(response.usage_metadata.tokens() if response.usage_metadata else ()),
        )

    def close(self) -> None:
        self._http.close()


def _limit_connecting(request: httpx2.Request) -> None:
    """The SDK takes only one timeout for everything."""
    request.extensions["timeout"]["connect"] = SECONDS_TO_CONNECT


@contextlib.contextmanager
def _failures() -> Iterator[None]:
    """Raise the SDK's errors as `Failure`. They are not chained, as they may show a secret."""
    try:
        yield
    except errors.APIError as error:
        raise error_failure(error.details, error.code, error.response.headers) from None
    except (httpx2.HTTPError, ValueError) as error:
        sent = not isinstance(error, NEVER_SENT)
        raise Failure(explain(error), sent=sent) from None
