"""The steps that the compass and the ideal points share: checks, axis directions and tables."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from probvaa._util.cells import listed
from probvaa._util.errors import InputError
from probvaa.positions.result import Floats, describe_direction, ends, needs_flip, position_table
from probvaa.votes.matrix import Votes

Positive = str | Sequence[str | None] | None
"""For each axis, the party or actor that lies on its positive side."""


def require_connected(actors: pd.Index, present: Floats) -> None:
    """Refuse actors who form groups with no item in common, since no scale can compare those."""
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
    """Return who was named for each axis's ends. Called first, so a wrong name fails early."""
    names = [positive] if isinstance(positive, str) else list(positive or ())
    if any(name is not None for name in names[dimensions:]):
        raise InputError(
            f"--positive has more names than there are axes ({dimensions}). Give one name an axis."
        )
    first, *others = [*names, *[None] * dimensions][:dimensions]
    if None not in (right, first):
        raise InputError("--right and --positive both name the high end of axis 1. Give only one.")
    pairs = [(left, first if right is None else right), *((None, name) for name in others)]
    known = dict.fromkeys([*votes.party.values(), *votes.matrix.index])
    return [ends(known, *pair, "party or actor") for pair in pairs]


def orient(
    points: Floats, votes: Votes, named: list[dict[str, float]]
) -> tuple[Floats, tuple[str, ...], float | None]:
    """Return the sign to multiply each axis by, then `orientation` and `mirror` of `Positions`.

    An axis follows the names in `named`, or else the experts' scores. Without either, it points to
    the party or actor that is farthest out.
    """
    directions = [
        _direction(pd.Series(axis, votes.matrix.index).dropna(), sides, votes)
        for axis, sides in zip(points.T, named, strict=True)
    ]
    signs = np.array([-1.0 if direction.flip else 1.0 for direction in directions])
    orientation = tuple(direction.description for direction in directions)
    return signs, orientation, 0.0 if directions[0].arbitrary else None


class _Direction(NamedTuple):
    flip: bool
    description: str
    arbitrary: bool
    """Whether neither names nor experts chose it."""


def _direction(axis: "pd.Series[float]", named: dict[str, float], votes: Votes) -> _Direction:
    if votes.expert_score and not named:
        from probvaa.questionnaire.weights import MIN_RATED_PARTIES  # slow to import

        scores = pd.Series(votes.expert_score, dtype=float).reindex(axis.index).dropna()
        if len(scores) >= MIN_RATED_PARTIES and scores.std() * axis[scores.index].std() > 1e-9:
            r = axis.corr(scores)
            return _Direction(r < 0, f"r = {abs(r):.2f} with experts' left-right", arbitrary=False)
    parties = axis.groupby(axis.index.map(votes.party.get)).mean()
    candidates = parties if parties.abs().max() > axis.std() / 2 else axis
    sides = named or {candidates.index[int(candidates.abs().round(6).argmax())]: 1.0}
    places = axis.to_dict() | parties.to_dict()
    if unplaced := named.keys() - places.keys():
        raise InputError(
            f"{listed(unplaced)} has no position, so it cannot mark an end of the axis. "
            "Name another party or actor."
        )
    return _Direction(needs_flip(places, sides), describe_direction(sides), arbitrary=not named)


def table_from_covariances(
    actors: pd.Index, points: Floats, covariances: Floats, items: Floats
) -> pd.DataFrame:
    """Return `Positions.positions`, with each actor's intervals and its number of `items`."""
    errors = np.sqrt(np.maximum(np.diagonal(covariances, axis1=1, axis2=2), 0))
    errors[np.isnan(points)] = np.nan
    return position_table(actors, points, errors, items=items.astype(int))


def with_columns(table: pd.DataFrame, **columns: Mapping[str, object]) -> pd.DataFrame:
    """Return the table with a further column for each mapping by row name that is not empty."""
    known = {name: [*map(values.get, table.index)] for name, values in columns.items() if values}
    return table.assign(**{name: pd.Series(cells, table.index) for name, cells in known.items()})


def row_outer(rows: Floats) -> Floats:
    """Return each row's outer product with itself."""
    return rows[:, :, None] * rows[:, None, :]


def weighted_sums(weights: Floats, matrices: Floats) -> Floats:
    """Return, for each row of weights, the weighted sum of the matrices."""
    return np.tensordot(weights, matrices, axes=1)


def with_constant(rows: Floats, value: float) -> Floats:
    """Return the rows with one more column, for a regression's intercept."""
    return np.column_stack([rows, np.full(len(rows), value)])
