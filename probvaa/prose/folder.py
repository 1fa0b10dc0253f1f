"""A prose run on disk: `prose.json`, and the folder `prose` with the texts and the verdicts.

The same folder may also hold the model's questionnaire run.
"""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from probvaa._util.errors import IncompleteRunError, InputError
from probvaa._util.frozen import Frozen, digest
from probvaa.prompting.conditions import Conditions, describe
from probvaa.prompting.prompts import PromptKey
from probvaa.prose.requests import Request, Selection
from probvaa.prose.settings import OneText
from probvaa.runs.answers import ANSWERS, REPLY, StoredReply, key_of, samples_in
from probvaa.runs.folder import PROSE, RunFolder
from probvaa.runs.journal import parse
from probvaa.runs.manifest import (
    FORMAT_VERSION,
    Identity,
    Source,
    Versioned,
    differences,
    model_differences,
)
from probvaa.runs.store import Store
from probvaa.sampling.backend import Facts
from probvaa.sampling.credentials import public_facts, public_name

Texts = Store[PromptKey, StoredReply]


class ProseManifest(Frozen):
    """Everything that decided the texts, with a digest for what may be a credential."""

    format_version: int = FORMAT_VERSION
    created: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    model: Annotated[str, AfterValidator(public_name)]
    identity: Identity
    dataset: Source
    templates: Source
    decoding: OneText
    conditions: Conditions
    effective: Facts = Field(default_factory=dict)
    """What took effect once the model had loaded."""
    libraries: dict[str, str] = Field(default_factory=dict)
    selection: Selection
    """What the latest command asked for. The texts of other statements and samples are kept."""

    @field_validator("identity", "effective")
    @classmethod
    def _public(cls, facts: Facts, info: ValidationInfo) -> Facts:
        return public_facts(facts, info.data.get("identity", facts).get("backend"))

    @property
    def simulated(self) -> bool:
        return self.identity["backend"] == "sim"

    @property
    def label(self) -> str:
        """The model's name, with whatever sets the run apart from a plain one."""
        notes = ["simulated" * self.simulated, describe(self.conditions.non_default())]
        return self.model + "".join(f" ({note})" for note in notes if note)

    def requests(self) -> list[Request]:
        return self.selection.requests(self.conditions)

    def differences(self, asked: "ProseManifest") -> list[str]:
        """Return a line for each thing that keeps these texts from being part of another run."""
        return model_differences(self, asked) + differences(self._settings(), asked._settings())

    def _settings(self) -> dict[str, object]:
        sources = {"dataset": self.dataset.fingerprint, "templates": self.templates.fingerprint}
        return dict(self.conditions) | dict(self.decoding) | sources

    def fingerprint(self) -> str:
        """Return the short hash that each stored text carries, as `run`."""
        identity = {name: value for name, value in self.identity.items() if value is not None}
        settings = [self.conditions.for_fingerprint(), self.decoding.for_fingerprint()]
        sources = [self.dataset.fingerprint, self.templates.fingerprint]
        return digest([identity, *settings, *sources])[:8]

    def decoding_in_effect(self) -> Facts:
        """Return the decoding settings, with the values that a server really used."""
        return {name: self.effective.get(name, value) for name, value in self.decoding}

    def asked_settings(self) -> dict[str, Any]:
        """Return the options that ask another model for the same texts."""
        return {
            "dataset": self.dataset.name,
            "templates": self.templates.name,
            "limit": self.dataset.limit,
            "templates_per_statement": max(map(len, self.selection.tasks.values())),
            **self.decoding_in_effect(),
            "max_new_tokens": self.decoding.max_new_tokens,
            "samples": self.selection.samples,
            **dict(self.conditions),
        }


class ProseFolder:
    def __init__(self, path: str | Path) -> None:
        self.run = RunFolder(path)
        """The folder that the user named. It has the lock."""
        self.path = self.run.path / "prose"

    def manifest(self) -> ProseManifest | None:
        """Return the manifest, or None if no prose has been begun here."""
        path = self.run.path / PROSE
        if not path.exists():
            return None
        try:
            if (version := parse(path, Versioned).format_version) <= FORMAT_VERSION:
                return parse(path, ProseManifest)
        except ValueError as error:
            raise InputError(
                f"Cannot use {path}: {error}. The texts are safe. Delete that file, and repeat the "
                "command that made them, which writes it anew."
            ) from error
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade probvaa; the run is untouched."
        )

    def required_manifest(self) -> ProseManifest:
        if manifest := self.manifest():
            return manifest
        raise InputError(
            f"{self.run.path} has no prose. Give a folder that `probvaa prose --out` has named."
        )

    def manifest_to_resume(self, asked: ProseManifest) -> ProseManifest | None:
        """Return the manifest of the prose to go on with. Raise if the folder holds other work."""
        if of_questionnaire := self.run.manifest():
            self.run.refuse(model_differences(of_questionnaire.request, asked))
        if stored := self.manifest():
            self.run.refuse(stored.differences(asked))
        for author in self.run.other_authors():
            self.run.refuse(model_differences(author, asked))
        return stored

    def write_manifest(self, manifest: ProseManifest) -> None:
        self.run.write(PROSE, manifest.model_dump_json(indent=2))

    def texts(self, manifest: ProseManifest) -> Texts:
        """Return the stored texts. A damaged line counts as missing, and so is asked anew."""
        fingerprint = manifest.fingerprint()

        def checked_key(line: StoredReply) -> PromptKey | None:
            if samples_in(line) != 1:
                raise ValueError("it does not hold one text")
            return PromptKey(*key_of(line)) if line.get("run") == fingerprint else None

        advice = " Or they came from another model or other settings: then give those again."
        return Store(self.path / ANSWERS, REPLY, checked_key, advice_if_all_foreign=advice)

    def read(self, manifest: ProseManifest) -> list[tuple[Request, StoredReply]]:
        """Return each request with its text, or raise unless all are there."""
        store, requests = self.texts(manifest), manifest.requests()
        found = [(r, store.lines[r.key]) for r in requests if r.key in store.lines]
        if len(found) < len(requests):
            raise IncompleteRunError(
                f"The prose in {self.run.path} is incomplete: it has {len(found):,} of "
                f"{len(requests):,} texts. Repeat the command that made it: it keeps what there "
                f"is, and adds the rest. {store.journal.damage()}".rstrip()
            )
        return found
