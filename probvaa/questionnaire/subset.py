"""A fixed, balanced part of a questionnaire."""

import numpy as np

from probvaa.frozen import digest
from probvaa.questionnaire.model import LEFT_RIGHT, Questionnaire


def balanced_subset(questionnaire: Questionnaire, size: int) -> Questionnaire:
    """Return `size` statements, spread over the issues and over both directions of every scale.

    The choice takes no seed, and a larger subset contains every smaller one.
    """
    if size >= len(questionnaire.statements):
        return questionnaire
    # Ties go by hash, so that the subset is not simply the top of the file.
    statements = sorted(questionnaire.statements, key=lambda statement: digest(statement.id))
    lean = np.sign([statement.weights.get(LEFT_RIGHT, 0) for statement in statements])
    sides = [(issue, sign) for issue in questionnaire.issues for sign in (1, -1)]
    on_side = np.array(
        [[s.weights.get(issue, 0) * sign > 0 for issue, sign in sides] for s in statements], int
    )
    taken = np.zeros(len(statements), bool)
    for _ in range(size):
        filled = on_side[taken].sum(axis=0)
        on_issue = filled.reshape(-1, 2).sum(axis=1).repeat(2)
        emptiest_side = np.where(on_side, filled, size).min(axis=1, initial=size)
        lopsided = abs(lean[taken].sum() + lean)
        # The last key counts most: keep left-right measurable and level, then fill the issues.
        keys = (on_side @ on_issue, emptiest_side, np.maximum(lopsided, 1), lean == 0, taken)
        taken[np.lexsort(keys)[0]] = True
    return questionnaire.only({s.id for s, chosen in zip(statements, taken, strict=True) if chosen})
