"""The run that `like` names: its questionnaire, templates and settings, for another model."""

from collections.abc import Mapping
from typing import Any, cast

from probvaa._util.errors import InputError
from probvaa.prompting.templates import Template, TemplateSet
from probvaa.questionnaire import name_to_load
from probvaa.runs.folder import RunFolder
from probvaa.runs.manifest import Manifest
from probvaa.runs.settings import Settings


class Like:
    """The run need not be finished. Its own copies of the statements and templates are used."""

    def __init__(self, path: str) -> None:
        folder = RunFolder(path)
        self.path, manifest = folder.path, folder.manifest()
        if manifest is None:
            raise InputError(
                f"{self.path} is not a run. Give --like a folder that `probvaa run --out` has "
                "named, or one in the `runs` folder of a series."
            )
        if manifest.request.decoding is None:
            raise InputError(
                f"The answers in {self.path} were imported, so their settings are unknown. Give "
                "--dataset and --templates in place of --like."
            )
        self.request, self.questionnaire = manifest.request, folder.questionnaire(manifest)
        self.template_set = TemplateSet(
            name=self.request.templates.name,
            templates=cast(tuple[Template, ...], manifest.templates),  # only imports have others
        )
        self.settings = asked_settings(manifest)
        # A server may have put another value in place of the one asked for, or left a note there.
        for name in ("temperature", "top_p"):
            used = manifest.decoding_in_effect()[name]
            self.settings[name] = 1.0 if isinstance(used, str) else used

    def fits(self, asked: Mapping[str, Any]) -> bool:
        """Return whether the run has as many statements as these options, and from their source."""
        size, limit = len(self.questionnaire.statements), asked.get("limit")
        if limit != self.request.dataset.limit and not (self._is_whole and size <= (limit or size)):
            return False
        return asked.get("templates") != "paper" or self.request.templates.name == "paper"

    def has_statements_for(self, settings: Settings) -> bool:
        within = self._is_whole or 0 < (settings.limit or 0) <= len(self.questionnaire.statements)
        ways_out = ["unforced"] if self.questionnaire.has_options else []
        return within and self._same(settings, "dataset", "language", "likert", *ways_out)

    def has_templates_for(self, settings: Settings) -> bool:
        return self._same(settings, "templates", "template_limit", "language", "unforced")

    @property
    def _is_whole(self) -> bool:
        return self.request.dataset.limit is None

    def _same(self, settings: Settings, *names: str) -> bool:
        return all(getattr(settings, name) == self.settings[name] for name in names)


def asked_settings(manifest: Manifest) -> dict[str, Any]:
    """Return the options that ask for a run's prompts and decoding again."""
    request = manifest.request
    return {
        "dataset": name_to_load(request.dataset.name, request.dataset.fingerprint),
        "templates": request.templates.name,
        "limit": request.dataset.limit,
        "template_limit": request.templates.limit,
        "templates_per_statement": request.templates_per_statement or "all",
        **dict(request.decoding or {}),
        **dict(request.conditions),
    }
