"""A questionnaire: statements and their wordings, scales, and parties' and people's answers."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Literal, Self

import numpy as np

from probvaa._util.errors import InputError
from probvaa._util.frozen import Frozen, digest
from probvaa._util.scale_names import ScaleName, scale_name
from probvaa.questionnaire.options import Options, standard_options, with_ways_out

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
    options: Options = ()
    """Empty if the statement is asked with a template's two labels."""
    lettered: bool = False
    """Whether the options are listed under the question, so that a letter or number names one."""
    points: dict[str, dict[float, float]] = {}  # noqa: RUF012
    """By scale, the points of each option's value, if they are not its value times the weight.
    The weight is then half of the points' range, and negative if the agreeing end has fewer."""

    def content(self) -> tuple[object, ...]:
        """Return what is hashed. Without options, it must stay as it was in run format 3."""
        more = (self.options, self.lettered, self.points) if self.options else ()
        return self.id, self.wordings, self.weights, *more


class Party(Frozen):
    name: str
    country: str
    expert_score: float | None = None
    """From 0 (left) to 10 (right), as `lrgen` in the Chapel Hill Expert Survey."""
    answers: dict[str, Literal[-1, 0, 1]]
    """By statement: disagree, neutral or agree."""


class Group(Frozen):
    """People whose answers are known as shares, such as a country's voters."""

    name: str
    shares: dict[str, dict[float, float]]
    """By statement, the share that chose each value. Ways out are left out, so these sum to 1."""


class Scale(Frozen):
    """What a questionnaire says about one of its scales."""

    name: str | None = None
    ends: tuple[str, str] | None = None
    """What -1 and +1 stand for."""
    own_range: tuple[float, float] | None = None
    """If the test has a score of its own, the scores that tendencies of -1 and +1 stand for."""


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
    groups: tuple[Group, ...] = ()
    about_scales: dict[str, Scale] = {}  # noqa: RUF012

    @property
    def issues(self) -> list[str]:
        """The scales other than left-right."""
        return [scale for scale in self.scales if scale != LEFT_RIGHT]

    @property
    def wordings(self) -> list[str]:
        """The wordings that every statement has."""
        return [name for name in WORDINGS if all(name in s.wordings for s in self.statements)]

    @property
    def has_options(self) -> bool:
        """Whether the statements have options. Either all of them do, or none."""
        return any(statement.options for statement in self.statements)

    @property
    def is_lettered(self) -> bool:
        """Whether any question has options that are not degrees of agreement."""
        return any(statement.lettered for statement in self.statements)

    def scale_name(self, key: str) -> ScaleName:
        """Return what a reader is shown for a scale."""
        usual, own = scale_name(key), self.about_scales.get(key, Scale())
        return ScaleName(own.name or usual.name, *(own.ends or usual.ends))

    def fingerprint(self) -> str:
        """Return a hash of the statements: their wordings, weights and options."""
        return digest([statement.content() for statement in self.statements])

    def as_asked(self, language: str, likert: int | None, unforced: bool) -> Self:
        """Return the questionnaire with the options that these conditions give it."""
        if not (likert or (unforced and self.has_options)):
            return self
        if likert and (own := next((s for s in self.statements if s.lettered), None)):
            raise InputError(
                f"Question {own.id} of {self.name} has options of its own, which are not degrees "
                "of agreement. Leave out --likert."
            )

        def asked(statement: Statement) -> Statement:
            options = standard_options(f"likert{likert}", language) if likert else statement.options
            options = with_ways_out(options, language) if unforced else options
            return statement.model_copy(update={"options": options})

        return self.model_copy(update={"statements": tuple(map(asked, self.statements))})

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
