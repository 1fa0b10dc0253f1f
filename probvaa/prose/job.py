"""What a prose command asks for: a writer, its statements and its tasks."""

import os
from pathlib import Path

from probvaa._util.errors import InputError
from probvaa._util.reasoning import THINKING_TOKENS
from probvaa.prompting.rotation import in_turn
from probvaa.prose.folder import ProseFolder, ProseManifest
from probvaa.prose.pairs import PAIRS, load_pairs
from probvaa.prose.requests import Selection, TaskSet, load_tasks, with_two_positions
from probvaa.prose.settings import ProseOptions, ProseSettings, resolve_settings
from probvaa.prose.simulated import SimulatedWriter
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import Questionnaire, balanced_subset, require_language
from probvaa.runs.defaults import with_config
from probvaa.runs.job import open_model
from probvaa.runs.manifest import Source
from probvaa.sampling.backend import Backend
from probvaa.sampling.credentials import Mask

MOST_REQUESTS = 1600
"""A small questionnaire gets as many tasks a statement as fit into so many requests."""


class ProseJob:
    """`model` is a name, a function, or a loaded transformers model with its `tokenizer`."""

    def __init__(
        self, model: object, tokenizer: object, options: ProseOptions, config: str | Path | None
    ) -> None:
        like_path = with_config(options, config).get("like")
        like = ProseFolder(like_path).required_manifest() if like_path else None
        settings = resolve_settings(options, config, like.asked_settings() if like else {})
        dataset, templates, selection = _select(settings, like)
        if "max_new_tokens" not in settings.model_fields_set:
            room = selection.task_set.max_new_tokens + THINKING_TOKENS * settings.thinking
            settings = settings.model_copy(update={"max_new_tokens": min(room, 8192)})
        self.settings = settings
        self.mask = Mask(model if isinstance(model, str) else "", settings.model_options)
        with self.mask.errors():
            self.name, self.backend = _open(model, tokenizer, settings)
            identity = self.backend.identity()
        self.asked = ProseManifest(
            model=self.name,
            identity=identity,
            dataset=dataset,
            templates=templates,
            decoding=settings.decoding,
            conditions=settings.conditions,
            selection=selection,
        )


def _open(model: object, tokenizer: object, settings: ProseSettings) -> tuple[str, Backend]:
    if isinstance(model, str | os.PathLike) and (name := os.fspath(model)).startswith("sim:"):
        settings.model_options.reject_unsupported((), "A simulated writer")
        return name, SimulatedWriter(name.removeprefix("sim:"))
    return open_model(model, tokenizer, settings)


def _select(
    settings: ProseSettings, like: ProseManifest | None
) -> tuple[Source, Source, Selection]:
    """Return the sources of the statements and of the tasks, and the part that is asked for."""
    if like and _asks_the_same(settings, like):  # its own copies, as a user's files may be gone
        selection = like.selection.model_copy(update={"samples": settings.samples})
        return like.dataset, like.templates, selection
    whole, task_set, topics = _load(settings)
    ids = [task.id for task in task_set.tasks]
    # It does not depend on the limit, so that a run of some statements can grow into the whole.
    fitting = MOST_REQUESTS // (len(task_set.tasks[0].kinds) * len(whole.statements))
    each = settings.templates_per_statement or ("all" if topics else max(fitting, 1))
    tasks = in_turn(whole, ids, len(ids) if each == "all" else each)
    part = balanced_subset(whole, settings.limit or len(whole.statements))
    selection = Selection(
        questionnaire=part,
        task_set=task_set,
        tasks={statement.id: tasks[statement.id] for statement in part.statements},
        topics={s.id: topics[s.id] for s in part.statements if topics},
        samples=settings.samples,
    )
    limit = None if part is whole else settings.limit
    return (
        Source(name=whole.name, fingerprint=whole.fingerprint(), limit=limit),
        Source(name=Path(settings.templates).stem, fingerprint=task_set.fingerprint()),
        selection,
    )


def _asks_the_same(settings: ProseSettings, like: ProseManifest) -> bool:
    theirs = like.asked_settings()
    names = ("dataset", "templates", "limit", "templates_per_statement", "language")
    return all(getattr(settings, name) == theirs[name] for name in names)


def _load(settings: ProseSettings) -> tuple[Questionnaire, TaskSet, dict[str, str]]:
    if settings.dataset != PAIRS:
        whole = with_two_positions(load_questionnaire(settings.dataset, settings.language))
        return whole, load_tasks(settings.templates, settings.language), {}
    require_language(PAIRS, settings.language, ["en"], "Leave out --language.")
    if settings.templates != "builtin":
        raise InputError(f"{PAIRS} has tasks of its own. Leave out --templates.")
    return load_pairs()
