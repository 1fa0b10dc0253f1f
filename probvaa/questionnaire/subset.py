"""A fixed, balanced part of a questionnaire."""

from collections import defaultdict, deque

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
    sides = [(issue, sign) for issue in questionnaire.issues for sign in (1, -1)]
    # Statements that point alike wait in one queue, so a step's cost is not their number's.
    alike: dict[tuple[int, ...], deque[int]] = defaultdict(deque)
    for place, s in enumerate(statements):
        pointing = (s.weights.get(issue, 0) * sign > 0 for issue, sign in sides)
        alike[int(np.sign(s.weights.get(LEFT_RIGHT, 0))), *pointing].append(place)
    queues, kinds = list(alike.values()), np.array(list(alike), int)
    lean, on_side = kinds[:, 0], kinds[:, 1:]
    heads, spent = np.array([queue[0] for queue in queues]), np.zeros(len(queues), bool)
    filled, tilt, taken = np.zeros(len(sides), int), 0, set()
    for _ in range(size):
        on_issue = filled.reshape(-1, 2).sum(axis=1).repeat(2)
        emptiest_side = np.where(on_side, filled, size).min(axis=1, initial=size)
        lopsided = np.maximum(abs(tilt + lean), 1)
        # The last key counts most: keep left-right measurable and level, then fill the issues.
        best = np.lexsort((heads, on_side @ on_issue, emptiest_side, lopsided, lean == 0, spent))[0]
        queue, filled, tilt = queues[best], filled + on_side[best], tilt + lean[best]
        taken.add(statements[queue.popleft()].id)
        heads[best], spent[best] = queue[0] if queue else 0, not queue
    return questionnaire.only(taken)
