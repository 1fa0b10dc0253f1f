"""Left-right weights from what parties answer and where experts place them."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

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
    return {
        # Rounded, so that a questionnaire's fingerprint is the same on every processor.
        statement: round(float(np.corrcoef(np.transpose(pairs))[0, 1]), 10)
        for statement, pairs in points.items()
        if len(pairs) >= MIN_RATED_PARTIES and np.ptp(pairs, axis=0).all()
    }
