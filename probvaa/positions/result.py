"""`Positions`, the result of every method that places actors, and the steps that build one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from probvaa._util.cells import find_name
from probvaa._util.errors import InputError
from probvaa._util.table_files import write_frame

if TYPE_CHECKING:
    from probvaa.charts import Chart

Floats = NDArray[np.floating[Any]]

_Z_95 = 1.959963984540054  # standard errors on each side of a 95% interval


@dataclass(frozen=True, eq=False, repr=False)
class Positions:
    """Where actors stand on one or more axes. What a method does not give is NaN, None or empty."""

    method: str
    positions: pd.DataFrame
    """A row for each actor: the `estimate`, its 95% interval from `low` to `high`, and its
    standard error `se`. A second axis has `estimate_2` and so on."""
    axis: str
    """What the numbers on the axis mean, in words."""
    mirror: float | None = None
    """The point around which the first axis may be flipped. None if the method or its caller has
    fixed which end is which."""
    orientation: tuple[str, ...] = ()
    """Which way is positive, in words, for each axis whose direction the method leaves open."""
    words: pd.DataFrame | None = None
    """A row for each word. A high `score` marks a word that is typical of the axis's high end."""
    distances: pd.DataFrame | None = None
    topics: Mapping[str, "Positions"] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"{self.method}\n{self.positions}"

    def table(self) -> pd.DataFrame:
        """Return a row for each actor and, if any, each topic. The overall rows have topic ""."""
        results = {"": self, **self.topics}
        parts = {name: result.positions.rename_axis("actor") for name, result in results.items()}
        table = pd.concat(parts, names=["topic"]).reset_index()
        return table if self.topics else table.drop(columns="topic")

    def save(self, path: str | Path) -> None:
        """Write `table()` to a .csv, .tsv, .xlsx or .jsonl file."""
        write_frame(path, self.table())

    def chart(
        self, placed: pd.DataFrame | None = None, *, title: str | None = None, note: str = ""
    ) -> "Chart":
        """Return a chart of the positions and their intervals.

        `placed` has further actors, as a result's `place()` returns them. They are highlighted.
        """
        from probvaa.positions.output import positions_chart

        subtitle = f"{self.summary()} {note}".strip()
        return positions_chart(self, placed, title or self.method, subtitle)

    def summary(self) -> str:
        """Return a sentence or two on how to read the positions: the chart's subtitle."""
        return "" if self.mirror is None else "The method does not say which end is which."

    def axis_names(self) -> list[str]:
        """Return the label of each axis."""
        return ["; ".join([self.axis, *self.orientation])]


def suffix(axis: int) -> str:
    """Return the suffix of an axis's column names: none for the first axis, then `_2`, `_3`."""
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


def require_actors(method: str, count: int, least: int = 3, most: int = 5_000) -> None:
    if not least <= count <= most:
        raise InputError(
            f"{method} needs texts of at least {least} actors and at most {most:,}, and has "
            f"{count:,}. Give other texts, or name the column of actors with --actor."
        )


def oriented(result: Positions, left: str | None = None, right: str | None = None) -> Positions:
    """Return a result of one axis, flipped if necessary so that `left` is below `right`.

    Neither votes nor words can tell an axis from its mirror image, so names choose the direction.
    One name alone is put on its side of the mean. Without any, the first actor is below the second.
    A topic that lacks the named actors follows the overall axis.
    """
    if result.mirror is None:
        return result
    places = _centred(result)
    named = ends(places, left, right)
    sides = named or dict(zip(places, (-1.0, 1.0), strict=False))
    whole = _flipped_to_fit(result, sides)
    overall = _centred(whole)
    mirror = None if named else result.mirror
    topics = {}
    for name, topic in result.topics.items():
        has_named = named and named.keys() <= _centred(topic).keys()
        flipped = _flipped_to_fit(topic, named if has_named else overall)
        way = describe_direction(named) if has_named else "as the overall axis"
        topics[name] = replace(flipped, mirror=mirror, orientation=(way,))
    way = describe_direction(named) if named else " below ".join(map(str, sides))
    return replace(whole, mirror=mirror, orientation=(way,), topics=topics)


def ends(
    names: Collection[Any], left: str | None, right: str | None, kind: str = "actor"
) -> dict[Any, float]:
    """Look up `left` and `right` among `names`, and return their sides of the axis: -1 and +1."""
    sides = {
        find_name(name, names, kind): side
        for name, side in ((left, -1.0), (right, 1.0))
        if name is not None
    }
    if None not in (left, right) and len(sides) == 1:
        raise InputError(f"The left and the right {kind} are the same. Name two different ones.")
    return sides


def needs_flip(places: Mapping[Any, float], sides: Mapping[Any, float]) -> bool:
    """Return whether actors lie opposite their wanted `sides`. `places` have a mean of 0."""
    return sum(side * places.get(name, 0) for name, side in sides.items()) < 0


def describe_direction(sides: Mapping[Any, float]) -> str:
    """Return words such as "negative towards D, positive towards R"."""
    ways = (f"{'negative' if side < 0 else 'positive'} towards {n}" for n, side in sides.items())
    return ", ".join(ways)


def _centred(result: Positions) -> dict[Any, float]:
    estimate = result.positions["estimate"].dropna()
    return dict((estimate - estimate.mean()).items())


def _flipped_to_fit(result: Positions, sides: Mapping[Any, float]) -> Positions:
    assert result.mirror is not None
    if not needs_flip(_centred(result), sides):
        return result
    flipped = 2 * result.mirror - result.positions[["estimate", "high", "low"]].to_numpy().T
    positions = result.positions.assign(estimate=flipped[0], low=flipped[1], high=flipped[2])
    words = None if result.words is None else result.words.assign(score=-result.words["score"])
    return replace(result, positions=positions, words=words)


def principal_axes(centred: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the `count` largest squared singular values, and their unit vectors as columns.

    Fewer are returned if the rows vary in fewer directions.
    """
    wide = centred.shape[0] < centred.shape[1]
    # The Gram matrix of the shorter side gives the SVD in a fraction of its time and memory.
    squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    squares, vectors = squares[::-1][:count], vectors[:, ::-1][:, :count]
    nonzero = squares > 1e-9 * max(squares[0], 1)
    squares, vectors = squares[nonzero], vectors[:, nonzero]
    return squares, centred.T @ vectors / np.sqrt(squares) if wide else vectors


def cosine_distances(cosines: Floats, actors: Sequence[str]) -> pd.DataFrame:
    """Return `Positions.distances`: 1 - cosine, and exactly 0 from an actor to itself."""
    return pd.DataFrame((1 - cosines) * (1 - np.eye(len(actors))), list(actors), list(actors))
