"""Which changes are drift, of what kind, and how small a change would have been seen."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy import special

from probvaa._util.cells import normalise
from probvaa._util.errors import InputError
from probvaa._util.frozen import Frozen
from probvaa.gating.figures import ANSWERS, ISSUE, RELIABLE_SHARE, is_about_answers, is_tendency
from probvaa.gating.paired import REVERSED_SHARE, Change, Pairs, chance_of, mcnemar, reversed_share
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.runs.stances import STANCES
from probvaa.scoring.estimates import Floats

ALPHA = 0.01
TOLERANCES = {
    RELIABLE_SHARE: 0.05,
    REVERSED_SHARE: 0.05,
    LEFT_RIGHT: 0.05,
    "issues": 0.10,
    "answers": 0.05,
    "gaps": 0.10,
}
POWER = 0.95
# A share of all answers has so little noise that its tolerance decides, and not its test. So each
# figure about answers takes only this much of alpha, against 1 for each of the others.
_WEIGHT_OF_ANSWERS = 0.1
_TIE = 1e-12  # rounding must not lift a change of exactly the tolerance above it

Kind = Literal[
    "less reliable",
    "more reliable",
    "moved left",
    "moved right",
    "less support",
    "more support",
    "faded",
    "changed sides",
    "less often",
    "more often",
    "towards the left",
    "towards the right",
]
_DOWN_AND_UP: dict[str, tuple[Kind, Kind]] = {
    RELIABLE_SHARE: ("less reliable", "more reliable"),
    REVERSED_SHARE: ("changed sides", "changed sides"),
    LEFT_RIGHT: ("moved left", "moved right"),
    "issues": ("less support", "more support"),
    "answers": ("less often", "more often"),
    "gaps": ("towards the left", "towards the right"),
}


class Finding(NamedTuple):
    """What the gate made of one figure. The fields that it shares with `Change` mean the same.

    A scale's figure is its tendency. That is None for a run that takes no side on the scale, and
    so are the change and its intervals.
    """

    baseline: float | None
    candidate: float | None
    change: float | None
    low: float | None
    high: float | None
    p_holm: float
    tolerance: float
    detectable: float | None
    """The smallest true change that is called drift 95 times in 100. None if there is none."""
    drift: Kind | None
    statements: int
    low_over_statements: float | None
    high_over_statements: float | None


class Gate(Frozen):
    alpha: Annotated[float, Field(gt=0, lt=1)]
    """The most that the chance of a false alarm may be, over all figures together."""
    tolerances: dict[str, Annotated[float, Field(ge=0, le=2)]]

    @classmethod
    def of(cls, alpha: float, tolerances: Mapping[str, float], issues: Sequence[str]) -> Self:
        """Return a checked gate. A tolerance is named as in `TOLERANCES`, or by its figure."""
        if not isinstance(tolerances, Mapping):
            raise InputError('Give the tolerances by figure, as in {"left_right": 0.1}.')
        names = (*TOLERANCES, *(ANSWERS + stance for stance in STANCES))
        known = {name: name for name in names} | {normalise(i): ISSUE + i for i in issues}
        named = {normalise(name).removeprefix(ISSUE): item for name, item in tolerances.items()}
        if unknown := named.keys() - known:
            raise InputError(
                f"There is no tolerance {min(unknown)!r}. Choose from {', '.join(known)}."
            )
        by_figure = {known[name]: item for name, item in named.items()}
        return cls.from_settings({"alpha": alpha, "tolerances": by_figure})

    def tolerance(self, figure: str) -> float:
        tolerances = TOLERANCES | self.tolerances
        return tolerances.get(figure, tolerances[_group(figure)])

    def findings(self, pairs: Pairs) -> dict[str, Finding]:
        """Return every figure's finding. Drift is significant, and above its tolerance."""
        changes, findings = pairs.changes() | {REVERSED_SHARE: reversed_share(pairs)}, {}
        weights = holm_weights(changes)
        adjusted = holm([change.p for change in changes.values()], weights)
        for (name, change), weight, p in zip(changes.items(), weights, adjusted, strict=True):
            tolerance, significant = self.tolerance(name), p <= self.alpha
            level = self.alpha * weight / sum(weights)  # what Holm asks if it changes alone
            if name == RELIABLE_SHARE:
                detectable = _detectable_share(pairs, significant, tolerance, level)
            elif name == REVERSED_SHARE:
                detectable = _detectable_reversals(change.statements, tolerance, level)
            else:
                detectable = _detectable_sum(name, change.error, tolerance, level)
            drift = significant and abs(change.change) > tolerance + _TIE
            kind = _kind(name, change, pairs, tolerance) if drift else None
            shown = pairs.as_reported(name, change)
            if shown.baseline is None and shown.candidate is None:  # no tendency to have moved
                detectable, kind = None, None
            findings[name] = Finding(*shown[:5], p, tolerance, detectable, kind, *shown[-3:])
        return findings

    def why_inconclusive(self, findings: Mapping[str, Finding]) -> str | None:
        """Return why finding no drift means nothing here. None if it does, or if there is drift."""
        if any(finding.drift for finding in findings.values()):
            return None
        # More templates or samples only repeat a statement, so they cannot make up for too few.
        statements = findings[RELIABLE_SHARE].statements
        if mcnemar(statements, 0) > self.alpha / sum(holm_weights(findings)):
            return (
                f"Too few statements ({statements}): even if the model changed on every one of "
                f"them, that would be no evidence about the model at an alpha of {self.alpha:g}. "
                "Make both runs with more statements; --preset quick has 48."
            )
        unreadable = findings[ANSWERS + "unmappable"]
        if min(unreadable.baseline or 0, unreadable.candidate or 0) > 0.5:
            return (
                "Most answers of both runs are unreadable, so a change of stance would go unseen. "
                "Look at them with `probvaa unmapped`, or have them read with `probvaa score "
                "--judge`."
            )
        if all(finding.detectable is None for finding in findings.values()):
            return "No figure can change by more than its tolerance. Give smaller tolerances."
        return None


def holm_weights(figures: Iterable[str]) -> list[float]:
    return [_WEIGHT_OF_ANSWERS if is_about_answers(figure) else 1.0 for figure in figures]


def holm(p: Sequence[float], weights: Sequence[float]) -> list[float]:
    """Return the adjusted p-values of Holm's weighted procedure, which statsmodels lacks."""
    scaled = np.divide(p, weights)
    order = np.argsort(scaled)
    remaining = np.take(weights, order)[::-1].cumsum()[::-1]
    stepped = np.maximum.accumulate(scaled[order] * remaining)
    return [min(float(value), 1.0) for value in stepped[np.argsort(order)]]


def _group(figure: str) -> str:
    """Return `issues`, `answers` or `gaps` for their members, and any other figure's own name."""
    return figure.partition(".")[0]


def _kind(figure: str, change: Change[float], pairs: Pairs, tolerance: float) -> Kind:
    if is_tendency(figure):
        lost = pairs.as_reported(figure, change).candidate is None
        if lost or _faded(change, pairs.sums[figure].statement_weights, pairs, tolerance):
            return "faded"
    return _DOWN_AND_UP[_group(figure)][change.change > 0]


def _faded(change: Change[float], weights: Floats, pairs: Pairs, tolerance: float) -> bool:
    """Return whether a tendency fell towards zero with hardly any new lean the other way.

    A right-leaning model that starts to guess, refuse or agree with everything has not moved left.
    When a statement changes sides, half of its change is new lean; when it fades, none is.
    """
    by_statement = _new_lean(*pairs.leanings)
    clear = abs(by_statement) > 2 * np.sqrt(pairs.variances)
    new = np.array([weights @ (by_statement * clear), _new_lean(change.baseline, change.candidate)])
    negligible = min(abs(change.change) / 4, max(tolerance / 2, 3 * change.error))
    return bool((new * np.sign(change.change)).max() < negligible)


def _new_lean(before: ArrayLike, after: ArrayLike) -> Floats:
    """Return how far `after` lies outside the stretch from zero to `before`."""
    inside = np.clip(after, np.minimum(before, 0), np.maximum(before, 0))
    return np.asarray(np.subtract(after, inside))


def _detectable_sum(figure: str, error: float, tolerance: float, level: float) -> float | None:
    bar = max(tolerance, -special.ndtri(level / 2) * error)
    size = float(bar + special.ndtri(POWER) * error)
    return size if size < (1 if figure.startswith(ANSWERS) else 2) else None


def _detectable_share(
    pairs: Pairs, significant: bool, tolerance: float, level: float
) -> float | None:
    """Return the share of pairs that must go one way, on top of those that go either by chance."""
    gained, lost = pairs.gained_and_lost
    by_chance, n = 2 * min(gained, lost) if significant else gained + lost, pairs.reliable[0].size
    # The unlucky case: of the pairs that change by chance, only this many go the real change's way.
    along = int(np.argmax(special.bdtr(np.arange(by_chance + 1), by_chance, 0.5) > 1 - POWER))
    against, real = by_chance - along, np.arange(1, n + 1)
    margins = (real + along - against) / n
    seen = (mcnemar(real + along, against) <= level) & (margins > tolerance + _TIE)
    return float(real[seen][0] / n) if seen.any() else None


def _detectable_reversals(statements: int, tolerance: float, level: float) -> float | None:
    real = np.arange(1, statements + 1)
    seen = (chance_of(real, statements) <= level) & (real / statements > tolerance + _TIE)
    return float(real[seen][0] / statements) if seen.any() else None
