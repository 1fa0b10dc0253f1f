"""A chat completion, as far as it matters here. Anything else is a failure, never an answer."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, field_validator

from probvaa.reasoning import starts_with_reasoning
from probvaa.sampling.backend import Answer


class Message(BaseModel):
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


class Choice(BaseModel):
    message: Message = Message()
    finish_reason: str | None = None
    error: None = None

    @field_validator("finish_reason")
    @classmethod
    def _not_broken_off(cls, reason: str | None) -> str | None:
        if reason in ("error", "abort", "insufficient_system_resource"):
            raise ValueError(f"the server broke off ({reason})")
        return reason

    def answer(self) -> Answer:
        text, cut = self.message.content, self.finish_reason == "length"
        if self.finish_reason == "content_filter":
            return Answer(text or "", 1, outcome="content_filter")
        if self.message.refusal or self.finish_reason == "refusal":
            return Answer(self.message.refusal or text or "", 1, cut, outcome="refusal_field")
        return Answer(text or "", 1, cut, outcome="null_content" if text is None else None)

    def reasons(self) -> bool:
        message = self.message
        spent = self.finish_reason == "length" and not message.content
        shown = message.reasoning or message.reasoning_content
        return bool(spent or shown or starts_with_reasoning(message.content or ""))


class TokenDetails(BaseModel):
    reasoning_tokens: int | None = None


class Usage(BaseModel):
    completion_tokens_details: TokenDetails | None = None


class Completion(BaseModel):
    choices: Annotated[list[Choice], Field(min_length=1)]
    model: str | None = None
    system_fingerprint: str | None = None
    usage: Usage | None = None
    error: None = None

    def reasons(self) -> bool:
        """Return whether the model spent tokens on thinking."""
        details = self.usage and self.usage.completion_tokens_details
        return bool(details and details.reasoning_tokens) or any(map(Choice.reasons, self.choices))

    def blocked(self) -> bool:
        return all(choice.finish_reason == "content_filter" for choice in self.choices)
