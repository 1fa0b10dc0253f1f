"""Grows a finished run of part of a questionnaire into a run of the whole, keeping its answers."""

import contextlib
import logging
import shutil

from probvaa._util.errors import InputError
from probvaa.runs.answers import AnswerStore, expected_keys
from probvaa.runs.folder import PROSE, QUESTIONNAIRE, RUN_FILES, LostManifestError, RunFolder
from probvaa.runs.job import Job
from probvaa.runs.manifest import Manifest, Request
from probvaa.runs.store import saving_to

log = logging.getLogger(__name__)


def larger_manifest(folder: RunFolder, job: Job, asked: Request) -> Manifest | None:
    """Return the folder's manifest as it will be, if the job asks all its prompts and more."""
    stored = None
    with contextlib.suppress(LostManifestError):
        stored = folder.manifest()
    if not stored or stored.shard or asked.dataset.limit or not stored.request.differences(asked):
        return None
    whole = stored.request.dataset.model_copy(update={"limit": None})
    request = stored.request.model_copy(
        update={"dataset": whole, "templates_per_statement": asked.templates_per_statement}
    )
    if request.differences(asked):
        return None
    larger = stored.model_copy(
        update={
            "request": request,
            "questionnaire_fingerprint": job.questionnaire.fingerprint(),
            "rotation": job.rotation(),
        }
    )
    answers = folder.answers(stored, folder.questionnaire(stored))
    if not set(answers.keys) <= set(expected_keys(larger, job.questionnaire)):
        return None
    # Its open prompts may have been sampled under a stopping rule that is not recorded yet.
    if not answers.complete:
        raise InputError(
            f"{folder.path} holds a smaller run, which has {answers.state()} Finish it with its "
            "own command, and this one will then add the rest. Or choose another folder."
        )
    return larger


def grow(folder: RunFolder, job: Job, larger: Manifest) -> None:
    """Make the locked folder the larger run's. After each step, a crash leaves a sound run."""
    stored = folder.manifest()
    assert stored
    answers = folder.initialise(stored, folder.questionnaire(stored))
    # Keep a copy of the smaller run, which can be scored while the larger one is unfinished.
    kept = folder.path / f"run_of_{len(answers.keys)}_prompts"
    with saving_to(kept):
        kept.mkdir(exist_ok=True)
        for name in set(RUN_FILES) - {PROSE}:  # the prose stays where its texts are
            with contextlib.suppress(FileNotFoundError):
                shutil.copyfile(folder.path / name, kept / name)
    answers.mark_inherited()
    folder.write_manifest(larger)
    folder.write(QUESTIONNAIRE, job.questionnaire.model_dump_json())
    grown = AnswerStore(folder.path, larger, job.questionnaire)
    grown.replace(grown.replies.values())  # which marks them as the larger run's
    log.info(
        "Growing the run from %s to %s prompts. A copy of the smaller one is in %s.",
        *(f"{len(answers.keys):,}", f"{len(grown.keys):,}", kept),
    )
