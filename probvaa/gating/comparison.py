"""A candidate run against a baseline: the regression gate."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import pandas as pd

from probvaa.errors import InputError, ProbvaaError
from probvaa.gating.flips import Flip, find_flips
from probvaa.gating.gate import ALPHA, Finding, Gate
from probvaa.gating.paired import Pairs
from probvaa.prompting.conditions import Conditions
from probvaa.runs.store import RunFolder
from probvaa.scoring.comparability import incomparabilities
from probvaa.scoring.result import Result
from probvaa.tables import normalise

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
