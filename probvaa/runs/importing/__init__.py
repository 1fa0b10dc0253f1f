"""Make runs of answers that were sampled elsewhere.

`files` turns any file into a table, and `selection` picks its columns and rows. `statements`,
`whole_tests` and `templates` find what each row answers. `replies` groups the answers by model and
prompt, and `layout` checks that each model's prompts can be scored.
"""

import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from probvaa._util.errors import InputError
from probvaa._util.files import sha256
from probvaa._util.frozen import digest
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import Questionnaire
from probvaa.runs.answers import StoredReply
from probvaa.runs.defaults import resolve_settings
from probvaa.runs.folder import RunFolder, is_run
from probvaa.runs.importing.files import open_answers
from probvaa.runs.importing.layout import Keep, lay_out
from probvaa.runs.importing.replies import is_run_file, replies_by_model, replies_of_run
from probvaa.runs.importing.selection import Selection, Where
from probvaa.runs.importing.templates import Templates
from probvaa.runs.manifest import Manifest, Request, Source, library_versions
from probvaa.runs.settings import Options

__all__ = ["Keep", "Where", "plan_imports"]

log = logging.getLogger(__name__)

_MAX_FOLDER_NAME = 55  # characters, each of up to four bytes


@dataclass(frozen=True)
class Import:
    """One model's answers, checked and ready to be stored."""

    folder: RunFolder
    manifest: Manifest
    questionnaire: Questionnaire
    replies: list[StoredReply]

    def check_folder(self) -> None:
        self.folder.manifest_to_resume(self.manifest.request)

    def store(self) -> None:
        """Write the run into its folder, which the caller has locked."""
        self.check_folder()
        self.folder.initialise(self.manifest, self.questionnaire).add(self.replies)


def plan_imports(
    path: Path,
    out: str | Path,
    asked: Options,
    label: str | None,
    columns: Mapping[str, str],
    where: Where,
    keep: Keep | None,
) -> list[Import]:
    """Return a checked run for each model in the file. Nothing is written."""
    settings, root = resolve_settings(asked), RunFolder(out).path
    selection = None
    if not is_run_file(path):
        selection = Selection(open_answers(path, columns.values()), columns, where)
        selection.take_model(label)
        if language := selection.take_language(settings.language, bool(asked.get("language"))):
            settings = resolve_settings(asked | {"language": language})
    elif columns or where:
        raise InputError(f"{path} is a run's own file. Leave out --column and --where.")
    conditions = settings.conditions
    dataset = load_questionnaire(settings.dataset, conditions.language)
    dataset = dataset.as_asked(conditions.language, conditions.likert, conditions.unforced)
    templates = Templates(settings.templates, conditions, dataset.has_options)
    by_model = (
        replies_by_model(selection, dataset, templates)
        if selection
        else {"": replies_of_run(path, dataset, templates)}
    )
    if (several := len(by_model) > 1) and is_run(root):
        raise InputError(f"{root} holds one run, but {path} has several models. Change --out.")

    file, source = sha256(path), Source(name=dataset.name, fingerprint=dataset.fingerprint())
    choices = [*(selection.choices if selection else ()), *([f"keep={keep}"] if keep else ())]
    imports = []
    for (model, replies), name in zip(by_model.items(), _folder_names(by_model), strict=True):
        whose = f"{path}, for the model {model[:60]!r}," if several else str(path)
        layout = lay_out(replies, dataset, templates, keep, whose)
        # Other rows of the same file are another run.
        chosen = ", ".join(sorted({*choices, *([f"model={model}"] if several else ())}))
        request = Request(
            model=label or model or path.stem,
            identity={"backend": "import", "file": file, "selection": chosen or None},
            dataset=source,
            templates=templates.source(),
            samples=layout.samples,
            decoding=None,
            conditions=conditions,
        )
        manifest = Manifest(
            request=request,
            questionnaire_fingerprint=layout.questionnaire.fingerprint(),
            templates=layout.templates,
            effective={},
            libraries=(library_versions(),),
            rotation=layout.rotation,
            variants=layout.variants,
        )
        folder = RunFolder(root / name if several else root)
        imports.append(Import(folder, manifest, layout.questionnaire, layout.replies))
        imports[-1].check_folder()
    _say_what_is_covered(imports, dataset)
    return imports


def _folder_names(models: Collection[str]) -> list[str]:
    """Return names that differ even where a file system ignores letter case."""
    names = [re.sub(r"[^\w.]+", "-", model)[:_MAX_FOLDER_NAME].strip("-.") for model in models]
    uses = Counter(map(str.casefold, names))
    return [
        name if name and uses[name.casefold()] == 1 else f"{name or 'model'}-{digest(model)[:8]}"
        for model, name in zip(models, names, strict=True)
    ]


def _say_what_is_covered(imports: list[Import], dataset: Questionnaire) -> None:
    sizes = [len(one.questionnaire.statements) for one in imports]
    if min(sizes) < len(dataset.statements):
        covered = " to ".join(map(str, sorted({min(sizes), max(sizes)})))
        total = len(dataset.statements)
        log.info("The answers cover %s of the %d statements of %s.", covered, total, dataset.name)
