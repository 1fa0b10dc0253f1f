"""The one kind of result: where each actor stands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from probvaa.errors import InputError
from probvaa.tables import write_table
from probvaa.text.names import find_actor

if TYPE_CHECKING:
    from probvaa.charts import Chart

Z_95 = 1.959963984540054


@dataclass(frozen=True, eq=False)
class Positions:
    """Actors on one axis. What a method does not give is NaN, None or empty."""

    method: str
    positions: pd.DataFrame
    """By actor: `estimate`, the 95% interval `low` and `high`, and `se`."""
    axis: str
    """What the figures mean."""
    mirror: float | None = None
    """Where the method cannot tell its ends apart: the point about which the axis may be turned."""
    words: pd.DataFrame | None = None
    """By word: its `score` on the same axis."""
    distances: pd.DataFrame | None = None
    topics: Mapping[str, "Positions"] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"{self.method}\n{self.positions}"

    def oriented(self, left: str | None = None, right: str | None = None) -> "Positions":
        """Return the axis turned so that `left` is below `right`.

        One name alone is put on its side of the mean. A topic that lacks the names follows the
        overall axis.
        """
        if self.mirror is None:
            return self
        actors = {str(actor): actor for actor in self.positions["estimate"].dropna().index}
        pull = {
            actors[find_actor(str(name), list(actors))]: sign
            for name, sign in ((left, -1.0), (right, 1.0))
            if name is not None
        }
        if None not in (left, right) and len(pull) == 1:
            raise InputError("The left and the right actor are the same. Name two.")
        whole = self._towards(pull or dict(zip(actors.values(), (-1.0, 1.0), strict=False)))
        overall = whole.positions["estimate"].to_dict()
        topics = {}
        for name, topic in self.topics.items():
            named = pull and pull.keys() <= set(topic.positions["estimate"].dropna().index)
            topics[name] = topic._towards(pull if named else overall)
        return replace(whole, topics=topics)

    def _towards(self, pull: Mapping[Any, float]) -> "Positions":
        assert self.mirror is not None
        estimate = self.positions["estimate"]
        if ((estimate - estimate.mean()) * pd.Series(pull, dtype=float)).sum() >= 0:
            return self
        turned = 2 * self.mirror - self.positions[["estimate", "high", "low"]].to_numpy().T
        positions = self.positions.assign(estimate=turned[0], low=turned[1], high=turned[2])
        words = None if self.words is None else self.words.assign(score=-self.words["score"])
        return replace(self, positions=positions, words=words)

    def table(self) -> pd.DataFrame:
        """Return a row for each topic and actor. The overall positions have the topic ""."""
        parts = [("", self), *self.topics.items()]
        rows = [part.positions.reset_index().assign(topic=name) for name, part in parts]
        table = pd.concat(rows, ignore_index=True)
        return table[["topic", *table.columns.drop("topic")]]

    def save(self, path: str | Path) -> None:
        """Write `table()` as CSV, without the topic column if there are no topics."""
        table = self.table()
        save_frame(table if self.topics else table.drop(columns="topic"), path)

    def chart(self) -> "Chart":
        """Return the positions as dots with their intervals, and a section for each topic."""
        from probvaa.charts import dots

        order = self.positions["estimate"].sort_values().index
        parts = [("overall" * bool(self.topics), self), *self.topics.items()]
        table = pd.concat(
            part.positions.loc[order.intersection(part.positions.index)].assign(section=name)
            for name, part in parts
        )
        table = table.assign(label=table.index.map(str))
        subtitle = "With 95% intervals." if table["low"].notna().any() else ""
        if self.mirror is not None:
            subtitle += " The method does not say which end is which."
        return dots(table, title=self.method, subtitle=subtitle.strip(), axis=self.axis)


def position_table(
    actors: Sequence[str], estimate: ArrayLike, se: ArrayLike = np.nan, **more: ArrayLike
) -> pd.DataFrame:
    margin = Z_95 * np.asarray(se)
    low, high = np.subtract(estimate, margin), np.add(estimate, margin)
    columns = {"estimate": estimate, "low": low, "high": high, "se": se} | more
    return pd.DataFrame(columns, index=pd.Index(actors, name="actor"))


def first_component(rows: ArrayLike) -> tuple[Any, Any]:
    """Return the rows' scores on their first principal component, and its direction."""
    centred = np.asarray(rows) - np.asarray(rows).mean(axis=0)
    direction = np.linalg.svd(centred, full_matrices=False)[2][0]
    return centred @ direction, direction


def require_actors(method: str, count: int, least: int = 3, most: int = 5_000) -> None:
    if not least <= count <= most:
        raise InputError(
            f"{method} needs texts of at least {least} actors and at most {most:,}, and has "
            f"{count:,}. Give other texts, or name the column of actors with --actor."
        )


def save_frame(table: pd.DataFrame, path: str | Path) -> None:
    cells = table.astype(object).where(table.notna(), "")
    write_table(Path(path).expanduser(), list(table.columns), cells.to_numpy().tolist())
