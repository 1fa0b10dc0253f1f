"""Starts a run, or finishes the one that a folder holds."""

import contextlib
import logging

from probvaa._util.errors import InputError
from probvaa.prompting.prompts import Prompt
from probvaa.runs import preflight
from probvaa.runs.answers import AnswerFile
from probvaa.runs.collecting import sample_missing
from probvaa.runs.folder import RunFolder
from probvaa.runs.job import Job
from probvaa.runs.manifest import (
    MANIFEST,
    Manifest,
    Request,
    Shard,
    differences,
    effects_unlike,
    library_versions,
)
from probvaa.sampling.backend import in_chunks
from probvaa.sampling.credentials import public_name

log = logging.getLogger(__name__)

Place = tuple[int, int]
"""A shard's number, from 1, and how many there are."""


def complete_run(folder: RunFolder, job: Job, progress: bool, place: Place | None = None) -> None:
    """Sample whatever the locked folder lacks. The model loads only if something does."""
    request = job.request()
    if stored := folder.begun(request):
        shards = [{"shard": p and "{}/{}".format(*p)} for p in (stored.place, place)]
        folder.refuse(differences(*shards))
        if stored.questionnaire_fingerprint != job.questionnaire.fingerprint():
            raise InputError(
                f"{folder.path / MANIFEST} names other statements than its own settings select. "
                "If it was edited, delete it and repeat the command; or choose another folder."
            )
        answers = folder.describe(stored, job.questionnaire)
        if answers.complete:
            return
        log.info("Resuming: the run has %s", answers.state())
        job.backend.resume(stored.effective)
    with contextlib.closing(job.backend) as backend:
        answers, trial, rest = _start(folder, job, stored, request, place)
        decoding, save, done = job.settings.decoding, answers.save, set(answers.replies)
        sample_missing(backend, trial, decoding, done=done, save=save, progress=False)
        # Stopping saves nothing once the rest has begun, or where it is shorter than the trial.
        if job.settings.preflight and len(answers.replies) == len(trial) < len(rest):
            answered = [(prompt, answers.replies[prompt.key]) for prompt in trial]
            if reason := preflight.objection(answered):
                kept = folder.abandon()
                raise InputError(f"{reason} {preflight.OVERRIDE} Those answers are in {kept}.")
        sample_missing(
            backend, rest, decoding, done=done, save=save, progress=progress, earlier=len(trial)
        )


def _start(
    folder: RunFolder, job: Job, stored: Manifest | None, request: Request, place: Place | None
) -> tuple[AnswerFile, list[Prompt], list[Prompt]]:
    """Load the model and describe the run. Return its answers, the trial's prompts and the rest."""
    backend, prompts, decoding = job.backend, job.prompts(), job.settings.decoding
    log.info("Loading %s", public_name(job.name))
    effective = {"form": backend.form(), **backend.load(prompts, decoding)}
    trial = preflight.trial_prompts(prompts)
    first = {prompt.key for prompt in trial}
    rest = [prompt for prompt in prompts if prompt.key not in first]
    shard = None
    if place:  # whole chunks, so that the rounding is a single process's
        index, count = place
        chunks = in_chunks(rest, backend.chunk_size or 1)[index - 1 :: count]
        rest = [prompt for chunk in chunks for prompt in chunk]
        shard = Shard(index=index, count=count, prompts=len(trial) + len(rest))
    manifest = stored or Manifest(
        request=request,
        questionnaire_fingerprint=job.questionnaire.fingerprint(),
        templates=job.templates(),
        effective=effective,
        libraries=(),
        shard=shard,
    )
    folder.refuse(effects_unlike(manifest.effective, effective))
    if job.settings.preflight and not backend.exact:  # on resuming too: it may be a new server
        preflight.check_randomness(backend, decoding)
    manifest = manifest.with_libraries([library_versions(backend.libraries)])
    return folder.describe(manifest, job.questionnaire), trial, rest
