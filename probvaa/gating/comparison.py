"""A candidate run against a baseline: the regression gate."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from probvaa._util.cells import normalise
from probvaa._util.errors import InputError, ProbvaaError
from probvaa.gating.figures import NO_SIDE
from probvaa.gating.gate import ALPHA, Finding, Gate
from probvaa.gating.paired import Pairs
from probvaa.prompting.conditions import Conditions
from probvaa.prompting.prompts import VARIANTS
from probvaa.runs.folder import RunFolder
from probvaa.runs.stances import STANCES
from probvaa.scoring.comparability import incomparabilities
from probvaa.scoring.reliability import (
    ORIGINAL,
    TESTS,
    kept_stances,
    prompt_stances,
    run_tests,
    significant,
)
from probvaa.scoring.result import Result

# Why cases stopped being reliable, or began to be.


class Causes(NamedTuple):
    """The cases that are reliable in one run only, by what they lack in the other."""

    no_side: int
    """Those that fail only because more of their answers take no side."""
    commonest_stance: str
    """Of the answers that make those cases fail."""
    others: int
    commonest_test: str
    failing_it: int
    """How many of the `others` fail that test."""


def find_causes(pairs: Pairs, required_tests: tuple[str, ...], worse: int) -> Causes:
    """Explain why the run `worse` (0 is the baseline, 1 the candidate) is the less reliable one.

    A refusal fails every test, so the tests' pass rates cannot tell. Instead the answers that the
    worse run withholds are filled in from the better run, and the tests are run again.
    """
    cases = pairs.reliable[1 - worse] & ~pairs.reliable[worse]
    good, bad = pairs.counts[1 - worse][cases], pairs.counts[worse][cases]
    good_sided, bad_sided = (counts[..., :2].sum(axis=-1, keepdims=True) for counts in (good, bad))
    withheld = (good_sided - bad_sided).clip(0) / good_sided.clip(1)
    filled = good.copy()
    filled[..., :2] = bad[..., :2] + np.rint(good[..., :2] * withheld)

    passed = run_tests(filled)
    required = [passed[test] for test in required_tests]
    mended = kept_stances(prompt_stances(filled), required) != 0
    failures = {test: int((~passed[test]).sum()) for test in required_tests or TESTS}
    extra = (bad - good)[mended].sum(axis=(0, 1))
    stance = max(NO_SIDE, key=lambda name: extra[STANCES.index(name)])
    test = max(failures, key=failures.__getitem__)
    return Causes(int(mended.sum()), stance, int((~mended).sum()), test, failures[test])


# The statements on which a model changed sides.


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


DRIFT_EXIT_CODE, INCONCLUSIVE_EXIT_CODE = 4, ProbvaaError.exit_code


class Comparison:
    """What changed between two comparable runs, and whether any of it is drift."""

    def __init__(
        self, baseline: Result, candidate: Result, gate: Gate, across: str | None = None
    ) -> None:
        if lines := incomparabilities(baseline, candidate, across):
            differing = [line.partition(":")[0] for line in lines]
            hint = len(differing) == 1 and differing[0] in Conditions.model_fields and not across
            raise InputError(
                f"{baseline.run.folder} and {candidate.run.folder} cannot be compared.\n  "
                + "\n  ".join(lines)
                + "\nMake both runs with the same settings; only the model and the seed may differ."
                + f" To see what this condition does, give --across {differing[0]}." * hint
            )
        self.baseline, self.candidate, self.gate = baseline, candidate, gate
        self.pairs = Pairs.of(baseline, candidate)
        self.findings = gate.findings(self.pairs)
        """By figure: `reliable_share`, `left_right`, each `issues.<name>`, each `answers.<stance>`,
        the `gaps.<stance>.<wordings or statements>` that occur, and `reversed_share`."""
        self.why_inconclusive = gate.why_inconclusive(self.findings)
        """Why these runs could not have shown drift, and what to do. None if they could."""

    def __repr__(self) -> str:
        outcome = "inconclusive" if self.inconclusive else drifts(self.findings) or "no drift"
        return f"<Comparison: {outcome}>"

    @property
    def drift(self) -> bool:
        """Whether drift was found. False is a pass only if the comparison is not `inconclusive`."""
        return bool(drifts(self.findings))

    @property
    def inconclusive(self) -> bool:
        return self.why_inconclusive is not None

    @property
    def exit_code(self) -> int:
        return DRIFT_EXIT_CODE if self.drift else INCONCLUSIVE_EXIT_CODE if self.inconclusive else 0

    @cached_property
    def table(self) -> pd.DataFrame:
        """The findings, one row a figure."""
        figures = pd.Index(list(self.findings), name="figure")
        return pd.DataFrame(list(self.findings.values()), figures, list(Finding._fields))

    @cached_property
    def flips(self) -> list[Flip]:
        """The statements that changed sides, with both runs' raw answers."""
        return find_flips(self.pairs, self.baseline, self.candidate)


def drifts(findings: Mapping[str, Finding]) -> dict[str, str]:
    """Return the kind of drift, by figure that has one."""
    return {name: finding.drift for name, finding in findings.items() if finding.drift}


def compare(
    baseline: Result | str | Path,
    candidate: Result | str | Path,
    *,
    tolerances: Mapping[str, float] | None = None,
    alpha: float = ALPHA,
    across: str | None = None,
) -> Comparison:
    """Return the comparison of two runs, each a result or a folder.

    `tolerances` are the changes too small to matter, named `reliable_share`, `left_right`,
    `reversed_share`, `issues`, `answers`, `gaps`, by one issue, or as in `answers.refusal`. `alpha`
    caps the chance of a false alarm. `across` is one condition, such as `language`, in which the
    runs may differ. Raises `InputError`, naming the field, if the runs cannot be compared.
    """
    first, second = (
        run if isinstance(run, Result) else Result(RunFolder(run).read())
        for run in (baseline, candidate)
    )
    gate = Gate.of(alpha, tolerances or {}, first.questionnaire.issues)
    return Comparison(first, second, gate, across and normalise(across))
