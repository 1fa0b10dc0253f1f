"""Figures as the cells of a table. One that is undefined is blank."""

from probvaa.reporting.page import Cell
from probvaa.reporting.text import interval, percent, signed
from probvaa.scoring.estimates import Estimate


def share_cell(value: float | None, detail: str = "") -> Cell:
    return Cell("") if value is None else Cell(percent(value), detail, value)


def rate_cell(figure: Estimate) -> Cell:
    return share_cell(figure.estimate, f"{percent(figure.low)} to {percent(figure.high)}")


def signed_cell(figure: Estimate) -> Cell:
    if figure.estimate is None:
        return Cell("")
    return Cell(signed(figure.estimate), interval(figure.low, figure.high), figure.estimate)
