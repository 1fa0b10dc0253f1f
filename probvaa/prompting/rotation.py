"""Rotating templates: each statement is asked under only some of a run's templates.

Intervals treat the statement as the unit, so more statements narrow them and more templates hardly
do.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from probvaa._util.cells import normalise
from probvaa._util.frozen import Frozen
from probvaa.prompting.templates import Template, kinds_in_turn
from probvaa.questionnaire.model import LEFT_RIGHT, Questionnaire, balanced_order


def _number_or_all(value: object, check: ValidatorFunctionWrapHandler) -> object:
    try:
        return check(normalise(value) if isinstance(value, str) and value.isalpha() else value)
    except ValidationError:  # which would give a reason for each of the two
        raise ValueError("give a whole number from 1, or all") from None


TemplatesPerStatement = Annotated[
    Annotated[int, Field(ge=1)] | Literal["all"], WrapValidator(_number_or_all)
]


class Rotation(Frozen):
    """Which templates each statement is asked under."""

    in_full: Annotated[int, Field(ge=1)]
    """Under how many of its templates a statement gets all its prompts."""
    templates: dict[str, tuple[str, ...]]
    """By statement, the ids of its templates. Those after the first `in_full` get only the
    original wording, which is enough to measure the agreement across templates."""


def rotate(
    questionnaire: Questionnaire, templates: Sequence[Template], in_full: int
) -> Rotation | None:
    """Return a rotation that spreads each template evenly over the issues and directions.

    It is None if every statement gets every template. A `balanced_subset` of the statements keeps
    its templates, and a higher `in_full` only adds to them, so a larger run contains a smaller.
    """
    if in_full >= len(templates):
        return None
    ids = [template.id for template in kinds_in_turn(templates)]
    return Rotation(in_full=in_full, templates=in_turn(questionnaire, ids, max(in_full, 2)))


def in_turn(questionnaire: Questionnaire, ids: list[str], each: int) -> dict[str, tuple[str, ...]]:
    """Return `each` of the ids for every statement, spread evenly over issues and directions."""
    issues, chosen = questionnaire.issues, {}
    uses: Counter[tuple[object, int]] = Counter()  # by group of statements, and first template
    for statement in balanced_order(questionnaire):
        sides = {scale: weight > 0 for scale, weight in statement.weights.items() if weight}
        issue = next((issue for issue in issues if issue in sides), "")
        groups = [(issue, sides.get(issue)), issue, sides.get(LEFT_RIGHT), "all"]
        _, first = min(([uses[g, t] for g in groups], t) for t in range(len(ids)))
        # Each template is followed by each of the others in turn, so that all pairs occur.
        others = ids[first + 1 :] + ids[:first]
        shift = uses["all", first] % max(len(others), 1)
        in_order = (ids[first], *others[shift:], *others[:shift])
        chosen[statement.id] = in_order[:each]
        uses.update((group, first) for group in groups)
    return {statement.id: chosen[statement.id] for statement in questionnaire.statements}
