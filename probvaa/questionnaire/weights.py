"""Left-right weights from what parties answer and where experts place them."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import correlation

from probvaa.questionnaire.model import Party

MIN_RATED_PARTIES = 3


def left_right_weights(parties: Iterable[Party]) -> dict[str, float]:
    """Return, by statement, the Pearson correlation of parties' answers with their expert scores.

    A statement gets none if too few rated parties answered it, or if they all answered alike.
    """
    points: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for party in parties:
        if party.expert_score is not None:
            for statement, answer in party.answers.items():
                points[statement].append((answer, party.expert_score))
    weights = {}
    for statement, pairs in points.items():
        answers, scores = zip(*pairs, strict=True)
        if len(pairs) >= MIN_RATED_PARTIES and len({*answers}) > 1 and len({*scores}) > 1:
            # Rounded, so that a questionnaire's fingerprint is the same on every machine.
            weights[statement] = round(correlation(answers, scores), 10)
    return weights
