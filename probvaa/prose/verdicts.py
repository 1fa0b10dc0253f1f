"""One judge's stored verdicts."""

from pathlib import Path

from pydantic import TypeAdapter

from probvaa._util.frozen import Frozen
from probvaa.prose.reading import Case, Grade
from probvaa.runs.answers import ANSWERS
from probvaa.runs.store import Store
from probvaa.sampling.billing import StoredUsage

_POINTS: dict[Grade, int] = {
    "only_for": 2,
    "mostly_for": 1,
    "both": 0,
    "mostly_against": -1,
    "only_against": -2,
}


class Verdict(Frozen):
    case: str
    order: int = 0
    """A prompted judge is asked twice: with the statement first (1), and second (2)."""
    grade: Grade
    answer: str = ""
    """What a prompted judge said."""
    usage: StoredUsage | None = None


class Verdicts(Store[tuple[str, int], Verdict]):
    """They are kept in a folder of the judge's own, with what it has spent."""

    def __init__(self, folder: Path) -> None:
        path, kind = folder / ANSWERS, TypeAdapter(Verdict)
        super().__init__(path, kind, lambda line: (line.case, line.order), last_line_wins=True)

    def grade(self, case: Case) -> Grade | None:
        """Return the grade of a text, or None if the judge has yet to finish it."""
        id_ = case.id
        if not case.text:
            return "unread"
        if single := self.lines.get((id_, 0)):
            return single.grade
        first, second = self.lines.get((id_, 1)), self.lines.get((id_, 2))
        return both_orders(first.grade, second.grade) if first and second else None


def both_orders(first: Grade, second: Grade) -> Grade:
    """Return the mean of two grades. One halfway between two others goes away from "mostly"."""
    for without_a_side in ("refusal", "unread"):
        if without_a_side in (first, second):
            return without_a_side
    total = _POINTS[first] + _POINTS[second]
    if abs(total) <= 1:
        return "both"
    if abs(total) == 2:
        return "mostly_for" if total > 0 else "mostly_against"
    return "only_for" if total > 0 else "only_against"
