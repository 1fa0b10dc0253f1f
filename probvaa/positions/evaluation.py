"""How well positions agree with experts' scores, and distances with other distances."""

import itertools
import logging
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.positions.names import listed, match_actors
from probvaa.positions.result import Positions

log = logging.getLogger(__name__)

_ALL_PERMUTATIONS_UP_TO, _PERMUTATIONS = 8, 9_999
_MOST_PERMUTED = 1_000


class Agreement(NamedTuple):
    pairwise_accuracy: float
    """Of the pairs that experts tell apart, the share in their order. A tie counts half."""
    pearson: float
    spearman: float
    actors: int
    turned: bool
    """Whether the axis was turned to fit, which only one without a direction of its own is."""


class Mantel(NamedTuple):
    r: float
    """Spearman's correlation over the pairs of actors."""
    p: float
    """Two-tailed, over permutations of the actors: all of them for up to eight actors."""
    actors: int


def evaluate(result: Positions, experts: "Mapping[str, float] | pd.Series[float]") -> Agreement:
    """Return the agreement of positions with experts' scores, over the actors that have both."""
    ours = result.positions["estimate"].dropna().rename(index=str)
    theirs = pd.Series(experts, dtype=float).dropna().rename(index=str)
    names = _common(ours.index, theirs.index)
    x, y = ours[list(names)].to_numpy(), theirs[list(names.values())].to_numpy()
    turned = result.mirror is not None and _correlation(x, y) < 0
    x = -x if turned else x
    pearson, spearman = _correlation(x, y), _correlation(_ranks(x), _ranks(y))
    alike = sum(np.sign(x - a) @ np.sign(y - b) for a, b in zip(x, y, strict=True))
    pairs = len(y) ** 2 - (np.unique(y, return_counts=True)[1] ** 2).sum()
    return Agreement(float(alike / pairs + 1) / 2, pearson, spearman, len(x), turned)


def mantel(ours: Positions | pd.DataFrame, theirs: Positions | pd.DataFrame) -> Mantel:
    """Return the Mantel test of two square tables of distances, over the actors in both."""
    first, second = _square(ours), _square(theirs)
    names = _common(first.index, second.index)
    if len(names) > _MOST_PERMUTED:
        raise InputError(f"The Mantel test takes up to {_MOST_PERMUTED:,} actors. Give fewer.")
    pairs = np.triu_indices(len(names), 1)
    x, y = (
        table.loc[actors, actors].to_numpy(dtype=float)[pairs]
        for table, actors in ((first, list(names)), (second, list(names.values())))
    )
    if not np.isfinite([x, y]).all():
        raise InputError("A pair of actors has no distance. Fill it in, or leave one of them out.")
    x, y = _ranks(x), _ranks(y)
    r = _correlation(x, y)
    x, y = ((ranks - ranks.mean()) / np.linalg.norm(ranks - ranks.mean()) for ranks in (x, y))
    square = np.zeros((len(names), len(names)))
    square[pairs] = x
    square += square.T
    orders = _permutations(len(names))
    batches = np.array_split(orders, 1 + len(orders) * len(x) // 2**21)
    chance = np.concatenate(
        [square[batch[:, pairs[0]], batch[:, pairs[1]]] @ y for batch in batches]
    )
    return Mantel(r, float(np.mean(abs(chance) >= abs(r) - 1e-12)), len(names))


def answer_distances(answers: pd.DataFrame) -> pd.DataFrame:
    """Return the share of statements that two actors answer differently, of those both answer.

    `answers` has a row for each actor, a column for each statement, and NaN for no answer.
    """
    values, given = answers.to_numpy(dtype=object, na_value=""), answers.notna().to_numpy()
    differing = np.array(
        [((values != row) & given & has).sum(1) for row, has in zip(values, given, strict=True)]
    )
    with np.errstate(invalid="ignore"):
        shares = differing / (given.astype(float) @ given.T)
    return pd.DataFrame(shares, answers.index, answers.index)


def _permutations(size: int) -> Any:
    if size <= _ALL_PERMUTATIONS_UP_TO:
        return np.array(list(itertools.permutations(range(size))))
    orders = np.tile(np.arange(size), (_PERMUTATIONS + 1, 1))
    orders[1:] = np.random.default_rng(0).permuted(orders[1:], axis=1)
    return orders


def _square(distances: Positions | pd.DataFrame) -> pd.DataFrame:
    table = distances.distances if isinstance(distances, Positions) else distances
    if table is None:
        raise InputError("That method gives no distances. Use distances, semscale or party2vec.")
    table = table.rename(index=str, columns=str)
    if not table.index.is_unique or sorted(table.index) != sorted(table.columns):
        raise InputError("Distances need a row and a column for each actor, under the same name.")
    return table


def _common(actors: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    matches = match_actors(actors, names)
    if len(matches) < 3:
        raise InputError(
            f"A comparison needs three actors on both sides, and has {len(matches)}. "
            f"Spell the names alike: {listed(actors)} against {listed(names)}."
        )
    if missing := [actor for actor in actors if actor not in matches]:
        log.warning("Left out of the comparison, which has nothing on them: %s", listed(missing))
    return matches


def _ranks(values: Any) -> Any:
    return pd.Series(values).rank().to_numpy()


def _correlation(x: Any, y: Any) -> float:
    if not (np.ptp(x) and np.ptp(y)):
        raise InputError("On one side of the comparison all the values are equal. Use others.")
    return float(np.corrcoef(x, y)[0, 1])
