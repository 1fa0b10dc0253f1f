"""A model's prose in a run's folder: `writing.json`, `writing.jsonl` and `written.json`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, Field, TypeAdapter, ValidationInfo, field_validator

from probvaa.errors import InputError
from probvaa.frozen import Frozen
from probvaa.prompting.prompts import PromptKey
from probvaa.runs.documents import parse
from probvaa.runs.journal import Journal
from probvaa.runs.store import WRITING
from probvaa.sampling.backend import Decoding, Facts, Outcome, Reply, Served
from probvaa.sampling.public import public_facts, public_name
from probvaa.text.writing.prompts import WritingPrompts, request_key

TEXTS, WRITTEN = "writing.jsonl", "written.json"

F = TypeVar("F", bound=Frozen)


class Writing(Frozen):
    """Everything that decided the texts, with a digest for what may be a credential."""

    model: Annotated[str, AfterValidator(public_name)]
    identity: Facts
    persona: str | None
    decoding: Decoding
    prompts: WritingPrompts
    effective: Facts = Field(default_factory=dict)
    libraries: dict[str, str] = Field(default_factory=dict)

    @field_validator("identity", "effective")
    @classmethod
    def _public(cls, facts: Facts, info: ValidationInfo) -> Facts:
        return public_facts(facts, info.data.get("identity", facts).get("backend"))


class Text(Frozen):
    text: str
    count: Annotated[int, Field(gt=0)]
    truncated: bool
    outcome: Outcome | None = None


class Texts(Frozen):
    """One line of `writing.jsonl`."""

    issue: str
    prompt_id: str
    prompt: str
    texts: tuple[Text, ...]
    served_by: tuple[Served, ...] = ()


class Place(Frozen):
    estimate: float | None
    low: float | None
    high: float | None


class Written(Frozen):
    """Where the texts were last placed."""

    model: Annotated[str, AfterValidator(public_name)]
    persona: str | None
    method: str
    scale: str
    position: Place
    issues: dict[str, Place]
    topics: dict[str, str]
    """By issue, what the model was asked to write about."""
    references: dict[str, Place]
    references_by_issue: dict[str, Place]
    """Where the method has them: all the references together, on that issue."""
    texts: int
    refusals: int
    shared_vocabulary: float
    warnings: tuple[str, ...]


def read_record(path: Path, kind: type[F]) -> F | None:
    if not path.exists():
        return None
    try:
        return parse(path, kind)
    except ValueError as error:
        remedy = f"move it and {TEXTS} elsewhere" if path.name == WRITING else "delete it"
        raise InputError(
            f"Cannot use {path}: {error}. Restore it from a copy, or {remedy} and repeat "
            "`probvaa text write`."
        ) from error


class TextFile:
    def __init__(self, folder: Path) -> None:
        self._journal = Journal(folder / TEXTS, TypeAdapter(Texts))

    def read(self, writing: Writing) -> dict[PromptKey, Texts]:
        """Return the stored texts. A damaged line counts as missing, and so is asked anew."""

        def key_of(line: Texts) -> PromptKey:
            if sum(text.count for text in line.texts) != writing.decoding.samples:
                raise ValueError("it has another number of samples")
            return request_key(line.issue, line.prompt_id)

        return self._journal.by_key(key_of, set(writing.prompts.keys()))

    def add(self, replies: Iterable[Reply]) -> None:
        self._journal.append(
            Texts(
                issue=reply.key.statement,
                prompt_id=reply.key.template,
                prompt=reply.prompt,
                texts=tuple(
                    Text(text=a.text, count=a.samples, truncated=a.truncated, outcome=a.outcome)
                    for a in reply.answers
                ),
                served_by=reply.served_by,
            )
            for reply in replies
        )
