"""Read what a questionnaire says about its scales: their names, ends and own scores."""

import math
from collections.abc import Iterable

from probvaa._util.cells import DECIMAL, composed, listed, normalise
from probvaa._util.errors import InputError
from probvaa._util.tables import Row
from probvaa.questionnaire.draft import Draft
from probvaa.questionnaire.model import LEFT_RIGHT, Scale, Statement
from probvaa.questionnaire.points import SCALE

MAX_NAME_CHARACTERS = 100
_MAX_NUMBER = 1e9
_COLUMNS = ("scale", "name", "low_end", "high_end", "lowest", "highest", "divisor", "offset")


def read_scales(draft: Draft, rows: list[Row]) -> None:
    """Set what the draft says about its scales, and record what is wrong with those rows."""
    if rows and (unread := [name for name in rows[0].cells if name not in _COLUMNS]):
        draft.add_problem(
            "warning",
            f"{rows[0].path}: {listed(unread)} is not read. The columns are {', '.join(_COLUMNS)}.",
        )
    statements = [entry.statement for entry in draft.entries]
    for row in rows:
        with draft.collecting_errors():
            key = normalise(row.text("scale")).removeprefix(SCALE)
            if key not in (*draft.scales, LEFT_RIGHT):  # left-right may come from party answers
                has = listed(draft.scales) or "none"
                raise row.error("scale", f"a scale that {draft.path.name} has: {has}")
            if key in draft.about_scales:
                raise row.error("scale", "each scale in one row")
            name, low, high = (_name(row, column) for column in ("name", "low_end", "high_end"))
            if bool(low) != bool(high):
                raise row.error("high_end" if low else "low_end", "a name for both ends, or none")
            draft.about_scales[key] = Scale(
                name=name or None,
                ends=(low, high) if low else None,
                own_range=_own_range(row, key, statements),
            )


def _name(row: Row, column: str) -> str:
    if len(text := " ".join(row.text(column).split())) > MAX_NAME_CHARACTERS:
        raise row.error(column, f"at most {MAX_NAME_CHARACTERS} characters")
    return composed(text)


def _own_range(row: Row, scale: str, statements: Iterable[Statement]) -> tuple[float, float] | None:
    has_ends = row.text("lowest") or row.text("highest")
    has_formula = row.text("divisor") or row.text("offset")
    if has_ends and has_formula:
        raise InputError(f"{row.place}: give lowest and highest, or divisor and offset. Not both.")
    if has_ends:
        low, high = _number(row, "lowest"), _number(row, "highest")
        if low == high:
            raise row.error("highest", "a score other than the lowest")
        return low, high
    if not has_formula:
        return None
    divisor, offset = _number(row, "divisor", blank=1), _number(row, "offset", blank=0)
    if abs(divisor) < 1 / _MAX_NUMBER:
        raise row.error("divisor", "a number other than 0")
    points = [
        s.points[scale].values() if scale in s.points else (-weight, weight)
        for s in statements
        for weight in [s.weights.get(scale, 0)]
    ]
    low, high = math.fsum(map(min, points)), math.fsum(map(max, points))
    return (low / divisor + offset, high / divisor + offset) if low < high else None


def _number(row: Row, column: str, blank: float = math.nan) -> float:
    # A divisor such as 2.375 is common. A score such as 1,000 must be written as 1000.
    marks = DECIMAL if column in ("divisor", "offset") else {}
    if not abs(number := row.number(column, blank, marks)) < _MAX_NUMBER:
        raise row.error(column, f"a number below {_MAX_NUMBER:,.0f}")
    return number
