"""Has a model write on each issue, and keeps its texts in a run's folder."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self, TypeVar

import pandas as pd
from pydantic import (
    AfterValidator,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from probvaa._util.errors import InputError, explain
from probvaa._util.files import packaged, read_toml
from probvaa._util.frozen import Frozen, digest
from probvaa.prompting.prompts import PlainQuery, PromptKey
from probvaa.prompting.templates import Form, Text, Word
from probvaa.runs.collecting import collect, loaded
from probvaa.runs.folder import RunFolder
from probvaa.runs.journal import parse
from probvaa.runs.manifest import changed_effects, differences, library_versions, model_differences
from probvaa.runs.store import Store
from probvaa.sampling.backend import Backend, Decoding, Facts, Outcome, Reply, Served
from probvaa.sampling.credentials import public_facts, public_name

F = TypeVar("F", bound=Frozen)
log = logging.getLogger(__name__)

WRITING, TEXTS, WRITTEN = "writing.json", "writing.jsonl", "written.json"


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


class Writing(Frozen):
    """`writing.json`: the settings that the texts were written with. Credentials are hidden."""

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


class WrittenText(Frozen):
    """One distinct reply to a prompt, and the `count` of samples that gave it."""

    text: str
    count: Annotated[int, Field(gt=0)]
    truncated: bool
    outcome: Outcome | None = None


class Texts(Frozen):
    """One line of `writing.jsonl`: the replies to one prompt on one issue."""

    issue: str
    prompt_id: str
    prompt: str
    texts: tuple[WrittenText, ...]
    served_by: tuple[Served, ...] = ()


class Place(Frozen):
    """A position with its 95% interval. All are None if there were too few texts."""

    estimate: float | None
    low: float | None
    high: float | None


def place_table(places: Mapping[str, Place]) -> pd.DataFrame:
    """Return a row for each name, with the columns `estimate`, `low` and `high`."""
    rows = [place.model_dump() for place in places.values()]
    return pd.DataFrame(rows, list(places), list(Place.model_fields), dtype=float)


class Written(Frozen):
    """`written.json`: the latest positions of the texts and of the references."""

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


def open_texts(folder: Path, writing: Writing) -> Store[PromptKey, Texts]:
    """Return the stored texts. A damaged line counts as missing, and so is asked anew."""
    expected = set(writing.prompts.keys())

    def key_of(line: Texts) -> PromptKey | None:
        if sum(text.count for text in line.texts) != writing.decoding.samples:
            raise ValueError("it has another number of samples")
        key = request_key(line.issue, line.prompt_id)
        return key if key in expected else None

    return Store(folder / TEXTS, TypeAdapter(Texts), key_of)


def stored_writing(folder: RunFolder, asked: Writing) -> Writing | None:
    """Return the folder's stored settings, if any. Raise if they differ from those `asked`."""
    if manifest := folder.manifest():
        folder.refuse(model_differences(manifest.request, asked))
    if stored := read_record(folder.path / WRITING, Writing):
        folder.refuse(model_differences(stored, asked))
        folder.refuse(differences(_settings(stored), _settings(asked)))
    elif (folder.path / TEXTS).exists():
        raise InputError(
            f"{folder.path} has {TEXTS} but no {WRITING}, which says whose texts they are. "
            "Restore that file, or choose another folder."
        )
    return stored


def complete_writing(
    folder: RunFolder, backend: Backend, asked: Writing, progress: bool
) -> list[Texts]:
    """Return every prompt's texts. The model is loaded only if the locked folder lacks some."""
    stored, store = stored_writing(folder, asked), open_texts(folder.path, asked)
    keys = asked.prompts.keys()
    if len(store.lines) < len(keys):
        if stored:
            log.info("Resuming: %d of %d prompts are answered.", len(store.lines), len(keys))
        requests = asked.prompts.requests(backend.form(), asked.persona)
        earlier = stored.effective if stored else None
        with loaded(backend, asked.model, requests, asked.decoding, earlier) as effective:
            if stored:
                folder.refuse(changed_effects(stored.effective, effective))
            facts = {"effective": effective, "libraries": library_versions(backend.libraries)}

            def line_for(request: PlainQuery, reply: Reply, samples: range) -> Texts:
                # Written only now, so that a model that cannot answer leaves the folder free.
                if not (folder.path / WRITING).exists():
                    folder.write(WRITING, asked.model_copy(update=facts).model_dump_json(indent=2))
                return _texts_of(reply)

            title = "Writing" if progress else None
            collect(backend, requests, asked.decoding, store, line_for, progress=title)
    return [store.lines[key] for key in keys]


def _texts_of(reply: Reply) -> Texts:
    return Texts(
        issue=reply.key.statement,
        prompt_id=reply.key.template,
        prompt=reply.prompt,
        texts=tuple(
            WrittenText(text=a.text, count=a.samples, truncated=a.truncated, outcome=a.outcome)
            for a in reply.answers
        ),
        served_by=reply.served_by,
    )


def _settings(writing: Writing) -> dict[str, object]:
    prompts = digest(writing.prompts.model_dump())
    return dict(writing.decoding) | {"persona": writing.persona, "prompts": prompts}
