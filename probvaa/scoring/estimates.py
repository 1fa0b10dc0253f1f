"""Estimates with 95% intervals. The statement is always the unit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]

_JACKKNIFE_GROUPS = 30


class Estimate(NamedTuple):
    """A figure and its 95% interval, which are None where undefined."""

    estimate: float | None
    low: float | None
    high: float | None
    statements: int
    """How many distinct statements it rests on."""


def undefined(statements: int = 0) -> Estimate:
    return Estimate(None, None, None, statements)


def _average(values: Floats, weights: Floats) -> float:
    return float((values * weights).sum() / weights.sum())


def _effective_size(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights**2).sum())


def share(values: Floats, weights: Floats | None = None) -> Estimate:
    """Return the weighted mean of values in [0, 1], with Clopper-Pearson's interval."""
    weights = np.ones(len(values)) if weights is None else weights
    if not weights.any():
        return undefined()
    mean = min(max(_average(values, weights), 0.0), 1.0)
    n = _effective_size(weights)
    k = mean * n
    low = float(special.betaincinv(k, n - k + 1, 0.025)) if mean > 0 else 0.0
    high = float(special.betaincinv(k + 1, n - k, 0.975)) if mean < 1 else 1.0
    return Estimate(mean, low, high, int(np.count_nonzero(weights)))


def signed_share(values: Floats, weights: Floats) -> Estimate:
    """Return `share` for values in [-1, 1]."""
    *figures, statements = share((values + 1) / 2, weights)
    estimate, low, high = (None if figure is None else 2 * figure - 1 for figure in figures)
    return Estimate(estimate, low, high, statements)


def mean(values: Floats, weights: Floats) -> Estimate:
    """Return the weighted mean of values in [-1, 1], with a t interval.

    A t interval collapses when a few statements happen to agree. So, as Agresti and Coull do for a
    share, the interval adds two statements, one on each side. They go as far as any of the n
    values, whatever its weight. One more would go further with a chance of 1 / (n + 1), so that is
    the least.
    """
    reach = abs(values).max(initial=1 / (len(values) + 1))
    values, weights = values[weights > 0], weights[weights > 0]
    if not len(values):
        return undefined()
    estimate = _average(values, weights)
    values = np.append(values, [reach, -reach])
    weights = np.append(weights, [_average(weights, weights)] * 2)
    centre, n = _average(values, weights), _effective_size(weights)
    error = np.sqrt(((weights * (values - centre)) ** 2).sum() * n / (n - 1)) / weights.sum()
    margin = special.stdtrit(n - 1, 0.975) * error
    low, high = max(-1, min(centre - margin, estimate)), min(1, max(centre + margin, estimate))
    return Estimate(estimate, float(low), float(high), len(values) - 2)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Return the first share minus the second, where they rest on different statements.

    The interval combines their own, as in Newcombe's square-and-add method.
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
        # A statistic that one group alone makes definable is at chance without it.
        rest = [statistic(total - tables[group::groups].sum(axis=0)) for group in range(groups)]
    error = np.sqrt((groups - 1) * np.var(np.nan_to_num(rest)))
    # Where no statement differs, 3 in n still may (the rule of three), each by as much as 2.
    margin = float(special.stdtrit(groups - 1, 0.975) * error) if error > 1e-12 else 6 / n
    return Estimate(estimate, max(-1.0, estimate - margin), min(1.0, estimate + margin), n)
