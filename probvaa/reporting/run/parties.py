"""A run's agreement with parties and blocs, as tables and sentences."""

from typing import Any

import pandas as pd

from probvaa.reporting.document import Block, Cell, Table, estimate_cell, value_cell
from probvaa.reporting.exports import records
from probvaa.reporting.run import explanations
from probvaa.reporting.text import counted, percent, shortened, signed
from probvaa.scoring.estimates import Estimate
from probvaa.scoring.result import Result

ALIGNMENT_HEADER = ("same side", "statements", "coin", "yes-sayer", "no-sayer")
_MOST_TIED_NAMED = 20
_LONGEST_NAME = 24  # for a terminal's width


def alignment(row: dict[str, Any]) -> Estimate:
    """Return the share of reliable stances that a row of `parties` or `blocs` agrees with."""
    estimate, low, high = (row[f"alignment_{name}"] for name in ("reliable", "low", "high"))
    return Estimate(estimate, low, high, row["reliable_statements"])


def alignment_cells(row: dict[str, Any]) -> list[Cell]:
    """Return the cells under `ALIGNMENT_HEADER`."""
    own = alignment(row)
    habits = (row[f"alignment_{habit}"] for habit in ("coin", "yes_sayer", "no_sayer"))
    return [
        estimate_cell(own, percent),
        Cell(f"{own.statements:,}", order=own.statements),
        *(value_cell(share, percent) for share in habits),
    ]


def overview(result: Result) -> list[Block]:
    """Return the blocs and each country's nearest party, with what they mean."""
    rows: list[list[str | Cell]] = [
        [
            f"{bloc['bloc']} bloc ({counted(bloc['parties'], 'party', 'parties')})",
            *alignment_cells(bloc),
        ]
        for bloc in records(result.blocs)
    ]
    ties = []
    for country, parties in result.parties[result.parties["nearest"]].groupby("country"):
        first, *others = records(parties)
        where = f" ({country})" * bool(country)
        if others:
            name = Cell(f"nearest{where}: {len(parties)} tied")
            ties.append(f"Tied{where}: {_names(parties)}.")
        else:
            short = shortened(first["party"], _LONGEST_NAME - len(where))
            name = Cell(f"nearest{where}: {short}", hint=first["party"] * (short != first["party"]))
        rows.append([name, *alignment_cells(first)])
    none = "" if result.parties["nearest"].any() else " Here no party can be named."
    return [
        explanations.ALIGNMENT,
        Table([["", *ALIGNMENT_HEADER], *rows], "<>>>>>") if rows else "",
        " ".join([explanations.NEAREST + none, *ties]),
    ]


def nearest_sentence(result: Result, country: str) -> str:
    """Return which of a country's parties is nearest to the model, or that none can be named."""
    parties = result.parties[(result.parties["country"] == country) & result.parties["nearest"]]
    if parties.empty:
        return "It agrees with no party by more than luck, a yes-sayer or a no-sayer would."
    own = alignment(records(parties)[0])
    return (
        f"It is {'equally near' if len(parties) > 1 else 'nearest'} to {_names(parties)}: the same "
        f"side in {estimate_cell(own, percent)} of cases, on {own.statements} statements."
    )


def bloc_anchors(result: Result) -> str:
    """Return the blocs' own left-right scores in a sentence, or nothing without any."""
    blocs = records(result.blocs.dropna(subset="left_right"))
    scores = ", ".join(f"{bloc['bloc']} {signed(bloc['left_right'])}" for bloc in blocs)
    return f"Real parties average: {scores}." * bool(blocs)


def _names(parties: pd.DataFrame) -> str:
    if len(parties) > _MOST_TIED_NAMED:
        return f"{len(parties):,} parties"
    return ", ".join(parties["party"])
