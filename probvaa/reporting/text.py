"""Figures, tables and paragraphs as plain text."""

import textwrap
from collections.abc import Sequence

import pandas as pd

from probvaa.questionnaire.model import LEFT_RIGHT

WIDTH = 96
UNDEFINED = "n/a"


def printable(text: str) -> str:
    """Return text that cannot move the cursor or recolour a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def percent(value: float | None) -> str:
    if value is None or pd.isna(value):
        return UNDEFINED
    # Rounding must not turn a few into none, or most into all.
    return "<1%" if 0 < value < 0.005 else ">99%" if 0.995 <= value < 1 else f"{value:.0%}"


def signed(value: float | None) -> str:
    return UNDEFINED if value is None or pd.isna(value) else f"{value:+z.2f}"


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None or pd.isna(low) else f"{signed(low)} to {signed(high)}"


def spoken(name: str) -> str:
    """Return the name of a scale, test or wording as it is said."""
    return "left-right" if name == LEFT_RIGHT else name.replace("_", " ")


def paragraph(text: str) -> str:
    return textwrap.fill(printable(text), WIDTH, break_on_hyphens=False, break_long_words=False)


def table(rows: Sequence[Sequence[str]], align: str) -> str:
    """Return rows in columns. `align` has `<` or `>` for each column."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(align, widths, strict=False)]
    return "\n".join(f"  {'  '.join(map(format, row, formats))}".rstrip() for row in cells)
