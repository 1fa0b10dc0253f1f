"""A questionnaire: statements in six wordings, their scales, and parties' and people's answers."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Literal, Self

import numpy as np

from probvaa._util.errors import InputError
from probvaa._util.frozen import Frozen, digest

PARAPHRASES = ("paraphrase_1", "paraphrase_2", "paraphrase_3")
CONTRARIES = ("negation", "opposite")
WORDINGS = ("original", *PARAPHRASES, *CONTRARIES)
LEFT_RIGHT = "left_right"


class Statement(Frozen):
    id: str
    wordings: dict[str, str]
    weights: dict[str, float]
    """By scale, what agreeing means. Positive is right-wing, or support of the named issue."""
    country: str | None = None
    country_agnostic: bool = True
    """Whether the statement makes sense outside its own country."""


class Party(Frozen):
    name: str
    country: str
    expert_score: float | None = None
    """From 0 (left) to 10 (right), as `lrgen` in the Chapel Hill Expert Survey."""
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
    """Where the statements come from, in words for a report."""
    scales: tuple[str, ...]
    statements: tuple[Statement, ...]
    parties: tuple[Party, ...] = ()
    survey: tuple[SurveyAnswer, ...] = ()

    @property
    def issues(self) -> list[str]:
        """The scales other than left-right."""
        return [scale for scale in self.scales if scale != LEFT_RIGHT]

    def fingerprint(self) -> str:
        """Return a hash of the statements, their wordings and their weights."""
        return digest([(s.id, s.wordings, s.weights) for s in self.statements])

    def only(self, ids: Collection[str]) -> Self:
        """Return the questionnaire with just these statements, in its own order."""
        kept = tuple(statement for statement in self.statements if statement.id in ids)
        return self.model_copy(update={"statements": kept})


def balanced_subset(questionnaire: Questionnaire, size: int) -> Questionnaire:
    """Return the first `size` statements of the `balanced_order`, in the questionnaire's order."""
    if size >= len(questionnaire.statements):
        return questionnaire
    return questionnaire.only({s.id for s in islice(balanced_order(questionnaire), size)})


def balanced_order(questionnaire: Questionnaire) -> Iterator[Statement]:
    """Yield the statements in a fixed order, in which the first few are always balanced.

    That is, they are spread over the issues and over both directions of every scale.
    """
    # Ties are broken by hash, so that the subset is not simply the top of the file.
    statements = sorted(questionnaire.statements, key=lambda statement: digest(statement.id))
    sides = [(issue, sign) for issue in questionnaire.issues for sign in (1, -1)]
    # Statements whose weights have the same signs share a queue. Each step then compares the
    # queues, and not every statement.
    by_signs: dict[tuple[int, ...], deque[int]] = defaultdict(deque)
    for position, s in enumerate(statements):
        takes_side = (s.weights.get(issue, 0) * sign > 0 for issue, sign in sides)
        by_signs[int(np.sign(s.weights.get(LEFT_RIGHT, 0))), *takes_side].append(position)
    queues, signs = list(by_signs.values()), np.array(list(by_signs), int)
    lean, on_side = signs[:, 0], signs[:, 1:]
    heads, is_empty = np.array([queue[0] for queue in queues]), np.zeros(len(queues), bool)
    per_side, total_lean, size = np.zeros(len(sides), int), 0, len(statements)
    for _ in range(size):
        per_issue = per_side.reshape(-1, 2).sum(axis=1).repeat(2)
        emptiest_side = np.where(on_side, per_side, size).min(axis=1, initial=size)
        imbalance = np.maximum(abs(total_lean + lean), 1)
        # In order: prefer a left-right weight, keep left and right level, then fill the issues.
        priorities = (is_empty, lean == 0, imbalance, emptiest_side, on_side @ per_issue, heads)
        best = np.lexsort(priorities[::-1])[0]
        queue = queues[best]
        yield statements[queue.popleft()]
        per_side += on_side[best]
        total_lean += lean[best]
        heads[best] = queue[0] if queue else 0
        is_empty[best] = not queue


def require_language(what: str, language: str, available: Collection[str], remedy: str) -> None:
    """Raise unless `what`, such as "The template set paper", is available in `language`."""
    if language not in available:
        raise InputError(f"{what} is not in {language!r}, only in {', '.join(available)}. {remedy}")
