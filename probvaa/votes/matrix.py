"""Roll calls, parties' answers and a model's stances as one thing: actors by items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.positions.names import find, identity

MAX_CELLS = 25_000_000
MIN_ITEMS = 5
"""With fewer votes than this a newcomer has no position, and two actors have no similarity."""


@dataclass(frozen=True, eq=False)
class Votes:
    """A matrix of votes, and what is known about its rows and columns."""

    matrix: pd.DataFrame
    """Actors by items: +1 yes, -1 no, 0 abstained or absent, NaN missing. A group has its mean."""
    party: Mapping[str, str] = field(default_factory=dict)
    """By actor. An independent has none."""
    topics: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The items of each committee or issue. An item can belong to several."""
    text: Mapping[str, str] = field(default_factory=dict)
    """By item, what was voted on."""
    expert_score: Mapping[str, float] = field(default_factory=dict)
    """By actor, a left-right rating that gives the axes their direction."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "matrix", checked(self.matrix))
        here = self.matrix.columns
        topics = {name: list(here[here.isin(items)]) for name, items in sorted(self.topics.items())}
        object.__setattr__(self, "topics", {name: items for name, items in topics.items() if items})

    def __repr__(self) -> str:
        return "<Votes of {:,} actors on {:,} items>".format(*self.matrix.shape)

    def by_party(self, label: str = "party") -> "Votes":
        """Return each party's mean vote, over those who were its members at the time."""
        means = self.matrix.groupby(self.parties(), sort=False).mean()
        return Votes(means.rename_axis(label), topics=self.topics, text=self.text)

    def parties(self) -> "pd.Series[str]":
        """Return the party of each actor that has one."""
        if not self.party:
            raise InputError(
                "These votes name no parties. Give each actor one in a party column, or in Python "
                "as Votes(frame, party={actor: party})."
            )
        return pd.Series(self.party, name="party")

    def on(self, topic: str) -> Self:
        """Return the votes on one topic."""
        name = find(topic, self.topics, "topic")
        items = self.matrix.columns.isin(self.topics[name])
        return replace(self, matrix=self.matrix.loc[:, items], topics={name: self.topics[name]})

    def missing_as_abstention(self) -> Self:
        """Return the votes with 0 wherever one is missing, as Rouces et al. code them."""
        return replace(self, matrix=self.matrix.fillna(0.0))


def as_votes(votes: Votes | pd.DataFrame) -> Votes:
    return votes if isinstance(votes, Votes) else Votes(votes)


def checked(matrix: pd.DataFrame) -> pd.DataFrame:
    """Return a matrix as floats, or say what keeps it from being one of votes."""
    if not isinstance(matrix, pd.DataFrame):
        raise InputError("Give the votes as a DataFrame, with a row for each actor.")
    check_size(*matrix.shape)
    for kind, names in (("actor", matrix.index), ("item", matrix.columns)):
        if names.has_duplicates:
            name = names[names.duplicated()][0]
            raise InputError(f"The {kind} {name!r} stands twice. Give each its own name.")
    advice = "Code yes as 1, no as -1, an abstention as 0 and a missing vote as NaN."
    try:
        values = matrix.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The votes are not all numbers ({error}). {advice}") from error
    if (outside := abs(values) > 1).any():
        raise InputError(f"The votes include {values[outside][0]:g}. {advice}")
    return pd.DataFrame(values, matrix.index, matrix.columns, copy=False)


def check_size(actors: int, items: int) -> None:
    if actors * items > MAX_CELLS:
        raise InputError(
            f"{actors:,} actors by {items:,} items is over the limit of {MAX_CELLS:,} cells. "
            "Take one chamber or term at a time."
        )


def aligned(newcomers: Votes | pd.DataFrame, items: pd.Index) -> pd.DataFrame:
    """Return newcomers' votes on the given items, missing where they have none."""
    matrix = as_votes(newcomers).matrix
    if len(lacking := items[~items.isin(matrix.columns)]):  # another file may spell them otherwise
        spelled = {identity(str(name)): name for name in matrix.columns if name not in items}
        kin = {spelled[key]: name for name in lacking if (key := identity(str(name))) in spelled}
        matrix = matrix.rename(columns=kin) if kin else matrix
    if not matrix.columns.isin(items).any():
        raise InputError(
            f"The actors to place share no item with the others. Theirs are named like "
            f"{list(matrix.columns[:2])}, and the others' like {list(items[:2])}."
        )
    return matrix.reindex(columns=items)
