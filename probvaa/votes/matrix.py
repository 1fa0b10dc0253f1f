"""`Votes`: roll calls, parties' answers or models' stances, as a matrix of actors by items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from probvaa._util.cells import find_name, name_key
from probvaa._util.errors import InputError
from probvaa.positions.result import Floats

MAX_CELLS = 25_000_000
MIN_ITEMS = 5
"""The fewest votes that give two actors a similarity, or a newcomer a position. A newcomer is an
actor, such as a model, that is placed on axes that the other actors define."""
_LOST_NAME_ADVICE = (
    "pandas reads the names NA, None, null and nan as missing: read the file with "
    "votes.read_votes, or pass keep_default_na=False to pandas."
)


@dataclass(frozen=True, eq=False)
class Votes:
    """A matrix of votes, and what is known about its rows and columns."""

    matrix: pd.DataFrame
    """Actors by items: +1 yes, -1 no, 0 abstained, NaN absent or missing. A group has its mean."""
    party: Mapping[str, str] = field(default_factory=dict)
    """Each actor's latest party. An independent is left out, or has "" or None."""
    topics: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The items of each committee or issue. An item can belong to several."""
    text: Mapping[str, str] = field(default_factory=dict)
    """Each item's text: what was voted on."""
    expert_score: Mapping[str, float] = field(default_factory=dict)
    """Experts' left-right rating of each actor. It sets the direction of the axes."""
    party_at_vote: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For actors who changed party: the party ("" for none) on each item where it was another."""
    paper_conventions: bool = False
    """Whether to analyse the votes as Rouces et al. do: a member counts with their last party, the
    compass takes a missing vote for an abstention, and single linkage gives three blocs."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "matrix", _checked_matrix(self.matrix))
        object.__setattr__(self, "party", _checked_parties(self.party))
        here = self.matrix.columns
        topics = {name: list(here[here.isin(items)]) for name, items in sorted(self.topics.items())}
        object.__setattr__(self, "topics", {name: items for name, items in topics.items() if items})

    def __repr__(self) -> str:
        return "<Votes of {:,} actors on {:,} items>".format(*self.matrix.shape)

    def by_party(self, label: str = "party") -> "Votes":
        """Return each party's mean vote on each item, over its members at the time who voted."""
        matrix, parties = self.memberships()
        means = matrix.groupby(parties, sort=False).mean().rename_axis(label)
        return Votes(
            means, topics=self.topics, text=self.text, paper_conventions=self.paper_conventions
        )

    def memberships(self) -> tuple[pd.DataFrame, "pd.Series[str]"]:
        """Return a row of votes for each member and party they were in, and each row's party."""
        if not self.party:
            raise InputError(
                "These votes name no parties. Give each actor one in a party column, or in Python "
                "as Votes(frame, party={actor: party})."
            )
        changed = {} if self.paper_conventions else self.party_at_vote
        actors, items = self.matrix.index, self.matrix.columns
        stayed = [actor in self.party and actor not in changed for actor in actors]
        rows = [self.matrix.to_numpy()[stayed]]
        parties = [self.party[actor] for actor in actors[stayed]]
        for actor in actors.intersection(list(changed)):
            at_vote = [changed[actor].get(item, self.party.get(actor, "")) for item in items]
            for party in filter(None, dict.fromkeys(at_vote)):
                rows.append(np.where(np.array(at_vote) == party, self.matrix.loc[actor], np.nan))
                parties.append(party)
        return pd.DataFrame(np.vstack(rows), columns=items), pd.Series(parties, name="party")

    def on(self, topic: str) -> Self:
        """Return the votes on one topic."""
        name = find_name(topic, self.topics, "topic")
        items = self.matrix.columns.isin(self.topics[name])
        return replace(self, matrix=self.matrix.loc[:, items], topics={name: self.topics[name]})

    def missing_as_abstention(self) -> Self:
        """Return the votes with 0 wherever one is missing, for whatever reason."""
        return replace(self, matrix=self.matrix.fillna(0.0))


def as_votes(votes: Votes | pd.DataFrame) -> Votes:
    return votes if isinstance(votes, Votes) else Votes(votes)


def check_size(actors: int, items: int) -> None:
    if actors * items > MAX_CELLS:
        raise InputError(
            f"{actors:,} actors by {items:,} items is over the limit of {MAX_CELLS:,} cells. "
            "Take one chamber or term at a time."
        )


def aligned(newcomers: Votes | pd.DataFrame, items: pd.Index) -> pd.DataFrame:
    """Return newcomers' votes on exactly these items, with NaN where they have none."""
    matrix = as_votes(newcomers).matrix
    if len(lacking := items[~items.isin(matrix.columns)]):
        # The newcomers' file may spell an item differently, as q2 for Q2.
        spelled = {name_key(str(name)): name for name in matrix.columns if name not in items}
        renames = {
            spelled[key]: name for name in lacking if (key := name_key(str(name))) in spelled
        }
        matrix = matrix.rename(columns=renames) if renames else matrix
    if not matrix.columns.isin(items).any():
        raise InputError(
            f"The actors to place share no item with the others. Theirs are named like "
            f"{list(matrix.columns[:2])}, and the others' like {list(items[:2])}."
        )
    return matrix.reindex(columns=items)


def values_and_mask(matrix: pd.DataFrame) -> tuple[Floats, Floats]:
    """Return the votes with 0 for a missing one, and a mask that is 1 wherever there is a vote."""
    values = matrix.to_numpy()
    present = ~np.isnan(values)
    return np.where(present, values, 0.0), present.astype(float)


def _checked_matrix(matrix: pd.DataFrame) -> pd.DataFrame:
    """Return the matrix as floats, or raise an InputError if it is not a valid matrix of votes."""
    if not isinstance(matrix, pd.DataFrame):
        raise InputError("Give the votes as a DataFrame, with a row for each actor.")
    check_size(*matrix.shape)
    for kind, names in (("actor", matrix.index), ("item", matrix.columns)):
        if names.to_flat_index().hasnans:
            raise InputError(f"An {kind} has NaN for a name. {_LOST_NAME_ADVICE}")
        if names.has_duplicates:
            name = names[names.duplicated()][0]
            raise InputError(f"The {kind} {name!r} appears twice. Give each its own name.")
    advice = "Code yes as 1, no as -1, an abstention as 0 and an absence as NaN."
    try:
        values = matrix.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The votes are not all numbers ({error}). {advice}") from error
    if (outside := abs(values) > 1).any():
        raise InputError(f"The votes include {values[outside][0]:g}. {advice}")
    return pd.DataFrame(values, matrix.index, matrix.columns, copy=False)


def _checked_parties(parties: Mapping[str, str]) -> dict[str, str]:
    """Return the party of each actor who has one."""
    given = {actor: party for actor, party in parties.items() if party is not None}
    if lost := [actor for actor, party in given.items() if pd.isna(party)]:
        raise InputError(
            f"The party of {lost[0]!r} is NaN. That could be a lost name, or mean no party. "
            f"{_LOST_NAME_ADVICE} For no party, give an empty string."
        )
    return {actor: party for actor, party in given.items() if party != ""}
