"""Starts a run, or finishes the one that a folder holds."""

import logging

from probvaa._util.errors import InputError
from probvaa.prompting.prompts import Prompt
from probvaa.runs import preflight
from probvaa.runs.collecting import collect, loaded
from probvaa.runs.folder import RunFolder
from probvaa.runs.job import Job
from probvaa.runs.manifest import (
    MANIFEST,
    Manifest,
    Shard,
    changed_effects,
    differences,
    library_versions,
)
from probvaa.sampling.backend import in_chunks

log = logging.getLogger(__name__)

ShardNumber = tuple[int, int]
"""A shard's number, from 1, and how many shards there are."""


def complete_run(
    folder: RunFolder, job: Job, progress: bool, shard_number: ShardNumber | None = None
) -> None:
    """Sample whatever the locked folder lacks. The model is loaded only if it lacks something."""
    request = job.request()
    if stored := folder.manifest_to_resume(request):
        _require_same_prompts(folder, stored, job, shard_number)
        answers = folder.initialise(stored, job.questionnaire)
        if answers.complete:
            return
        log.info("Resuming: the run has %s", answers.state())
    backend, prompts, decoding = job.backend, job.prompts(), job.settings.decoding
    earlier = stored.effective if stored else None
    with loaded(backend, job.name, prompts, decoding, earlier) as effective:
        trial, rest, shard = _divide(prompts, shard_number, backend.chunk_size or 1)
        manifest = stored or Manifest(
            request=request,
            questionnaire_fingerprint=job.questionnaire.fingerprint(),
            templates=job.templates(),
            effective=effective,
            libraries=(),
            shard=shard,
        )
        folder.refuse(changed_effects(manifest.effective, effective))
        if job.settings.preflight and not backend.exact:  # on resuming too: it may be a new server
            preflight.check_randomness(backend, decoding)
        manifest = manifest.with_libraries([library_versions(backend.libraries)])
        answers = folder.initialise(manifest, job.questionnaire)

        def sample(some: list[Prompt], title: str) -> None:
            shown = title if progress else None
            collect(backend, some, decoding, answers, answers.line_for, progress=shown)

        sample(trial, "First prompts")
        # Stopping saves nothing once the rest has begun, or if the rest is shorter than the trial.
        if job.settings.preflight and len(answers.replies) == len(trial) < len(rest):
            answered = [(prompt, answers.replies[prompt.key]) for prompt in trial]
            if reason := preflight.reason_to_stop(answered):
                kept = folder.abandon()
                raise InputError(f"{reason} {preflight.OVERRIDE} Those answers are in {kept}.")
        sample(rest, "Sampling")


def _require_same_prompts(
    folder: RunFolder, stored: Manifest, job: Job, shard_number: ShardNumber | None
) -> None:
    asked = shard_number and "{}/{}".format(*shard_number)
    folder.refuse(differences({"shard": stored.shard and str(stored.shard)}, {"shard": asked}))
    if stored.questionnaire_fingerprint != job.questionnaire.fingerprint():
        raise InputError(
            f"The run's statements do not match its settings in {folder.path / MANIFEST}. "
            "If that file was edited, delete it and repeat the command. Or choose another folder."
        )


def _divide(
    prompts: list[Prompt], shard_number: ShardNumber | None, chunk_size: int
) -> tuple[list[Prompt], list[Prompt], Shard | None]:
    """Return the preflight's prompts, the others that this process asks, and its shard."""
    trial = preflight.trial_prompts(prompts)
    in_trial = {prompt.key for prompt in trial}
    rest = [prompt for prompt in prompts if prompt.key not in in_trial]
    if shard_number is None:
        return trial, rest, None
    # A shard takes whole chunks, so that its numbers are rounded as in a single process.
    index, count = shard_number
    rest = [prompt for chunk in in_chunks(rest, chunk_size)[index - 1 :: count] for prompt in chunk]
    return trial, rest, Shard(index=index, count=count, prompts=len(trial) + len(rest))
