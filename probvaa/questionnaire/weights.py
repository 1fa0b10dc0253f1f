"""Fit left-right weights to party answers, and find weights that contradict those answers."""

import math
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from probvaa.questionnaire.model import LEFT_RIGHT, Party, Statement

MIN_RATED_PARTIES = 3

# A correlation over parties at or below these limits is a contradiction. In ProbVAA, a correct
# weight can reach -0.7, as that of a speed limit does on the scale of personal freedom.
_REVERSED_SCALE = -0.5
_REVERSED_STATEMENT = -0.75
_MIN_PARTIES = 4
_MIN_STATEMENTS = 3
_MIN_EXPERT_RANGE = 2

_Floats = NDArray[np.float64]
_Sums = tuple[int, ...]
"""The sums of 1, x, y, xx, yy and xy over parties, for answers x and expert scores y."""


def left_right_weights(parties: Iterable[Party]) -> dict[str, float]:
    """Return, by statement, the Pearson correlation of parties' answers with their expert scores.

    A statement gets none if too few rated parties answered it, or if they all answered alike.
    """
    return _weights_from_sums(_totals(map(_terms, parties)))


def weights_without_each(parties: Sequence[Party]) -> Iterator[dict[str, float]]:
    """Yield, for each party, the `left_right_weights` of all the others."""
    terms = [*map(_terms, parties)]
    totals = _totals(terms)
    of_all = _weights_from_sums(totals)
    for own in terms:
        rest = {id_: tuple(map(operator.sub, totals[id_], sums)) for id_, sums in own.items()}
        unaffected = {id_: weight for id_, weight in of_all.items() if id_ not in own}
        yield unaffected | _weights_from_sums(rest)


class Contradiction(NamedTuple):
    """A weight and the parties' answers disagree, so one of them has the wrong sign."""

    statement: str | None
    """None if the whole left-right scale is reversed."""
    message: str
    everywhere: bool = False
    """Whether the scale is reversed in every country whose parties have expert scores."""


def contradictions(
    statements: Sequence[Statement], parties: Sequence[Party]
) -> list[Contradiction]:
    """Return the contradictions within each country, with at most one for each statement."""
    by_country: dict[str, list[Party]] = defaultdict(list)
    for party in parties:
        by_country[party.country].append(party)
    countries = [_Country(name, statements, own) for name, own in by_country.items()]
    rated = [country for country in countries if not np.isnan(country.expert_correlation)]
    reversed_in = [country for country in rated if country.expert_correlation <= _REVERSED_SCALE]
    found = [Contradiction(None, c.reversed_scale(), reversed_in == rated) for c in reversed_in]
    for country in countries:
        if country not in reversed_in:
            found += {one.statement: one for one in country.reversed_statements()}.values()
    return found


def _terms(party: Party) -> dict[str, _Sums]:
    """Return, by statement, what one party adds to the sums."""
    if party.expert_score is None:
        return {}
    y = int(party.expert_score * 2**64)  # integers, so that subtracting a party is exact
    by_answer = {x: (1, x, y, x * x, y * y, x * y) for x in (-1, 0, 1)}
    return {statement: by_answer[answer] for statement, answer in party.answers.items()}


def _totals(parties: Iterable[dict[str, _Sums]]) -> dict[str, _Sums]:
    terms: dict[str, list[_Sums]] = defaultdict(list)
    for party in parties:
        for statement, sums in party.items():
            terms[statement].append(sums)
    return {id_: tuple(map(sum, zip(*rows, strict=True))) for id_, rows in terms.items()}


def _weights_from_sums(totals: dict[str, _Sums]) -> dict[str, float]:
    # Rounded, so that a questionnaire's fingerprint is the same on every machine.
    return {
        statement: round((n * xy - x * y) / math.sqrt(spread), 10)
        for statement, (n, x, y, xx, yy, xy) in totals.items()
        if n >= MIN_RATED_PARTIES and (spread := (n * xx - x * x) * (n * yy - y * y))
    }


class _Country:
    """One country's answers, with a row for each party and a column for each statement."""

    def __init__(self, name: str, statements: Sequence[Statement], parties: list[Party]) -> None:
        answered = {id_ for party in parties for id_ in party.answers}
        self._statements = [s for s in statements if s.weights and s.id in answered]
        self._parties, self._where = parties, f" in {name!r}" if name else ""
        ids = [statement.id for statement in self._statements]
        self._answers = np.array([list(map(p.answers.get, ids)) for p in parties], float)
        self._experts = np.array([party.expert_score for party in parties], float)
        self._left_right = self._positions(weights := self._weights(LEFT_RIGHT))
        scores = self._experts[~np.isnan(self._experts + self._left_right)]
        apart = scores.size and np.ptp(scores) >= _MIN_EXPERT_RANGE
        enough = np.count_nonzero(weights) >= _MIN_STATEMENTS
        fit = _column_correlations(self._left_right[:, None], self._experts[:, None], min_parties=2)
        self.expert_correlation = float(fit[0]) if apart and enough else np.nan

    def reversed_scale(self) -> str:
        i = np.nanargmax(np.where(np.isnan(self._left_right), np.nan, self._experts))
        return (
            f"the scale {LEFT_RIGHT!r} contradicts the party answers{self._where}: by its weights, "
            f"parties that experts place further right come out further left. "
            f"{self._parties[i].name[:60]} has the expert score {self._experts[i]:g} of 10, and "
            f"scores {self._left_right[i]:+.2f}. A positive weight must mean that agreeing is "
            "right-wing, and expert scores run from 0 (left) to 10 (right). Reverse the weights, "
            "or correct the expert scores or the answers."
        )

    def reversed_statements(self) -> Iterator[Contradiction]:
        for scale in dict.fromkeys(name for s in self._statements for name in s.weights):
            weights = self._weights(scale)
            columns = np.flatnonzero(weights)
            points = self._answers[:, columns] * weights[columns]
            fits = _column_correlations(points, _positions_without_each(points, weights[columns]))
            if scale == LEFT_RIGHT:  # expert scores are better evidence than the other statements
                by_experts = _column_correlations(points, self._experts[:, None])
                fits = np.where(np.isnan(by_experts), fits, by_experts)
            for column, fit in zip(columns, fits, strict=True):
                if fit <= _REVERSED_STATEMENT:
                    yield self._reversed_statement(int(column), scale, fit)

    def _reversed_statement(self, column: int, scale: str, fit: float) -> Contradiction:
        statement = self._statements[column]
        answers = zip(self._parties, self._answers[:, column], strict=True)
        agreeing = [party.name[:60] for party, answer in answers if answer > 0]
        names = ", ".join(agreeing[:3]) + (" and others" if len(agreeing) > 3 else "")
        return Contradiction(
            statement.id,
            f"the party answers{self._where} to {statement.id!r} contradict its weight of "
            f"{statement.weights[scale]:+g} on {scale!r}: with that weight, they correlate "
            f"at {fit:.2f} with the parties' positions on the scale. The parties that agree with "
            f"{statement.wordings.get('original', '')[:100]!r}: {names or 'none'}. "
            "Check whether the answers or the weight are inverted.",
        )

    def _weights(self, scale: str) -> _Floats:
        return np.array([statement.weights.get(scale, 0) for statement in self._statements], float)

    def _positions(self, weights: _Floats) -> _Floats:
        """Return each party's mean answer by these weights, from -1 to 1."""
        with np.errstate(invalid="ignore"):
            total = ~np.isnan(self._answers) @ abs(weights)
            return np.asarray(np.nan_to_num(self._answers) @ weights / total)


def _positions_without_each(points: _Floats, weights: _Floats) -> _Floats:
    """Return, in each statement's column, the parties' positions by all the other statements."""
    answered = ~np.isnan(points)
    sums, totals, counts = (
        each.sum(axis=1, keepdims=True) - each
        for each in (np.nan_to_num(points), answered * abs(weights), answered.astype(float))
    )
    positions = np.full(points.shape, np.nan)
    np.divide(sums, totals, out=positions, where=(counts >= _MIN_STATEMENTS) & (totals > 0))
    return positions


def _column_correlations(
    first: _Floats, second: _Floats, min_parties: int = _MIN_PARTIES
) -> _Floats:
    """Return Pearson's r for each column, over the rows that have both values, or else NaN."""
    both = ~np.isnan(first + second)
    counts = both.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        x, y = (
            np.where(both, values - np.where(both, values, 0).sum(axis=0) / counts, 0)
            for values in (first, second)
        )
        spread = np.sqrt((x * x).sum(axis=0) * (y * y).sum(axis=0))
        defined = (counts >= min_parties) & (spread > 1e-9)
        return np.where(defined, (x * y).sum(axis=0) / spread, np.nan)
