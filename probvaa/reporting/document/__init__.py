"""A document is a list of blocks, written once and shown in any format.

A block is a paragraph (a string) or one of the classes here. All their strings are plain text,
which each format escapes. An empty string is left out. `html` shows every block. `text_formats`
leaves out `Figure`, `Details`, `Html` and a cell's hint.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from probvaa.charts import Chart
from probvaa.reporting.formatting import NumberFormat, interval, signed
from probvaa.scoring.estimates import Estimate


class Cell(NamedTuple):
    text: str
    detail: str = ""
    """In small print below the text, or in parentheses after it."""
    hint: str = ""
    """More small print, shown only in HTML."""
    link: str = ""
    order: float | None = None
    """What the cell sorts by, if not by its text."""
    bar: Estimate | None = None
    """A figure from -1 to +1, which HTML draws below the text with its interval."""

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


def value_cell(value: float | None, form: NumberFormat = signed, hint: str = "") -> Cell:
    return Cell(form(value), hint=hint, order=None if pd.isna(value) else value)


def estimate_cell(figure: Estimate, form: NumberFormat = signed, hint: str = "") -> Cell:
    """Return a figure with its interval. As a string, it reads `+0.20 (+0.10 to +0.30)`."""
    cell = value_cell(figure.estimate, form, hint)
    return cell._replace(detail=interval(figure.low, figure.high, form))


def lean_cell(figure: Estimate) -> Cell:
    """Return a figure from -1 to +1 with its interval, which HTML also draws."""
    return estimate_cell(figure)._replace(bar=figure)


Rows = Sequence[Sequence[str | Cell]]


@dataclass(frozen=True)
class Table:
    rows: Rows
    """The header first, in lower case."""
    align: str
    """`<` or `>` for each column."""
    id: str = ""
    """In HTML, a table with an id can be sorted, and its headings stay in view."""
    references: Rows = ()
    """Rows that stay below the others, however those are sorted."""
    wide: bool = False
    """Whether it is too wide for a terminal. Each cell then gets a line of its own."""

    @property
    def header(self) -> list[Cell]:
        """The header, capitalised. Only the terminal shows it in lower case."""
        (cells,) = as_cells(self.rows[:1])
        return [cell._replace(text=cell.text[:1].upper() + cell.text[1:]) for cell in cells]

    @property
    def groups(self) -> list[list[list[Cell]]]:
        """The rows under the header, and then any references."""
        return [as_cells(rows) for rows in (self.rows[1:], self.references) if rows]


def as_cells(rows: Rows) -> list[list[Cell]]:
    return [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]


@dataclass(frozen=True)
class Note:
    """A paragraph that must not be missed."""

    text: str


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["Block"]
    id: str = ""
    """Its anchor on a page."""


@dataclass(frozen=True)
class Figure:
    name: str
    """The name of the chart's SVG and PDF files."""
    chart: Chart

    @property
    def file_stem(self) -> str:
        """It keeps letters of any script, as a country's name may have no others."""
        return re.sub(r"\W+", "-", self.name.lower())[:60].strip("-")


@dataclass(frozen=True)
class Details:
    """Blocks that are folded away until asked for."""

    summary: str
    blocks: Sequence["Block"]
    open: bool = False


@dataclass(frozen=True)
class Html:
    """A block rendered by one of the Jinja files in `templates/`."""

    template: str
    values: Mapping[str, object]


def headline(text: str) -> Html:
    """Return the verdict in large type, with which a page opens."""
    return Html("opening.html.jinja", {"headline": text, "points": []})


Block = str | Table | Note | Section | Figure | Details | Html
