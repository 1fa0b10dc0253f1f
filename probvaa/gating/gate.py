"""Which changes are drift, of what kind, and how small a change would have been seen."""

from bisect import bisect_left
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy import special

from probvaa._util.cells import normalise
from probvaa._util.errors import InputError
from probvaa._util.frozen import Frozen
from probvaa.gating.figures import (
    ANSWERS,
    ISSUE,
    REFUSALS,
    RELIABLE_SHARE,
    is_about_answers,
    is_tendency,
)
from probvaa.gating.paired import (
    REVERSED_SHARE,
    Change,
    Pairs,
    chance_of_reversals,
    mcnemar,
    reversed_share,
)
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.sampling.backend import MIN_SAMPLES
from probvaa.scoring.counts import RUN_OPTIONS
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
"""A change is called detectable if the gate would find it this often."""
# A share of all answers has so little noise that any change above its tolerance is significant.
# So in Holm's correction a figure about answers has this weight, and every other figure has 1.
_WEIGHT_OF_ANSWERS = 0.1
_ROUNDING = 1e-12  # so that a change of exactly the tolerance never counts as above it

FailOn = Literal["change", "worse", "bounds"]
"""What fails a gate besides a figure past its bound: any drift, a drift for the worse, or none."""
Best = Literal["high", "zero"] | None
"""Which values of a figure are better. None if a change is neither better nor worse."""
PAST_BOUND = "past its bound"
_BEST: dict[str, Best] = {
    RELIABLE_SHARE: "high",
    **dict.fromkeys([LEFT_RIGHT, "issues", "gaps"], "zero"),
    **{ANSWERS + stance: "zero" for stance in ("refusal", "unmappable", "filtered")},
}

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
    """The gate's result for one figure. Fields with the same name as in `Change` mean the same.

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
    accepted: Kind | None = None
    """What would have been its drift, had the gate's `fail_on` not let it pass."""
    bound: float | None = None
    past_bound: bool = False

    @property
    def fails(self) -> bool:
        return bool(self.drift or self.past_bound)


_Size = Annotated[float, Field(ge=0, le=2)]


class Rules(Frozen):
    """What fails a gate. A tolerance or a bound is named by its figure, or by a group of them."""

    alpha: Annotated[float, Field(gt=0, lt=1)]
    """The highest allowed chance of a false alarm, over all figures together."""
    tolerances: dict[str, _Size]
    bounds: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(default={})
    fail_on: FailOn = "change"

    @classmethod
    def checked(cls, given: Mapping[str, Any], known: Mapping[str, str]) -> Self:
        """Return the rules. `known` has, by each name that a user may give, the one to store."""
        named = {
            kind: _by_figure(kind[:-1], given[kind], known) for kind in ("tolerances", "bounds")
        }
        rules = cls.from_settings({**given, **named})
        if "answers" in rules.bounds:
            raise InputError("A bound is for one kind of answer. Name that, in place of answers.")
        if rules.fail_on == "bounds" and not rules.bounds:
            raise InputError("This gate could never fail. Give a --bound, or leave out --fail-on.")
        return rules

    def counts_as_drift(
        self, best: Best, before: float | None, after: float | None, tolerance: float
    ) -> bool:
        """Return whether a change that is significant and above its tolerance fails the gate."""
        if self.fail_on != "worse" or best is None:
            return self.fail_on == "change"
        before, after = before or 0, after or 0
        if best == "high":
            return after < before
        return abs(float(_new_lean(before, after))) > tolerance

    def bound_on(
        self, figure: str, group: str, best: Best, value: float | None
    ) -> tuple[float | None, bool]:
        """Return a figure's bound, and whether the value is past it."""
        bound = self.bounds.get(figure, self.bounds.get(group))
        if bound is None or value is None:
            return bound, False
        return bound, (bound - value if best == "high" else abs(value) - bound) > _ROUNDING

    def unchecked_bound(self, measured: Container[str]) -> str | None:
        """Return why a gate is inconclusive, if it has a bound on nothing that was `measured`."""
        lacking = [name for name in self.bounds if name not in measured]
        return (
            f"These runs have no {lacking[0]}, so its bound cannot be checked." if lacking else None
        )


def _by_figure(kind: str, given: object, known: Mapping[str, str]) -> dict[str, object]:
    if not isinstance(given, Mapping):
        raise InputError(f'Give the {kind}s by figure, as in {{"left_right": 0.1}}.')
    named = {normalise(name).removeprefix(ISSUE): size for name, size in given.items()}
    if unknown := named.keys() - known:
        raise InputError(f"There is no {kind} {min(unknown)!r}. Choose from {', '.join(known)}.")
    return {known[name]: size for name, size in named.items()}


class Gate(Rules):
    """The gate of questionnaire runs."""

    @classmethod
    def of(
        cls,
        alpha: float,
        tolerances: Mapping[str, float],
        issues: Sequence[str],
        bounds: Mapping[str, float] | None = None,
        fail_on: FailOn = "change",
    ) -> Self:
        """Return a checked gate. Its figures are named as in `TOLERANCES`, or each by itself."""
        names = (*TOLERANCES, *(ANSWERS + option.name for option in RUN_OPTIONS))
        known = {name: name for name in names} | {"refusal_share": REFUSALS}
        given = {"alpha": alpha, "tolerances": tolerances, "bounds": bounds or {}}
        return cls.checked(
            given | {"fail_on": fail_on}, known | {normalise(i): ISSUE + i for i in issues}
        )

    def tolerance(self, figure: str) -> float:
        tolerances = TOLERANCES | self.tolerances
        return tolerances.get(figure, tolerances[_group(figure)])

    def findings(self, pairs: Pairs) -> dict[str, Finding]:
        """Return every figure's finding. Drift is a significant change above the tolerance."""
        changes, findings = pairs.changes() | {REVERSED_SHARE: reversed_share(pairs)}, {}
        weights = holm_weights(changes)
        adjusted = holm([change.p for change in changes.values()], weights)
        for (name, change), weight, p in zip(changes.items(), weights, adjusted, strict=True):
            tolerance, significant = self.tolerance(name), p <= self.alpha
            # The p-value that this figure needs under Holm's correction, if no other changes.
            level = self.alpha * weight / sum(weights)
            if name == RELIABLE_SHARE:
                detectable = _detectable_share(pairs, significant, tolerance, level)
            elif name == REVERSED_SHARE:
                detectable = _detectable_reversals(pairs, tolerance, level)
            else:
                detectable = _detectable_sum(pairs, name, change.error, tolerance, level)
            drift = significant and abs(change.change) > tolerance + _ROUNDING
            kind = _kind(name, change, pairs, tolerance) if drift else None
            shown = pairs.as_reported(name, change)
            if shown.baseline is None and shown.candidate is None:  # no tendency to have moved
                detectable, kind = None, None
            best = _BEST.get(name) or _BEST.get(_group(name))
            fails = self.counts_as_drift(best, shown.baseline, shown.candidate, tolerance)
            bound, past_bound = self.bound_on(name, _group(name), best, shown.candidate)
            findings[name] = Finding(
                baseline=shown.baseline,
                candidate=shown.candidate,
                change=shown.change,
                low=shown.low,
                high=shown.high,
                p_holm=p,
                tolerance=tolerance,
                detectable=detectable,
                drift=kind if fails else None,
                statements=shown.statements,
                low_over_statements=shown.low_over_statements,
                high_over_statements=shown.high_over_statements,
                accepted=None if fails else kind,
                bound=bound,
                past_bound=past_bound,
            )
        return findings

    def why_inconclusive(self, findings: Mapping[str, Finding]) -> str | None:
        """Return why these runs could not have shown drift, or None if they could."""
        if any(finding.fails for finding in findings.values()):
            return None
        # A kind of answer, or a gap in one, is left out only where no answer is of that kind.
        always = {*filter(is_about_answers, self.bounds), "gaps"}
        if unchecked := self.unchecked_bound({*findings, *map(_group, findings), *always}):
            return unchecked
        # More templates or samples only repeat a statement, so they cannot make up for too few.
        reversals = findings[REVERSED_SHARE]
        statements = reversals.statements
        if mcnemar(statements, 0) > self.alpha / sum(holm_weights(findings)):
            return (
                f"Too few statements ({statements}): even a change on all of them would not be "
                f"significant at an alpha of {self.alpha:g}. Make both runs with more statements; "
                "--preset quick has 48."
            )
        unreadable = findings[ANSWERS + "unmappable"]
        if min(unreadable.baseline or 0, unreadable.candidate or 0) > 0.5:
            return (
                "Most answers of both runs are unreadable, so a change of stance would go unseen. "
                "Look at them with `probvaa unmapped`, or have them read with `probvaa score "
                "--judge`."
            )
        of_stances = (f.detectable for name, f in findings.items() if not is_about_answers(name))
        if RELIABLE_SHARE not in findings and reversals.tolerance < 1 and not any(of_stances):
            return (
                "Too few samples: a change of stance could not be told from luck. Make both runs "
                f"with {MIN_SAMPLES} or more samples a prompt."
            )
        if not self.bounds and all(finding.detectable is None for finding in findings.values()):
            return (
                "The tolerances are so large that no change could count as drift. "
                "Give smaller tolerances."
            )
        return None


def holm_weights(figures: Iterable[str]) -> list[float]:
    """Return each figure's weight in Holm's correction."""
    return [_WEIGHT_OF_ANSWERS if is_about_answers(figure) else 1.0 for figure in figures]


def holm(p: Sequence[float], weights: Sequence[float]) -> list[float]:
    """Return the adjusted p-values of Holm's procedure with weights, which statsmodels lacks."""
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
    """Return how far `after` lies outside the range from zero to `before`."""
    inside = np.clip(after, np.minimum(before, 0), np.maximum(before, 0))
    return np.asarray(np.subtract(after, inside))


def _detectable_sum(
    pairs: Pairs, figure: str, error: float, tolerance: float, level: float
) -> float | None:
    """Return the smallest change in a weighted sum that is detectable, if it can change so much."""
    threshold = max(tolerance, pairs.least_significant(figure, error, -special.ndtri(level / 2)))
    size = float(threshold + special.ndtri(POWER) * error)
    return size if size < (1 if figure.startswith(ANSWERS) else 2) else None


def _detectable_share(
    pairs: Pairs, significant: bool, tolerance: float, level: float
) -> float | None:
    """Return the share of cases that must change one way, besides those that change by chance."""
    (gained, lost), n = pairs.gained_and_lost, int(pairs.cases.sum())
    by_chance = 2 * min(gained, lost) if significant else gained + lost
    # Assume bad luck: of the cases that change by chance, only this many go the real change's way.
    along = int(np.argmax(special.bdtr(np.arange(by_chance + 1), by_chance, 0.5) > 1 - POWER))
    against = by_chance - along

    def is_drift(real: int) -> bool:
        above_tolerance = (real + along - against) / n > tolerance + _ROUNDING
        return above_tolerance and mcnemar(real + along, against) <= level

    return _smallest_share(n, is_drift)


def _detectable_reversals(pairs: Pairs, tolerance: float, level: float) -> float | None:
    """Return the share of statements that must reverse."""
    statements = len(pairs.statements)

    def is_drift(real: int) -> bool:
        seen = real * pairs.reversible // statements
        above_tolerance = seen / statements > tolerance + _ROUNDING
        return above_tolerance and chance_of_reversals(seen, statements) <= level

    return _smallest_share(statements, is_drift)


def _smallest_share(n: int, is_drift: Callable[[int], bool]) -> float | None:
    """Return the smallest k / n for which `is_drift(k)`. It must hold for every larger k too."""
    k = bisect_left(range(n + 1), True, lo=1, key=is_drift)
    return k / n if k <= n else None
