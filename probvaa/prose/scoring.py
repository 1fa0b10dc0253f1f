"""Has a judge read a run's texts, and writes the run's scores and reports."""

import contextlib
import functools
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from probvaa._util.errors import ProbvaaError
from probvaa.prose.checking import JudgeCheck, on_mirrored_texts
from probvaa.prose.folder import ProseFolder, ProseManifest
from probvaa.prose.judges import Judge, default_judge
from probvaa.prose.pages import report_page
from probvaa.prose.result import ProseResult, case_of, judge_folder, judge_in_use
from probvaa.prose.verdicts import Verdicts
from probvaa.reporting.exports import write_text
from probvaa.reporting.report import report_locked, save_report
from probvaa.runs.folder import REPORT, SCORES, RunFolder
from probvaa.runs.spending import spent
from probvaa.runs.verdicts import JUDGE
from probvaa.scoring.result import Result

log = logging.getLogger(__name__)


def open_judge(
    folder: ProseFolder,
    manifest: ProseManifest,
    name: str | None,
    options: Mapping[str, Any],
    wait: bool = True,
) -> Judge | None:
    """Return the judge that is named, or else the default one.

    None keeps another judge that the run already has. That one is never opened unasked, since its
    address and key are not stored, and since a run may come from somebody else.
    """
    usual = default_judge(manifest.conditions.language, manifest.simulated)
    if name is None and not options:
        with contextlib.suppress(ProbvaaError):
            if judge_in_use(folder).judge.model != usual:
                return None
    return Judge(name or usual, options, wait=wait)


def budget_left(folder: ProseFolder, budget: float | None, spender: Path) -> float | None:
    """Return what the run's other spenders leave to one: the writer's folder, or a judge's."""
    if budget is None:
        return None
    others: Iterable[Path] = {folder.path, *folder.path.glob("judges/*/")} - {spender}
    return max(budget - sum(used.at_most for used in map(spent, others) if used), 0.0)


def read_texts(
    folder: ProseFolder, judge: Judge | None, budget: float | None, progress: bool
) -> None:
    """Get the verdicts that a locked run lacks, and record its judge with all that is known of it.

    A judge that has never read the mirrored texts reads them too. None keeps the run's judge.
    """
    identity = judge.identity if judge else judge_in_use(folder).judge
    check = JudgeCheck.known(identity)
    with contextlib.suppress(ProbvaaError):  # it may have been checked on another machine
        if (stored := judge_in_use(folder)).judge == identity and not check.people:
            check = stored
    if judge:
        own = judge_folder(folder, identity)
        left = budget_left(folder, budget, own)
        grade = functools.partial(
            judge.grade, verdicts=Verdicts(own), progress=progress, budget=left
        )
        cases = [case_of(*found) for found in folder.read(folder.required_manifest())]
        grade([case for case in cases if case])
        if not (check.mirrored or judge.simulated):
            log.info("Testing the judge on mirrored texts")
            check = check.model_copy(update={"mirrored": on_mirrored_texts(grade)})
            check.remember()
    # Only now, so that half of a judge's work never counts.
    RunFolder(folder.path).write(JUDGE, check.model_dump_json(indent=2))


def write_scores(folder: ProseFolder, answered: Result | None) -> ProseResult:
    """Write a locked run's scores and report, and the report of its own questionnaire run."""
    result = ProseResult(folder, answered)
    write_text(folder.path / SCORES, result.as_json())
    save_report(report_page(result), folder.path / REPORT, charts=False)
    if answered and answered.run.folder == folder.run.path:
        report_locked(Result(folder.run.read()))
    return result
