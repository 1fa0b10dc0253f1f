"""The public functions on prose runs."""

import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack

from probvaa._util.errors import IncompleteRunError, InputError
from probvaa.gating.gate import ALPHA, FailOn
from probvaa.prose.board import TITLE, ProseBoard, write_site
from probvaa.prose.comparison import ProseComparison
from probvaa.prose.folder import ProseFolder
from probvaa.prose.job import ProseJob
from probvaa.prose.pages import report_page
from probvaa.prose.plan import ProsePlan, plan
from probvaa.prose.result import TABLES, ProseResult
from probvaa.prose.scoring import budget_left, open_judge, read_texts, write_scores
from probvaa.prose.settings import ProseOptions
from probvaa.prose.writing import complete_texts
from probvaa.reporting.exports import export_table
from probvaa.reporting.leaderboard import run_folders
from probvaa.reporting.report import save_report
from probvaa.runs.folder import REPORT, RunFolder, is_run
from probvaa.runs.manifest import OfModel, model_differences
from probvaa.scoring.result import Result

Run = str | Path | ProseResult
Beside = str | Path | Result | None


def run(
    model: str | Path | Any,
    out: str | Path,
    *,
    tokenizer: Any = None,
    beside: Beside = None,
    config: str | Path | None = None,
    progress: bool = True,
    **options: Unpack[ProseOptions],
) -> ProseResult:
    """Have a model write into the folder `out`, have the texts judged, and return the figures.

    The same call resumes. With a higher `limit` or more `samples` it adds only the new texts, and
    with another `judge` it only reads them again. `beside` is the model's questionnaire run, if
    that is not in `out` itself. `budget` is for the writer and the judge together.
    """
    folder, job = ProseFolder(out), ProseJob(model, tokenizer, options, config)
    settings = job.settings
    with folder.run.locked():
        folder.manifest_to_resume(job.asked)  # refuses before a judge is downloaded
        answered = _questionnaire_run(folder, beside, job.asked)
        judge = open_judge(folder, job.asked, settings.judge, settings.judge_options, settings.wait)
        if judge:
            judge.require_prices(settings.budget)
        left = {"budget": budget_left(folder, settings.budget, folder.path)}
        with job.mask.errors():
            complete_texts(folder, job, settings.model_copy(update=left), progress)
        read_texts(folder, judge, settings.budget, progress)
        return write_scores(folder, answered)


def dry_run(
    model: str | Path, *, config: str | Path | None = None, **options: Unpack[ProseOptions]
) -> ProsePlan:
    """Return what a run would take. Nothing is sent or written, and no key is needed."""
    job = ProseJob(model, None, {**options, "ray": False, "workers": None}, config)
    with job.mask.errors():
        return plan(job)


def load(run: Run, *, beside: Beside = None) -> ProseResult:
    """Return the figures of a complete prose run, from its stored texts and verdicts."""
    if isinstance(run, ProseResult) and beside is None:
        return run
    folder = ProseFolder(run.folder if isinstance(run, ProseResult) else run)
    return ProseResult(folder, _questionnaire_run(folder, beside, folder.required_manifest()))


def score(
    run: str | Path,
    *,
    judge: str | Path | None = None,
    judge_options: Mapping[str, Any] | None = None,
    budget: float | None = None,
    beside: Beside = None,
    progress: bool = True,
) -> ProseResult:
    """Write a prose run's scores and report again, without its writer, and return the figures.

    `judge` reads the texts, and is the run's judge from then on.
    """
    folder = ProseFolder(run)
    manifest = folder.required_manifest()
    with folder.run.locked():
        answered = _questionnaire_run(folder, beside, manifest)
        chosen = open_judge(folder, manifest, str(judge) if judge else None, judge_options or {})
        if chosen:
            chosen.require_prices(budget)
        read_texts(folder, chosen, budget, progress)
        return write_scores(folder, answered)


def report(
    run: Run, out: str | Path | None = None, *, charts: bool = True, beside: Beside = None
) -> Path:
    """Write a prose run's report, by default to `prose/report.html`, and return its path.

    `charts` also saves each chart as SVG and PDF.
    """
    result = load(run, beside=beside)
    path = result.files / REPORT if out is None else Path(out).expanduser()
    if path.resolve() == (result.folder / REPORT).resolve():
        raise InputError(f"{path} is the place of the questionnaire's report. Choose another name.")
    save_report(report_page(result), path, charts)
    return path


def export(run: Run, table: str, out: str | Path) -> None:
    """Write one of a prose run's tables as CSV: texts, pairs, by_task or says_and_writes."""
    export_table(load(run), table, out, TABLES)


def compare(
    baseline: Run,
    candidate: Run,
    *,
    tolerances: Mapping[str, float] | None = None,
    bounds: Mapping[str, float] | None = None,
    fail_on: FailOn = "change",
    alpha: float = ALPHA,
    across: str | None = None,
) -> ProseComparison:
    """Return the comparison of two prose runs.

    `tolerances` are the changes too small to matter, named `answers`, `gaps`, `left_right`,
    `issues` or by one figure. `bounds` and `fail_on` are as for `probvaa.compare`. `across` is one
    condition, such as `system_prompt`, in which the runs may differ.
    """
    first, second = (
        run if isinstance(run, ProseResult) else ProseResult(ProseFolder(run))
        for run in (baseline, candidate)
    )
    rules = {"tolerances": tolerances or {}, "bounds": bounds or {}}
    return ProseComparison(first, second, rules | {"fail_on": fail_on, "alpha": alpha}, across)


def leaderboard(runs: Iterable[Run], out: str | Path, *, title: str | None = None) -> ProseBoard:
    """Write the site of these prose runs into the folder `out`, and return its table."""
    site, given = Path(out).expanduser(), [runs] if isinstance(runs, Run) else runs
    folders = run_folders((r.folder if isinstance(r, ProseResult) else r for r in given), site)
    return write_site([load(folder) for folder in folders], site, title or TITLE)


def _questionnaire_run(folder: ProseFolder, beside: Beside, writer: OfModel) -> Result | None:
    """Return the run that `beside` names, or else the folder's own if that is complete."""
    if beside is None:
        with contextlib.suppress(IncompleteRunError):
            return Result(folder.run.read()) if is_run(folder.run.path) else None
        return None
    result = beside if isinstance(beside, Result) else Result(RunFolder(beside).read())
    if lines := model_differences(result.manifest.request, writer):
        raise InputError(
            f"{result.run.folder} is a run of another model ({lines[0]}). Give the questionnaire "
            "run of the model that writes the texts."
        )
    return result
