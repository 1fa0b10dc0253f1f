"""Numbers as people write them: with a decimal point or comma, and with thousands separated."""

import math
import re
from collections.abc import Iterable, Mapping

Marks = Mapping[str, bool]
"""For "." and ",": True if it is the decimal mark, False if it separates thousands.

A mark that is left out could be either. That matters only for a number such as 1,000 or 1.234.
"""
POINT: Marks = {".": True}
"""For a number that a program wrote, or that was typed in a command."""
DECIMAL: Marks = {".": True, ",": True}
"""For a number that cannot be as large as a thousand."""

_MINUS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}"
    r"(?P<thousands>[.,'\N{RIGHT SINGLE QUOTATION MARK} \xa0\u202f])\d{3}(?:(?P=thousands)\d{3})*"
    r"(?:(?!(?P=thousands))[.,]\d+)?"
)


def number(text: str, marks: Marks = POINT) -> float:
    """Return a cell's finite number. It is NaN if there is none, or if `marks` leaves it open."""
    text = _plain(text)
    if ambiguous := _AMBIGUOUS.fullmatch(text):
        if (mark := ambiguous["mark"]) not in marks:
            return math.nan
        text = text.replace(mark, "." if marks[mark] else "")
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["thousands"], "")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and "_" not in text else math.nan


def is_ambiguous(text: str) -> bool:
    """Return whether a cell's mark could be the decimal mark or separate thousands, as in 1,000."""
    return bool(_AMBIGUOUS.fullmatch(_plain(text)))


def marks_in(column: Iterable[str], whole: bool = False) -> Marks:
    """Return what a column's clear cells show about its marks: 0,5 shows a decimal comma.

    In a column of `whole` numbers, one without decimals shows that the others have none either.
    """
    shown: set[tuple[str, bool]] = set()
    for text in map(_plain, set(column)):
        if math.isnan(number(text, {})):
            continue
        grouped = _GROUPED.fullmatch(text)
        thousands = grouped["thousands"] if grouped else None
        for mark, other in (".,", ",."):
            if mark in text:
                shown |= {(mark, mark != thousands), (other, mark == thousands)}
            elif whole and text.isdigit():
                shown.add((mark, False))
    # Where the cells contradict each other, they show nothing.
    return {mark: decimal for mark, decimal in shown if (mark, not decimal) not in shown}


def _plain(text: str) -> str:
    return text.strip().translate(_MINUS)
