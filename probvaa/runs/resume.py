"""Starts a run, or finishes the one that a folder holds."""

import logging

from probvaa.errors import InputError
from probvaa.prompting import load_templates
from probvaa.prompting.prompts import PromptKey, build_prompts
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.subset import balanced_subset
from probvaa.runs.manifest import Manifest, Request, Source, differences, library_versions
from probvaa.runs.store import RunFolder, expected_keys
from probvaa.sampling import open_backend
from probvaa.sampling.loop import sample_missing
from probvaa.settings import Settings

log = logging.getLogger(__name__)


def complete_run(folder: RunFolder, model: str, settings: Settings, progress: bool) -> None:
    """Sample whatever the locked folder lacks. The model loads only if something does."""
    stored = folder.manifest()
    backend = open_backend(model, settings.model_options)
    dataset, template_set = load_questionnaire(settings.dataset), load_templates(settings.templates)
    questionnaire = balanced_subset(dataset, settings.limit or len(dataset.statements))
    decoding = settings.decoding
    request = Request(
        model=model,
        identity=backend.identity(),
        dataset=Source(
            name=dataset.name,
            fingerprint=dataset.fingerprint(),
            limit=None if questionnaire is dataset else settings.limit,
        ),
        templates=Source(
            name=template_set.name,
            fingerprint=template_set.fingerprint(),
            limit=settings.template_limit,
        ),
        samples=decoding.samples,
        decoding=decoding,
    )
    done: set[PromptKey] = set()
    if stored:
        refuse_changes(folder, stored.request.differences(request))
        keys = expected_keys(stored, questionnaire)
        done = {key for key, _ in folder.replies(keys, decoding.samples)}
        if len(done) == len(keys):
            folder.describe(stored, questionnaire)
            return
        log.info("Resuming: %d of %d prompts are already answered.", len(done), len(keys))

    templates = template_set.in_form(backend.form(), settings.template_limit)
    prompts = build_prompts(questionnaire.statements, templates)
    log.info("Loading %s", model)
    effective = {"form": backend.form(), **backend.load(prompts, decoding)}
    versions = library_versions(backend.libraries)
    manifest = stored or Manifest(
        request=request,
        questionnaire_fingerprint=questionnaire.fingerprint(),
        templates=templates,
        effective=effective,
        libraries=(),
    )
    # A new commit with the same files is the same model.
    commit = {"commit": None}
    refuse_changes(folder, differences(manifest.effective | commit, effective | commit))
    if versions not in manifest.libraries:
        manifest = manifest.model_copy(update={"libraries": (*manifest.libraries, versions)})
    folder.describe(manifest, questionnaire)
    sample_missing(backend, prompts, decoding, done=done, save=folder.save, progress=progress)


def refuse_changes(folder: RunFolder, changes: list[str]) -> None:
    if changes:
        raise InputError(
            f"{folder.path} holds a different run.\n  "
            + "\n  ".join(changes)
            + "\nRepeat its model and settings, or choose another folder with --out."
        )
