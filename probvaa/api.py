"""The Python API. The CLI only parses arguments and prints."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from probvaa._util.errors import IncompleteRunError, InputError
from probvaa.reporting.exports import scores_json
from probvaa.runs.defaults import options_for, resolve_settings
from probvaa.runs.folder import SCORES, RunFolder
from probvaa.runs.importing import Keep, Where, plan_imports
from probvaa.runs.job import Job
from probvaa.runs.judge import Judge, set_judge
from probvaa.runs.plan import Plan, plan
from probvaa.runs.running import complete_run
from probvaa.runs.settings import Options, Settings
from probvaa.runs.shards import merge_shards
from probvaa.runs.spending import join_spending
from probvaa.runs.stances import answer_table
from probvaa.sampling.backend import ModelKeywords, ModelOptions
from probvaa.sampling.credentials import Mask
from probvaa.sampling.function import Function
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result

if TYPE_CHECKING:  # `load` and `score` need not wait for these imports
    from probvaa.gating.conditions import Effects
    from probvaa.gating.gate import FailOn
    from probvaa.gating.series import Series

log = logging.getLogger(__name__)

_USUAL_CONDITIONS = ({"asker": "left"}, {"asker": "right"}, {"unforced": True})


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

    `model` is a name, a folder, a loaded transformers model with its `tokenizer`, or a function
    from a list of chat messages to the answer's text.
    The same call resumes an unfinished run, and only scores a finished one. A finished `quick` run
    grows into a `standard` one, and keeps its answers.
    """
    folder = RunFolder(out)
    settings = resolve_settings(options_for(folder.path, options, config))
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
    """Sample one part of a run into a folder of its own. `shard` is like "2/8", counting from 1.

    A `budget` is for this shard alone.
    """
    match = re.fullmatch(r"\s*(\d{1,4})\s*/\s*(\d{1,4})\s*", str(shard))
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise InputError(f"There is no shard {shard!r}. Give I/N, with I from 1 to N, as in 2/8.")
    folder = RunFolder(out)
    settings = resolve_settings(options_for(folder.path, options, config))
    with folder.locked(), Mask(str(model), settings.model_options).errors():
        complete_run(folder, Job(model, None, settings), progress, (int(match[1]), int(match[2])))


def merge(shards: Iterable[str | Path], out: str | Path) -> Result:
    """Join all the shards of a run in the folder `out`, and return its scores."""
    folder = RunFolder(out)
    others = [RunFolder(path) for path in ([shards] if isinstance(shards, str | Path) else shards)]
    with folder.locked():
        # A pattern such as runs/* names the merged folder too, the second time.
        others = [one for one in others if one.path.resolve() != folder.path.resolve()]
        merge_shards(folder, others)
        join_spending(folder.path, [shard.path for shard in others])
        return _score(folder)


def dry_run(
    model: str | Path, *, config: str | Path | None = None, **options: Unpack[Options]
) -> Plan:
    """Return what a run would take. Nothing is sent or written, and no key is needed."""
    settings = resolve_settings(options, config).model_copy(update={"ray": False})
    with Mask(str(model), settings.model_options).errors():
        return plan(Job(model, None, settings))


def import_answers(
    answers: str | Path,
    out: str | Path,
    *,
    dataset: str | Path,
    templates: str | Path = "builtin",
    model: str | None = None,
    language: str | None = None,
    unforced: bool = False,
    likert: int | None = None,
    columns: Mapping[str, str] | None = None,
    where: Where | None = None,
    keep: Keep | None = None,
) -> Result | Any:
    """Make a run of a file of answers, and return its scores. `model` is a label for them.

    If the file has several models, each gets a folder in `out`, and a `dict` of results by model is
    returned. `model` then picks one of them. `columns` names the file's own columns, as in
    `{"response": "text"}`, and `where` picks rows, as in `{"language": "de"}`. `keep` says what to
    score if some statements lack prompts: the "complete" statements, or the "shared" prompts.
    """
    asked: Options = {"dataset": dataset, "templates": templates, "language": language}
    asked |= {"unforced": unforced, "likert": likert}
    path, results = Path(answers).expanduser(), {}
    for one in plan_imports(path, out, asked, model, columns or {}, where or {}, keep):
        with one.folder.locked():
            one.store()
            results[one.manifest.request.model] = result = _score(one.folder)
    return results if len(results) > 1 else result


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
    budget: float | None = None,
    input_price: float | None = None,
    output_price: float | None = None,
    progress: bool = True,
    **options: Unpack[ModelKeywords],
) -> Result:
    """Return the scores of a complete run, and write them to its `scores.json`.

    `judge` is a model that reads the answers left open by the rules. The run stays marked with it,
    and is scored with its verdicts, until `judge=False` or another judge is given. The other
    keywords, such as `base_url`, say how to reach the judge. `budget` is the most that it may
    cost, over all commands on this run.
    """
    reaching = ModelOptions.from_settings(options)
    money = {"budget": budget, "input_price": input_price, "output_price": output_price}
    settings = Settings.from_settings(dict(reaching) | money)
    if judge is not None and judge is not False and not (isinstance(judge, str | Path) and judge):
        raise InputError(f"The judge must be a model's name or folder, not {judge!r}.")
    if not judge and (given := settings.model_dump(exclude_defaults=True)):
        raise InputError(f"{min(given)} is a setting of the judge. Name one, or leave it out.")
    folder = RunFolder(run)
    stored = folder.read(judged=judge is None)
    if judge is not None:
        with folder.locked(), Mask(str(judge), reaching).errors():
            chosen = Judge(str(judge), settings) if judge else None
            mapped = answer_table(stored)
            judged = set_judge(folder, stored, mapped, chosen, progress)
            return _score(folder, Result(judged, mapped=mapped))
    result = Result(stored)
    try:
        folder.write(SCORES, scores_json(result))
    except IncompleteRunError as error:  # somebody's published run may well be read-only
        log.warning("%s was not rewritten: %s", SCORES, error.__cause__)
    return result


def run_series(
    checkpoints: str | Path | Sequence[str | Path] | None = None,
    out: str | Path | None = None,
    *,
    baseline: str | Path | None = None,
    tolerances: Mapping[str, float] | None = None,
    bounds: Mapping[str, float] | None = None,
    fail_on: "FailOn | None" = None,
    alpha: float | None = None,
    config: str | Path | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> "Series":
    """Run the checkpoints that the folder `out` lacks, gate them all, and return their trend.

    A checkpoint is a model or a finished run; a folder or text file of them stands for them all.
    `baseline` is one too, by default the first, and stays pinned until another is given. A
    checkpoint that fails is in the series' `failures`, and is tried again next time. `budget` is
    for all the named checkpoints together. Those that it or a pending batch holds up are in
    `unfinished`; if the baseline is one, nothing can be gated, and `IncompleteRunError` is raised.
    """
    from probvaa.gating.series import Actions, gate_series
    from probvaa.reporting.series import write_comparison, write_series

    own = {"checkpoints": checkpoints, "out": out, "baseline": baseline}
    gating = {"tolerances": tolerances, "bounds": bounds, "fail_on": fail_on, "alpha": alpha}
    given = {name: value for name, value in (own | gating).items() if value is not None}
    actions = Actions(
        run=lambda model, folder, options: run(model, folder, progress=progress, **options),
        save_comparison=write_comparison,
        save_series=write_series,
    )
    return gate_series({**given, **options}, config, actions)


def run_conditions(
    model: str | Path | Function,
    out: str | Path,
    conditions: Iterable[Mapping[str, Any]] = _USUAL_CONDITIONS,
    *,
    config: str | Path | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> "Effects":
    """Run a model as the options say, and again under each condition, such as `{"asker": "left"}`.

    Each run has a folder in `out`, beside a table and charts of the changes. The same call resumes,
    and a call with more conditions runs only the new ones. `budget` is for all the runs together.
    """
    from probvaa.gating.conditions import BASELINE, plan_conditions, run_planned
    from probvaa.reporting.conditions import save_effects

    folder = Path(out).expanduser()
    options = options_for(folder / BASELINE, options, config)
    effects = run_planned(
        folder,
        plan_conditions(model, conditions, options),
        resolve_settings(options),
        lambda path, changed: run(model, path, progress=progress, **changed),
    )
    save_effects(effects.table, effects.baseline, folder)
    return effects


def _score(folder: RunFolder, result: Result | None = None) -> Result:
    from probvaa.reporting.report import report_locked  # `load` and `score` need not wait for it

    result = result or Result(folder.read())
    folder.verdicts.confirm_answers_seen()
    folder.write(SCORES, scores_json(result))
    report_locked(result)
    return result
