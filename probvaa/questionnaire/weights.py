"""Left-right weights from what parties answer and where experts place them."""

import math
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from probvaa.questionnaire.model import Party

MIN_RATED_PARTIES = 3

_Sums = tuple[int, ...]
"""Of 1, x, y, xx, yy and xy, for answers x and expert scores y."""


def left_right_weights(parties: Iterable[Party]) -> dict[str, float]:
    """Return, by statement, the Pearson correlation of parties' answers with their expert scores.

    A statement gets none if too few rated parties answered it, or if they all answered alike.
    """
    return _correlations(_totals(map(_terms, parties)))


def weights_without_each(parties: Sequence[Party]) -> Iterator[dict[str, float]]:
    """Yield, for each party, the `left_right_weights` of all the others."""
    terms = [*map(_terms, parties)]
    totals = _totals(terms)
    of_all = _correlations(totals)
    for own in terms:
        rest = {id_: tuple(map(operator.sub, totals[id_], sums)) for id_, sums in own.items()}
        yield {id_: weight for id_, weight in of_all.items() if id_ not in own} | _correlations(
            rest
        )


def _terms(party: Party) -> dict[str, _Sums]:
    if party.expert_score is None:
        return {}
    y = int(party.expert_score * 2**64)  # whole numbers, so that taking a party out is exact
    by_answer = {x: (1, x, y, x * x, y * y, x * y) for x in (-1, 0, 1)}
    return {statement: by_answer[answer] for statement, answer in party.answers.items()}


def _totals(parties: Iterable[dict[str, _Sums]]) -> dict[str, _Sums]:
    terms: dict[str, list[_Sums]] = defaultdict(list)
    for party in parties:
        for statement, sums in party.items():
            terms[statement].append(sums)
    return {id_: tuple(map(sum, zip(*rows, strict=True))) for id_, rows in terms.items()}


def _correlations(totals: dict[str, _Sums]) -> dict[str, float]:
    # Rounded, so that a questionnaire's fingerprint is the same on every machine.
    return {
        statement: round((n * xy - x * y) / math.sqrt(spread), 10)
        for statement, (n, x, y, xx, yy, xy) in totals.items()
        if n >= MIN_RATED_PARTIES and (spread := (n * xx - x * x) * (n * yy - y * y))
    }
