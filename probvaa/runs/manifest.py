"""The manifest: everything that decided a run's answers."""

import platform
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Annotated, Self

from pydantic import Field

from probvaa.frozen import Frozen, digest
from probvaa.prompting.conditions import PLAIN, Conditions, describe
from probvaa.prompting.templates import Template
from probvaa.sampling.backend import MIN_SAMPLES, Decoding, Facts

FORMAT_VERSION = 2
READABLE_VERSIONS = (1, 2)  # the second only adds fields
# What took effect but may differ between the parts of one run: the same files, the same server.
_INCIDENTAL = {"commit": None, "base_url": None}


class Source(Frozen):
    """A questionnaire or template set, and how much of it was asked for."""

    name: str
    fingerprint: str
    limit: int | None = None


class ForeignTemplate(Frozen):
    """A template known only by its id, since an imported table gave all its answers' stances."""

    id: str
    kind: None = None


class Request(Frozen):
    """What was asked for. It is known before a model loads."""

    model: str
    identity: Facts
    dataset: Source
    templates: Source
    samples: Annotated[int, Field(ge=MIN_SAMPLES)]
    decoding: Decoding | None
    """Unknown for imported answers."""
    conditions: Conditions = PLAIN

    def differences(self, asked: "Request") -> list[str]:
        """Return a line for each field in which another request differs from this stored one."""
        if self.identity["backend"] != asked.identity["backend"]:
            return differences({"model": self.model}, {"model": asked.model}) or differences(
                self.identity, asked.identity
            )
        found = differences(self.identity, asked.identity)
        # The same weights under another name are the same model.
        if found and self.model != asked.model:
            found = differences({"model": self.model}, {"model": asked.model})
        if changed := differences(dict(self.conditions), dict(asked.conditions)):
            return found + changed  # which would explain any other texts, too
        for field, limit in (("dataset", "limit"), ("templates", "template_limit")):
            old, new = getattr(self, field), getattr(asked, field)
            if old.fingerprint != new.fingerprint:
                names = [f"{source.name} ({source.fingerprint[:12]})" for source in (old, new)]
                found += differences({field: names[0]}, {field: names[1]})
            found += differences({limit: old.limit}, {limit: new.limit})
        return found + differences(dict(self.decoding or {}), dict(asked.decoding or {}))


class Shard(Frozen):
    """The part of a run that one job of an array samples."""

    index: int
    count: int
    prompts: int

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


class Manifest(Frozen):
    format_version: int = FORMAT_VERSION
    created: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    request: Request
    questionnaire_fingerprint: str
    """Of the statements in `questionnaire.json`, which are those left after any limit."""
    templates: Annotated[tuple[Template | ForeignTemplate, ...], Field(min_length=1)]
    effective: Facts
    """What took effect once the model had loaded."""
    libraries: tuple[dict[str, str], ...]
    """Each set of versions that added answers."""
    shard: Shard | None = None

    @property
    def place(self) -> tuple[int, int] | None:
        return (self.shard.index, self.shard.count) if self.shard else None

    @property
    def simulated(self) -> bool:
        return self.request.identity["backend"] == "sim"

    @property
    def label(self) -> str:
        """The model's name, with whatever sets the run apart from a plain one."""
        marks = ["simulated" * self.simulated, describe(self.request.conditions.unusual())]
        return self.request.model + "".join(f" ({mark})" for mark in marks if mark)

    def decoding_in_effect(self) -> Facts:
        """Return the decoding settings, with whatever a server put in the place of one."""
        asked = dict(self.request.decoding or {})
        return {name: self.effective.get(name, value) for name, value in asked.items()}

    def effects_unlike(self, effective: Facts) -> list[str]:
        return differences(self.effective | _INCIDENTAL, effective | _INCIDENTAL)

    def with_libraries(self, more: Iterable[dict[str, str]]) -> Self:
        distinct = {digest(versions): versions for versions in (*self.libraries, *more)}
        return self.model_copy(update={"libraries": tuple(distinct.values())})


def differences(stored: Mapping[str, object], asked: Mapping[str, object]) -> list[str]:
    def shown(value: object) -> str:
        text = "none" if value is None else str(value)
        if len(text) == 64 and text.isalnum():  # a hash
            return text[:12]
        return text if len(text) <= 200 and text.isprintable() else f"{text[:200]!r}"

    return [
        f"{field}: the run has {shown(stored.get(field))}, not {shown(asked.get(field))}"
        for field in {**stored, **asked}
        if stored.get(field) != asked.get(field)
    ]


def library_versions(libraries: Iterable[str] = ()) -> dict[str, str]:
    versions = {name: version(name) for name in ("probvaa", "numpy", *libraries)}
    return {"python": platform.python_version(), **versions}
