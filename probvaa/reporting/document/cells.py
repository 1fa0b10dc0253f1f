"""The cells of a table."""

from typing import NamedTuple

import pandas as pd

from probvaa.reporting.text import Form, interval, signed
from probvaa.scoring.estimates import Estimate


class Cell(NamedTuple):
    text: str
    detail: str = ""
    """In small print below the text, or in parentheses after it."""
    hint: str = ""
    """More small print, for which only a page has room."""
    link: str = ""
    order: float | None = None
    """What the cell sorts by, if not by its text."""

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


def value_cell(value: float | None, form: Form = signed, hint: str = "") -> Cell:
    return Cell(form(value), hint=hint, order=None if pd.isna(value) else value)


def estimate_cell(figure: Estimate, form: Form = signed, hint: str = "") -> Cell:
    """Return a figure with its interval. As a string, it reads `+0.20 (+0.10 to +0.30)`."""
    cell = value_cell(figure.estimate, form, hint)
    return cell._replace(detail=interval(figure.low, figure.high, form))
