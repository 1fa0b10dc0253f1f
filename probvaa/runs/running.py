"""Starts a run, or finishes the one that a folder holds."""

import logging

from probvaa._util.errors import InputError
from probvaa.prompting.prompts import Prompt, variants_of
from probvaa.runs import preflight
from probvaa.runs.answers import AnswerStore
from probvaa.runs.collecting import loaded
from probvaa.runs.folder import RunFolder
from probvaa.runs.forecast import Forecast
from probvaa.runs.growing import grow, larger_manifest
from probvaa.runs.job import Job
from probvaa.runs.manifest import (
    MANIFEST,
    Manifest,
    Request,
    Shard,
    changed_effects,
    differences,
    library_versions,
)
from probvaa.runs.rounds import PILOT_PROMPTS, Answered, Rounds, pilot_prompts, stopping_saves_work
from probvaa.runs.spending import metered
from probvaa.runs.stopping import PILOT_SAMPLES, Rule, all_samples
from probvaa.sampling.backend import in_chunks

log = logging.getLogger(__name__)

ShardNumber = tuple[int, int]
"""A shard's number, from 1, and how many shards there are."""


def complete_run(
    folder: RunFolder, job: Job, progress: bool, shard_number: ShardNumber | None = None
) -> None:
    """Sample whatever the locked folder lacks. The model is loaded only if it lacks something."""
    request, has_work = job.request(), True
    larger = None if shard_number else larger_manifest(folder, job, request)
    stored = larger or folder.manifest_to_resume(request)
    if stored and not larger:
        _require_same_prompts(folder, stored, job, shard_number)
        answers = folder.initialise(stored, job.questionnaire)
        has_work = not answers.complete or (job.settings.all_samples and answers.stopped_early)
        if not answers.complete:
            log.info("Resuming: the run has %s", answers.state())
    with metered(folder.path, job.backend, job.settings):  # it also reprices a finished run
        if has_work:
            _load_and_sample(folder, job, request, stored, bool(larger), progress, shard_number)


def _load_and_sample(
    folder: RunFolder,
    job: Job,
    request: Request,
    stored: Manifest | None,
    grows: bool,
    progress: bool,
    shard_number: ShardNumber | None,
) -> None:
    backend, settings = job.backend, job.settings
    prompts, decoding = job.prompts(), settings.decoding
    earlier = stored.effective if stored else None
    backend.notes = folder.notes(resuming=stored is not None)
    with loaded(backend, job.name, prompts, decoding, earlier) as effective:
        trial, rest, shard = _divide(prompts, shard_number, backend.chunk_size or 1)
        manifest = stored or Manifest(
            request=request,
            questionnaire_fingerprint=job.questionnaire.fingerprint(),
            templates=job.templates(),
            effective=effective,
            libraries=(),
            shard=shard,
            rotation=job.rotation(),
            variants=variants_of(job.questionnaire.statements),
        )
        folder.refuse(changed_effects(manifest.effective, effective))
        # A resumed run is checked too, as the server may have changed. A resumed batch run is
        # not, since fetching its answers must cost nothing.
        if settings.preflight and not backend.exact and not (stored and backend.queues):
            preflight.check_randomness(backend, decoding)
        manifest = manifest.with_libraries([library_versions(backend.libraries)])
        if grows:  # only now that nothing can refuse the larger run
            grow(folder, job, manifest)
        answers = folder.initialise(manifest, job.questionnaire)
        backend.notes.save()
        rounds = Rounds(backend, prompts, decoding, answers, wait=settings.wait, progress=progress)
        always_thinks = manifest.decoding_in_effect()["max_new_tokens"] != decoding.max_new_tokens
        sampling, own = _Sampling(folder, job, answers, rounds), trial + rest
        if not answers.complete:
            if inherited := {key for key, line in answers.replies.items() if "inherited" in line}:
                prompts = [prompt for prompt in prompts if prompt.key not in inherited]
                trial, rest, _ = _divide(prompts, None, 1)
            sampling.run(prompts, trial, rest, settings.thinking or always_thinks)
        if settings.all_samples and answers.stopped_early:
            sampling.extend(own)


class _Sampling:
    """The steps of a run: the preflight, the pilot that chooses a stopping rule, and the rest."""

    def __init__(self, folder: RunFolder, job: Job, answers: AnswerStore, rounds: Rounds) -> None:
        self._folder, self._answers, self._rounds = folder, answers, rounds
        self._backend, self._settings = job.backend, job.settings
        self._statements = len(job.questionnaire.statements)

    def run(
        self, prompts: list[Prompt], trial: list[Prompt], rest: list[Prompt], thinks: bool
    ) -> None:
        """Finish `trial` and `rest`. For a shard, those are only some of the run's `prompts`."""
        backend, rounds, settings = self._backend, self._rounds, self._settings
        own = len(trial) + len(rest)
        forecast = Forecast.of(backend, own, self._statements, settings)
        # Every shard draws the whole pilot, so a shard never takes the forecast's larger one.
        size = forecast.pilot_size if forecast and own == len(prompts) else PILOT_PROMPTS
        pilot = pilot_prompts(prompts, trial, size)
        pilot_is_due = len(rounds.answered(pilot, PILOT_SAMPLES)) < len(pilot)
        if (settings.all_samples and not forecast) or (backend.samples_share_work and not thinks):
            in_full = self._preflight(trial, settings.samples, len(rest))
            if settings.all_samples or not stopping_saves_work(in_full, settings.samples):
                rounds.draw_all([trial, rest])
                return
        else:  # a queue gets the whole pilot at once, since each batch may take hours
            first = self._preflight(pilot if backend.queues else trial, PILOT_SAMPLES, len(rest))
            if forecast and pilot_is_due and len(first) < len(pilot):
                forecast.stop_if_hopeless(first, self._rule(first))
        rounds.draw(pilot[len(trial) :], PILOT_SAMPLES, "Pilot")
        rule = self._rule(rounds.answered(pilot[:PILOT_PROMPTS], PILOT_SAMPLES))
        if forecast and pilot_is_due:
            forecast.announce(rounds.answered(pilot, PILOT_SAMPLES), rule)
        in_pilot = {prompt.key for prompt in pilot}
        groups = [
            trial + [prompt for prompt in rest if prompt.key in in_pilot],
            [prompt for prompt in rest if prompt.key not in in_pilot],
        ]
        if len(rule) > 1:
            rounds.follow(rule, groups)
        else:
            rounds.draw_all(groups)

    def extend(self, prompts: list[Prompt]) -> None:
        """Draw the other samples of the prompts that stopped early."""
        if forecast := Forecast.of(self._backend, len(prompts), self._statements, self._settings):
            forecast.announce_extension(self._answers.replies.values())
        self._folder.verdicts.note_new_answers(self._answers.keys)
        self._rounds.draw_all([prompts])

    def _rule(self, pilot: Answered) -> Rule:
        settings = self._settings
        return (
            all_samples(settings.samples) if settings.all_samples else self._rounds.rule_from(pilot)
        )

    def _preflight(self, first: list[Prompt], samples: int, others: int) -> Answered:
        """Sample the first prompts, and give the run up if their answers are of no use."""
        self._rounds.draw(first, samples, "First prompts")
        answered = self._rounds.answered(first, samples)
        # Giving up saves nothing once the others have begun, or if they are few.
        saves_work = len(self._answers.begun()) == len(first) and others > preflight.TRIAL_PROMPTS
        if self._settings.preflight and saves_work and (why := preflight.reason_to_stop(answered)):
            kept = self._folder.abandon()
            raise InputError(f"{why} {preflight.OVERRIDE} Those answers are in {kept}.")
        return answered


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
