"""What the compass and the ideal points share: axes with a stated direction, and positions."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.questionnaire.weights import MIN_RATED_PARTIES
from probvaa.votes.algebra import Floats
from probvaa.votes.matrix import Votes, find

Positive = str | Sequence[str | None] | None
"""For each axis, the party or actor that lies on its positive side."""

_Z = 1.959964


def suffix(axis: int) -> str:
    """Return what ends the names of an axis's columns: nothing for the first, then `_2`."""
    return f"_{axis + 1}" if axis else ""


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


def orient(points: Floats, votes: Votes, positive: Positive) -> tuple[Floats, tuple[str, ...]]:
    """Return the sign to give each axis, and in words where the axis then points.

    The votes cannot tell an axis from its mirror image. It points to the party or actor named in
    `positive`; else the way of the experts' scores; else to whoever is farthest out.
    """
    names = [positive] if isinstance(positive, str) else list(positive or ())
    if any(name is not None for name in names[points.shape[1] :]):
        raise InputError(f"There are more directions than the {points.shape[1]} axes to give them.")
    names += [None] * points.shape[1]
    axes = [pd.Series(axis, votes.matrix.index).dropna() for axis in points.T]
    leans, words = zip(*map(_lean, axes, names, [votes] * len(axes)), strict=True)
    return np.where(np.array(leans) < 0, -1.0, 1.0), words


def _lean(axis: "pd.Series[float]", name: str | None, votes: Votes) -> tuple[float, str]:
    parties = axis.groupby(axis.index.map(votes.party.get)).mean()
    if name is not None:
        places = axis.to_dict() | parties.to_dict()
        name = find(name, [*dict.fromkeys([*parties.index, *axis.index])], "party or actor")
        return places[name], f"positive towards {name}"
    scores = pd.Series(votes.expert_score, dtype=float).reindex(axis.index).dropna()
    if len(scores) >= MIN_RATED_PARTIES and scores.std() * axis[scores.index].std() > 1e-9:
        r = axis.corr(scores)
        return r, f"r = {abs(r):.2f} with experts' left-right"
    poles = parties if parties.abs().max() > axis.std() / 2 else axis
    farthest = int(poles.abs().round(6).argmax())
    return poles.iloc[farthest], f"positive towards {poles.index[farthest]}"


def positions_table(
    actors: pd.Index, points: Floats, covariances: Floats, items: Floats
) -> pd.DataFrame:
    """Return `estimate`, `low` and `high` (95%) for each axis, and the number of `items` used."""
    margins = _Z * np.sqrt(np.maximum(np.diagonal(covariances, axis1=1, axis2=2), 0))
    columns = {
        name + suffix(axis): points[:, axis] + side * margins[:, axis]
        for axis in range(points.shape[1])
        for name, side in (("estimate", 0), ("low", -1), ("high", 1))
    }
    return pd.DataFrame(columns, actors).assign(items=items.astype(int))


def described(table: pd.DataFrame, **columns: Mapping[str, object]) -> pd.DataFrame:
    """Return a table with a column for each kind of thing that is known about its rows."""
    known = {name: [*map(values.get, table.index)] for name, values in columns.items() if values}
    return table.assign(**{name: pd.Series(cells, table.index) for name, cells in known.items()})
