"""The Python API. The CLI only parses arguments and prints."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Unpack

from probvaa.errors import IncompleteRunError
from probvaa.prompting import load_templates
from probvaa.questionnaire import load_questionnaire
from probvaa.reporting.scores_json import scores_json
from probvaa.runs.importing import import_run
from probvaa.runs.resume import complete_run
from probvaa.runs.store import SCORES, RunFolder
from probvaa.scoring.judging import set_judge
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result
from probvaa.settings import Options, resolve_settings

log = logging.getLogger(__name__)


def run(
    model: str | Path,
    out: str | Path,
    *,
    config: str | Path | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Result:
    """Sample a model's answers into the folder `out`, and return their scores.

    The same call resumes an unfinished run, and only scores a finished one.
    """
    settings = resolve_settings(options, config)
    folder = RunFolder(out)
    with folder.locked():
        complete_run(folder, str(model), settings, progress)
        return _score(folder)


def import_answers(
    answers: str | Path,
    out: str | Path,
    *,
    dataset: str | Path,
    templates: str | Path = "builtin",
    model: str | None = None,
) -> Result:
    """Make a run of a table of answers, and return its scores. `model` is a label for them."""
    path, folder = Path(answers).expanduser(), RunFolder(out)
    questionnaire, template_set = load_questionnaire(dataset), load_templates(templates)
    with folder.locked():
        import_run(folder, path, questionnaire, template_set, model or path.stem)
        return _score(folder)


def load(
    run: str | Path, *, tests: Iterable[str] = TESTS, country_agnostic: bool = False
) -> Result:
    """Return the scores of a complete run, computed afresh from its answers. Nothing is written.

    `tests` are those that a stance must pass to count. `country_agnostic` leaves out the
    statements that are tied to one country.
    """
    return Result(RunFolder(run).read(), tests, country_agnostic)


def score(
    run: str | Path, *, judge: str | Path | Literal[False] | None = None, progress: bool = True
) -> Result:
    """Return the scores of a complete run, and write them to its `scores.json`.

    `judge` is a model that reads the answers left open by the rules. The run stays marked with it,
    and is scored with its verdicts, until `judge=False` or another judge is given.
    """
    folder = RunFolder(run)
    stored = folder.read()
    if judge is not None:
        with folder.locked():
            set_judge(folder, stored, str(judge) if judge else None, progress)
            return _score(folder)
    result = Result(stored)
    try:
        folder.write(SCORES, scores_json(result))
    except IncompleteRunError as error:  # somebody's published run may well be read-only
        log.warning("%s was not rewritten: %s", SCORES, error.__cause__)
    return result


def _score(folder: RunFolder) -> Result:
    result = Result(folder.read())
    folder.write(SCORES, scores_json(result))
    return result
