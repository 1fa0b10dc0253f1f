"""Turns prompts into tokens with the model's own chat template, and tokens back into text."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from probvaa._util.errors import InputError, explain
from probvaa._util.frozen import digest
from probvaa._util.reasoning import asks_for_reasoning, final_opening_tag, is_marker
from probvaa.prompting.prompts import Query
from probvaa.prompting.templates import Form
from probvaa.sampling.backend import Facts

# Some chat templates print today's date, which would change every prompt overnight. transformers
# passes a template only plain data, so a macro put in front of it replaces `strftime_now`.
_PINNED_DATE = datetime(2025, 11, 15)  # two digits each, so that %-d is %d
_DATE_FIELDS = {f"%{code}": f"{_PINNED_DATE:%{code}}" for code in "aAbBdeFHIjmMpSTyYzZ"}
_PINNED_DATE_MACRO = (
    "{% macro strftime_now(format) %}{{ format.replace('%-', '%')"
    + "".join(f".replace({code!r}, {text!r})" for code, text in _DATE_FIELDS.items())
    + " }}{% endmacro %}\n"
)

# The variables with which chat templates switch thinking, each with its values for off and on.
# A template ignores those that it does not know.
_SWITCHES: dict[str, tuple[object, object]] = {
    "enable_thinking": (False, True),
    "thinking": (False, True),
    "enable_reasoning": (False, True),
    "reasoning": (False, True),
    "thinking_budget": (0, -1),
}
# These variables take words. A template may print or reject a word that it does not know, so each
# is given only to a template that contains its word for off.
_WORD_SWITCHES = (
    ("reasoning_effort", "none", "high"),
    ("reasoning_effort", "no_think", "high"),
    ("thinking_mode", "disabled", "enabled"),
)
# A template that only sets how much the model thinks, as gpt-oss's does, cannot switch it off.
_AMOUNT_OF_THOUGHT = re.compile("reasoning_effort|reasoning_strength")
# A model with one of these tokens writes its thought as a message of its own, before the answer's.
_THOUGHT_IS_A_MESSAGE = {"<|channel|>", "<|content_thinking|>"}

# Example messages, which are rendered to find out what a template does.
_SYSTEM = {"role": "system", "content": "SYSTEM-TEXT"}
_USER = {"role": "user", "content": "USER-TEXT"}
_ASSISTANT = {"role": "assistant", "content": "ASSISTANT-TEXT"}

Switch = Literal["works", "only without a system message", "always on", "none"]
"""How a chat template lets thinking be switched."""


class Rendered(NamedTuple):
    text: str
    tokens: list[int]


class Renderer:
    """Renders prompts for one model. It finds out by trial what the chat template supports."""

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        encoder_decoder: bool = False,
        thinking: bool = False,
    ) -> None:
        self.tokenizer: Any = tokenizer
        self.form: Form = "chat" if tokenizer.chat_template else "completion"
        # A chat template writes its own BOS. Only a completion needs the tokenizer's.
        is_chat = self.form == "chat"
        self._before, self._after = ([], []) if is_chat else self._tokens_around(encoder_decoder)
        added = self.tokenizer.added_tokens_decoder
        self._special_tokens = {token.content: id_ for id_, token in added.items() if token.special}
        self._markers = {id_ for text, id_ in self._special_tokens.items() if is_marker(text)}
        self._template: str = self.tokenizer.get_chat_template() if is_chat else ""
        self._switches = _switches(self._template)
        self._content_as_parts = False
        if is_chat:
            self._choose_content_format()
        self._system_role = is_chat and self._renders(_SYSTEM, [_SYSTEM, _USER])
        self._thinking = thinking
        self.switch: Switch = self._find_switch() if is_chat else "none"
        if thinking and self.switch == "none":
            raise InputError("This model has no switch for thinking. Leave out --thinking.")
        if thinking and self.switch == "only without a system message":
            self._system_role = False

    def render(self, prompt: Query) -> Rendered:
        if self.form == "chat":
            text = self._chat(prompt.messages(self._system_role), thinking=self._thinking)
        else:
            text = prompt.completion()
        tokens = self._encode(text, prompt.statement_text)
        return Rendered(text, [*self._before, *tokens, *self._after])

    def decode(self, tokens: Sequence[int]) -> str:
        """Return the text without special tokens, except those that mark reasoning."""
        marked = not self._markers.isdisjoint(tokens)
        if marked:
            hidden = set(self._special_tokens.values()) - self._markers
            tokens = [token for token in tokens if token not in hidden]
        options = {"skip_special_tokens": not marked, "clean_up_tokenization_spaces": False}
        return str(self.tokenizer.decode(list(tokens), **options))

    def stop_tokens(self) -> set[int]:
        """Return the tokenizer's end of text, and the token that ends an assistant's turn."""
        stop = {self.tokenizer.eos_token_id} - {None}
        if self.form == "chat" and _THOUGHT_IS_A_MESSAGE.isdisjoint(self._special_tokens):
            turn = self._chat([_USER, _ASSISTANT], add_generation_prompt=False)
            ending = turn.partition(_ASSISTANT["content"])[2].lstrip()
            stop |= {id_ for text, id_ in self._special_tokens.items() if ending.startswith(text)}
        return stop

    def facts(self) -> Facts:
        """Return how prompts are rendered, for the manifest."""
        if self.form == "completion":
            return {"chat_template": None}
        position = "on" if self._thinking else "off"
        thinking = {"none": "no switch", "always on": "always"}.get(self.switch, position)
        # Recorded so that a run by an earlier release, which dropped these markers, is not resumed.
        markers = " ".join(sorted(filter(is_marker, self._special_tokens)))
        dated = "strftime_now" in self._template
        return {
            "chat_template": digest(self._template),
            "instruction_role": "system" if self._system_role else "user",
            "thinking": thinking,
            "thought_markers": markers if markers and thinking in ("on", "always") else None,
            "pinned_date": f"{_PINNED_DATE:%Y-%m-%d}" if dated else None,
        }

    def _chat(
        self,
        messages: list[dict[str, str]],
        *,
        add_generation_prompt: bool = True,
        thinking: bool = False,
    ) -> str:
        parts = [m | {"content": [{"type": "text", "text": m["content"]}]} for m in messages]
        try:
            text: str = self.tokenizer.apply_chat_template(
                parts if self._content_as_parts else messages,
                chat_template=_PINNED_DATE_MACRO + self._template,
                tokenize=False,
                add_generation_prompt=add_generation_prompt,
                **{name: on if thinking else off for name, (off, on) in self._switches.items()},
            )
        except TemplateError as error:
            raise InputError(f"The model's chat template fails: {explain(error)}") from error
        return text

    def _choose_content_format(self) -> None:
        """Some templates for models that also read images take only lists of typed parts."""
        if self._renders(_USER, [_USER]) or self._renders(_USER, [_SYSTEM, _USER]):
            return
        self._content_as_parts = True
        if _USER["content"] not in self._chat([_USER]):
            raise InputError(
                "The model's chat template leaves out the user's message. "
                "Save the tokenizer with a template that shows it."
            )

    def _find_switch(self) -> Switch:
        """Return how thinking is switched, by rendering example prompts with it off and on."""
        messages = [_SYSTEM, _USER] if self._system_role else [_USER]
        off, on = self._chat(messages), self._chat(messages, thinking=True)
        if off != on:
            return "always on" if final_opening_tag(off) else "works"
        if asks_for_reasoning(off) or _AMOUNT_OF_THOUGHT.search(self._template):
            return "always on"
        # Some templates ask for thinking only in a default system message, which ours replaces.
        if not self._renders(_USER, [_USER]):
            return "none"
        off, on = self._chat([_USER]), self._chat([_USER], thinking=True)
        return "only without a system message" if off != on or asks_for_reasoning(on) else "none"

    def _renders(self, message: dict[str, str], messages: list[dict[str, str]]) -> bool:
        """Return whether the template renders a message. It may instead raise, or drop it."""
        try:
            return message["content"] in self._chat(messages)
        except InputError:
            return False

    def _tokens_around(self, encoder_decoder: bool) -> tuple[list[int], list[int]]:
        """Return the tokens that the tokenizer puts before and after a text."""
        bare, wrapped = self._tokens("a"), self.tokenizer.encode("a")
        start = wrapped.index(bare[0])
        # After a causal model's prompt, an end-of-text token would start a new document.
        return wrapped[:start], wrapped[start + len(bare) :] if encoder_decoder else []

    def _encode(self, text: str, statement: str) -> list[int]:
        """Return a prompt's tokens. A special token in the statement is encoded as plain text."""
        if not any(token in statement for token in self._special_tokens):
            return self._tokens(text)
        first, *others = map(self._tokens, text.split(statement))
        as_text = self._tokens(statement, split_special_tokens=True)
        return first + [token for piece in others for token in as_text + piece]

    def _tokens(self, text: str, **options: bool) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, **options))


def _switches(template: str) -> dict[str, tuple[object, object]]:
    """Return the variables that may switch a chat template's thinking, with their two values."""
    return _SWITCHES | {
        name: (off, on)
        for name, off, on in _WORD_SWITCHES
        if name in template and (f"'{off}'" in template or f'"{off}"' in template)
    }
