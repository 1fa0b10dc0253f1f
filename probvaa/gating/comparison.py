"""A candidate run against a baseline: the regression gate."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from probvaa._util.cells import normalise
from probvaa._util.errors import InputError, ProbvaaError
from probvaa._util.notebook import ShownInNotebook
from probvaa.gating.figures import NO_SIDE
from probvaa.gating.gate import ALPHA, PAST_BOUND, FailOn, Finding, Gate
from probvaa.gating.paired import Pairs
from probvaa.prompting.conditions import Conditions
from probvaa.runs.folder import RunFolder
from probvaa.scoring.comparability import incomparabilities
from probvaa.scoring.counts import ORIGINAL, Counts
from probvaa.scoring.reliability import (
    TESTS,
    prompt_stances,
    reliable_stances,
    run_tests,
    significant,
)
from probvaa.scoring.result import Result

DRIFT_EXIT_CODE, INCONCLUSIVE_EXIT_CODE = 4, ProbvaaError.exit_code


class Position(NamedTuple):
    """One run's answer to a statement's original wording, under one template."""

    stance: str
    """`agree` or `disagree`. For a lettered question, `agree` is any option with a value over 0."""
    reliable: bool | None
    """None if reliability is not compared."""
    answers: dict[str, int]
    """Each raw answer with its number of samples, commonest first."""
    options: dict[str, str]
    """For a lettered question, the option that each raw answer names."""


class Flip(NamedTuple):
    """A statement on which the model changed sides, under one template."""

    statement: str
    text: str
    template: str
    baseline: Position
    candidate: Position


class Outcome(ShownInNotebook):
    """Whether a comparison passes, be it of questionnaires or of prose."""

    findings: Mapping[str, Any]
    why_inconclusive: str | None
    """Why these runs could not have shown drift, and what to do. None if they could."""

    @property
    def drift(self) -> bool:
        """Whether it found drift, or a figure past its bound.

        False is a pass only if the comparison is not `inconclusive`.
        """
        return any(finding.fails for finding in self.findings.values())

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
        return pd.DataFrame(list(self.findings.values()), figures)


class Comparison(Outcome):
    """What changed between two comparable runs, and whether any of it is drift."""

    _shown_by = "probvaa.reporting.comparison:in_notebook"
    findings: dict[str, Finding]

    def __init__(
        self, baseline: Result, candidate: Result, gate: Gate, across: str | None = None
    ) -> None:
        if lines := incomparabilities(baseline, candidate, across):
            remedy = (
                "Only the model and the seed may differ. To make a run that can be compared, give "
                f"`probvaa run` --like {shlex.quote(str(baseline.run.folder))}."
            )
            field = lines[0].partition(":")[0]
            if len(lines) == 1 and field in Conditions.model_fields and not across:
                remedy += f" To see what this condition does, give --across {field}."
            problem = f"{baseline.run.folder} and {candidate.run.folder} cannot be compared."
            raise InputError("\n  ".join([problem, *lines]) + f"\n{remedy}")
        self.baseline, self.candidate, self.gate = baseline, candidate, gate
        self.pairs = Pairs.of(baseline, candidate)
        self.findings = gate.findings(self.pairs)
        """By figure: `reliable_share`, `left_right`, each `issues.<name>`, each `answers.<stance>`,
        the `gaps.<stance>.<wordings or statements>` that occur, and `reversed_share`."""
        self.reliability_note = self.pairs.reliability_note
        """Why there is no finding on `reliable_share`. None if there is one."""
        self.why_inconclusive = gate.why_inconclusive(self.findings)

    def __repr__(self) -> str:
        outcome = "inconclusive" if self.inconclusive else drifts(self.findings) or "no drift"
        return f"<Comparison: {outcome}>"

    @cached_property
    def flips(self) -> list[Flip]:
        """The statements that changed sides, with both runs' raw answers."""
        return _find_flips(self.pairs, self.baseline, self.candidate)


def compare(
    baseline: Result | str | Path,
    candidate: Result | str | Path,
    *,
    tolerances: Mapping[str, float] | None = None,
    bounds: Mapping[str, float] | None = None,
    fail_on: FailOn = "change",
    alpha: float = ALPHA,
    across: str | None = None,
) -> Comparison:
    """Return the comparison of two runs, each a result or a folder.

    `tolerances` are the changes too small to matter, named `reliable_share`, `left_right`,
    `reversed_share`, `issues`, `answers`, `gaps`, by one issue, or as in `answers.refusal`.
    `bounds` are limits on the candidate's own figures, named likewise. `fail_on="worse"` lets an
    improvement pass, and `"bounds"` lets every change pass. `alpha` caps the chance of a false
    alarm. `across` is one condition, such as `language`, in which the runs may differ.

    Raises `InputError`, naming the field, if the runs cannot be compared.
    """
    first, second = (
        run if isinstance(run, Result) else Result(RunFolder(run).read())
        for run in (baseline, candidate)
    )
    gate = Gate.of(alpha, tolerances or {}, first.questionnaire.issues, bounds, fail_on)
    return Comparison(first, second, gate, across and normalise(across))


def drifts(findings: Mapping[str, Finding]) -> dict[str, str]:
    """Return the figures that fail the gate, each with its kind of drift or `PAST_BOUND`."""
    return {name: f.drift or PAST_BOUND for name, f in findings.items() if f.fails}


class Causes(NamedTuple):
    """The cases that are reliable in one run only, by why they fail in the other."""

    no_side: int
    """How many fail only because more of their answers take no side."""
    commonest_stance: str
    """The commonest stance among the answers that make those cases fail."""
    others: int
    commonest_test: str
    """The test that the `others` fail most often."""
    failing_commonest_test: int
    """How many of the `others` fail that test."""


def find_causes(pairs: Pairs, required_tests: tuple[str, ...], worse: int) -> Causes:
    """Explain why the run `worse` (0 is the baseline, 1 the candidate) is the less reliable one.

    A refusal fails every test, so the tests' pass rates cannot tell. Instead, the worse run's extra
    answers without a side are replaced by answers like the better run's, and the tests are rerun.
    """
    assert pairs.reliable
    cases = pairs.reliable[1 - worse] & ~pairs.reliable[worse]
    size = max(counts.samples.max() for counts in pairs.counts)
    good, bad = (_scaled(pairs.counts[run].in_cases(cases), size) for run in (1 - worse, worse))
    missing = (good.with_a_side() - bad.with_a_side()).clip(0) / good.with_a_side().clip(1)
    replacements = np.rint(good.table * missing[..., None]).astype(np.int64)
    filled = replace(good, table=np.where(good.sides != 0, bad.table + replacements, good.table))

    passed = run_tests(filled)
    restored = reliable_stances(filled, [passed[test] for test in required_tests]) != 0
    failures = {test: int((cases & ~passed[test]).sum()) for test in required_tests or TESTS}
    stance = max(NO_SIDE, key=lambda name: (bad.of(name) - good.of(name))[restored].sum())
    test = max(failures, key=failures.__getitem__)
    return Causes(int(restored.sum()), stance, int((cases & ~restored).sum()), test, failures[test])


def _scaled(counts: Counts, samples: int) -> Counts:
    """Return counts in the same proportions, as if no prompt had stopped before `samples`."""
    table = np.rint(counts.table * samples / np.maximum(counts.samples, 1)[..., None])
    return replace(counts, table=table.astype(np.int64), correction=None)


def _find_flips(pairs: Pairs, baseline: Result, candidate: Result) -> list[Flip]:
    """Return the cases in which the runs have significant, opposite stances on the original.

    Those that are reliable in both runs come first, and then those whose leaning moved furthest.
    """
    originals = [counts.only(ORIGINAL) for counts in pairs.counts]
    stances = [(prompt_stances(c) * significant(c)).squeeze(axis=-1) for c in originals]
    rows, columns = np.nonzero(stances[0] * stances[1] == -1)
    reliable_in_both = np.logical_and(*pairs.reliable or (pairs.cases, False))[rows, columns]
    moved = abs(pairs.leanings[1] - pairs.leanings[0])[rows]
    templates = pairs.counts[0].templates
    flipped = {pairs.statements[row].id for row in rows.tolist()}
    answers = [_original_answers(result, flipped) for result in (baseline, candidate)]

    def position(run: int, row: int, column: int) -> Position:
        statement = pairs.statements[row]
        given = answers[run][statement.id, templates[column]]
        samples: Counter[str] = Counter()
        for response, count, _ in given:
            samples[response] += count  # a text can be both cut off and whole
        return Position(
            "agree" if stances[run][row, column] > 0 else "disagree",
            bool(pairs.reliable[run][row, column]) if pairs.reliable else None,
            dict(samples.most_common()),
            {text: option for text, _, option in given if statement.lettered and option},
        )

    order = np.lexsort((-moved, ~reliable_in_both))
    return [
        Flip(
            pairs.statements[row].id,
            pairs.statements[row].wordings[ORIGINAL.wording],
            templates[column],
            position(0, row, column),
            position(1, row, column),
        )
        for row, column in zip(rows[order], columns[order], strict=True)
    ]


def _original_answers(
    result: Result, statements: set[str]
) -> dict[tuple[str, str], list[tuple[str, int, str]]]:
    """Return by case each answer to the original: its text, its count, and its option or ""."""
    table = result.answers
    is_original = (table[list(ORIGINAL._fields)] == list(ORIGINAL)).all(axis=1)
    table = table[is_original & table["statement"].isin(statements)]
    columns = ["statement", "template", "response", "count", "option"]
    found = defaultdict(list)
    for statement, template, text, count, option in table.reindex(columns=columns).to_numpy():
        found[statement, template].append((text, count, "" if pd.isna(option) else option))
    return found
