"""What a command asks for: a back end, a questionnaire and templates."""

import os

from probvaa._util.errors import InputError
from probvaa._util.extras import prepare_extra
from probvaa.prompting import load_templates
from probvaa.prompting.prompts import VARIANTS, Prompt, build_prompts
from probvaa.prompting.rotation import Rotation, TemplatesPerStatement, rotate
from probvaa.prompting.templates import Template
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import balanced_subset
from probvaa.runs.like import Like
from probvaa.runs.manifest import Request, Source
from probvaa.runs.settings import Settings
from probvaa.sampling import open_backend
from probvaa.sampling.backend import Backend
from probvaa.sampling.function import FunctionBackend

MOST_PROMPTS = 3100
"""A small questionnaire gets as many templates a statement as fit into so many prompts."""


class Questions:
    """The statements and templates that some settings ask for, whatever the model."""

    def __init__(self, settings: Settings) -> None:
        like = None if settings.like is None else Like(settings.like)
        if like and like.has_statements_for(settings):
            whole, self.dataset = like.questionnaire, like.request.dataset
        else:
            whole = load_questionnaire(settings.dataset, settings.language).as_asked(
                settings.language, settings.likert, settings.unforced
            )
            self.dataset = Source(name=whole.name, fingerprint=whole.fingerprint())
        self.questionnaire = balanced_subset(whole, settings.limit or len(whole.statements))
        if self.questionnaire is not whole:
            self.dataset = self.dataset.model_copy(update={"limit": settings.limit})

        same_kind = like and like.questionnaire.has_options == whole.has_options
        if like and same_kind and like.has_templates_for(settings):
            self.template_set, self.templates = like.template_set, like.request.templates
        else:
            self.template_set = found = load_templates(
                settings.templates, settings.language, settings.unforced, whole.has_options
            )
            self.templates = Source(
                name=found.name, fingerprint=found.fingerprint(), limit=settings.template_limit
            )

        # It does not depend on the limit, so that a run of some statements can grow into the whole.
        # Nor does it depend on the wordings, so that expanding a file keeps its templates.
        fitting = max(MOST_PROMPTS // (len(VARIANTS) * len(whole.statements)), 1)
        each = settings.templates_per_statement or fitting
        available = len(self.template_set.templates[: settings.template_limit])
        self.templates_per_statement: TemplatesPerStatement = (
            "all" if each == "all" or each >= available else each
        )


class Job:
    """`model` is a name, a function, or a loaded transformers model with its `tokenizer`."""

    def __init__(self, model: object, tokenizer: object, settings: Settings) -> None:
        self.settings = settings
        self.name, self.backend = open_model(model, tokenizer, settings)
        self._questions = Questions(settings)
        self.questionnaire = self._questions.questionnaire

    def request(self) -> Request:
        questions, settings = self._questions, self.settings
        return Request(
            model=self.name,
            identity=self.backend.identity(),
            dataset=questions.dataset,
            templates=questions.templates,
            templates_per_statement=questions.templates_per_statement,
            samples=settings.samples,
            decoding=settings.decoding,
            conditions=settings.conditions,
        )

    def templates(self) -> tuple[Template, ...]:
        """Return the templates in the model's form: chat or completion, as its tokenizer says."""
        template_set = self._questions.template_set
        return template_set.in_form(self.backend.form(), self.settings.template_limit)

    def rotation(self) -> Rotation | None:
        each = self._questions.templates_per_statement
        return None if each == "all" else rotate(self.questionnaire, self.templates(), each)

    def prompts(self) -> list[Prompt]:
        statements, conditions = self.questionnaire.statements, self.settings.conditions
        return build_prompts(statements, self.templates(), conditions, self.rotation())


def open_model(model: object, tokenizer: object, settings: Settings) -> tuple[str, Backend]:
    """Return the name and the back end of a model that is a name, a function or loaded."""
    name, backend = _open(model, tokenizer, settings)
    if not (settings.wait or backend.queues):
        raise InputError("--no-wait is for batches. Give --batch too, or leave it out.")
    return name, backend


def _open(model: object, tokenizer: object, settings: Settings) -> tuple[str, Backend]:
    options = settings.model_options
    if callable(model) and not hasattr(model, "state_dict"):  # torch's modules are callable too
        if settings.ray or tokenizer is not None or settings.budget is not None:
            raise InputError("A function takes no ray, tokenizer or budget. Leave it out.")
        # It may not be safe in threads, so they must be asked for.
        threads = options.concurrency if "concurrency" in settings.model_fields_set else 1
        function = FunctionBackend(model, options, threads)
        return function.name, function
    if not isinstance(model, str | os.PathLike):
        prepare_extra("transformers", "A loaded model")
        from probvaa.sampling.huggingface.loaded import LoadedBackend

        if settings.ray:
            raise InputError("A loaded model cannot go to Ray. Save it, and give its folder.")
        loaded = LoadedBackend(model, tokenizer, options)
        return loaded.name, loaded
    name = os.fspath(model)
    if tokenizer is not None:
        raise InputError(f"{name} brings its own tokenizer. Give one only with a loaded model.")
    if not settings.ray:
        return name, open_backend(name, options)
    prepare_extra("ray", "--ray")
    from probvaa.sampling.cluster import RayBackend

    address = "" if settings.ray is True else settings.ray
    return name, RayBackend(name, options, address, settings.workers)
