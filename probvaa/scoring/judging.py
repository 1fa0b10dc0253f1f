"""Puts a run's open answers before a judge."""

import logging
from dataclasses import replace

from probvaa.runs.store import Run, RunFolder
from probvaa.runs.verdicts import JUDGE
from probvaa.scoring.answers import answer_table, cases
from probvaa.stance import Stance
from probvaa.stance.judge import Judge

log = logging.getLogger(__name__)


def set_judge(folder: RunFolder, run: Run, model: str | None, progress: bool) -> None:
    """Get the verdicts that a locked run lacks, and mark it with the judge. None lifts the mark."""
    if model is None:
        (folder.path / JUDGE).unlink(missing_ok=True)
        return
    judge = Judge(model)
    answers = answer_table(replace(run, judgement=None))
    left_open = dict.fromkeys(cases(run, answers[answers["stance"] == Stance.UNMAPPABLE.value]))
    known = folder.verdicts.by(judge.mark)
    new = [case for case in left_open if case not in known]
    log.info(
        "The rules leave %d distinct answers open; %d need a verdict.", len(left_open), len(new)
    )
    with folder.writing():
        judge.decide(new, lambda verdicts: folder.verdicts.add(judge.mark, verdicts), progress)
    # Marked last, so that half of a judge's work never counts.
    folder.write(JUDGE, judge.mark.model_dump_json(indent=2))
