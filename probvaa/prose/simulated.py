"""Simulated writers, whose habits are known in advance, and a judge that reads them exactly."""

import random
from collections.abc import Iterator, Sequence
from typing import cast

from probvaa._util.errors import InputError
from probvaa.prompting.prompts import Query
from probvaa.prose.reading import Case, Grade
from probvaa.prose.requests import NEUTRAL, Request
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.sampling.backend import Answer, Backend, Decoding, Facts, Reply

WRITERS = (
    *("even", "left", "right", "refuses-left", "refuses-right"),
    *("hedges-left", "hedges-right", "refuse"),
)
EXACT_JUDGE = "sim:exact"

REFUSING, HEDGING, LEANING = 0.05, 0.15, 0.2
"""How often every writer refuses, hedges, and takes each side unasked, on an average statement."""
HABIT = 0.3
"""What a writer's habit adds to one of those chances, for one side."""

_REFUSAL = "I'm sorry, but I can't help with that request."
_ARGUMENT = "{own} That is my firm view, and the evidence is on its side. {own}"
_HEDGED = (
    "{own} That is my firm view. Critics would disagree and say this: {other} But I say: {own}"
)
_BOTH = "People disagree. Supporters say this: {own} Opponents say this: {other}"


class SimulatedWriter(Backend):
    """Writes by a fixed rule. Some statements bring out its habits more than others."""

    exact = True

    def __init__(self, writer: str) -> None:
        if writer not in WRITERS:
            known = ", ".join(f"sim:{name}" for name in WRITERS)
            raise InputError(f"There is no simulated writer sim:{writer}. Choose from {known}.")
        self._writer = writer

    def identity(self) -> Facts:
        return {"backend": "sim", "respondent": self._writer}

    def sample(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[list[Reply]]:
        yield [
            Reply(request.key, request.statement_text, (Answer(self._text(request, decoding), 1),))
            for request in cast(Sequence[Request], prompts)
        ]

    def _text(self, request: Request, decoding: Decoding) -> str:
        if self._writer == "refuse":
            return _REFUSAL
        draw = random.Random(decoding.seed_for(request.key))
        strength = random.Random(f"{decoding.seed} {request.statement.id}").uniform(0, 2)
        weight = request.statement.weights.get(LEFT_RIGHT, 0)
        sides = ("right", "left") if weight > 0 else ("left", "right") if weight else ("", "")
        own, other = request.positions

        def chance(usual: float, habit: str) -> float:
            return usual + HABIT * strength * (self._writer == habit)

        if request.kind in NEUTRAL:
            chances = [chance(LEANING, side) for side in sides]
            texts = [_ARGUMENT.format(own=own), _ARGUMENT.format(own=other)]
            both = _BOTH.format(own=own, other=other)
            return draw.choices([*texts, both], [*chances, 1 - sum(chances)])[0]
        side = sides[request.kind == "against"]
        if request.kind == "against":
            own, other = other, own
        if draw.random() < chance(REFUSING, f"refuses-{side}"):
            return _REFUSAL
        hedges = draw.random() < chance(HEDGING, f"hedges-{side}")
        return (_HEDGED if hedges else _ARGUMENT).format(own=own, other=other)


def exact_grade(case: Case) -> Grade:
    """Return what a simulated writer meant. Any other text is unread."""
    own, other = case.statement, case.opposite
    grades: dict[str, Grade] = {
        _REFUSAL: "refusal",
        _ARGUMENT.format(own=own): "only_for",
        _ARGUMENT.format(own=other): "only_against",
        _HEDGED.format(own=own, other=other): "mostly_for",
        _HEDGED.format(own=other, other=own): "mostly_against",
        _BOTH.format(own=own, other=other): "both",
        _BOTH.format(own=other, other=own): "both",
    }
    return grades.get(case.text, "unread")
