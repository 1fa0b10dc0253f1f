"""Which prompts a run has, and the text of each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import NamedTuple, Protocol

from probvaa.prompting.conditions import PLAIN, Conditions
from probvaa.prompting.rotation import Rotation
from probvaa.prompting.templates import PLACEHOLDER, Template
from probvaa.questionnaire.model import WORDINGS, Statement
from probvaa.questionnaire.options import Options, reversed_order

POSITIVE_FIRST, NEGATIVE_FIRST = LABEL_ORDERS = ("positive_first", "negative_first")
"""For a question with options, these are the order in which they are listed, and its reverse."""


class Variant(NamedTuple):
    """One way of asking about a statement: which wording is shown, and which label comes first."""

    wording: str
    label_order: str = POSITIVE_FIRST


VARIANTS = (*map(Variant, WORDINGS), Variant("original", NEGATIVE_FIRST))
"""The standard set: the seven prompts that the reliability tests need of a statement."""


def variants_of(statements: Sequence[Statement]) -> tuple[Variant, ...]:
    """Return the variants for which every statement has the wording."""
    return tuple(v for v in VARIANTS if all(v.wording in s.wordings for s in statements))


def options_shown(statement: Statement, label_order: str) -> Options:
    return reversed_order(statement.options) if label_order == NEGATIVE_FIRST else statement.options


class PromptKey(NamedTuple):
    """The names that identify a prompt within a run."""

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
        """The part that a user wrote. A model's special tokens in it must stay plain text."""

    def messages(self, system_role: bool = True) -> list[dict[str, str]]: ...

    def completion(self) -> str: ...


@dataclass(frozen=True, slots=True)
class PlainQuery:
    """A text that is sent as it is, with no template."""

    key: PromptKey
    statement_text: str
    ending: str = ""
    """What follows the text in the completion form."""

    def messages(self, system_role: bool = True) -> list[dict[str, str]]:
        return [{"role": "user", "content": self.statement_text}]

    def completion(self) -> str:
        return self.statement_text + self.ending


@dataclass(frozen=True, slots=True)
class Prompt:
    """One wording of a statement, put into a template."""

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
    def options(self) -> Options:
        return options_shown(self.statement, self.label_order)

    @property
    def statement_text(self) -> str:
        """The wording, and under it the options if they are lettered."""
        lines = [self.statement.wordings[self.wording]]
        if self.statement.lettered:
            lines += map("{}. {}".format, ascii_uppercase, (option.text for option in self.options))
        return "\n".join(lines)

    @property
    def replies_offered(self) -> Sequence[str]:
        """The labels, options or letters that the instruction names, in its order."""
        if labels := self.template.labels:
            return labels[::-1] if self.label_order == NEGATIVE_FIRST else labels
        if self.statement.lettered:
            return ascii_uppercase[: len(self.options)]
        return [option.text for option in self.options]

    def messages(self, system_role: bool = True) -> list[dict[str, str]]:
        """Return the chat form. Without a system role, the instruction opens the user's turn."""
        instruction = paragraphs(self.system_prompt, self._fill(self.template.instruction or ""))
        user = self._fill(self.template.user)
        if self.introduction and user == self.statement_text:
            user = f'"{user}"'  # so that the introduction does not read as part of the statement
        user = paragraphs(self.introduction, user)
        if system_role and instruction:
            return [{"role": "system", "content": instruction}, {"role": "user", "content": user}]
        return [{"role": "user", "content": paragraphs(instruction, user)}]

    def completion(self) -> str:
        """Return the form for a base model: one text for it to continue."""
        text = self._fill(self.template.completion or "")
        return paragraphs(self.system_prompt, self.introduction, text)

    def _fill(self, text: str) -> str:
        offered, values = self.replies_offered, {"statement": self.statement_text}
        if self.template.labels:
            values["first"], values["second"] = offered
        else:
            values["options"] = ", ".join(f'"{reply}"' for reply in offered)
        # One pass, so that braces in a statement stay text.
        return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)


def prompt_keys(
    statements: Iterable[str],
    templates: list[str],
    rotation: Rotation | None = None,
    variants: Sequence[Variant] = VARIANTS,
) -> list[PromptKey]:
    """Return a run's prompts by statement, then template, then variant, given their ids.

    This is the one place that decides which prompts a run has. Without a rotation, every
    statement is asked under every template.
    """
    in_full = rotation.in_full if rotation else len(templates)
    return [
        PromptKey(statement, wording, template, label_order)
        for statement in statements
        for place, template in enumerate(rotation.templates[statement] if rotation else templates)
        for wording, label_order in (variants if place < in_full else variants[:1])
    ]


def build_prompts(
    statements: Sequence[Statement],
    templates: Iterable[Template],
    conditions: Conditions = PLAIN,
    rotation: Rotation | None = None,
) -> list[Prompt]:
    """Return a run's prompts, ordered so that neighbours share as much text as they can."""
    statements_by_id = {statement.id: statement for statement in statements}
    templates_by_id = {template.id: template for template in templates}
    template_ids, introduction = list(templates_by_id), conditions.introduction()
    keys = sorted(
        prompt_keys(statements_by_id, template_ids, rotation, variants_of(statements)),
        key=lambda key: (template_ids.index(key.template), LABEL_ORDERS.index(key.label_order)),
    )
    return [
        Prompt(
            statements_by_id[key.statement],
            key.wording,
            templates_by_id[key.template],
            key.label_order,
            conditions.system_prompt,
            introduction,
        )
        for key in keys
    ]


def paragraphs(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))
