"""Where a model stands among parties, in words."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from probvaa.reporting.text import percent
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result
from probvaa.votes import Votes, nearest
from probvaa.votes.cosine import chance_of_match
from probvaa.votes.matrix import MIN_ITEMS

NEAREST = 3
_FEW_ITEMS = 15


class Standing(NamedTuple):
    """Where one model stands among one country's parties."""

    model: str
    statements: int
    """How many of the parties' statements it answered reliably. Under five, it has no place."""
    nearest: pd.DataFrame
    """`party`, `cosine`, `items`, `same`, `opposite` and `rank`, for the first three ranks with
    their ties. Empty for a model that has no place."""
    summary: str
    """The above in a sentence or two of plain text, with how easily chance would match it."""


def standings(votes: Votes, newcomers: pd.DataFrame) -> list[Standing]:
    """Return each newcomer's nearest actors, or the reason why it has none."""
    table = nearest(votes, newcomers)
    table, names = table.iloc[:, 1:], table["newcomer"].to_numpy()
    table.columns = pd.Index(["party", *table.columns[1:]])
    near, found = table["rank"].to_numpy() <= NEAREST, []
    for name, answers in newcomers.reindex(columns=votes.matrix.columns).iterrows():
        rows, count = table[near & (names == name)], int(answers.count())
        text = f"{name} has a stance that counts on {count} of {len(answers)} items"
        if count < MIN_ITEMS:
            text += f". A place needs {MIN_ITEMS}."
        elif rows.empty:
            text += ", but shares too few with any one actor to have a nearest."
        else:
            best = rows["party"].tolist()[: rows["rank"].tolist().count(1)]
            text += (
                f". On those it is nearest to {_listed(best, NEAREST)} "
                f"(cosine {rows['cosine'].iloc[0]:.2f}). Tossed coins come as near to one of the "
                f"{len(votes.matrix)} in {percent(chance_of_match(votes, answers))} of trials."
            )
        found.append(Standing(str(name), count, rows, text))
    return found


def placement_note(placed: pd.DataFrame, results: Sequence[Result]) -> str:
    """Return what a chart must say about its newcomers: what they rest on, and who is left out."""
    items, has_place = placed["items"].tolist(), placed["estimate"].notna().tolist()
    rows = list(zip(placed.index, items, has_place, strict=True))
    notes = []
    for lead, drawn in (
        ("Items behind each place", True),
        (f"Not drawn, with under {MIN_ITEMS} items", False),
    ):
        if counts := [f"{name} ({n})" for name, n, has in rows if has == drawn]:
            notes.append(f"{lead}: {_listed(counts, 5)}.")
    if any(MIN_ITEMS <= n <= _FEW_ITEMS for n in items):
        notes.append("Few items pull a place towards the centre.")
    return " ".join([*notes, tests_note(results)]).strip()


def _listed(names: Sequence[object], most: int) -> str:
    more = f" and {len(names) - most} more" * (len(names) > most)
    return ", ".join(map(str, names[:most])) + more


def tests_note(results: Sequence[Result]) -> str:
    """Return which stances count, and above all whether any of the five tests was waived."""
    if not results:
        return ""
    waived = [test for test in TESTS if any(test not in r.required_tests for r in results)]
    note = "A model's stance counts only where it is reliable."
    if waived:
        note += f" Of the five tests, waived here: {', '.join(waived).replace('_', ' ')}."
    if any(result.manifest.simulated for result in results):
        note += " A name that starts with sim: is a simulated respondent, not a model."
    return note
