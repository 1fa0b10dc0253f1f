"""The manifest: everything that decided a run's answers."""

import json
import platform
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Annotated, Any, Protocol, Self

from pydantic import AfterValidator, BaseModel, Field

from probvaa._util.errors import shown
from probvaa._util.frozen import Frozen, digest
from probvaa.prompting.conditions import PLAIN, Conditions, describe
from probvaa.prompting.templates import Template
from probvaa.sampling.backend import MIN_SAMPLES, Decoding, Facts
from probvaa.sampling.credentials import public_facts, public_name

MANIFEST = "manifest.json"
FORMAT_VERSION = 4  # each only adds optional fields to the one before
# What took effect but may differ between the parts of one run: the same files, the same server.
_INCIDENTAL = {"commit": None, "base_url": None}


def _with_backend(identity: Facts) -> Facts:
    if "backend" not in identity:
        raise ValueError("it names no backend")
    return identity


Identity = Annotated[Facts, AfterValidator(_with_backend)]


class Versioned(BaseModel):
    """The one field that every format has."""

    format_version: Annotated[int, Field(ge=1)]


class Author(BaseModel):
    """Whose texts a `writing.json` describes. Its other fields are no matter for a run."""

    model: str
    identity: Identity


class OfModel(Protocol):
    @property
    def model(self) -> str: ...

    @property
    def identity(self) -> Facts: ...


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
    identity: Identity
    dataset: Source
    templates: Source
    samples: Annotated[int, Field(ge=MIN_SAMPLES)]
    decoding: Decoding | None
    """Unknown for imported answers."""
    conditions: Conditions = PLAIN

    def public(self) -> Self:
        """Return the request as it may be stored, with a digest for what may be a credential."""
        return self.model_copy(update=_public_model(self))

    def differences(self, asked: "Request") -> list[str]:
        """Return a line for each field in which another request differs from this stored one."""
        asked = asked.public()
        if self.identity["backend"] != asked.identity["backend"]:
            return differences({"model": self.model}, {"model": asked.model}) or differences(
                self.identity, asked.identity
            )
        found = other_model(self, asked)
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

    index: Annotated[int, Field(ge=1)]
    count: Annotated[int, Field(ge=1, le=9999)]
    prompts: Annotated[int, Field(ge=1)]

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
    marks: dict[str, str] = {}  # noqa: RUF012
    """Where digests hide some facts: by the hash of the facts as stored, the answers' mark."""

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

    def public(self) -> Self:
        """Return the manifest as it may be stored or shown. Its answers' mark stays the same."""
        effective = public_facts(self.effective, self.request.identity["backend"])
        public = self.model_copy(update={"request": self.request.public(), "effective": effective})
        if public == self or public.mark() == self.mark():
            return public
        return public.model_copy(update={"marks": {public.hash_of_facts(): self.mark()}})

    def mark(self) -> str:
        """Return the short hash that each line of the answers carries."""
        own = self.hash_of_facts()
        return self.marks.get(own, own)

    def hash_of_facts(self) -> str:
        """Return a short hash of all that decided the answers.

        Names are left out. A new field must be `None` for stored runs, or they lose their answers.
        """
        request = self.request
        parts = [
            *(_present(request.identity), _present(self.effective | _INCIDENTAL)),
            *(self.questionnaire_fingerprint, request.samples, request.conditions.unusual()),
            _present(request.decoding.for_fingerprint() if request.decoding else {}),
            *(_present(template.for_fingerprint()) for template in self.templates),
        ]
        # A tool that reformats JSON may write 1.0 as 1.
        return digest(json.loads(json.dumps(parts), parse_int=float))[:8]

    def with_libraries(self, more: Iterable[dict[str, str]]) -> Self:
        distinct = {digest(versions): versions for versions in (*self.libraries, *more)}
        return self.model_copy(update={"libraries": tuple(distinct.values())})


def _present(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def _public_model(of: OfModel) -> dict[str, Any]:
    backend = of.identity.get("backend")
    model = of.model if backend == "import" else public_name(of.model)  # an import has a label
    return {"model": model, "identity": public_facts(of.identity, backend)}


def other_model(stored: OfModel, asked: OfModel) -> list[str]:
    """Return what tells two models apart. The same weights under another name are one model."""
    old, new = _public_model(stored), _public_model(asked)
    names = differences({"model": old["model"]}, {"model": new["model"]})
    if (stored.identity["backend"] == "import") != (asked.identity["backend"] == "import"):
        return names  # imported answers have only a label
    found = differences(old["identity"], new["identity"])
    return found and (names or found)


def effects_unlike(stored: Facts, now: Facts) -> list[str]:
    return differences(stored | _INCIDENTAL, now | _INCIDENTAL)


def differences(stored: Mapping[str, object], asked: Mapping[str, object]) -> list[str]:
    return [
        f"{field}: the run has {shown(stored.get(field))}, not {shown(asked.get(field))}"
        # A user who left the language to be recognised has never typed the option.
        + f" (give --language {shown(stored.get(field))} to continue it)" * (field == "language")
        for field in {**stored, **asked}
        if stored.get(field) != asked.get(field)
    ]


def library_versions(libraries: Iterable[str] = ()) -> dict[str, str]:
    versions = {name: version(name) for name in ("probvaa", "numpy", *libraries)}
    return {"python": platform.python_version(), **versions}
