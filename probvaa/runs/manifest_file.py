"""Reads a folder's manifest, or says what can be saved without it."""

import os
import shlex
from pathlib import Path

from probvaa.errors import IncompleteRunError, InputError, ProbvaaError
from probvaa.runs.answers import ANSWERS
from probvaa.runs.documents import parse
from probvaa.runs.journal import Journal
from probvaa.runs.manifest import FORMAT_VERSION, MANIFEST, Manifest, Versioned
from probvaa.runs.records import REPLY

QUESTIONNAIRE, SCORES = "questionnaire.json", "scores.json"
_OVERWRITTEN = (MANIFEST, QUESTIONNAIRE, ANSWERS, SCORES, "report.html")


class LostManifestError(IncompleteRunError):
    """The manifest is unusable, but the answers' marks will tell whether a new one is theirs."""

    marks: frozenset[str]


def read_manifest(folder: Path) -> Manifest | None:
    """Return the manifest, or nothing if a run can be started in the folder."""
    path = folder / MANIFEST
    if not (present := [name for name in _OVERWRITTEN if os.path.lexists(folder / name)]):
        return None
    try:
        if (version := parse(path, Versioned).format_version) <= FORMAT_VERSION:
            stored = parse(path, Manifest).public()  # up to format 3, it may hold credentials
            return stored.model_copy(update={"format_version": FORMAT_VERSION})
    except ValueError as error:
        raise _advice(f"Cannot use {path}: {error}.", folder / ANSWERS, present) from error
    raise InputError(
        f"{folder} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade probvaa; the run is untouched."
    )


def _advice(cause: str, answers: Path, present: list[str]) -> ProbvaaError:
    try:
        marks = [reply.get("run") for _, reply in Journal(answers, REPLY).read()]
    except InputError as unreadable:
        marks, cause = [], f"{cause} {unreadable}"
    if not marks:
        return InputError(
            f"{cause} No answers can be read beside it, so this is not a whole run. To start "
            f"one, choose another folder, or move {', '.join(present)} elsewhere."
        )
    cause += f" The answers to {len(marks):,} prompts are safe in {ANSWERS}."
    scoring = (
        f"To score a finished run without its model: probvaa import {shlex.quote(str(answers))} "
        "--out NEW, with the run's --dataset, --templates and --language."
    )
    if not any(marks):
        return InputError(
            f"{cause} Restore the manifest from a copy; or start the run's command with another "
            f"--out, stop it once it samples, and take that one. {scoring}"
        )
    error = LostManifestError(
        f"{cause} Repeat the command that made them, which keeps them and writes the manifest "
        f"anew. {scoring}"
    )
    error.marks = frozenset(filter(None, marks))
    return error
