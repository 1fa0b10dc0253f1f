"""What a questionnaire is: statements in six wordings, their scales, and who else answered."""

from collections.abc import Collection
from typing import Literal, Self

from probvaa.errors import InputError
from probvaa.frozen import Frozen, digest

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
