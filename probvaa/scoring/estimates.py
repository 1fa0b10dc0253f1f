"""Estimates with 95% intervals, which treat the statements as a random sample."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]

_JACKKNIFE_GROUPS = 30


class Estimate(NamedTuple):
    """A figure and its 95% interval, which are None where undefined.

    It prints as `0.34 (0.29 to 0.39)`. `float`, and a format such as `.1%`, give the figure alone.
    """

    estimate: float | None
    low: float | None
    high: float | None
    statements: int
    """How many distinct statements it rests on."""

    def __float__(self) -> float:
        return math.nan if self.estimate is None else float(self.estimate)

    def __format__(self, form: str) -> str:
        if not form:
            return str(self)
        return "n/a" if self.estimate is None else format(self.estimate, form)

    def __str__(self) -> str:
        has_interval = None not in (self.estimate, self.low, self.high)
        interval = f" ({self.low:z.2f} to {self.high:z.2f})" if has_interval else ""
        return f"{self:z.2f}{interval}"

    def __repr__(self) -> str:
        return f"<Estimate {self}, n={self.statements}>"

    def times(self, factor: float) -> "Estimate":
        """Return the figure and its interval multiplied by a factor, which may be negative."""
        if self.estimate is None or self.low is None or self.high is None:
            return self
        low, high = sorted((self.low * factor, self.high * factor))
        return Estimate(self.estimate * factor, low, high, self.statements)


def undefined(statements: int = 0) -> Estimate:
    return Estimate(None, None, None, statements)


def share(values: Floats, weights: Floats | None = None) -> Estimate:
    """Return the weighted mean of values in [0, 1], with the exact (Clopper-Pearson) interval."""
    weights = np.ones(len(values)) if weights is None else weights
    if not weights.any():
        return undefined()
    estimate, n = min(max(_average(values, weights), 0.0), 1.0), _effective_size(weights)
    return Estimate(estimate, *_exact_interval(estimate * n, n), int(np.count_nonzero(weights)))


@functools.lru_cache(maxsize=4096)  # a report asks for hundreds, and many are the same
def _exact_interval(successes: float, n: float) -> tuple[float, float]:
    from statsmodels.stats.proportion import proportion_confint  # type: ignore[import-untyped]

    low, high = proportion_confint(successes, n, alpha=0.05, method="beta")
    return float(low), float(high)


def signed_share(values: Floats, weights: Floats) -> Estimate:
    """Return `share` for values in [-1, 1]."""
    *figures, statements = share((values + 1) / 2, weights)
    estimate, low, high = (None if figure is None else 2 * figure - 1 for figure in figures)
    return Estimate(estimate, low, high, statements)


def mean(values: Floats, weights: Floats | None = None, step: float = 0.0) -> Estimate:
    """Return the weighted mean of values in [-1, 1], with a t interval.

    A plain t interval has no width when a few statements happen to agree. So two made-up values
    are added for the interval, one on each side of zero, as Agresti and Coull do for a share.
    Their size is that of the largest of the n values, whatever its weight. It is at least
    1 / (n + 1), which is the chance that one more statement would be larger than all n. For
    values that come in steps, it is at least one `step`.
    """
    weights = np.ones(len(values)) if weights is None else weights
    if not (n := int(np.count_nonzero(weights > 0))):
        return undefined()
    estimate, low, high = map(float, means(values, weights, step))
    return Estimate(estimate, low, high, n)


def means(values: Floats, weights: Floats, step: float = 0.0) -> tuple[Floats, Floats, Floats]:
    """Return `mean` along the last axis: the estimates, and their intervals' two ends."""
    largest = abs(values).max(axis=-1, initial=max(1 / (len(weights) + 1), step), keepdims=True)
    values, weights = values[..., weights > 0], weights[weights > 0]
    estimate = (values * weights).sum(axis=-1) / weights.sum()
    values = np.concatenate([values, largest, -largest], axis=-1)
    weights = np.append(weights, [_average(weights, weights)] * 2)
    centre, n = (values * weights).sum(axis=-1) / weights.sum(), _effective_size(weights)
    squares = ((weights * (values - centre[..., None])) ** 2).sum(axis=-1)
    margin = special.stdtrit(n - 1, 0.975) * (np.sqrt(squares * n / (n - 1)) / weights.sum())
    low, high = np.minimum(centre - margin, estimate), np.maximum(centre + margin, estimate)
    return estimate, np.maximum(low, -1), np.minimum(high, 1)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Return the first share minus the second, where they rest on different statements.

    The interval combines their two intervals by Newcombe's square-and-add method. statsmodels has
    that method only for Wilson's intervals of unweighted counts.
    """
    statements = first.statements + second.statements
    if first.estimate is None or second.estimate is None:
        return undefined(statements)
    (a, a_low, a_high), (b, b_low, b_high) = np.array([first[:3], second[:3]], float)
    below, above = np.hypot(a - a_low, b_high - b), np.hypot(a_high - a, b - b_low)
    return Estimate(float(a - b), float(a - b - below), float(a - b + above), statements)


def jackknifed(tables: Floats, statistic: Callable[[Floats], float]) -> Estimate:
    """Return a statistic in [-1, 1] of the statements' summed tables, with a jackknife interval."""
    tables = tables[tables.reshape(len(tables), -1).any(axis=1)]
    total, n = tables.sum(axis=0), len(tables)
    groups = min(n, _JACKKNIFE_GROUPS)
    with np.errstate(invalid="ignore", divide="ignore"):
        if n < 2 or not np.isfinite(estimate := statistic(total)):
            return undefined(n)
        rest = [statistic(total - tables[group::groups].sum(axis=0)) for group in range(groups)]
    # If the statistic is undefined without one of the groups, it counts as 0 (chance) there.
    error = np.sqrt((groups - 1) * np.var(np.nan_to_num(rest)))
    # If all n statements are alike, a share of 3 / n of other statements could still differ (the
    # rule of three), each by as much as 2.
    margin = float(special.stdtrit(groups - 1, 0.975) * error) if error > 1e-12 else 6 / n
    return Estimate(estimate, max(-1.0, estimate - margin), min(1.0, estimate + margin), n)


def _average(values: Floats, weights: Floats) -> float:
    return float((values * weights).sum() / weights.sum())


def _effective_size(weights: Floats) -> float:
    """Return how many equally weighted statements would be as precise (Kish's formula)."""
    return float(weights.sum() ** 2 / (weights**2).sum())
