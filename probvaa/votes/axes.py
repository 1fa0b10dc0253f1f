"""What the compass and the ideal points share: axes with a stated direction, and positions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from probvaa._util.cells import listed
from probvaa._util.errors import InputError
from probvaa.positions.result import Floats, ends, in_words, lean, position_table
from probvaa.votes.matrix import Votes

Positive = str | Sequence[str | None] | None
"""For each axis, the party or actor that lies on its positive side."""


class Directions(NamedTuple):
    signs: Floats
    words: tuple[str, ...]
    mirror: float | None
    """As in `Positions`."""


def require_one_body(actors: pd.Index, present: Floats) -> None:
    """Refuse actors who fall into groups with no vote in common, which no scale can compare."""
    voters = present.any(axis=1)
    reached = np.arange(len(actors)) == (first := int(voters.argmax()))
    while (wider := present @ (reached @ present) > 0).sum() > reached.sum():
        reached = wider
    if (apart := voters & ~reached).any():
        raise InputError(
            f"No chain of shared votes links {actors[first]!r} with {actors[apart][0]!r}, "
            "so they cannot be put on one scale. Take one chamber, term or country at a time."
        )


def too_few_dimensions(dimensions: int) -> InputError:
    if dimensions == 1:
        return InputError("The actors all vote alike, so there is nothing to place them by.")
    return InputError(f"The votes differ along fewer than {dimensions} dimensions. Ask for fewer.")


def named_ends(
    votes: Votes, dimensions: int, left: str | None, right: str | None, positive: Positive
) -> list[dict[str, float]]:
    """Return for each axis who was named for its ends. A wrong name fails before any fitting."""
    names = [positive] if isinstance(positive, str) else list(positive or ())
    if any(name is not None for name in names[dimensions:]):
        raise InputError(f"There are more directions than the {dimensions} axes to give them.")
    first, *others = [*names, *[None] * dimensions][:dimensions]
    if None not in (right, first):
        raise InputError("Axis 1 has one positive side. Name it by right or by positive, not both.")
    pairs = [(left, first if right is None else right), *((None, name) for name in others)]
    known = dict.fromkeys([*votes.party.values(), *votes.matrix.index])
    return [ends(known, *pair, "party or actor") for pair in pairs]


def orient(points: Floats, votes: Votes, named: list[dict[str, float]]) -> Directions:
    """Return the sign to give each axis, and in words where the axis then points.

    It follows the names; else the experts' scores; else it points to whoever is farthest out.
    """
    axes = [pd.Series(axis, votes.matrix.index).dropna() for axis in points.T]
    leans, words, meant = zip(*map(_lean, axes, named, [votes] * len(axes)), strict=True)
    return Directions(np.where(np.array(leans) < 0, -1.0, 1.0), words, None if meant[0] else 0.0)


def _lean(
    axis: "pd.Series[float]", pull: dict[str, float], votes: Votes
) -> tuple[float, str, bool]:
    if votes.expert_score and not pull:
        from probvaa.questionnaire.weights import MIN_RATED_PARTIES  # slow, and seldom needed

        scores = pd.Series(votes.expert_score, dtype=float).reindex(axis.index).dropna()
        if len(scores) >= MIN_RATED_PARTIES and scores.std() * axis[scores.index].std() > 1e-9:
            r = axis.corr(scores)
            return r, f"r = {abs(r):.2f} with experts' left-right", True
    parties = axis.groupby(axis.index.map(votes.party.get)).mean()
    poles = parties if parties.abs().max() > axis.std() / 2 else axis
    towards = pull or {poles.index[int(poles.abs().round(6).argmax())]: 1.0}
    places = axis.to_dict() | parties.to_dict()
    if unplaced := pull.keys() - places.keys():
        raise InputError(f"{listed(unplaced)} has no position to turn an axis by. Name another.")
    return lean(places, towards), in_words(towards), bool(pull)


def positions_table(
    actors: pd.Index, points: Floats, covariances: Floats, items: Floats
) -> pd.DataFrame:
    """Return the positions on each axis, and the number of `items` used."""
    errors = np.sqrt(np.maximum(np.diagonal(covariances, axis1=1, axis2=2), 0))
    errors[np.isnan(points)] = np.nan
    return position_table(actors, points, errors, items=items.astype(int))


def described(table: pd.DataFrame, **columns: Mapping[str, object]) -> pd.DataFrame:
    """Return a table with a column for each kind of thing that is known about its rows."""
    known = {name: [*map(values.get, table.index)] for name, values in columns.items() if values}
    return table.assign(**{name: pd.Series(cells, table.index) for name, cells in known.items()})
