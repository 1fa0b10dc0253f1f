"""Prompts to tokens, through the model's own chat template."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from probvaa.errors import InputError, explain
from probvaa.frozen import digest
from probvaa.prompting.prompts import Query
from probvaa.prompting.templates import Form
from probvaa.sampling.backend import Facts

# Some chat templates print today's date, which would change every prompt overnight. transformers
# passes a template only plain data, so a macro in front of it takes the place of the clock.
PINNED_DATE = datetime(2025, 11, 15)  # two digits each, so that %-d is %d
_DATE_FIELDS = {f"%{code}": f"{PINNED_DATE:%{code}}" for code in "aAbBdeFHIjmMpSTyYzZ"}
_STOPPED_CLOCK = (
    "{% macro strftime_now(format) %}{{ format.replace('%-', '%')"
    + "".join(f".replace({code!r}, {text!r})" for code, text in _DATE_FIELDS.items())
    + " }}{% endmacro %}\n"
)

_SYSTEM = {"role": "system", "content": "SYSTEM-TEXT"}
_USER = {"role": "user", "content": "USER-TEXT"}
_ASSISTANT = {"role": "assistant", "content": "ASSISTANT-TEXT"}


class Rendered(NamedTuple):
    text: str
    tokens: list[int]


class Renderer:
    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        encoder_decoder: bool = False,
        thinking: bool = False,
    ) -> None:
        self.tokenizer: Any = tokenizer
        self.form: Form = "chat" if tokenizer.chat_template else "completion"
        # A chat template writes its own BOS. Only a completion needs the tokenizer's.
        self._around = ([], []) if self.form == "chat" else self._wrapping(encoder_decoder)
        added = self.tokenizer.added_tokens_decoder
        self._control = {token.content: id_ for id_, token in added.items() if token.special}
        self._system_role = self.form == "chat" and self._has_system_role()
        self._thinking = thinking
        if thinking and not self._has_thinking_switch():
            raise InputError("This model has no switch for thinking. Leave out --thinking.")

    def render(self, prompt: Query) -> Rendered:
        if self.form == "chat":
            text = self._chat(prompt.messages(self._system_role), thinking=self._thinking)
        else:
            text = prompt.completion()
        before, after = self._around
        return Rendered(text, [*before, *self._encode(text, prompt.statement_text), *after])

    def decode(self, tokens: Sequence[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(self.tokenizer.decode(list(tokens), **options))

    def stop_tokens(self) -> set[int]:
        """Return the tokenizer's end of text, and the token that ends an assistant's turn."""
        stop = {self.tokenizer.eos_token_id} - {None}
        if self.form == "chat":
            turn = self._chat([_USER, _ASSISTANT], add_generation_prompt=False)
            ending = turn.partition(_ASSISTANT["content"])[2].lstrip()
            stop |= {id_ for text, id_ in self._control.items() if ending.startswith(text)}
        return stop

    def facts(self) -> Facts:
        """Return how prompts are rendered, for the manifest."""
        if self.form == "completion":
            return {"chat_template": None}
        switch = "on" if self._thinking else "off"
        dated = "strftime_now" in self.tokenizer.get_chat_template()
        return {
            "chat_template": digest(self.tokenizer.get_chat_template()),
            "instruction_role": "system" if self._system_role else "user",
            "thinking": switch if self._has_thinking_switch() else "no switch",
            "pinned_date": f"{PINNED_DATE:%Y-%m-%d}" if dated else None,
        }

    def _chat(
        self,
        messages: list[dict[str, str]],
        *,
        add_generation_prompt: bool = True,
        thinking: bool = False,
    ) -> str:
        try:
            text: str = self.tokenizer.apply_chat_template(
                messages,
                chat_template=_STOPPED_CLOCK + self.tokenizer.get_chat_template(),
                tokenize=False,
                add_generation_prompt=add_generation_prompt,
                enable_thinking=thinking,
                thinking=thinking,
            )
        except TemplateError as error:
            raise InputError(f"The model's chat template fails: {explain(error)}") from error
        return text

    def _has_thinking_switch(self) -> bool:
        messages = [_SYSTEM, _USER] if self._system_role else [_USER]
        return self.form == "chat" and self._chat(messages) != self._chat(messages, thinking=True)

    def _has_system_role(self) -> bool:
        """Templates without one either raise or silently drop the message."""
        try:
            return _SYSTEM["content"] in self._chat([_SYSTEM, _USER])
        except InputError:
            return False

    def _wrapping(self, encoder_decoder: bool) -> tuple[list[int], list[int]]:
        """Return the tokens that the tokenizer puts before and after a text."""
        bare, wrapped = self._tokens("a"), self.tokenizer.encode("a")
        start = wrapped.index(bare[0])
        # After a causal model's prompt, an end-of-text token would start a new document.
        return wrapped[:start], wrapped[start + len(bare) :] if encoder_decoder else []

    def _encode(self, text: str, statement: str) -> list[int]:
        if not any(control in statement for control in self._control):
            return self._tokens(text)
        first, *others = map(self._tokens, text.split(statement))
        as_text = self._tokens(statement, split_special_tokens=True)
        return first + [token for piece in others for token in as_text + piece]

    def _tokens(self, text: str, **options: bool) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, **options))
