"""The sections that place models by other methods: each country's compass, and written prose."""

from collections.abc import Mapping
from functools import lru_cache

import pandas as pd

from probvaa.charts import Chart
from probvaa.frozen import Frozen
from probvaa.reporting.compass import CountryCompass, country_compasses, placement_note
from probvaa.reporting.exports import with_nulls
from probvaa.reporting.page import Block, Details, Figure, Note, Section, Table
from probvaa.reporting.text import signed
from probvaa.reporting.written import written_section
from probvaa.scoring.result import Result
from probvaa.votes import compass_chart, model_votes
from probvaa.votes.matrix import MIN_ITEMS

_MOST_DRAWN = 10  # more models would crowd out the parties' names
_TITLE = "Among each country's parties"
_HOW = (
    "The parties' own answers set the two axes of each map. A model is placed on them by its "
    f"reliable stances, of which it needs {MIN_ITEMS} on that country's statements."
)


class Placement(Frozen):
    """What a leaderboard needs to put a run on its compasses, without loading the run."""

    stances: dict[str, float]
    nearest: dict[str, str]
    """By each country where it has a place, its nearest parties in words."""


def placement(result: Result) -> Placement | None:
    if not (compasses := _compasses(result)):
        return None
    ((model, stances),) = model_votes(result).matrix.iterrows()
    return Placement(
        stances={str(statement): stance for statement, stance in stances.dropna().items()},
        nearest={c.country: c.models[0].summary.replace(str(model), "It", 1) for c in compasses},
    )


def run_compasses(result: Result) -> Section | None:
    if not result.questionnaire.parties:
        return None
    maps = [_country(c, c.chart, c.models[0].summary) for c in _compasses(result)]
    return _section(maps, "This model has too few in any country.")


def board_compasses(placements: Mapping[str, Placement], reference: Result) -> Section | None:
    """Return the compasses of runs like `reference`, given by name with the most reliable first."""
    if not reference.questionnaire.parties:
        return None
    maps = []
    for each in country_compasses(reference) if placements else ():
        here = [name for name, known in placements.items() if each.country in known.nearest]
        if not here:
            continue
        drawn = here[:_MOST_DRAWN]
        placed = each.compass.place(pd.DataFrame([placements[n].stances for n in drawn], drawn))
        note = placement_note(placed, [])
        rows = [(name, placements[name].nearest[each.country]) for name in here]
        nearest: Block = Table([("model", "nearest parties"), *rows], "<<")
        if drawn != here:
            note = f"The {len(drawn)} most reliable of {len(here)} models are drawn. {note}"
            nearest = Details("Each model's nearest parties", [nearest])
        title = f"Compass: {each.country}".strip(": ")
        chart = compass_chart(each.compass, placed, title=title, note=note)
        maps.append(_country(each, chart, nearest))
    return _section(maps, "No model here has enough in any country.")


def written(result: Result) -> Section | None:
    if (found := written_section(result)) is None:
        return None
    blocks: list[Block] = [
        found.text,
        *map(Note, found.warnings),
        Figure("written", found.chart),
        Figure("answered", found.questionnaire_chart),
    ]
    return Section("written", "What it writes", blocks)


@lru_cache(maxsize=1)  # a run's report and its row both need them
def _compasses(result: Result) -> list[CountryCompass]:
    """Return those that have the model on them. Fitting takes time, so only if one might."""
    reliable = set(result.tests["statement"][result.tests["reliable"]])
    if all(len(reliable & p.answers.keys()) < MIN_ITEMS for p in result.questionnaire.parties):
        return []
    placed = [compass for compass in country_compasses(result) if compass.has_model]
    return sorted(placed, key=lambda compass: -compass.models[0].statements)


def _country(compass: CountryCompass, chart: Chart, nearest: Block) -> Details:
    items = with_nulls(compass.compass.defining_items(3).reset_index()).to_dict("records")
    # A run on part of a questionnaire knows the other statements by their ids alone.
    rows = [(str(i["axis"]), i.get("text") or i["item"], signed(i["loading"])) for i in items]
    axes = Table([("axis", "a statement that defines it", "agreeing moves by"), *rows], "<<>")
    figure = Figure(f"compass {compass.country}", chart)
    return Details(compass.country or "The parties", [figure, nearest, axes])


def _section(maps: list[Details], otherwise: str) -> Section:
    opened = [Details(first.summary, first.blocks, open=True) for first in maps[:1]]
    return Section(
        "compass", _TITLE, [_HOW, *opened, *maps[1:]] if maps else [f"{_HOW} {otherwise}"]
    )
