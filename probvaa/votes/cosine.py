"""Who votes alike: cosine similarity, and the blocs that single linkage finds in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.positions.components import Floats
from probvaa.votes.algebra import split
from probvaa.votes.matrix import MIN_ITEMS, Votes, aligned, as_votes

if TYPE_CHECKING:
    from probvaa.charts import Chart

MAX_ACTORS = 5_000
_TOSSES = 2_000


@dataclass(frozen=True, eq=False)
class Similarity:
    """Cosines from -1 (always opposed) to +1 (always alike); NaN without enough shared items."""

    _cosines: pd.DataFrame
    party: Mapping[str, str]

    @cached_property
    def cosines(self) -> pd.DataFrame:
        """Actors by actors, in the order of the clustering, so that a bloc stands together."""
        from scipy.cluster.hierarchy import leaves_list

        leaves = leaves_list(self._linkage).tolist() if len(self._linkage) else []
        order = [*self._comparable.index[leaves], *self.incomparable]
        return self._cosines.loc[order, order]

    @cached_property
    def incomparable(self) -> list[str]:
        """Those who have a cosine with nobody else, such as one who always abstains."""
        return list(self._cosines.index[self._cosines.count() < 2])

    @property
    def merge_distances(self) -> list[float]:
        """The cosine distance (1 - cosine) at which each two clusters join, nearest first."""
        return list(self._linkage[:, 2])

    def blocs(self, count: int) -> list[list[str]]:
        """Return the comparable actors in `count` blocs, or in fewer where distances tie."""
        from scipy.cluster.hierarchy import fcluster

        if self._comparable.empty:
            return []
        bloc = pd.Series(fcluster(self._linkage, count, "maxclust"), self._comparable.index)
        ordered = bloc.reindex(self.cosines.index).dropna()
        return [list(members.index) for _, members in ordered.groupby(ordered, sort=False)]

    def chart(self, *, title: str = "Who votes alike", note: str = "") -> "Chart":
        """Return a heat map of the cosines. Actors too many to name go by their party."""
        from probvaa.charts import heat_map
        from probvaa.positions.chart import MOST_NAMES

        table = self.cosines
        if self.party and len(table) > MOST_NAMES:
            labels = [self.party.get(actor, "") for actor in table.index]
            table = table.set_axis(labels).set_axis(labels, axis=1)
        subtitle = f"Cosine similarity, ordered by single-linkage clustering. {note}"
        return heat_map(
            table, title=title, subtitle=subtitle, limits=(-1, 1), ends=("opposed", "alike")
        )

    @cached_property
    def _comparable(self) -> pd.DataFrame:
        return self._cosines.drop(index=self.incomparable, columns=self.incomparable)

    @cached_property
    def _linkage(self) -> Floats:
        # Imported here, because a fifth of a second is long for the commands that do not cluster.
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        if self._comparable.empty:
            return np.empty((0, 4))
        distances = 1 - self._comparable.fillna(-1).to_numpy()  # strangers join last
        return np.asarray(linkage(squareform(distances, checks=False), "single"))


def similarity(votes: Votes | pd.DataFrame, *newcomers: Votes | pd.DataFrame) -> Similarity:
    """Return the cosine of every two actors, over the items that neither is missing."""
    votes = as_votes(votes)
    own = votes.matrix
    others = [aligned(newcomer, own.columns) for newcomer in newcomers]
    # A newcomer may well be one of the actors, entered again.
    others = [m.rename(index=lambda n: f"{n} (placed)" if n in own.index else n) for m in others]
    matrix = as_votes(pd.concat([own, *others])).matrix if others else own
    if not 2 <= len(matrix) <= MAX_ACTORS:
        raise InputError(
            f"Similarity needs 2 to {MAX_ACTORS:,} actors, and there are {len(matrix):,}."
        )
    # A committee can have fewer votes than the minimum, and then needs all of them.
    least = min(MIN_ITEMS, matrix.shape[1])
    cosines, _ = _cosines(matrix, matrix, least)
    return Similarity(pd.DataFrame(cosines, matrix.index, matrix.index), votes.party)


def nearest(votes: Votes | pd.DataFrame, newcomers: Votes | pd.DataFrame) -> pd.DataFrame:
    """Return one row for each newcomer and actor that have a cosine, the nearest first.

    `items` is how many they share, `same` on how many they take the same side, and `opposite` on
    how many they take opposite sides. Actors with the same cosine share a `rank`.
    """
    own = as_votes(votes).matrix
    new = aligned(newcomers, own.columns)
    cosines, shared = _cosines(new, own, MIN_ITEMS)
    theirs, ours = (np.sign(split(matrix)[0]) for matrix in (new, own))
    sided, net = abs(theirs) @ abs(ours).T, theirs @ ours.T
    counts = {"items": shared, "same": (sided + net) / 2, "opposite": (sided - net) / 2}
    falling = -cosines.round(9)
    ranks = np.array([np.searchsorted(np.sort(row), row) + 1 for row in falling], int)
    rows, columns = np.nonzero(~np.isnan(cosines))
    order = np.lexsort((falling[rows, columns], rows))
    at = rows[order], columns[order]
    return pd.DataFrame(
        {"newcomer": new.index[at[0]], "actor": own.index[at[1]], "cosine": cosines[at]}
        | {name: n[at].astype(int) for name, n in counts.items()}
        | {"rank": ranks.reshape(cosines.shape)[at]}
    )


def chance_of_match(votes: Votes | pd.DataFrame, newcomer: "pd.Series[float]") -> float:
    """Return how often tossed coins, on the newcomer's items, come as near to some actor.

    Among many parties, one will match a handful of answers whatever they are.
    """
    given = newcomer.dropna()
    own = as_votes(votes).matrix.reindex(columns=given.index)
    signs = np.random.default_rng(0).choice([-1, 1], (_TOSSES + 1, len(given)))
    signs[0] = 1
    cosines, _ = _cosines(pd.DataFrame(signs * given.to_numpy()), own, MIN_ITEMS)
    best = np.nan_to_num(cosines, nan=-1).max(axis=1)
    return float(np.mean(best >= best[0] - 1e-9))


def _cosines(left: pd.DataFrame, right: pd.DataFrame, least: int) -> tuple[Floats, Floats]:
    """Return the cosines of the rows of two matrices, and how many items each rests on."""
    a, has_a = split(left)
    b, has_b = (a, has_a) if right is left else split(right)
    shared, length_a = has_a @ has_b.T, a**2 @ has_b.T
    lengths = np.sqrt(length_a * (length_a.T if right is left else has_a @ (b**2).T))
    lengths[(lengths == 0) | (shared < least)] = np.nan
    return np.clip(a @ b.T / lengths, -1, 1), shared
