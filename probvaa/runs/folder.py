"""A run on disk: `manifest.json`, `questionnaire.json` and `answers.jsonl`."""

import contextlib
import json
import logging
import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import JsonValue, RootModel

from probvaa._util.errors import IncompleteRunError, InputError, ProbvaaError
from probvaa._util.files import TEMPORARY_FILES
from probvaa.questionnaire.model import Questionnaire
from probvaa.runs.answers import ANSWERS, REPLY, AnswerStore, StoredReply
from probvaa.runs.journal import Journal, parse, set_aside
from probvaa.runs.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    Author,
    Manifest,
    Request,
    Versioned,
    model_differences,
)
from probvaa.runs.spending import USAGE
from probvaa.runs.store import only_writer, save_text, saving_to
from probvaa.runs.verdicts import JUDGE, VERDICTS, JudgeIdentity, Judgement, VerdictFiles
from probvaa.sampling.backend import Notes

log = logging.getLogger(__name__)

QUESTIONNAIRE, SCORES, REPORT = "questionnaire.json", "scores.json", "report.html"
_OVERWRITTEN = (MANIFEST, QUESTIONNAIRE, ANSWERS, SCORES, REPORT)
PROSE = "prose.json"
"""The manifest of what `probvaa prose` keeps in the same folder."""
RUN_FILES = (*_OVERWRITTEN, JUDGE, VERDICTS, USAGE, PROSE)
_ABANDONED_ANSWERS, _NOTES = "preflight.jsonl", "backend.json"


class LostManifestError(IncompleteRunError):
    """The manifest is unusable, but the answers' fingerprints can tell whether a new one fits."""

    fingerprints: frozenset[str]


@dataclass(frozen=True)
class Run:
    """A complete run. Its replies are in the order of `expected_keys`."""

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
        judgement = self.judgement and replace(self.judgement, unseen={})
        part = self.questionnaire.only(ids)
        return replace(self, questionnaire=part, replies=replies, judgement=judgement)


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        if path == "":  # an unset shell variable, which would pass for the working folder
            raise InputError("The name of the run's folder is empty. Give one.")
        self.path = Path(path).expanduser()
        self.verdicts = VerdictFiles(self.path)
        self._answers: AnswerStore | None = None
        # The fingerprints of answers that have lost their manifest.
        self._orphaned: frozenset[str] = frozenset()

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the folder, so that no other process writes to it."""
        is_new, lock_file = not os.path.lexists(self.path), self.path / ".lock"
        with only_writer(lock_file, self.path):
            for draft in self.path.glob(TEMPORARY_FILES):  # a killed process leaves them
                draft.unlink(missing_ok=True)
            try:
                yield
            finally:
                if is_new and not any((self.path / name).exists() for name in (MANIFEST, PROSE)):
                    with contextlib.suppress(OSError):  # nothing was started
                        lock_file.unlink(missing_ok=True)
                        self.path.rmdir()

    def manifest(self) -> Manifest | None:
        return _read_manifest(self.path)

    def manifest_to_resume(self, asked: Request) -> Manifest | None:
        """Return the manifest of the run to go on with. Raise if the folder holds other work."""
        try:
            stored = self.manifest()
        except LostManifestError as lost:
            self._orphaned = lost.fingerprints
            return None  # `initialise` checks the answers against the new manifest
        if stored:
            self.refuse(stored.request.differences(asked))
        else:
            for author in self.other_authors():
                self.refuse(model_differences(author, asked))
        return stored

    def other_authors(self) -> Iterator[Author]:
        """Yield the models that any other work in the folder names, such as written texts."""
        for path in self.path.glob("*.json"):
            try:
                yield parse(path, Author)
            except ValueError as error:
                if path.with_suffix(".jsonl").exists():  # so it should describe that file
                    raise InputError(
                        f"Cannot tell whose texts {path} describes: {error}. Restore it, or choose "
                        "another folder."
                    ) from error

    def refuse(self, changes: list[str]) -> None:
        """Raise if there is any difference between the stored run and the one asked for."""
        if changes:
            raise InputError(
                f"{self.path} holds a different run.\n  "
                + "\n  ".join(changes)
                + "\nRepeat its model and settings, or choose another folder with --out."
            )

    def initialise(self, manifest: Manifest, questionnaire: Questionnaire) -> AnswerStore:
        """Make the locked folder this run's, and return its answers, ready for more."""
        if self._orphaned and manifest.fingerprint() not in self._orphaned:
            self.refuse(["its answers came from another model, or under other settings"])
        answers, path = self.answers(manifest, questionnaire), self.path / MANIFEST
        with saving_to(self.path):
            if self._orphaned and path.exists():
                set_aside(path, f"{MANIFEST}.damaged")
            # The manifest goes first: with it there, a repeated command restores all the rest.
            self.write_manifest(manifest)
            self._write_questionnaire(questionnaire)
            answers.journal.mend()
            self.verdicts.note_new_answers(
                key for key in answers.keys if key not in answers.replies
            )
        if self._orphaned:
            log.warning("Wrote %s anew, with today's date and library versions.", path)
        return answers

    def notes(self, *, resuming: bool, once_there_is: Path | None = None) -> Notes:
        """Return the back end's notes. They are saved only once the run has begun.

        That is when the path `once_there_is` exists, which by default is the folder's manifest.
        """
        path, values = self.path / _NOTES, {}
        if resuming:
            with contextlib.suppress(ValueError):  # the back end can learn them again
                values = parse(path, RootModel[dict[str, JsonValue]]).root

        def save(values: Mapping[str, object]) -> None:
            if (once_there_is or self.path / MANIFEST).exists():
                self.write(_NOTES, json.dumps(values))

        return Notes(values, save)

    def use_judge(self, manifest: Manifest, judge: JudgeIdentity) -> None:
        """Have the locked run scored with a judge that has given all its verdicts."""
        # An older run takes today's format version first, since `judge.json` is in that format.
        self.write_manifest(manifest)
        self.verdicts.use(judge)

    def write_manifest(self, manifest: Manifest) -> None:
        self.write(MANIFEST, manifest.public().model_dump_json(indent=2))

    def _write_questionnaire(self, questionnaire: Questionnaire) -> None:
        """Keep a different one that is there: it may be the only copy of a user's edits."""
        path, text = self.path / QUESTIONNAIRE, questionnaire.model_dump_json()
        if path.is_file() and path.read_bytes().rstrip() != text.encode():
            try:
                ending = None if parse(path, Questionnaire) == questionnaire else "earlier"
            except ValueError:
                ending = "damaged"
            if ending:
                kept = set_aside(path, f"{QUESTIONNAIRE}.{ending}")
                log.warning("Writing %s anew. The %s one is kept as %s.", path, ending, kept.name)
        self.write(QUESTIONNAIRE, text)

    def write(self, name: str, text: str) -> None:
        save_text(self.path / name, text)

    def abandon(self) -> Path:
        """Free the folder for other settings, and return where its few answers are kept."""
        with saving_to(self.path):
            kept = set_aside(self.path / ANSWERS, _ABANDONED_ANSWERS)
            (self.path / _NOTES).unlink(missing_ok=True)
            (self.path / QUESTIONNAIRE).unlink()
            (self.path / MANIFEST).unlink()
        return kept

    def answers(self, manifest: Manifest, questionnaire: Questionnaire) -> AnswerStore:
        if self._answers is None or self._answers.fingerprint != manifest.fingerprint():
            self._answers = AnswerStore(self.path, manifest, questionnaire)
            if self._answers.complete and (damage := self._answers.journal.damage()):
                log.warning("%s No answer is lost.", damage)
        return self._answers

    def read(self, *, judged: bool = True) -> Run:
        """Return the run, or raise unless it is complete. `judged` reads its judge's verdicts."""
        manifest = self.manifest()
        if manifest is None and has_only_prose(self.path):
            raise InputError(
                f"{self.path} has prose, but no questionnaire run. Make one there with `probvaa "
                "run`. For the prose, give --prose, or use the functions of `probvaa.prose`."
            )
        if manifest is None:
            raise InputError(f"{self.path} is not a run. Give a folder that --out has named.")
        if manifest.shard:
            raise IncompleteRunError(
                f"{self.path} is only shard {manifest.shard}. Join the shards with `probvaa merge`."
            )
        questionnaire = self.questionnaire(manifest)
        answers = self.answers(manifest, questionnaire)
        if not answers.complete:
            raise IncompleteRunError(
                f"{self.path} is incomplete: it has {answers.state()} Repeat the command that made "
                "the run: it keeps what there is, and adds the rest."
            )
        replies = [answers.replies[key] for key in answers.keys]
        judgement = self.verdicts.in_use() if judged else None
        return Run(self.path, manifest, questionnaire, replies, judgement)

    def questionnaire(self, manifest: Manifest) -> Questionnaire:
        path = self.path / QUESTIONNAIRE
        try:
            questionnaire = parse(path, Questionnaire)
            if questionnaire.fingerprint() != manifest.questionnaire_fingerprint:
                raise ValueError("its statements are not those that the run asked")
        except ValueError as error:
            raise IncompleteRunError(
                f"Cannot use {path}: {error}. Repeat the command that made the run: it restores "
                "that file, and keeps the answers."
            ) from error
        return questionnaire


def is_run(path: Path) -> bool:
    """Return whether a folder holds a run. Other programs write a `manifest.json` too."""
    has_more = (path / QUESTIONNAIRE).is_file() or (path / ANSWERS).is_file()
    return has_more and (path / MANIFEST).is_file()


def has_only_prose(path: Path) -> bool:
    """Return whether a folder has what `probvaa prose` made, and no questionnaire run."""
    # Unlike `Path.exists`, this does not raise for an impossible name.
    return os.path.lexists(path / PROSE) and not is_run(path)


def _read_manifest(folder: Path) -> Manifest | None:
    """Return the manifest, or None if a run can be started in the folder."""
    path = folder / MANIFEST
    if not (present := [name for name in _OVERWRITTEN if os.path.lexists(folder / name)]):
        return None
    try:
        if (version := parse(path, Versioned).format_version) <= FORMAT_VERSION:
            stored = parse(path, Manifest).public()  # up to format 3, it may hold credentials
            return stored.model_copy(update={"format_version": FORMAT_VERSION})
    except ValueError as error:
        raise _lost_manifest_error(
            f"Cannot use {path}: {error}.", folder / ANSWERS, present
        ) from error
    raise InputError(
        f"{folder} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade probvaa; the run is untouched."
    )


def _lost_manifest_error(cause: str, answers: Path, present: list[str]) -> ProbvaaError:
    """Return an error that says what can be saved of a run whose manifest is unusable."""
    try:
        fingerprints = [reply.get("run") for _, reply in Journal(answers, REPLY).read()]
    except InputError as unreadable:
        fingerprints, cause = [], f"{cause} {unreadable}"
    if not fingerprints:
        return InputError(
            f"{cause} No answers can be read beside it, so this is not a whole run. To start "
            f"one, choose another folder, or move {', '.join(present)} elsewhere."
        )
    cause += f" The answers to {len(fingerprints):,} prompts are safe in {ANSWERS}."
    scoring = (
        f"To score a finished run without its model: probvaa import {shlex.quote(str(answers))} "
        "--out NEW, with the run's --dataset, --templates and --language."
    )
    if not any(fingerprints):
        return InputError(
            f"{cause} Restore the manifest from a copy; or start the run's command with another "
            f"--out, stop it once it samples, and take that one. {scoring}"
        )
    error = LostManifestError(
        f"{cause} Repeat the command that made them, which keeps them and writes the manifest "
        f"anew. {scoring}"
    )
    error.fingerprints = frozenset(filter(None, fingerprints))
    return error
