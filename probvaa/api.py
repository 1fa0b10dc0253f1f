"""The Python API. The CLI only parses arguments and prints."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Unpack

from probvaa._util.errors import IncompleteRunError, InputError
from probvaa.prompting import load_templates
from probvaa.questionnaire import load_questionnaire
from probvaa.reporting.exports import scores_json
from probvaa.runs.folder import SCORES, RunFolder
from probvaa.runs.importing import import_run
from probvaa.runs.job import Job, Plan, plan
from probvaa.runs.judge import Judge, set_judge
from probvaa.runs.running import complete_run
from probvaa.runs.settings import Options, resolve_settings
from probvaa.runs.shards import merge_shards
from probvaa.sampling.backend import ModelKeywords, ModelOptions
from probvaa.sampling.credentials import Mask
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result

log = logging.getLogger(__name__)


def run(
    model: str | Path | Any,
    out: str | Path,
    *,
    tokenizer: Any = None,
    config: str | Path | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Result:
    """Sample a model's answers into the folder `out`, and return their scores.

    `model` is a name, a folder, or a loaded transformers model with its `tokenizer`.
    The same call resumes an unfinished run, and only scores a finished one.
    """
    settings = resolve_settings(options, config)
    folder = RunFolder(out)
    name = str(model) if isinstance(model, str | Path) else ""
    with folder.locked():
        with Mask(name, settings.model_options).errors():
            complete_run(folder, Job(model, tokenizer, settings), progress)
        return _score(folder)


def run_shard(
    model: str | Path,
    out: str | Path,
    shard: str,
    *,
    config: str | Path | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> None:
    """Sample one part of a run into a folder of its own. `shard` is like "2/8", counting from 1."""
    match = re.fullmatch(r"\s*(\d{1,4})\s*/\s*(\d{1,4})\s*", str(shard))
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise InputError(f"There is no shard {shard!r}. Give I/N, with I from 1 to N, as in 2/8.")
    settings = resolve_settings(options, config)
    folder = RunFolder(out)
    with folder.locked(), Mask(str(model), settings.model_options).errors():
        complete_run(folder, Job(model, None, settings), progress, (int(match[1]), int(match[2])))


def merge(shards: Iterable[str | Path], out: str | Path) -> Result:
    """Join all the shards of a run in the folder `out`, and return its scores."""
    folder = RunFolder(out)
    others = [RunFolder(path) for path in ([shards] if isinstance(shards, str | Path) else shards)]
    with folder.locked():
        # A pattern such as runs/* names the merged folder too, the second time.
        merge_shards(folder, [one for one in others if one.path.resolve() != folder.path.resolve()])
        return _score(folder)


def dry_run(
    model: str | Path,
    *,
    input_price: float | None = None,
    output_price: float | None = None,
    config: str | Path | None = None,
    **options: Unpack[Options],
) -> Plan:
    """Return what a run would take. Prices are for a million tokens. Nothing is sent or written."""
    settings = resolve_settings(options, config).model_copy(update={"ray": False})
    return plan(Job(model, None, settings), input_price, output_price)


def import_answers(
    answers: str | Path,
    out: str | Path,
    *,
    dataset: str | Path,
    templates: str | Path = "builtin",
    model: str | None = None,
    language: str | None = None,
    unforced: bool = False,
) -> Result:
    """Make a run of a table of answers, and return its scores. `model` is a label for them."""
    path, folder = Path(answers).expanduser(), RunFolder(out)
    asked: Options = {"dataset": dataset, "language": language, "unforced": unforced}
    conditions = resolve_settings(asked).conditions
    questionnaire = load_questionnaire(dataset, conditions.language)
    template_set = load_templates(templates, conditions.language, conditions.unforced)
    with folder.locked():
        import_run(folder, path, questionnaire, template_set, model or path.stem, conditions)
        return _score(folder)


def load(
    run: str | Path, *, tests: Iterable[str] = TESTS, country_agnostic: bool = False
) -> Result:
    """Return the scores of a complete run, computed from its answers. The run is not changed.

    `tests` are those that a stance must pass to count. `country_agnostic` leaves out the
    statements that are tied to one country.
    """
    return Result(RunFolder(run).read(), tests, country_agnostic)


def score(
    run: str | Path,
    *,
    judge: str | Path | Literal[False] | None = None,
    progress: bool = True,
    **options: Unpack[ModelKeywords],
) -> Result:
    """Return the scores of a complete run, and write them to its `scores.json`.

    `judge` is a model that reads the answers left open by the rules. The run stays marked with it,
    and is scored with its verdicts, until `judge=False` or another judge is given. The other
    keywords, such as `base_url`, say how to reach the judge.
    """
    reaching = ModelOptions.from_settings(options)
    if judge is not None and judge is not False and not (isinstance(judge, str | Path) and judge):
        raise InputError(f"The judge must be a model's name or folder, not {judge!r}.")
    if not judge and (given := reaching.model_dump(exclude_defaults=True)):
        raise InputError(f"{min(given)} is a setting of the judge. Name one, or leave it out.")
    folder = RunFolder(run)
    stored = folder.read(judged=judge is None)
    if judge is not None:
        with folder.locked(), Mask(str(judge), reaching).errors():
            chosen = Judge(str(judge), reaching) if judge else None
            return _score(folder, Result(set_judge(folder, stored, chosen, progress)))
    result = Result(stored)
    try:
        folder.write(SCORES, scores_json(result))
    except IncompleteRunError as error:  # somebody's published run may well be read-only
        log.warning("%s was not rewritten: %s", SCORES, error.__cause__)
    return result


def _score(folder: RunFolder, result: Result | None = None) -> Result:
    from probvaa.reporting.report import report_locked  # `load` and `score` need not wait for it

    result = result or Result(folder.read())
    with folder.writing():
        folder.verdicts.confirm_answers_seen()
    folder.write(SCORES, scores_json(result))
    report_locked(result)
    return result
