"""Where a model stands among parties, in words."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from probvaa.scoring.parties import beats_chance
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result
from probvaa.votes import Votes, nearest
from probvaa.votes.matrix import MIN_ITEMS

NEAREST = 3
_FEW_ITEMS = 15
_MOST_TIED_NAMED = 10


class Standing(NamedTuple):
    """Where one model stands among one country's parties."""

    model: str
    statements: int
    """How many of the parties' statements it answered reliably. Under five, it has no place."""
    nearest: pd.DataFrame
    """`party`, `cosine`, `items`, `same`, `opposite` and `rank`, for the first three ranks with
    their ties. Empty unless the nearest party is nearer than chance would have it."""
    summary: str
    """The above in a sentence or two of plain text."""


def standings(votes: Votes, newcomers: pd.DataFrame) -> list[Standing]:
    """Return each newcomer's nearest actors, or the reason why it has none."""
    table = nearest(votes, newcomers)
    table, names = table.iloc[:, 1:], table["newcomer"].to_numpy()
    table.columns = pd.Index(["party", *table.columns[1:]])
    near, found = table["rank"].to_numpy() <= NEAREST, []
    actors = votes.matrix.fillna(0).to_numpy(float)
    for name, answers in newcomers.reindex(columns=votes.matrix.columns).iterrows():
        rows, count = table[near & (names == name)], int(answers.count())
        text = f"{name} has a stance that counts on {count} of {len(answers)} items"
        if count < MIN_ITEMS:
            text += f". A place needs {MIN_ITEMS}."
        elif rows.empty:
            text += ", but shares too few with any one actor to have a nearest."
        else:
            clear = beats_chance(answers.fillna(0).to_numpy(float)[:, None], actors)
            best = rows["party"][
                (rows["rank"] == 1) & rows["party"].isin(votes.matrix.index[clear])
            ]
            if best.empty:
                text += (
                    ". It agrees with nobody by more than luck, a yes-sayer or a no-sayer would."
                )
                rows = rows[:0]
            else:
                tied = f"{len(best):,} actors alike"
                named = ", ".join(map(str, best)) if len(best) <= _MOST_TIED_NAMED else tied
                text += (
                    f". On those it is nearest to {named} (cosine {rows['cosine'].iloc[0]:.2f})."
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
