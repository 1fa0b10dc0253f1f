"""Puts a run's open answers before a judge."""

import logging
from dataclasses import replace

from probvaa.runs.store import Run, RunFolder
from probvaa.scoring.answers import answer_table, cases, left_open
from probvaa.scoring.judge import Judge
from probvaa.scoring.result import Result

log = logging.getLogger(__name__)


def set_judge(folder: RunFolder, run: Run, judge: Judge | None, progress: bool) -> Result:
    """Get the verdicts that a locked run lacks, mark it with the judge, and return its scores.

    The run is as read without any judge. None lifts the mark.
    """
    if judge is None:
        with folder.writing():
            folder.verdicts.enforce(None)
        return Result(run)
    answers = answer_table(run)
    asked = dict.fromkeys(cases(run, answers[left_open(answers)]))
    known = folder.verdicts.by(judge.mark)
    new = [case for case in asked if case not in known]
    log.info("The rules leave %d distinct answers open; %d need a verdict.", len(asked), len(new))
    with folder.writing():
        judge.decide(new, lambda verdicts: folder.verdicts.add(judge.mark, verdicts), progress)
    folder.mark_judge(run.manifest, judge.mark)  # last, so that half of the work never counts
    return Result(replace(run, judgement=folder.verdicts.in_force()), mapped=answers)
