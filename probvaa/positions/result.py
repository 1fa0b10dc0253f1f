"""The one kind of result, from votes and from texts: where each actor stands."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from probvaa.tables import write_frame

if TYPE_CHECKING:
    from probvaa.charts import Chart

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
