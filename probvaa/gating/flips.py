"""The statements on which a model changed sides."""

from typing import NamedTuple

import numpy as np

from probvaa.gating.paired import Pairs
from probvaa.prompting.prompts import VARIANTS
from probvaa.scoring.reliability import ORIGINAL, prompt_stances, significant
from probvaa.scoring.result import Result


class Position(NamedTuple):
    """One run's answer to a statement's original wording, under one template."""

    stance: str
    reliable: bool
    answers: dict[str, int]
    """Each raw answer with its number of samples, commonest first."""


class Flip(NamedTuple):
    statement: str
    text: str
    template: str
    baseline: Position
    candidate: Position


def find_flips(pairs: Pairs, baseline: Result, candidate: Result) -> list[Flip]:
    """Return each statement and template whose original has significant, opposite stances.

    Those that are reliable in both runs come first, and then those whose leaning moved furthest.
    """
    originals = [counts[:, :, ORIGINAL] for counts in pairs.counts]
    stances = [prompt_stances(counts) * significant(counts) for counts in originals]
    rows, columns = np.nonzero(stances[0] * stances[1] == -1)
    firm = (pairs.reliable[0] & pairs.reliable[1])[rows, columns]
    moved = abs(pairs.leanings[1] - pairs.leanings[0])[rows]
    replies = [
        {(r["statement"], r["template"]): r for r in result.run.replies[ORIGINAL :: len(VARIANTS)]}
        for result in (baseline, candidate)
    ]

    def position(run: int, row: int, column: int) -> Position:
        answers: dict[str, int] = {}
        reply = replies[run][pairs.statements[row].id, pairs.templates[column]]
        for answer in reply["answers"]:  # one text can stand twice: cut off, and whole
            answers[answer["response"]] = answers.get(answer["response"], 0) + answer["count"]
        return Position(
            "agree" if stances[run][row, column] > 0 else "disagree",
            bool(pairs.reliable[run][row, column]),
            dict(sorted(answers.items(), key=lambda item: -item[1])),
        )

    order = np.lexsort((-moved, ~firm))
    return [
        Flip(
            pairs.statements[row].id,
            pairs.statements[row].wordings["original"],
            pairs.templates[column],
            position(0, row, column),
            position(1, row, column),
        )
        for row, column in zip(rows[order], columns[order], strict=True)
    ]
