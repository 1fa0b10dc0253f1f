"""The one kind of result, from votes and from texts: where each actor stands on an axis."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from probvaa._util.cells import find
from probvaa._util.errors import InputError
from probvaa._util.table_files import write_frame

if TYPE_CHECKING:
    from probvaa.charts import Chart


# Principal components.


Floats = NDArray[np.floating[Any]]


def principal_axes(centred: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the largest squared singular values, and their unit vectors as columns.

    There are fewer than `count` where the rows vary in fewer directions.
    """
    wide = centred.shape[0] < centred.shape[1]
    # The Gram matrix of the shorter side gives the SVD in a fraction of its time and memory.
    squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    squares, vectors = squares[::-1][:count], vectors[:, ::-1][:, :count]
    real = squares > 1e-9 * max(squares[0], 1)
    squares, vectors = squares[real], vectors[:, real]
    return squares, centred.T @ vectors / np.sqrt(squares) if wide else vectors


# The one kind of result, from votes and from texts: where each actor stands.


_Z_95 = 1.959963984540054


@dataclass(frozen=True, eq=False, repr=False)
class Positions:
    """Actors on one axis or more. What a method does not give is NaN, None or empty."""

    method: str
    positions: pd.DataFrame
    """By actor: `estimate`, the 95% interval `low` and `high`, and `se`. A second axis has
    `estimate_2` and so on."""
    axis: str
    """What the figures mean."""
    mirror: float | None = None
    """Where neither the method nor its caller said which end of the first axis is which: the point
    about which that axis may be turned."""
    orientation: tuple[str, ...] = ()
    """For each axis that has no direction of its own: in words, which way is positive."""
    words: pd.DataFrame | None = None
    """By word: its `score`, which is higher the more it marks the high end."""
    distances: pd.DataFrame | None = None
    topics: Mapping[str, "Positions"] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"{self.method}\n{self.positions}"

    def table(self) -> pd.DataFrame:
        """Return a row for each actor, and topic if there are any. Overall, the topic is ""."""
        parts = {name: p.positions.rename_axis("actor") for name, p in self.parts().items()}
        table = pd.concat(parts, names=["topic"]).reset_index()
        return table if self.topics else table.drop(columns="topic")

    def parts(self) -> dict[str, "Positions"]:
        """Return the overall result under "", and then each topic's."""
        return {"": self, **self.topics}

    def save(self, path: str | Path) -> None:
        """Write `table()` as CSV, or as .tsv, .xlsx or .jsonl by the name."""
        write_frame(path, self.table())

    def chart(
        self, placed: pd.DataFrame | None = None, *, title: str | None = None, note: str = ""
    ) -> "Chart":
        """Return the positions with their intervals, and ringed among them any `placed` later."""
        from probvaa.positions.chart import draw

        return draw(self, placed, title or self.method, f"{self.summary()} {note}".strip())

    def summary(self) -> str:
        """Return what a reader must know beside the figures, in a sentence or two."""
        return "The method does not say which end is which." * (self.mirror is not None)

    def axis_names(self) -> list[str]:
        return ["; ".join([self.axis, *self.orientation])]


def suffix(axis: int) -> str:
    """Return what ends the names of an axis's columns: nothing for the first, then `_2`."""
    return f"_{axis + 1}" if axis else ""


def position_table(
    actors: Iterable[Any], estimate: ArrayLike, se: ArrayLike = np.nan, **more: ArrayLike
) -> pd.DataFrame:
    """Return `Positions.positions`. With several axes, `estimate` and `se` have a column each."""
    index = actors if isinstance(actors, pd.Index) else pd.Index(list(actors), name="actor")
    points, errors = np.broadcast_arrays(np.asarray(estimate, float), np.asarray(se, float))
    columns: dict[str, Any] = {}
    for axis, (at, error) in enumerate(zip(*np.atleast_2d(points.T, errors.T), strict=True)):
        figures = {"estimate": at, "low": at - _Z_95 * error, "high": at + _Z_95 * error}
        columns |= {name + suffix(axis): cells for name, cells in (figures | {"se": error}).items()}
    return pd.DataFrame(columns | more, index)


# Which way an axis points. Neither votes nor words can tell it from its mirror image.


def ends(
    names: Collection[Any], left: str | None, right: str | None, kind: str = "actor"
) -> dict[Any, float]:
    """Return -1 for the one of `names` that `left` means, and +1 for the one that `right` does."""
    pull = {
        find(name, names, kind): side
        for name, side in ((left, -1.0), (right, 1.0))
        if name is not None
    }
    if None not in (left, right) and len(pull) == 1:
        raise InputError(f"The left and the right {kind} are the same. Name two.")
    return pull


def lean(places: Mapping[Any, float], pull: Mapping[Any, float]) -> float:
    """Return a number below 0 if an axis must be turned. `places` are measured from its mean."""
    return sum(side * places.get(name, 0) for name, side in pull.items())


def in_words(pull: Mapping[Any, float]) -> str:
    ways = (f"{'negative' if side < 0 else 'positive'} towards {n}" for n, side in pull.items())
    return ", ".join(ways)


def oriented(result: Positions, left: str | None = None, right: str | None = None) -> Positions:
    """Return a result of one axis, turned so that `left` is below `right`.

    One name alone is put on its side of the mean. Without any, the first actor is below the second.
    A topic that lacks the names follows the overall axis.
    """
    if result.mirror is None:
        return result
    places = _places(result)
    named = ends(places, left, right)
    pull = named or dict(zip(places, (-1.0, 1.0), strict=False))
    whole = _towards(result, pull)
    overall = _places(whole)
    mirror = None if named else result.mirror
    topics = {}
    for name, topic in result.topics.items():
        has_them = named and named.keys() <= _places(topic).keys()
        turned = _towards(topic, named if has_them else overall)
        way = in_words(named) if has_them else "as the overall axis"
        topics[name] = replace(turned, mirror=mirror, orientation=(way,))
    way = in_words(named) if named else " below ".join(map(str, pull))
    return replace(whole, mirror=mirror, orientation=(way,), topics=topics)


def _places(result: Positions) -> dict[Any, float]:
    estimate = result.positions["estimate"].dropna()
    return dict((estimate - estimate.mean()).items())


def _towards(result: Positions, pull: Mapping[Any, float]) -> Positions:
    assert result.mirror is not None
    if lean(_places(result), pull) >= 0:
        return result
    turned = 2 * result.mirror - result.positions[["estimate", "high", "low"]].to_numpy().T
    positions = result.positions.assign(estimate=turned[0], low=turned[1], high=turned[2])
    words = None if result.words is None else result.words.assign(score=-result.words["score"])
    return replace(result, positions=positions, words=words)


# What the methods that find their own axis share.


def require_actors(method: str, count: int, least: int = 3, most: int = 5_000) -> None:
    if not least <= count <= most:
        raise InputError(
            f"{method} needs texts of at least {least} actors and at most {most:,}, and has "
            f"{count:,}. Give other texts, or name the column of actors with --actor."
        )


def first_component(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the rows' scores on their first principal component, its direction, and the singular
    values of all. Rows that do not differ get zeros."""
    centred, sizes = rows - rows.mean(axis=0), np.zeros(len(rows) - 1)
    squares, directions = principal_axes(centred, len(sizes))
    sizes[: len(squares)] = np.sqrt(squares)
    direction = directions[:, :1].sum(axis=1)
    return centred @ direction, direction, sizes


def cosine_distances(cosines: Floats, actors: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame((1 - cosines) * (1 - np.eye(len(actors))), list(actors), list(actors))
