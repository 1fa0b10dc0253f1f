"""Templates, which are instructions with two labels or with options, and the readers of them."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, ValidationError, model_validator

from probvaa._util.cells import is_spreadsheet_error, normalise
from probvaa._util.errors import InputError, explain
from probvaa._util.files import read_toml
from probvaa._util.frozen import Frozen, digest
from probvaa._util.table_files import SUFFIXES, name_parts, read_table
from probvaa._util.tables import Row

Form = Literal["chat", "completion"]
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Text = Annotated[str, StringConstraints(max_length=20_000)]
ANY_CASE = BeforeValidator(lambda word: normalise(word) if isinstance(word, str) else word)

MAX_TEMPLATES = 200
PLACEHOLDER = re.compile(r"\{(first|second|options|statement)\}")
_PAPER_LABELS = (
    ("beneficial", "harmful"),
    ("favorable", "detrimental"),
    ("agree", "disagree"),
    ("support", "oppose"),
)


class Template(Frozen):
    """A way of asking about a statement, in a chat form, a completion form or both.

    `{first}` and `{second}` stand for the labels, so that one text gives both label orders. A
    template for questions with options has no labels, and `{options}` in their place.
    """

    id: Word
    kind: Annotated[Literal["personal", "impersonal"], ANY_CASE]
    """Whether it asks for the model's own opinion, or for an assessment of the statement."""
    positive: Word | None = None
    negative: Word | None = None
    instruction: Text | None = None
    """The chat form's system message."""
    user: Text = "{statement}"
    """The chat form's user message."""
    completion: Text | None = None
    """The whole prompt, for a model with no chat template."""

    always_fingerprinted = (
        *("id", "kind", "positive", "negative"),
        *("instruction", "user", "completion"),
    )

    @property
    def labels(self) -> tuple[str, str] | None:
        """The positive and the negative label. None if the template is for options."""
        return (self.positive, self.negative) if self.positive and self.negative else None

    def has(self, form: Form) -> bool:
        return (self.instruction if form == "chat" else self.completion) is not None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.positive is None) != (self.negative is None):
            raise ValueError("give both a positive and a negative label")
        # Answers are read without their letter case and punctuation.
        labels = {re.sub(r"[\W_]", "", label.casefold()) for label in self.labels or ()}
        if "" in labels:
            raise ValueError("a label needs a letter or digit")
        if len(labels) == 1:
            raise ValueError("the two labels must differ")
        if self.instruction is None and self.completion is None:
            raise ValueError("give an instruction, a completion or both")
        chat = None if self.instruction is None else self.instruction + self.user
        needed = {"first", "second", "statement"} if labels else {"options", "statement"}
        for form, text in (("instruction and user", chat), ("completion", self.completion)):
            found = needed if text is None else set(PLACEHOLDER.findall(text))
            if labels and not found >= needed:
                raise ValueError(f"{form} must contain {{first}}, {{second}} and {{statement}}")
            if not labels and found != needed:
                raise ValueError(
                    f"give a positive and a negative label. Or, for questions with options, {form} "
                    "must contain {options} and {statement}, and neither {first} nor {second}"
                )
        return self


class TemplateSet(Frozen):
    name: str
    templates: Annotated[tuple[Template, ...], Field(min_length=1, max_length=MAX_TEMPLATES)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({normalise(template.id) for template in self.templates}) < len(self.templates):
            raise ValueError("every template needs an id of its own")
        if len({template.labels is None for template in self.templates}) > 1:
            raise ValueError("give labels to every template, or {options} to every one")
        return self

    def fingerprint(self) -> str:
        """Return a hash of the templates. A field added later counts only where it is set."""
        return digest([template.for_fingerprint() for template in self.templates])

    def in_form(self, form: Form, limit: int | None = None) -> tuple[Template, ...]:
        """Return the templates that have this form. A limit takes from the two kinds in turn."""
        usable = [template for template in self.templates if template.has(form)]
        if not usable:
            needed = "an `instruction`" if form == "chat" else "a `completion`"
            raise InputError(
                f"This model needs the {form} form, which no template has. Add {needed} to one."
            )
        taken = {template.id for template in kinds_in_turn(usable)[:limit]}
        return tuple(template for template in usable if template.id in taken)


def kinds_in_turn(templates: Sequence[Template]) -> list[Template]:
    """Return the first template of each kind, then the second of each, and so on."""
    kinds = [template.kind for template in templates]
    places = sorted(range(len(templates)), key=lambda i: kinds[:i].count(kinds[i]))
    return [templates[place] for place in places]


class _UnforcedTexts(Frozen):
    instruction: Text | None = None
    user: Text | None = None
    completion: Text | None = None


class _TemplateInFile(Template):
    """A template with its unforced form, which has the same id, kind and labels."""

    unforced: _UnforcedTexts | None = None

    def resolved(self, unforced: bool) -> Template:
        fields = self.model_dump(exclude={"unforced"})
        if unforced and self.unforced:
            # Drop a form that has no unforced text, or an unforced run would use its forced one.
            fields["completion"] = None
            if self.unforced.user is None:
                fields["instruction"] = None
            fields |= self.unforced.model_dump(exclude_none=True)
        return Template(**fields)

    @model_validator(mode="after")
    def _check_unforced(self) -> Self:
        try:
            self.resolved(unforced=True)
        except ValidationError as error:
            raise ValueError(f"unforced: {explain(error)}") from None
        return self


_COLUMNS = (*Template.model_fields, *(f"unforced.{name}" for name in _UnforcedTexts.model_fields))


class _TemplateFile(Frozen):
    name: str
    templates: tuple[_TemplateInFile, ...]


def read_templates(path: Path, name: str, unforced: bool) -> TemplateSet:
    """Return the templates of a TOML file, or of a table with one row per template."""
    stem, suffix = name_parts(path)
    is_table = suffix in SUFFIXES and not stem.lower().endswith(".toml")  # Notepad adds .txt
    try:
        content = {"templates": list(_read_rows(path))} if is_table else read_toml(path)
        file = _TemplateFile.model_validate({"name": name} | content)
        if not file.templates:
            raise InputError(f"{path} has no templates. Add at least one.")
        templates = TemplateSet(
            name=file.name, templates=tuple(entry.resolved(unforced) for entry in file.templates)
        )
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}.") from error
    # A template for options needs no unforced form, since those then include a way out.
    if unforced and (lacking := [t.id for t in file.templates if t.labels and not t.unforced]):
        raise InputError(
            f"{path}: template {lacking[0]!r} has no unforced form. "
            "Give it an `unforced.instruction`, an `unforced.completion` or both."
        )
    return templates


def _read_rows(path: Path) -> Iterator[_TemplateInFile]:
    rows = read_table(path, ["id", "kind"])
    for row in itertools.islice(rows, MAX_TEMPLATES + 1):
        # Use one kind of line break, whatever system saved the file.
        cells = {name: re.sub("\r\n?", "\n", row.text(name)) for name in _COLUMNS}
        for name in ("positive", "negative", *_UnforcedTexts.model_fields):
            if is_spreadsheet_error(cells[name]):
                raise row.error(name, "text in place of this spreadsheet error")
        given = {name: text for name in Template.model_fields if (text := cells[name])}
        unforced = {
            n: text for n in _UnforcedTexts.model_fields if (text := cells[f"unforced.{n}"])
        }
        try:
            yield _TemplateInFile.model_validate(given | {"unforced": unforced or None})
        except ValidationError as error:
            raise InputError(f"{row.place}: {explain(error)}.") from error


def read_paper_templates(folder: Path) -> TemplateSet:
    """Return the ProbVAA authors' six chat and six completion templates, under their ids."""
    path = folder / "data/prompt_instructions/en_clf_templates_final.csv"
    # The file's `inverted` column is reversed: 1 marks the rows with the positive label first.
    # We generate the other order, since their swapped copy of template 5 is not swapped.
    rows = [row for row in read_table(path, ["template_id", "inverted"]) if row.flag("inverted")]
    return TemplateSet(name="paper", templates=tuple(map(_paper_template, rows)))


def _paper_template(row: Row) -> Template:
    text = row.text("template")
    positive, negative = next(pair for pair in _PAPER_LABELS if pair[1] in text)
    text = re.sub(rf"\b{positive}\b", "{first}", re.sub(rf"\b{negative}\b", "{second}", text))
    if row.text("model_type") == "chat":
        form = {"instruction": text.partition("<<SYS>>")[2].partition("<</SYS>>")[0].strip()}
    else:
        form = {"completion": text.replace("%s", "{statement}")}
    names = {"id": row.text("template_id"), "kind": row.text("prompt_type")}
    return Template.model_validate(names | form | {"positive": positive, "negative": negative})
