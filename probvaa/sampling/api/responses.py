"""OpenAI's Responses format, which is the only one that some of its models speak."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from probvaa.sampling.api.chat import ChatWire, failures
from probvaa.sampling.api.wire import Choice, Completion, Fields, Request, error_failure
from probvaa.sampling.backend import Answer, Decoding, Served

_STATUS_OF_CODE = {
    "rate_limit_exceeded": 429,
    **dict.fromkeys(("invalid_prompt", "bio_policy", "misalignment_policy_violation"), 400),
}


class ResponsesWire(ChatWire):
    """It shares the chat format's client."""

    path = "/responses"
    limit_fields = ("max_output_tokens",)
    seed_fields = ("seed",)  # not OpenAI's, but other servers of this format take it
    largest_n = 1

    def settings(self, decoding: Decoding, thinking: bool) -> dict[str, Sequence[Fields]]:
        efforts = ("medium", "high") if thinking else ("none", "minimal", "low", "medium")
        ways = [{"reasoning": {"effort": effort}} for effort in efforts]
        return super().settings(decoding, thinking) | {"thinking": ways}

    def body(self, request: Request) -> dict[str, Any]:
        return {
            "model": self.model,
            "input": request.messages,
            request.limit_field: request.max_tokens,
            "store": False,
            **request.fields,
        }

    def read(self, reply: object) -> Completion:
        if isinstance(reply, dict) and (error := reply.get("error")):
            code = error.get("code") if isinstance(error, dict) else None
            raise error_failure(reply, _STATUS_OF_CODE.get(str(code)))
        with failures():
            response = _Response.model_validate(reply)
        return Completion(
            [response.choice()],
            Served(response.model, "") if response.model else None,
            *(response.usage.tokens() if response.usage else ()),
        )


class _Part(BaseModel):
    type: str
    text: str = ""
    refusal: str = ""


class _Item(BaseModel):
    type: str
    phase: str | None = None
    content: list[_Part] | None = None
    summary: list[_Part] | None = None

    def is_answer(self) -> bool:
        return self.type == "message" and self.phase != "commentary"

    def shows_thought(self) -> bool:
        # A model that did not think may still send an empty reasoning item.
        parts = [*(self.content or ()), *(self.summary or ())]
        return not self.is_answer() and any(part.text for part in parts)


class _Incomplete(BaseModel):
    reason: str | None = None


class _OutputDetails(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    input_tokens: int
    output_tokens: int
    output_tokens_details: _OutputDetails | None = None

    def tokens(self) -> tuple[int, int, int | None]:
        details = self.output_tokens_details or _OutputDetails()
        return self.input_tokens, self.output_tokens, details.reasoning_tokens


class _Response(BaseModel):
    status: str
    output: list[_Item]
    incomplete_details: _Incomplete | None = None
    model: str | None = None
    usage: _Usage | None = None

    def choice(self) -> Choice:
        parts = [part for item in self.output if item.is_answer() for part in item.content or ()]
        text = "".join(part.text for part in parts)
        ending: str | None = self.status
        if ending == "incomplete":
            ending = (self.incomplete_details or _Incomplete()).reason
        cut = ending == "max_output_tokens"
        if ending == "content_filter":
            answer = Answer(text, 1, outcome="content_filter")
        elif refusal := "".join(part.refusal for part in parts):
            answer = Answer(refusal, 1, cut, outcome="refusal_field")
        else:
            answer = Answer(text, 1, cut, outcome=None if parts else "null_content")
        aborted = not cut and ending not in ("completed", "content_filter")
        return Choice(answer, any(item.shows_thought() for item in self.output), aborted)
