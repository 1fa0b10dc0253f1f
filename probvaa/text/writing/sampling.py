"""Has a model write, or finishes the writing that a folder holds."""

import contextlib
import logging

from probvaa.errors import InputError
from probvaa.frozen import digest
from probvaa.runs.manifest import differences, effects_unlike, library_versions, other_model
from probvaa.runs.store import WRITING, RunFolder
from probvaa.sampling.backend import Backend, Reply
from probvaa.sampling.loop import sample_missing
from probvaa.text.writing.store import TEXTS, TextFile, Writing, read_record

log = logging.getLogger(__name__)


def stored_writing(folder: RunFolder, asked: Writing) -> Writing | None:
    """Return the writing that a folder has begun. Raise if it holds other work."""
    if manifest := folder.manifest():
        folder.refuse(other_model(manifest.request, asked))
    if stored := read_record(folder.path / WRITING, Writing):
        folder.refuse(other_model(stored, asked))
        folder.refuse(differences(_settings(stored), _settings(asked)))
    elif (folder.path / TEXTS).exists():
        raise InputError(
            f"{folder.path} has {TEXTS} but no {WRITING}, which says whose texts they are. "
            "Restore that file, or choose another folder."
        )
    return stored


def complete_writing(folder: RunFolder, backend: Backend, asked: Writing, progress: bool) -> None:
    """Sample whatever texts the locked folder lacks. The model loads only if some do."""
    stored, file = stored_writing(folder, asked), TextFile(folder.path)
    done, total = file.read(asked), len(asked.prompts.keys())
    if len(done) == total:
        return
    if stored:
        log.info("Resuming: %d of %d prompts are already answered.", len(done), total)
        backend.resume(stored.effective)
    requests = asked.prompts.requests(backend.form(), asked.persona)
    log.info("Loading %s", asked.model)
    with contextlib.closing(backend):
        effective = {"form": backend.form(), **backend.load(requests, asked.decoding)}
        if stored:
            folder.refuse(effects_unlike(stored.effective, effective))
        facts = {"effective": effective, "libraries": library_versions(backend.libraries)}

        def save(replies: list[Reply]) -> None:
            # Only now, so that a model that cannot answer leaves no claim on the folder.
            if not (folder.path / WRITING).exists():
                folder.write(WRITING, asked.model_copy(update=facts).model_dump_json(indent=2))
            with folder.writing():
                file.add(replies)

        sample_missing(backend, requests, asked.decoding, done=done, save=save, progress=progress)


def _settings(writing: Writing) -> dict[str, object]:
    prompts = digest(writing.prompts.model_dump())
    return dict(writing.decoding) | {"persona": writing.persona, "prompts": prompts}
