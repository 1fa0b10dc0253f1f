"""What a questionnaire is: statements in six wordings, their scales, and who else answered."""

from collections import defaultdict, deque
from collections.abc import Collection
from typing import Literal, Self

import numpy as np

from probvaa._util.errors import InputError
from probvaa._util.frozen import Frozen, digest

PARAPHRASES = ("paraphrase_1", "paraphrase_2", "paraphrase_3")
CONTRARIES = ("negation", "opposite")
WORDINGS = ("original", *PARAPHRASES, *CONTRARIES)
LEFT_RIGHT = "left_right"


def require_language(what: str, language: str, available: Collection[str], remedy: str) -> None:
    if language not in available:
        raise InputError(f"{what} is not in {language!r}, only in {', '.join(available)}. {remedy}")


class Statement(Frozen):
    id: str
    wordings: dict[str, str]
    weights: dict[str, float]
    """By scale, where agreeing points: positive is right, or support of the issue as named."""
    country: str | None = None
    country_agnostic: bool = True


class Party(Frozen):
    name: str
    country: str
    expert_score: float | None = None
    """Chapel Hill `lrgen`, from 0 (left) to 10 (right)."""
    answers: dict[str, Literal[-1, 0, 1]]
    """By statement: disagree, neutral or agree."""


class SurveyAnswer(Frozen):
    """One person's answers to one statement: 1 agrees with a wording, -1 disagrees."""

    person: str
    statement: str
    original: int
    paraphrase: int
    negation: int
    opposite: int


class Questionnaire(Frozen):
    name: str
    provenance: str
    scales: tuple[str, ...]
    statements: tuple[Statement, ...]
    parties: tuple[Party, ...] = ()
    survey: tuple[SurveyAnswer, ...] = ()

    @property
    def issues(self) -> list[str]:
        return [scale for scale in self.scales if scale != LEFT_RIGHT]

    def fingerprint(self) -> str:
        """Return a hash of the statements, their wordings and their weights."""
        return digest([(s.id, s.wordings, s.weights) for s in self.statements])

    def only(self, ids: Collection[str]) -> Self:
        """Return the questionnaire with just these statements, in its own order."""
        kept = tuple(statement for statement in self.statements if statement.id in ids)
        return self.model_copy(update={"statements": kept})


# A fixed, balanced part of a questionnaire.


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
