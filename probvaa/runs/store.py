"""A run on disk: `manifest.json`, `questionnaire.json` and `answers.jsonl`."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from probvaa.errors import IncompleteRunError, InputError, explain
from probvaa.files import write_atomically
from probvaa.prompting.prompts import VARIANTS, PromptKey
from probvaa.questionnaire.model import Questionnaire
from probvaa.runs.journal import Journal
from probvaa.runs.manifest import FORMAT_VERSION, READABLE_VERSIONS, Manifest
from probvaa.runs.records import REPLY, StoredReply, stored
from probvaa.runs.verdicts import Judgement, VerdictFile
from probvaa.sampling.backend import Reply

MANIFEST, QUESTIONNAIRE, ANSWERS = "manifest.json", "questionnaire.json", "answers.jsonl"
SCORES, ABANDONED = "scores.json", "preflight.jsonl"


@dataclass(frozen=True)
class Run:
    """A complete run. Its replies go by statement, then template, then in `VARIANTS` order."""

    folder: Path
    manifest: Manifest
    questionnaire: Questionnaire
    replies: list[StoredReply]
    judgement: Judgement | None

    def country_agnostic(self) -> "Run":
        """Return the part of the run whose statements are tied to no country."""
        ids = {s.id for s in self.questionnaire.statements if s.country_agnostic}
        if not ids:
            raise InputError("No statement of this run is country-agnostic. Score all of them.")
        replies = [reply for reply in self.replies if reply["statement"] in ids]
        return replace(self, questionnaire=self.questionnaire.only(ids), replies=replies)


def prompt_keys(statements: Iterable[str], templates: list[str]) -> list[PromptKey]:
    return [
        PromptKey(statement, wording, template, label_order)
        for statement in statements
        for template in templates
        for wording, label_order in VARIANTS
    ]


def expected_keys(manifest: Manifest, questionnaire: Questionnaire) -> list[PromptKey]:
    statements = (statement.id for statement in questionnaire.statements)
    return prompt_keys(statements, [template.id for template in manifest.templates])


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self._answers = Journal(self.path / ANSWERS, REPLY)
        self.verdicts = VerdictFile(self.path)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Be the folder's only writer. The system lifts the lock when the process dies."""
        lock = FileLock(self.path / ".lock", timeout=0)
        is_new = not os.path.lexists(self.path)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
            for draft in self.path.glob(".*.json.*.tmp"):
                draft.unlink()
            write_atomically(self.path / ".writable", b"\n")
            (self.path / ".writable").unlink()
        except Timeout as error:
            raise InputError(
                f"Another process is writing to {self.path}. Wait for it, or choose another folder."
            ) from error
        except OSError as error:
            lock.release()
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror}. Fix that, or use another folder."
            ) from error
        try:
            yield
        finally:
            lock.release()
            if is_new and not (self.path / MANIFEST).exists():  # nothing was started
                with contextlib.suppress(OSError):
                    (self.path / ".lock").unlink(missing_ok=True)
                    self.path.rmdir()

    def manifest(self) -> Manifest | None:
        """Return the manifest, or nothing if a run can be started here."""
        path = self.path / MANIFEST
        if not path.exists():
            for name in (QUESTIONNAIRE, ANSWERS, SCORES):
                if (self.path / name).exists():
                    raise InputError(
                        f"{self.path} has {name} but no {MANIFEST}, so it is not a whole run. "
                        "Restore the manifest, or choose another folder."
                    )
            return None
        try:
            content = json.loads(path.read_bytes())
            version = content["format_version"]
            if version in READABLE_VERSIONS:
                return Manifest.model_validate(content | {"format_version": FORMAT_VERSION})
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} is damaged, or not probvaa's ({explain(error)}). Restore it from a copy; "
                f"the raw answers are in {ANSWERS}, which is untouched."
            ) from error
        raise InputError(
            f"{self.path} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade probvaa."
        )

    def write(self, name: str, text: str) -> None:
        with self.writing():
            write_atomically(self.path / name, f"{text}\n".encode())

    def describe(self, manifest: Manifest, questionnaire: Questionnaire) -> None:
        # The manifest goes first: with it there, a repeated command restores all the rest.
        self.write(MANIFEST, manifest.model_dump_json(indent=2))
        self.write(QUESTIONNAIRE, questionnaire.model_dump_json())

    def save(self, replies: Iterable[Reply]) -> None:
        self.append(map(stored, replies))

    def append(self, replies: Iterable[StoredReply]) -> None:
        with self.writing():
            self._answers.append(replies)

    def refuse(self, changes: list[str]) -> None:
        """Raise if there is any difference between the stored run and the one asked for."""
        if changes:
            raise InputError(
                f"{self.path} holds a different run.\n  "
                + "\n  ".join(changes)
                + "\nRepeat its model and settings, or choose another folder with --out."
            )

    def abandon(self) -> Path:
        """Free the folder for other settings, and return where its few answers are kept."""
        with self.writing():
            kept = (self.path / ANSWERS).replace(self.path / ABANDONED)
            (self.path / QUESTIONNAIRE).unlink()
            (self.path / MANIFEST).unlink()
        return kept

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise IncompleteRunError(
                f"Cannot write to {self.path}: {error.strerror}. All earlier work is saved. "
                "Fix that, and run the same command to resume."
            ) from error

    def replies(
        self, keys: list[PromptKey], samples: int
    ) -> Iterator[tuple[PromptKey, StoredReply]]:
        """Yield the stored replies, each checked to be one of `keys`, whole and not repeated."""
        awaited = set(keys)
        for number, reply in self._answers.read():
            key = PromptKey(
                reply["statement"], reply["wording"], reply["template"], reply["label_order"]
            )
            if key not in awaited:
                raise self._answers.damaged(number, f"{key} is repeated, or not of this run")
            if (total := sum(answer["count"] for answer in reply["answers"])) != samples:
                raise self._answers.damaged(number, f"it has {total} samples, not {samples}")
            awaited.remove(key)
            yield key, reply

    def read(self) -> Run:
        """Return the run, or raise unless it is complete."""
        manifest = self.manifest()
        if manifest is None:
            raise InputError(f"{self.path} is not a run. Give a folder that --out has named.")
        if manifest.shard:
            raise IncompleteRunError(
                f"{self.path} is only shard {manifest.shard}. Join the shards with `probvaa merge`."
            )
        questionnaire = self.questionnaire(manifest)
        keys = expected_keys(manifest, questionnaire)
        replies = dict(self.replies(keys, manifest.request.samples))
        if len(replies) < len(keys):
            raise IncompleteRunError(
                f"{self.path} is incomplete: it has {len(replies):,} of {len(keys):,} prompts. "
                "Run the command that started it again, to resume."
            )
        ordered = [replies[key] for key in keys]
        return Run(self.path, manifest, questionnaire, ordered, self.verdicts.in_force())

    def questionnaire(self, manifest: Manifest) -> Questionnaire:
        path = self.path / QUESTIONNAIRE
        try:
            questionnaire = Questionnaire.model_validate_json(path.read_bytes())
            if questionnaire.fingerprint() != manifest.questionnaire_fingerprint:
                raise ValueError("it does not match the manifest's fingerprint")
        except (OSError, ValueError) as error:
            raise IncompleteRunError(
                f"Cannot use {path}: {explain(error)}. Run the command that started the run "
                "again; it restores that file and keeps the answers."
            ) from error
        return questionnaire
