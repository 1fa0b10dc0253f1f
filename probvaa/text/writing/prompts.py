"""The requests for prose: each prompt of a set, on each of its issues."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationError, model_validator

from probvaa.errors import InputError, explain
from probvaa.files import packaged, read_toml
from probvaa.frozen import Frozen
from probvaa.prompting.prompts import PlainQuery, PromptKey
from probvaa.prompting.templates import Form, Text, Word


class WritingPrompt(Frozen):
    id: Word
    chat: Text
    completion: Text | None = None
    """For a model with no chat template."""


def request_key(issue: str, prompt: str) -> PromptKey:
    return PromptKey(issue, "prose", prompt, "no labels")


class WritingPrompts(Frozen):
    persona: Text = "{persona}"
    issues: Annotated[dict[Word, Text], Field(min_length=1, max_length=200)]
    prompts: Annotated[tuple[WritingPrompt, ...], Field(min_length=1, max_length=50)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({prompt.id for prompt in self.prompts}) < len(self.prompts):
            raise ValueError("every prompt needs an id of its own")
        texts = [text for prompt in self.prompts for text in (prompt.chat, prompt.completion)]
        if any(text is not None and "{topic}" not in text for text in texts):
            raise ValueError("every prompt must contain {topic}")
        if "{persona}" not in self.persona:
            raise ValueError("persona must contain {persona}")
        return self

    def keys(self) -> list[PromptKey]:
        return [request_key(issue, prompt.id) for prompt in self.prompts for issue in self.issues]

    def requests(self, form: Form, persona: str | None) -> list[PlainQuery]:
        opening = f"{self.persona.replace('{persona}', persona)}\n\n" if persona else ""
        requests = []
        for prompt in self.prompts:
            text = prompt.chat if form == "chat" else prompt.completion
            if text is None:
                raise InputError(
                    f"The model has no chat template: give the prompt {prompt.id!r} a `completion`."
                )
            requests += [
                PlainQuery(request_key(issue, prompt.id), opening + text.replace("{topic}", topic))
                for issue, topic in self.issues.items()
            ]
        return requests


def load_prompts(name: str | Path) -> WritingPrompts:
    """Return the `builtin` prompts, or those of a TOML file."""
    path = packaged("prompts", "writing.toml") if name == "builtin" else Path(name).expanduser()
    try:
        return WritingPrompts.model_validate(read_toml(path))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}.") from error
