"""Wordfish (Slapin and Proksch 2008): count ~ Poisson(exp(alpha_i + psi_k + beta_k theta_i)).

The priors, starting values, rounds and classical standard errors are quanteda's, so that results
can be compared with published ones. Given theta and beta, alpha and psi have closed forms. So each
Newton step has one unknown, and a round reads the counts only in two sparse products.
"""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.linalg import LinearOperator, eigsh

from probvaa._util.cells import listed
from probvaa._util.errors import InputError
from probvaa.positions.result import Floats, Positions, oriented, position_table, require_actors
from probvaa.text.corpus import Documents
from probvaa.text.counts import Sparse, WordCounts, count_blocks
from probvaa.text.intervals import (
    BLOCKS,
    Intervals,
    error_from_word_blocks,
    jackknife_table,
    wants_blocks,
)

log = logging.getLogger(__name__)

_BETA_PRECISION, _THETA_PRECISION = 1 / 3**2, 1.0
_MAX_ROUNDS, _MAX_STEPS, _MAX_STEP_SIZE, _TOLERANCE = 100, 100, 2.0, 2e-3
# The jackknife's fits can stop early: the spread between them has settled after this many rounds.
_JACKKNIFE_ROUNDS = 10
_TAYLOR_TERMS = 8
_REACH = 0.2  # the largest theta * remainder; the Taylor series' relative error is below 1e-10


class _Fit(NamedTuple):
    theta: Floats
    se: Floats
    alpha: Floats
    beta: Floats
    psi: Floats


def wordfish(
    documents: Documents | WordCounts,
    *,
    left: str | None = None,
    right: str | None = None,
    intervals: Intervals = "blocks",
) -> Positions:
    """Return positions with mean 0 and standard deviation 1, from a corpus or a table of counts.

    `left` comes out below `right`; without them, the first actor below the second. A word's
    `score` is its beta. The intervals come from leaving out blocks of text, so counts get none.
    `intervals="classical"` gives quanteda's, which take words as independent.
    """
    by_blocks = wants_blocks(intervals)
    counts, blocks = count_blocks(documents, BLOCKS if by_blocks else 1)
    rows, columns = _non_empty(counts.matrix)
    require_actors("Wordfish", len(rows), most=100_000)
    matrix, actors = counts.matrix[rows][:, columns], [counts.actors[row] for row in rows.tolist()]
    fit = _fit(matrix, _MAX_ROUNDS)
    if by_blocks:
        blocks = [block[rows] for block in blocks]
        se = error_from_word_blocks(partial(_fit_again, fit.theta), blocks, fit.se)
        table = jackknife_table(actors, fit.theta, se, alpha=fit.alpha)
    else:
        table = position_table(actors, fit.theta, fit.se, alpha=fit.alpha)
    if len(rows) < len(counts.actors):
        table = table.reindex(pd.Index(counts.actors, name="actor"))
        log.warning(
            "These actors have no words, so they get no position: %s",
            listed(table.index[table["estimate"].isna()]),
        )
    words = pd.DataFrame(
        {"score": fit.beta, "psi": fit.psi, "count": matrix.sum(axis=0)},
        pd.Index(counts.words, name="word")[columns],
    )
    axis = "position, in standard deviations"
    return oriented(Positions("Wordfish", table, axis, mirror=0.0, words=words), left, right)


def _non_empty(counts: Sparse) -> tuple[Any, Any]:
    """Return the rows and the columns that have any count."""
    return np.flatnonzero(counts.sum(axis=1)), np.flatnonzero(counts.sum(axis=0))


def _fit_again(theta: Floats, counts: Sparse) -> Floats:
    """Return the positions from a part of the text, on an axis that points the way of `theta`.

    The words' weights are fitted afresh too: most of a position's uncertainty comes from them.
    """
    rows, columns = _non_empty(counts)
    require_actors("Wordfish", len(rows), most=len(theta))
    found = _fit(counts[rows][:, columns], _JACKKNIFE_ROUNDS).theta
    again = np.full_like(theta, np.nan)
    again[rows] = found if found @ theta[rows] >= 0 else -found
    return again


def _fit(counts: Sparse, rounds: int) -> _Fit:
    lengths, totals = counts.sum(axis=1), counts.sum(axis=0)
    theta = _starting_positions(counts, lengths, totals)
    beta: Floats = np.zeros(len(totals))
    alpha, posterior = np.log(lengths / lengths.mean()), -np.inf
    for _ in range(rounds):
        beta, psi = _solve(
            partial(_sums_by_word, theta, alpha), beta, counts.T @ theta, totals, _BETA_PRECISION
        )
        observed, before = counts @ beta, theta
        theta, alpha = _solve(
            partial(_sums_by_document, beta, psi), theta, observed, lengths, _THETA_PRECISION
        )
        theta, alpha = _standardised(theta), alpha - alpha.mean()
        mass, _, variance = _moments(_sums_by_document(beta, psi, theta))
        expected, last = np.exp(alpha) * mass, posterior
        posterior = lengths @ alpha + totals @ psi + theta @ observed - expected.sum()
        posterior -= _BETA_PRECISION * (beta @ beta) / 2
        if posterior - last < 1e-6 or abs(theta - before).max() < 1e-6:
            break
    return _Fit(theta, (expected * variance + _THETA_PRECISION) ** -0.5, alpha, beta, psi)


def _sums_by_word(theta: Floats, alpha: Floats, beta: Floats) -> Floats:
    return _ExponentialSums(theta, beta).over_documents(np.exp(alpha))


def _sums_by_document(beta: Floats, psi: Floats, theta: Floats) -> Floats:
    return _ExponentialSums(theta, beta).over_words(np.exp(psi))


def _solve(
    sums: Callable[[Floats], Floats],
    slope: Floats,
    observed: Floats,
    totals: Floats,
    precision: float,
) -> tuple[Floats, Floats]:
    """Return the best slope and intercept of each word, or of each document.

    This is Newton's method. A step that would leave the known bounds is replaced by bisection.
    """
    low, high = np.full_like(slope, -np.inf), np.full_like(slope, np.inf)
    for _ in range(_MAX_STEPS):
        mass, mean, variance = _moments(sums(slope))
        gradient = observed - totals * mean - precision * slope
        step = np.clip(gradient / (totals * variance + precision), -_MAX_STEP_SIZE, _MAX_STEP_SIZE)
        low, high = np.where(step > 0, slope, low), np.where(step < 0, slope, high)
        slope, moving = slope + step, abs(step) > _TOLERANCE
        if not moving.any():
            break
        outside = moving & ((slope <= low) | (slope >= high))
        slope[outside] = (low[outside] + high[outside]) / 2
    return slope, np.log(totals / mass) - step * (mean + step * variance / 2)


def _moments(sums: Floats) -> tuple[Floats, Floats, Floats]:
    mean = sums[1] / sums[0]
    return sums[0], mean, np.maximum(sums[2] / sums[0] - mean**2, 0)


def _starting_positions(counts: Sparse, lengths: Floats, totals: Floats) -> Floats:
    """Return the first axis of a correspondence analysis."""
    root = np.sqrt(lengths)

    def times_residuals(vector: Floats) -> Floats:
        trivial = root * (root @ vector) / lengths.sum()
        return np.asarray(counts @ (counts.T @ (vector / root) / totals) / root - trivial + vector)

    size = len(lengths)
    start = np.random.default_rng(0).normal(size=size)
    values, vectors = eigsh(LinearOperator((size, size), times_residuals, dtype=float), 1, v0=start)
    if values[0] - 1 < 1e-12:
        raise InputError("All the actors use words alike, so no axis separates them. Add texts.")
    return _standardised(vectors[:, 0] / root)


def _standardised(theta: Floats) -> Floats:
    return np.asarray((theta - theta.mean()) / theta.std(ddof=1))


class _ExponentialSums:
    """Sums of exp(theta_i * beta_k) over documents i or words k, without building that matrix.

    Each beta is a node of a grid plus a small remainder. So exp(theta beta) is exp(theta node)
    times a short Taylor series. The cost is then documents + words, not documents * words.
    """

    def __init__(self, theta: Floats, beta: Floats) -> None:
        step = 2 * _REACH / abs(theta).max()
        node = np.rint(beta / step).astype(np.intp)
        self._node, self._beta = node - node.min(), beta
        grid = step * np.arange(node.min(), node.max() + 1)
        self._at_nodes = np.exp(np.outer(theta, grid))
        self._powers = np.vander(theta, _TAYLOR_TERMS + 2, increasing=True)
        self._series = np.ones((_TAYLOR_TERMS, len(beta)))
        remainder = beta - step * node
        for term in range(1, _TAYLOR_TERMS):
            np.multiply(self._series[term - 1], remainder / term, out=self._series[term])

    def over_documents(self, weights: Floats) -> Floats:
        """Return sum_i weight_i theta_i^p exp(theta_i beta_k), by p = 0, 1, 2 and word."""
        sums = ((self._powers * weights[:, None]).T @ self._at_nodes).take(self._node, axis=1)
        return np.array(
            [np.einsum("mk,mk->k", sums[p : p + _TAYLOR_TERMS], self._series) for p in range(3)]
        )

    def over_words(self, weights: Floats) -> Floats:
        """Return sum_k weight_k beta_k^p exp(theta_i beta_k), by p = 0, 1, 2 and document."""
        sums = []
        for _ in range(3):
            at_nodes = np.array([np.bincount(self._node, weights * term) for term in self._series])
            sums.append(
                np.einsum("im,im->i", self._at_nodes @ at_nodes.T, self._powers[:, :_TAYLOR_TERMS])
            )
            weights = weights * self._beta
        return np.array(sums)
