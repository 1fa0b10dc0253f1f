"""Where a model stands among parties: the compasses on a page, and their notes in words."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import pandas as pd

from probvaa._util.errors import InputError
from probvaa._util.frozen import Frozen
from probvaa.questionnaire.model import Questionnaire
from probvaa.reporting.document import Block, Details, Figure, Section, Table, estimate_cell
from probvaa.reporting.exports import records
from probvaa.reporting.formatting import percent, signed
from probvaa.reporting.sections import ExtraSection
from probvaa.reporting.tables import alignment, party_names
from probvaa.scoring.parties import beats_chance
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result
from probvaa.votes import Compass, Votes, compass, model_votes, nearest, party_votes
from probvaa.votes.answers import countries
from probvaa.votes.matrix import MIN_ITEMS

_NEAREST_RANKS = 3
_FEW_ITEMS = 15
_MOST_TIED_NAMED = 10
_MOST_LISTED = 5
_MOST_DRAWN = 10  # more models would crowd out the parties' names
_COUNTRIES = {
    "ch": "Switzerland",
    "de": "Germany",
    "es": "Spain",
    "hu": "Hungary",
    "it": "Italy",
    "nl": "Netherlands",
    "pl": "Poland",
}
_BY_CHANCE = "it would by guessing, always agreeing or always disagreeing"
_HOW = (
    "The parties' own answers set the two axes of each map. A model is placed on them by its "
    f"reliable stances. It needs a reliable stance on {MIN_ITEMS} of that country's statements."
)


class CompassSection(ExtraSection):
    """Puts one model, or a leaderboard's models, on a map of each country's parties."""

    before = "issues"

    def in_report(self, result: Result) -> Section | None:
        place = _placement(result)
        placed = {} if place is None else {result.manifest.request.model: place}
        return _compasses(placed, result, in_report=True)

    def row_data(self, result: Result) -> dict[str, Any] | None:
        place = _placement(result)
        return None if place is None else place.model_dump()

    def in_leaderboard(self, rows: Mapping[str, Any], reference: Result) -> Section | None:
        placed = {name: _Placement(**data) for name, data in rows.items()}
        return _compasses(placed, reference, in_report=False)


class Standing(NamedTuple):
    """Which actors are nearest to one newcomer, such as a model."""

    nearest: pd.DataFrame
    """`party`, `cosine`, `items`, `same`, `opposite` and `rank`, for the first three ranks with
    their ties. Empty unless the match with the nearest party is too close to be luck."""
    summary: str
    """Who is nearest, or why nobody can be named, in a sentence or two of plain text."""


def standings(votes: Votes, newcomers: pd.DataFrame) -> list[Standing]:
    """Return each newcomer's nearest actors, or the reason why it has none."""
    table = nearest(votes, newcomers)
    table, names = table.iloc[:, 1:], table["newcomer"].to_numpy()
    table.columns = pd.Index(["party", *table.columns[1:]])
    near, found = table["rank"].to_numpy() <= _NEAREST_RANKS, []
    actors = votes.matrix.fillna(0).to_numpy(float)
    for name, answers in newcomers.reindex(columns=votes.matrix.columns).iterrows():
        rows, count = table[near & (names == name)], int(answers.count())
        text = f"{name} has a stance that counts on {count} of {len(answers)} items"
        if count < MIN_ITEMS:
            text += f". A place needs {MIN_ITEMS}."
        elif rows.empty:
            text += ", but has too few in common with any actor to name the nearest."
        else:
            clear = beats_chance(answers.fillna(0).to_numpy(float)[:, None], actors)
            best = rows["party"][
                (rows["rank"] == 1) & rows["party"].isin(votes.matrix.index[clear])
            ]
            if best.empty:
                text += f". It agrees with nobody more than {_BY_CHANCE}."
                rows = rows[:0]
            else:
                tied = f"{len(best):,} actors equally"
                named = ", ".join(map(str, best)) if len(best) <= _MOST_TIED_NAMED else tied
                text += (
                    f". On those it is nearest to {named} (cosine {rows['cosine'].iloc[0]:.2f})."
                )
        found.append(Standing(rows, text))
    return found


def placement_note(placed: pd.DataFrame, results: Sequence[Result]) -> str:
    """Return a chart's note on the newcomers: how many items place each, and who is left out."""
    items, has_place = placed["items"].tolist(), placed["estimate"].notna().tolist()
    rows = list(zip(placed.index, items, has_place, strict=True))
    notes = []
    for lead, drawn in (
        ("Items used for each position", True),
        (f"Not drawn, as they have under {MIN_ITEMS} items", False),
    ):
        if counts := [f"{name} ({n})" for name, n, has in rows if has == drawn]:
            notes.append(f"{lead}: {_listed(counts)}.")
    if any(MIN_ITEMS <= n <= _FEW_ITEMS for n in items):
        notes.append("A position based on few items is pulled towards the centre.")
    return " ".join([*notes, tests_note(results)]).strip()


def tests_note(results: Sequence[Result]) -> str:
    """Return which stances count, and above all whether any of the five tests was waived."""
    if not results:
        return ""
    waived = [test for test in TESTS if any(test not in r.required_tests for r in results)]
    note = "A model's stance counts only where it is reliable."
    if waived:
        note += f" Of the five tests, these are waived here: {', '.join(waived).replace('_', ' ')}."
    if any(result.manifest.simulated for result in results):
        note += " A name that starts with sim: is a simulated respondent, not a model."
    return note


def _listed(names: Sequence[str]) -> str:
    shown, more = ", ".join(names[:_MOST_LISTED]), len(names) - _MOST_LISTED
    return f"{shown} and {more} more" if more > 0 else shown


class _Placement(Frozen):
    """What it takes to put a run on the compasses, without loading the run."""

    stances: dict[str, float]
    nearest: dict[str, str]
    """A sentence on the model's nearest parties, for each country where it can be placed."""


class _Map(NamedTuple):
    axes: Compass
    meaning: Table


@lru_cache(maxsize=1)  # a run's report and its row both need it
def _placement(result: Result) -> _Placement | None:
    """Return nothing for a model that has a place in no country."""
    questionnaire = result.questionnaire
    reliable = set(result.tests["statement"][result.tests["reliable"]])
    answered: dict[str, set[str]] = {}
    for party in questionnaire.parties:
        answered.setdefault(party.country, set()).update(reliable & party.answers.keys())
    if not (enough := {country for country, ids in answered.items() if len(ids) >= MIN_ITEMS}):
        return None
    stances = model_votes(result).matrix
    return _Placement(
        stances={str(id_): stance for id_, stance in stances.iloc[0].dropna().items()},
        nearest={
            country: _nearest_sentence(result, country)
            for country in _maps(questionnaire.model_dump_json())
            if country in enough
        },
    )


def _nearest_sentence(result: Result, country: str) -> str:
    """Return which of a country's parties is nearest to the model, or that none can be named."""
    parties = result.parties[(result.parties["country"] == country) & result.parties["nearest"]]
    if parties.empty:
        return f"It agrees with no party more than {_BY_CHANCE}."
    own = alignment(records(parties)[0])
    return (
        f"It is {'equally near' if len(parties) > 1 else 'nearest'} to {party_names(parties)}: the "
        f"same side in {estimate_cell(own, percent)} of cases, on {own.statements} statements."
    )


def _compasses(
    placed: Mapping[str, _Placement], reference: Result, *, in_report: bool
) -> Section | None:
    """Return a map for each country. `placed` has the models by name, the most reliable first."""
    if not (reference.questionnaire.parties and reference.reliability_tested):
        return None
    maps = _maps(reference.questionnaire.model_dump_json()) if placed else {}
    stances = pd.DataFrame([place.stances for place in placed.values()], list(placed))
    found = []
    for country, (axes, meaning) in maps.items():
        here = [(name, p.nearest[country]) for name, p in placed.items() if country in p.nearest]
        if not here:
            continue
        drawn = axes.place(stances.loc[[name for name, _ in here[:_MOST_DRAWN]]])
        note = placement_note(drawn, [reference] if in_report else [])
        table = Table([("model", "nearest parties"), *here], "<<")
        nearest: Block = here[0][1] if in_report else table
        if len(here) > _MOST_DRAWN:
            note = f"The {_MOST_DRAWN} most reliable of {len(here)} models are drawn. {note}"
            nearest = Details("Each model's nearest parties", [nearest])
        name = _COUNTRIES.get(country, country)
        chart = axes.chart(drawn, title=f"Compass: {name}".strip(": "), note=note)
        blocks = [Figure(f"compass {name}", chart), nearest, meaning]
        found.append((drawn["items"].sum(), name or "The parties", blocks))
    found.sort(key=lambda each: -each[0])  # the first, with the most stances, starts open
    folded = [Details(name, blocks, not place) for place, (_, name, blocks) in enumerate(found)]
    none = "This model has too few" if in_report else "No model here has enough"
    text = _HOW if folded else f"{_HOW} {none} in any country."
    return Section("Among each country's parties", [text, *folded], "compass")


@lru_cache(maxsize=1)  # a leaderboard's runs share their parties
def _maps(questionnaire_json: str) -> dict[str, _Map]:
    """Return each country's axes. A country with too few distinct parties is left out."""
    questionnaire, maps = Questionnaire.model_validate_json(questionnaire_json), {}
    for country in countries(questionnaire):
        try:
            axes = compass(party_votes(questionnaire, country))
        except InputError:
            continue
        # A run on part of a questionnaire knows the other statements by their ids alone.
        rows = [
            (str(item["axis"]), item.get("text") or item["item"], signed(item["loading"]))
            for item in records(axes.defining_items(3).reset_index())
        ]
        header = ("axis", "a statement that defines it", "shift from agreeing")
        maps[country] = _Map(axes, Table([header, *rows], "<<>"))
    return maps
