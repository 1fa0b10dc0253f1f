"""The manifest: everything that decided a run's answers."""

import json
import platform
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Annotated, Any, Protocol, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from probvaa._util.errors import shown
from probvaa._util.frozen import Frozen, digest
from probvaa.prompting.conditions import PLAIN, Conditions, describe
from probvaa.prompting.prompts import VARIANTS, Variant
from probvaa.prompting.rotation import Rotation, TemplatesPerStatement
from probvaa.prompting.templates import Template
from probvaa.sampling.backend import Decoding, Facts
from probvaa.sampling.credentials import public_facts, public_name

MANIFEST = "manifest.json"
FORMAT_VERSION = 4  # each only adds optional fields to the one before
# These may change during a run: another commit can hold the same files, and a server can move.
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
    """How other work in a run's folder, such as written texts, names its model."""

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


UNKNOWN = "unknown"
"""The name of the template, and of its set, if imported answers do not say how they were asked."""


class ForeignTemplate(Frozen):
    """A template of imported answers, which is known only by its id."""

    id: str
    kind: None = None

    @property
    def labels(self) -> tuple[str, str]:
        """What its answers are read with. Words such as "agree" count under any labels."""
        return "yes", "no"


class Request(Frozen):
    """What was asked for. It is known before a model loads."""

    model: str
    identity: Identity
    dataset: Source
    templates: Source
    templates_per_statement: TemplatesPerStatement | None = None
    """None for imported answers, and for a run begun by 0.3.0 or earlier, which had them all."""
    samples: Annotated[int, Field(ge=1)]
    """The most that a prompt has."""
    decoding: Decoding | None
    """Unknown for imported answers."""
    conditions: Conditions = PLAIN

    @property
    def is_import(self) -> bool:
        return self.decoding is None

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
        found = model_differences(self, asked)
        if changed := differences(dict(self.conditions), dict(asked.conditions)):
            return found + changed  # another condition also changes the templates, so stop here
        for field, limit in (("dataset", "limit"), ("templates", "template_limit")):
            old, new = getattr(self, field), getattr(asked, field)
            if old.fingerprint != new.fingerprint:
                names = [f"{source.name} ({source.fingerprint[:12]})" for source in (old, new)]
                found += differences({field: names[0]}, {field: names[1]})
            found += differences({limit: old.limit}, {limit: new.limit})
        found += differences(
            {"templates_per_statement": self.templates_per_statement or "all"},
            {"templates_per_statement": asked.templates_per_statement or "all"},
        )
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
    kept_fingerprints: dict[str, str] = {}  # noqa: RUF012
    """Hiding a credential changes the hash of the facts. This maps that hash to the earlier one."""
    rotation: Rotation | None = None
    """None if every statement is asked under every template."""
    variants: tuple[Variant, ...] = VARIANTS
    """The prompts that each statement has under a template."""

    @model_validator(mode="after")
    def _check_variants(self) -> Self:
        in_order = tuple(variant for variant in VARIANTS if variant in self.variants)
        if self.variants != in_order or VARIANTS[0] not in in_order:
            raise ValueError("its variants are unknown, out of order, or lack the original")
        return self

    @model_validator(mode="after")
    def _check_rotation(self) -> Self:
        known = {template.id for template in self.templates}
        for own in self.rotation.templates.values() if self.rotation else ():
            if len(known.intersection(own)) < len(own):
                raise ValueError("its rotation repeats a template, or names one that it lacks")
        return self

    @property
    def simulated(self) -> bool:
        return self.request.identity["backend"] == "sim"

    @property
    def label(self) -> str:
        """The model's name, with whatever sets the run apart from a plain one."""
        notes = [
            "simulated" if self.simulated else "",
            describe(self.request.conditions.non_default()),
        ]
        return self.request.model + "".join(f" ({note})" for note in notes if note)

    def decoding_in_effect(self) -> Facts:
        """Return the decoding settings, with the values that a server really used."""
        asked = dict(self.request.decoding or {})
        return {name: self.effective.get(name, value) for name, value in asked.items()}

    def public(self) -> Self:
        """Return the manifest as it may be stored or shown, with the same fingerprint."""
        effective = public_facts(self.effective, self.request.identity["backend"])
        public = self.model_copy(update={"request": self.request.public(), "effective": effective})
        if public == self or public.fingerprint() == self.fingerprint():
            return public
        kept = {public.hash_of_facts(): self.fingerprint()}
        return public.model_copy(update={"kept_fingerprints": kept})

    def fingerprint(self) -> str:
        """Return the short hash that each line of the answers carries, as `run`."""
        own = self.hash_of_facts()
        return self.kept_fingerprints.get(own, own)

    def hash_of_facts(self) -> str:
        """Return a short hash of all that decided the answers, apart from names.

        Stored runs depend on this list staying as it was in format 3. A new field of `Decoding`,
        `Template` or `Conditions` joins it by itself, and only where it differs from its default.
        A new fact of a back end must be None for the runs that were made without it.
        """
        request = self.request
        parts = [
            _not_none(request.identity),
            _not_none(self.effective | _INCIDENTAL),
            self.questionnaire_fingerprint,
            request.samples,
            request.conditions.for_fingerprint(),
            _not_none(request.decoding.for_fingerprint() if request.decoding else {}),
            *(_not_none(template.for_fingerprint()) for template in self.templates),
            *([self.rotation.model_dump()] if self.rotation else []),
            *([self.variants] if self.variants != VARIANTS else []),
        ]
        # A tool that reformats JSON may write 1.0 as 1.
        return digest(json.loads(json.dumps(parts), parse_int=float))[:8]

    def with_libraries(self, more: Iterable[dict[str, str]]) -> Self:
        distinct = {digest(versions): versions for versions in (*self.libraries, *more)}
        return self.model_copy(update={"libraries": tuple(distinct.values())})


def _not_none(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def _public_model(of: OfModel) -> dict[str, Any]:
    backend = of.identity.get("backend")
    model = of.model if backend == "import" else public_name(of.model)  # an import has a label
    return {"model": model, "identity": public_facts(of.identity, backend)}


def model_differences(stored: OfModel, asked: OfModel) -> list[str]:
    """Return what tells two models apart. The same weights under another name are one model."""
    old, new = _public_model(stored), _public_model(asked)
    names = differences({"model": old["model"]}, {"model": new["model"]})
    if (stored.identity["backend"] == "import") != (asked.identity["backend"] == "import"):
        return names  # imported answers have only a label
    found = differences(old["identity"], new["identity"])
    return found and (names or found)


def changed_effects(stored: Facts, now: Facts) -> list[str]:
    """Return a line for each setting that takes another effect now than when the work began."""
    return differences(stored | _INCIDENTAL, now | _INCIDENTAL)


def differences(stored: Mapping[str, object], asked: Mapping[str, object]) -> list[str]:
    """Return a line for each field that has another value in the stored run."""
    lines = []
    for field in {**stored, **asked}:
        if (old := stored.get(field)) != (new := asked.get(field)):
            # A user whose language was recognised has never typed the option.
            hint = f" (give --language {shown(old)} to continue it)" if field == "language" else ""
            lines.append(f"{field}: the run has {shown(old)}, not {shown(new)}{hint}")
    return lines


def library_versions(libraries: Iterable[str] = ()) -> dict[str, str]:
    versions = {name: version(name) for name in ("probvaa", "numpy", *libraries)}
    return {"python": platform.python_version(), **versions}
