"""Has a model write the texts that a folder lacks, within its budget."""

import logging
from collections.abc import Sequence

from probvaa._util.errors import InputError
from probvaa._util.reasoning import without_reasoning
from probvaa.prose.folder import ProseFolder, ProseManifest, Texts
from probvaa.prose.job import ProseJob
from probvaa.prose.reading import DECLINED_BY_SERVER
from probvaa.prose.requests import Request
from probvaa.prose.settings import ProseSettings
from probvaa.runs.answers import StoredReply, stored, usage_of
from probvaa.runs.collecting import Collector, loaded
from probvaa.runs.folder import PROSE, RunFolder
from probvaa.runs.forecast import Forecast
from probvaa.runs.journal import set_aside
from probvaa.runs.manifest import changed_effects, library_versions
from probvaa.runs.preflight import OVERRIDE
from probvaa.runs.spending import metered
from probvaa.runs.store import saving_to
from probvaa.sampling.backend import Reply

log = logging.getLogger(__name__)

_FIRST_REQUESTS = 16
_TOO_MANY_EMPTY = 0.25


def complete_texts(
    folder: ProseFolder, job: ProseJob, settings: ProseSettings, progress: bool
) -> ProseManifest:
    """Write whatever the locked folder lacks. The model is loaded only if it lacks something.

    `settings` are the job's, with the part of the budget that the judge has left.
    """
    earlier = folder.manifest_to_resume(job.asked)
    asked = {"selection": job.asked.selection, "dataset": job.asked.dataset}
    manifest = earlier.model_copy(update=asked) if earlier else job.asked
    store, requests = folder.texts(manifest), manifest.requests()
    lacking = [request for request in requests if request.key not in store.lines]
    if lacking and len(lacking) < len(requests):
        log.info("Resuming: %d of %d texts are there.", len(requests) - len(lacking), len(requests))
    with saving_to(folder.path):
        folder.path.mkdir(exist_ok=True)
        store.journal.mend()
    with metered(folder.path, job.backend, settings):  # it also reprices a finished run
        if not lacking:
            folder.write_manifest(manifest)
            return manifest
        job.backend.notes = RunFolder(folder.path).notes(
            resuming=bool(earlier), once_there_is=folder.run.path / PROSE
        )
        effects = earlier.effective if earlier else None
        with loaded(job.backend, job.name, requests, manifest.decoding, effects) as effective:
            facts = {"effective": effective, "libraries": library_versions(job.backend.libraries)}
            now = ProseManifest.model_validate(dict(manifest) | facts)
            if earlier:
                folder.run.refuse(changed_effects(earlier.effective, now.effective))
            folder.write_manifest(manifest := manifest if earlier else now)
            job.backend.notes.save()
            _write(folder, job, settings, store, requests, progress)
    return manifest


def _write(
    folder: ProseFolder,
    job: ProseJob,
    settings: ProseSettings,
    store: Texts,
    requests: Sequence[Request],
    progress: bool,
) -> None:
    """Ask for a few texts first, which show whether the run is worth it and what it will cost."""
    backend, fingerprint = job.backend, job.asked.fingerprint()

    def line_for(request: Request, reply: Reply, samples: range) -> StoredReply:
        return {**stored(reply), "run": fingerprint}

    def lacking(some: Sequence[Request]) -> list[Request]:
        # A local back end repeats a half-done chunk, which takes too long for texts.
        return [request for request in some if request.key not in store.lines]

    collector = Collector(
        backend, requests, job.asked.decoding, store, line_for, wait=settings.wait
    )
    step = max(len(requests) // _FIRST_REQUESTS, 1) | 1  # odd, so that every kind occurs
    first = requests[::step][:_FIRST_REQUESTS]
    if len(store.lines) < len(first) < len(requests) / 2:
        collector.collect(lacking(first), lambda _: range(1), "First texts" if progress else None)
        if settings.preflight:
            _stop_if_mostly_empty(folder, store)
    statements = len(job.asked.selection.questionnaire.statements)
    if (forecast := Forecast.of(backend, len(requests), statements, settings)) and store.lines:
        costs = [usage.cost for line in store.lines.values() if (usage := usage_of(line))]
        to_come = sum(costs) / len(store.lines) * len(lacking(requests))
        forecast.announce_cost(forecast.meter.usage.cost + to_come)
    collector.collect(lacking(requests), lambda _: range(1), "Writing" if progress else None)


def _stop_if_mostly_empty(folder: ProseFolder, store: Texts) -> None:
    """Free the folder for other settings, and raise, if too many of the first texts are empty."""
    answers = [line["answers"][0] for line in store.lines.values()]
    empty = sum(
        not without_reasoning(answer["response"]).strip()
        for answer in answers
        if answer.get("outcome") not in DECLINED_BY_SERVER
    )
    if empty < _TOO_MANY_EMPTY * len(answers):
        return
    with saving_to(folder.path):
        kept = set_aside(store.path, "preflight.jsonl")
        (folder.run.path / PROSE).unlink()
    raise InputError(
        f"{empty} of the first {len(answers)} texts are empty, or hold only thought. Give an "
        "instruction-tuned model, raise --max-new-tokens, or switch its thinking off. "
        f"{OVERRIDE} Those texts are in {kept}."
    )
