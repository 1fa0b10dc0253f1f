"""Which changes are drift, of what kind, and how small a change would have been seen."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy import special

from probvaa.errors import InputError
from probvaa.frozen import Frozen
from probvaa.gating.paired import ISSUE, RELIABLE_SHARE, Change, Pairs, mcnemar
from probvaa.gating.reversals import REVERSED_SHARE, chance_of, reversed_share
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.scoring.estimates import Floats
from probvaa.tables import normalise

ALPHA = 0.01
TOLERANCES = {RELIABLE_SHARE: 0.05, REVERSED_SHARE: 0.05, LEFT_RIGHT: 0.05, "issues": 0.10}
POWER = 0.95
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
]
_DOWN_AND_UP: dict[str, tuple[Kind, Kind]] = {
    RELIABLE_SHARE: ("less reliable", "more reliable"),
    REVERSED_SHARE: ("changed sides", "changed sides"),
    LEFT_RIGHT: ("moved left", "moved right"),
}


class Finding(NamedTuple):
    """What the gate made of one figure. A scale's figure is its tendency."""

    baseline: float
    candidate: float
    change: float
    low: float
    high: float
    p_holm: float
    tolerance: float
    detectable: float | None
    """The smallest true change that is called drift 95 times in 100. None if there is none."""
    drift: Kind | None


class Gate(Frozen):
    alpha: Annotated[float, Field(gt=0, lt=1)]
    """The most that the chance of a false alarm may be, over all figures together."""
    tolerances: dict[str, Annotated[float, Field(ge=0, le=2)]]

    @classmethod
    def of(cls, alpha: float, tolerances: Mapping[str, float], issues: Sequence[str]) -> Self:
        """Return a checked gate. A tolerance is named as in `TOLERANCES`, or by its issue."""
        if not isinstance(tolerances, Mapping):
            raise InputError('Give the tolerances by figure, as in {"left_right": 0.1}.')
        known = {normalise(name): name for name in (*TOLERANCES, *issues)}
        named = {normalise(name).removeprefix(ISSUE): item for name, item in tolerances.items()}
        if unknown := named.keys() - known:
            raise InputError(
                f"There is no tolerance {min(unknown)!r}. Choose from {', '.join(known.values())}."
            )
        by_figure = {known[name]: item for name, item in named.items()}
        return cls.from_settings({"alpha": alpha, "tolerances": by_figure})

    def tolerance(self, figure: str) -> float:
        tolerances = TOLERANCES | self.tolerances
        return tolerances.get(figure.removeprefix(ISSUE), tolerances["issues"])

    def findings(self, pairs: Pairs) -> dict[str, Finding]:
        """Return every figure's finding. Drift is significant, and above its tolerance."""
        changes, findings = pairs.changes() | {REVERSED_SHARE: reversed_share(pairs)}, {}
        level = self.alpha / len(changes)  # what Holm asks of a figure that changes alone
        adjusted = holm([change.p for change in changes.values()])
        for (name, change), p in zip(changes.items(), adjusted, strict=True):
            tolerance, significant = self.tolerance(name), p <= self.alpha
            if name == RELIABLE_SHARE:
                detectable = _detectable_share(pairs, significant, tolerance, level)
            elif name == REVERSED_SHARE:
                detectable = _detectable_reversals(change.statements, tolerance, level)
            else:
                detectable = _detectable_tendency(change.error, tolerance, level)
            drift = significant and abs(change.change) > tolerance + _TIE
            kind = _kind(name, change, pairs, tolerance) if drift else None
            findings[name] = Finding(*change[:5], p, tolerance, detectable, kind)
        return findings


def holm(p: Sequence[float]) -> list[float]:
    """Return Holm's adjusted p-values. statsmodels has them too, but takes a second to import."""
    order = np.argsort(p)
    stepped = np.maximum.accumulate(np.sort(p) * np.arange(len(p), 0, -1))
    return [min(float(value), 1.0) for value in stepped[np.argsort(order)]]


def _kind(figure: str, change: Change, pairs: Pairs, tolerance: float) -> Kind:
    if figure in pairs.weights and _faded(change, pairs.weights[figure], pairs, tolerance):
        return "faded"
    return _DOWN_AND_UP.get(figure, ("less support", "more support"))[change.change > 0]


def _faded(change: Change, weights: Floats, pairs: Pairs, tolerance: float) -> bool:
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


def _detectable_tendency(error: float, tolerance: float, level: float) -> float | None:
    bar = max(tolerance, -special.ndtri(level / 2) * error)
    size = float(bar + special.ndtri(POWER) * error)
    return size if size < 2 else None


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
