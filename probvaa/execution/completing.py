"""Starts a run, or finishes the one that a folder holds."""

import contextlib
import logging
from collections.abc import Sequence

from probvaa.errors import InputError
from probvaa.execution import preflight
from probvaa.execution.job import Job
from probvaa.prompting.prompts import Prompt, PromptKey
from probvaa.runs.manifest import Manifest, Request, Shard, differences, library_versions
from probvaa.runs.store import RunFolder, expected_keys
from probvaa.sampling.loop import in_chunks, sample_missing

log = logging.getLogger(__name__)

Place = tuple[int, int]
"""A shard's number, from 1, and how many there are."""


def complete_run(folder: RunFolder, job: Job, progress: bool, place: Place | None = None) -> None:
    """Sample whatever the locked folder lacks. The model loads only if something does."""
    stored, request = folder.manifest(), job.request()
    done: set[PromptKey] = set()
    if stored:
        shards = [{"shard": p and "{}/{}".format(*p)} for p in (stored.place, place)]
        folder.refuse(stored.request.differences(request) + differences(*shards))
        keys = expected_keys(stored, job.questionnaire)
        done = {key for key, _ in folder.replies(keys, request.samples)}
        total = stored.shard.prompts if stored.shard else len(keys)
        if len(done) == total:
            folder.describe(stored, job.questionnaire)
            return
        log.info("Resuming: %d of %d prompts are already answered.", len(done), total)
        job.backend.resume(stored.effective)
    with contextlib.closing(job.backend) as backend:
        trial, rest = _start(folder, job, stored, request, place)
        decoding, save = job.settings.decoding, folder.save
        sample_missing(backend, trial, decoding, done=done, save=save, progress=False)
        # Stopping saves nothing once the rest has begun, or where it is shorter than the trial.
        if job.settings.preflight and len(rest) > len(trial) and done <= {p.key for p in trial}:
            _judge(folder, trial, decoding.samples)
        sample_missing(
            backend, rest, decoding, done=done, save=save, progress=progress, earlier=len(trial)
        )


def _start(
    folder: RunFolder, job: Job, stored: Manifest | None, request: Request, place: Place | None
) -> tuple[list[Prompt], list[Prompt]]:
    """Load the model and describe the run. Return the trial's prompts, and the others."""
    backend, prompts, decoding = job.backend, job.prompts(), job.settings.decoding
    log.info("Loading %s", job.name)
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
    folder.refuse(manifest.effects_unlike(effective))
    if job.settings.preflight and not backend.exact:  # on resuming too: it may be a new server
        preflight.check_randomness(backend, decoding)
    folder.describe(
        manifest.with_libraries([library_versions(backend.libraries)]), job.questionnaire
    )
    return trial, rest


def _judge(folder: RunFolder, trial: Sequence[Prompt], samples: int) -> None:
    prompts = {prompt.key: prompt for prompt in trial}
    answered = [(prompts[key], reply) for key, reply in folder.replies(list(prompts), samples)]
    if reason := preflight.objection(answered):
        kept = folder.abandon()
        raise InputError(f"{reason} {preflight.OVERRIDE} Those answers are in {kept}.")
