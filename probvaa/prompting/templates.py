"""Templates: instructions with a label pair, in a chat form and a completion form."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from probvaa.errors import InputError
from probvaa.frozen import Frozen, digest
from probvaa.tables import normalise

Form = Literal["chat", "completion"]
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Text = Annotated[str, StringConstraints(max_length=20_000)]
ANY_CASE = BeforeValidator(lambda word: normalise(word) if isinstance(word, str) else word)

MAX_TEMPLATES = 200
PLACEHOLDER = re.compile(r"\{(first|second|statement)\}")


class Template(Frozen):
    """`{first}` and `{second}` stand for the labels, so that one text gives both orders."""

    id: Word
    kind: Annotated[Literal["personal", "impersonal"], ANY_CASE]
    positive: Word
    negative: Word
    instruction: Text | None = None
    """The chat form's system message."""
    user: Text = "{statement}"
    """The chat form's user message."""
    completion: Text | None = None
    """The whole prompt, for a model with no chat template."""

    def has(self, form: Form) -> bool:
        return (self.instruction if form == "chat" else self.completion) is not None

    @model_validator(mode="after")
    def _check(self) -> Self:
        # Answers are read without their letter case and punctuation.
        labels = {
            re.sub(r"[\W_]", "", label.casefold()) for label in (self.positive, self.negative)
        }
        if "" in labels:
            raise ValueError("a label needs a letter or digit")
        if len(labels) == 1:
            raise ValueError("the two labels must differ")
        if self.instruction is None and self.completion is None:
            raise ValueError("give an instruction, a completion or both")
        chat = None if self.instruction is None else self.instruction + self.user
        for form, text in (("instruction and user", chat), ("completion", self.completion)):
            if text is not None and len(set(PLACEHOLDER.findall(text))) < 3:
                raise ValueError(f"{form} must contain {{first}}, {{second}} and {{statement}}")
        return self


class TemplateSet(Frozen):
    name: str
    templates: Annotated[tuple[Template, ...], Field(min_length=1, max_length=MAX_TEMPLATES)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({normalise(template.id) for template in self.templates}) < len(self.templates):
            raise ValueError("every template needs an id of its own")
        return self

    def fingerprint(self) -> str:
        return digest([template.model_dump() for template in self.templates])

    def in_form(self, form: Form, limit: int | None = None) -> tuple[Template, ...]:
        """Return the templates that have this form; under a limit, both kinds in turn."""
        usable = [template for template in self.templates if template.has(form)]
        if not usable:
            needed = "an `instruction`" if form == "chat" else "a `completion`"
            raise InputError(f"The model takes the {form} form: give a template {needed}.")
        kinds = [template.kind for template in usable]
        in_turn = sorted(range(len(usable)), key=lambda i: kinds[:i].count(kinds[i]))
        return tuple(usable[i] for i in sorted(in_turn[:limit]))
