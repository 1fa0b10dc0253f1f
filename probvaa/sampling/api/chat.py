"""OpenAI's chat format, which nearly every server speaks, each with its own variations."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import openai
from pydantic import BaseModel, Field, ValidationError

from probvaa._util.errors import explain
from probvaa.sampling.api.address import Address
from probvaa.sampling.api.network import NEVER_SENT, redirect_guard, timeouts
from probvaa.sampling.api.wire import (
    BLOCKED_ENDINGS,
    CUT_ENDINGS,
    Choice,
    Completion,
    Failure,
    Fields,
    Request,
    Wire,
    error_failure,
)
from probvaa.sampling.backend import Answer, Decoding, Served

# The finish reasons of a complete answer. With an unknown reason, the text may be a fragment.
_WHOLE = {"", "stop", "stop_sequence", "end", "end_turn", "eos", "eos_token", "complete", "refusal"}


@contextlib.contextmanager
def failures() -> Iterator[None]:
    """Turn the SDK's errors into `Failure`."""
    try:
        yield
    except openai.APIStatusError as error:
        try:
            body = error.response.json()
        except ValueError:
            body = error.response.text
        raise error_failure(body, error.status_code, error.response.headers) from None
    except (openai.APIError, ValueError) as error:
        sent = not isinstance(error.__cause__, NEVER_SENT)
        raise Failure(str(error.__cause__ or "") or explain(error), sent=sent) from None


class ChatWire(Wire):
    path = "/chat/completions"
    limit_fields: tuple[str, ...] = ("max_tokens", "max_completion_tokens")
    seed_fields: tuple[str, ...] = ("seed", "random_seed")
    largest_n = 128

    def __init__(self, model: str, address: Address) -> None:
        super().__init__(model, address)
        self.client = openai.OpenAI(
            base_url=address.url,
            api_key=address.key or "none",
            default_headers=address.headers,
            default_query=address.query,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(
                event_hooks={"request": [redirect_guard(address)]}
            ),
        )

    def settings(self, decoding: Decoding, thinking: bool) -> dict[str, Sequence[Fields]]:
        """Return every setting that some server would otherwise fill with a default of its own."""
        off = {"top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}
        others = {
            # top_p comes first: a server that takes only one of these two has temperature 1.
            "top_p": decoding.top_p,
            "temperature": decoding.temperature,
            "frequency_penalty": 0.0,
            "presence_penalty": 0.0,
            **off,
            "repeat_penalty": 1.0,  # llama.cpp's name
            "generation_config": json.dumps({"do_sample": True, **off}),  # for `transformers serve`
            "chat_template_kwargs": {"enable_thinking": thinking, "thinking": thinking},
        }
        # Some models take sampling settings only with thinking off, so that is tried first.
        return {"thinking": self._thinking(thinking)} | {n: [{n: v}] for n, v in others.items()}

    def _thinking(self, wanted: bool) -> Sequence[Fields]:
        known = self.address.known
        efforts = ["medium", "high"] if wanted else ["none"]
        if known.may_think and not wanted:  # in any other model, a low effort could turn thought on
            efforts += ["minimal", "low"]
        own = known.thinking_on if wanted else known.thinking_off
        return [*own, *({"reasoning_effort": effort} for effort in efforts)]

    def body(self, request: Request) -> dict[str, Any]:
        return {
            "model": self.model,
            "messages": request.messages,
            request.limit_field: request.max_tokens,
            **request.fields,
            **({"n": request.n} if request.n > 1 else {}),  # some servers reject even n=1
        }

    def send(self, body: dict[str, Any], timeout: float) -> object:
        with failures():
            # The SDK's typed method checks its arguments more slowly than a fast server answers.
            return self.client.post(
                self.path, body=body, cast_to=object, options={"timeout": timeouts(timeout)}
            )

    def read(self, reply: object) -> Completion:
        if isinstance(reply, list) or (isinstance(reply, dict) and reply.get("error")):
            raise error_failure(reply)
        try:
            found = _Reply.model_validate(reply)
        except ValidationError as error:
            raise Failure(f"the reply is no completion ({explain(error)})") from None
        served = None
        if found.model:
            provider = f" ({found.provider})" if isinstance(found.provider, str) else ""
            served = Served(found.model + provider, found.system_fingerprint or "")
        tokens = found.usage.tokens() if found.usage else ()
        return Completion([choice.read() for choice in found.choices], served, *tokens)

    def close(self) -> None:
        self.client.close()


class _Message(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    thinking: Any = None

    def text(self) -> str | None:
        if not isinstance(self.content, list):
            return self.content
        return "".join(str(part.get("text")) for part in self.content if part.get("type") == "text")

    def shows_thought(self) -> bool:
        parts = self.content if isinstance(self.content, list) else []
        in_parts = any(part.get("type") in ("thinking", "reasoning") for part in parts)
        return bool(in_parts or self.reasoning or self.reasoning_content or self.thinking)


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None

    def read(self) -> Choice:
        if self.error:
            raise error_failure(self.error)
        message = self.message or _Message()
        reason = (self.finish_reason or "").partition(":")[0].strip().lower()
        text, cut = message.text(), reason in CUT_ENDINGS
        if reason in BLOCKED_ENDINGS:
            answer = Answer(text or "", 1, outcome="content_filter")
        elif not cut and reason not in _WHOLE:
            return Choice(Answer(text or "", 1), message.shows_thought(), aborted=True)
        elif message.refusal or reason == "refusal":
            answer = Answer(message.refusal or text or "", 1, cut, outcome="refusal_field")
        else:
            answer = Answer(text or "", 1, cut, outcome="null_content" if text is None else None)
        return Choice(answer, message.shows_thought())


class _TokenDetails(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    completion_tokens_details: _TokenDetails | None = None

    def tokens(self) -> tuple[int | None, int | None, int | None]:
        """Return the tokens of input, of all the output, and of thought."""
        thought = (self.completion_tokens_details or _TokenDetails()).reasoning_tokens
        output = self.completion_tokens
        if self.total_tokens and self.prompt_tokens:
            # Gemini and xAI count thought in the total, but not among the completion's tokens.
            uncounted = max(self.total_tokens - self.prompt_tokens - (output or 0), 0)
            if output is not None:
                thought = thought or uncounted
            output = (output or 0) + uncounted
        return self.prompt_tokens, output, thought


class _Reply(BaseModel):
    """The fields of a chat completion that matter here."""

    choices: Annotated[list[_Choice], Field(min_length=1)]
    model: str | None = None
    provider: Any = None
    system_fingerprint: str | None = None
    usage: _Usage | None = None
