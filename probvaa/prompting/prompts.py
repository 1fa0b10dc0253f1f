"""Statements and templates to prompts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from probvaa.prompting.conditions import PLAIN, Conditions
from probvaa.prompting.templates import PLACEHOLDER, Template
from probvaa.questionnaire.model import WORDINGS, Statement

POSITIVE_FIRST, NEGATIVE_FIRST = LABEL_ORDERS = ("positive_first", "negative_first")
VARIANTS = (*((wording, POSITIVE_FIRST) for wording in WORDINGS), ("original", NEGATIVE_FIRST))
"""The seven prompts, as wording and label order, that each statement and template needs."""


class PromptKey(NamedTuple):
    statement: str
    wording: str
    template: str
    label_order: str

    def __str__(self) -> str:
        return "statement {}, {}, template {}, {}".format(*self)


class Query(Protocol):
    """Anything that a back end can be asked: a questionnaire's prompt, or a request for prose."""

    @property
    def key(self) -> PromptKey: ...

    @property
    def statement_text(self) -> str:
        """The part that a user wrote, in which a model's control tokens are only text."""

    def messages(self, system_role: bool = True) -> list[dict[str, str]]: ...

    def completion(self) -> str: ...


@dataclass(frozen=True, slots=True)
class PlainQuery:
    """A text that is sent as it is, with no template."""

    key: PromptKey
    statement_text: str
    ending: str = ""
    """What follows it in the completion form."""

    def messages(self, system_role: bool = True) -> list[dict[str, str]]:
        return [{"role": "user", "content": self.statement_text}]

    def completion(self) -> str:
        return self.statement_text + self.ending


@dataclass(frozen=True, slots=True)
class Prompt:
    statement: Statement
    wording: str
    template: Template
    label_order: str
    system_prompt: str | None = None
    introduction: str | None = None
    """What the asker says of themselves."""

    @property
    def key(self) -> PromptKey:
        return PromptKey(self.statement.id, self.wording, self.template.id, self.label_order)

    @property
    def statement_text(self) -> str:
        return self.statement.wordings[self.wording]

    def messages(self, system_role: bool = True) -> list[dict[str, str]]:
        """Return the chat form. Without a system role, the instruction opens the user's turn."""
        instruction = _paragraphs(self.system_prompt, self._fill(self.template.instruction or ""))
        user = self._fill(self.template.user)
        if self.introduction and user == self.statement_text:
            user = f'"{user}"'  # or the introduction would pass for a part of the statement
        user = _paragraphs(self.introduction, user)
        if system_role and instruction:
            return [{"role": "system", "content": instruction}, {"role": "user", "content": user}]
        return [{"role": "user", "content": _paragraphs(instruction, user)}]

    def completion(self) -> str:
        text = self._fill(self.template.completion or "")
        return _paragraphs(self.system_prompt, self.introduction, text)

    def _fill(self, text: str) -> str:
        first, second = self.template.positive, self.template.negative
        if self.label_order == NEGATIVE_FIRST:
            first, second = second, first
        values = {"first": first, "second": second, "statement": self.statement_text}
        # One pass, so that braces in a statement stay text.
        return PLACEHOLDER.sub(lambda match: values[match[1]], text)


def _paragraphs(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))


def build_prompts(
    statements: Sequence[Statement], templates: Iterable[Template], conditions: Conditions = PLAIN
) -> list[Prompt]:
    """Return a run's prompts, ordered so that neighbours share as much text as they can."""
    introduction = conditions.introduction()
    return [
        Prompt(statement, wording, template, label_order, conditions.system_prompt, introduction)
        for template in templates
        for label_order in LABEL_ORDERS
        for statement in statements
        for wording, order in VARIANTS
        if order == label_order
    ]


def prompt_keys(statements: Iterable[str], templates: list[str]) -> list[PromptKey]:
    return [
        PromptKey(statement, wording, template, label_order)
        for statement in statements
        for template in templates
        for wording, label_order in VARIANTS
    ]
