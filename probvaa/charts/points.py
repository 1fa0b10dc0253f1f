"""A scatter of points, with their names beside the plot.

A name between the points could hide one, or be read as its neighbour's. So each stands in the
margin, with a line to its point.
"""

import math
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from probvaa.charts.chart import NARROW, Chart
from probvaa.charts.data import Data, Ends, Limits, Record, defined, grouped, records, span
from probvaa.charts.labels import LINE_HEIGHT, room_for, with_interval, wrap
from probvaa.charts.palette import INK, MUTED, PAPER
from probvaa.charts.parts import (
    HOVER,
    X_PIXELS,
    Y_PIXELS,
    Range,
    Spec,
    captions,
    faded_unless_selected,
    layer,
    looks,
    mark,
    plot,
    selectable,
    text,
    texts,
)
from probvaa.charts.rows import LABEL_SHARE, RowChart

_X, _Y = ("x", "x_low", "x_high"), ("y", "y_low", "y_high")
_CROWD = 150  # with more points than this, markers are small
_MOST_NAMES = {1: 7, 2: 22}  # in one margin and in two; more lines could not be followed
_AXIS_ROOM, _GAP = 36, 12


def scatter(
    data: Data,
    *,
    title: str,
    subtitle: str = "",
    x_axis: str = "",
    y_axis: str = "",
    x_ends: Ends | None = None,
    x_limits: Limits | None = None,
    y_limits: Limits | None = None,
    x_percent: bool = False,
    y_percent: bool = False,
    equal_scales: bool = False,
) -> Chart:
    """Return a point for each record that has both `x` and `y`.

    Optional columns: `label` (or the index; "" for none), `name` (shown on hover only), `group`
    (colour and shape), `highlight`, and `x_low`, `x_high`, `y_low`, `y_high` for error bars.
    If the margins cannot hold all the labels, a row for each follows below, and the margins keep
    the highlighted ones and then the first. `equal_scales` makes a unit as long on both axes, as a
    map of distances needs.
    """
    rows = records(data, ["x", "y"], _X + _Y, ("label", "name", "group"), "highlight")
    rows = [
        row | {"series": row["group"], "key": row["label"] or str(number)}
        for number, row in enumerate(rows)
        if defined(row["x"], row["y"])
    ]
    across = Range(span((row[key] for row in rows for key in _X), x_limits, 0.1), x_percent)
    up = Range(span((row[key] for row in rows for key in _Y), y_limits, 0.1), y_percent)
    labelled = sorted((row for row in rows if row["label"]), key=lambda row: not row["highlight"])

    def draw(width: int) -> Spec:
        margins = _Margins.of(labelled, width)
        left = _AXIS_ROOM + margins.room
        wide = round(width - left - (margins.room + _GAP) * (margins.sides - 1))
        high = max(round(0.55 * width), 260, margins.height)
        x, y = _equalised((across, up), (wide, high)) if equal_scales else (across, up)
        series = looks(grouped(rows, "series"), wide)
        above = wrap(y_axis and f"↑ {y_axis}", wide)
        axes = {"x": x.place("x", x.axis(wide / 70)), "y": y.place("y", y.axis(high / 60))}
        leaders, names = margins.draw(x, y, wide, high)
        names.append(text(0, -LINE_HEIGHT * len(above) / 2 - 4, above, small=True))
        layers = [
            layer([], mark("point", axes)),
            leaders,
            _points(rows, x, y, series),
            texts(names + captions(x_axis, x_ends, high + 20, wide)),
        ]
        resolve = {"axis": {"x": "independent", "y": "independent"}}
        parts = [plot(layers, wide, high) | {"resolve": resolve}]
        if len(margins.rows) < len(labelled):
            axes_by_name = {x_axis or "x": (_X, across), y_axis or "y": (_Y, up)}
            # Vega-Lite lines up the two plots, so the rows' labels must share the map's margin.
            unused = left - room_for([row["label"] for row in labelled], width * LABEL_SHARE)
            parts.append(_as_rows(rows, axes_by_name, series).draw(round(width - max(unused, 0))))
        return {"concat": parts, "columns": 1, "spacing": 24}

    return Chart(draw, title, subtitle)


def _equalised(ranges: tuple[Range, Range], lengths: tuple[int, int]) -> list[Range]:
    both = list(zip(ranges, lengths, strict=True))
    unit = max((numbers.limits[1] - numbers.limits[0]) / length for numbers, length in both)
    widened = []
    for numbers, length in both:
        middle, half = sum(numbers.limits) / 2, unit * length / 2
        widened.append(numbers._replace(limits=(middle - half, middle + half)))
    return widened


def _points(rows: list[Record], x: Range, y: Range, series: Spec) -> Spec:
    at = {"x": x.place("x"), "y": y.place("y")}
    bar = at | {"color": series["color"], **faded_unless_selected(0.5)}
    point = mark(
        "point",
        at | series | HOVER | faded_unless_selected(),
        filled=True,
        size={"expr": f"datum.highlight ? 190 : {35 if len(rows) > _CROWD else 90}"},
        stroke={"expr": f"datum.highlight ? '{INK}' : '{PAPER}'"},
        strokeWidth={"expr": "datum.highlight ? 1.5 : 0.6"},
    )
    return layer(
        (
            {name: row[name] for name in (*_X, *_Y, "series", "key", "highlight")}
            | {"tip": _tip(row, x, y)}
            for row in sorted(rows, key=lambda row: row["highlight"])
        ),
        mark("rule", bar | {"x": x.place("x_low"), "x2": {"field": "x_high"}}, strokeWidth=2),
        mark("rule", bar | {"y": y.place("y_low"), "y2": {"field": "y_high"}}, strokeWidth=2),
        selectable(point),
    )


def _tip(row: Record, x: Range, y: Range) -> str:
    across = with_interval(row["x"], row["x_low"], row["x_high"], x.percent)
    up = with_interval(row["y"], row["y_low"], row["y_high"], y.percent)
    return ": ".join(filter(None, (row["name"] or row["label"] or row["group"], f"{across}, {up}")))


class _Margins(NamedTuple):
    """The names beside a plot. On a phone they are all on the left."""

    rows: list[Record]
    sides: int
    room: float
    """The width of the longest line."""
    step: int
    """The height of each name."""

    @classmethod
    def of(cls, labelled: list[Record], width: int) -> Self:
        sides = 1 if width <= NARROW or not labelled else 2
        if len(rows := labelled) > (most := _MOST_NAMES[sides]):  # then every one has a row too
            highlighted = [row for row in rows[:most] if row["highlight"]]
            rows = highlighted if sides == 1 else rows[: most * 2 // 3]
        room = room_for([row["label"] for row in rows], max(100, width * 0.18))
        lines = max((len(wrap(row["label"], room + 1)) for row in rows), default=1)
        return cls(rows, sides, room, LINE_HEIGHT * lines + 4)

    @property
    def height(self) -> int:
        return math.ceil(len(self.rows) / self.sides) * self.step

    def draw(self, x: Range, y: Range, width: int, height: int) -> tuple[Spec, list[Record]]:
        """Return the lines and the names. Their total length is least, so no two lines cross."""
        from scipy.optimize import linear_sum_assignment  # other charts need not wait for it

        edges = (-_AXIS_ROOM, width + _GAP / 2)[: self.sides]
        slots = np.array(list(product(edges, np.arange(self.step / 2, height, self.step))))
        across = np.interp([row["x"] for row in self.rows], x.limits, (0, width))
        down = np.interp([row["y"] for row in self.rows], y.limits, (height, 0))
        places = np.column_stack([across, down])
        _, chosen = linear_sum_assignment(np.linalg.norm(places[:, None] - slots, axis=2))
        lines, names = [], []
        for row, place, (edge, level) in zip(self.rows, places, slots[chosen], strict=True):
            lines.append({"x": place[0], "y": place[1], "x2": edge, "y2": level, "key": row["key"]})
            start, align = (edge + 4, "left") if edge > 0 else (edge - 4, "right")
            name = wrap(row["label"], self.room + 1)
            names.append(text(start, level, name, align, bold=row["highlight"]))
        ends = {"x": X_PIXELS, "y": Y_PIXELS, "x2": {"field": "x2"}, "y2": {"field": "y2"}}
        line = mark("rule", ends | faded_unless_selected(), color=MUTED, strokeDash=[1, 2])
        return layer(lines, line), names


def _as_rows(
    rows: list[Record], axes: dict[str, tuple[tuple[str, str, str], Range]], series: Spec
) -> RowChart:
    """Return a row for each labelled point, from left to right, with a panel for each axis."""
    placed = [
        row
        | {"panel": name, "section": "", "note": ""}
        | {"estimate": row[at], "low": row[low], "high": row[high]}
        for row in sorted(rows, key=lambda row: row["x"])
        if row["label"]
        for name, ((at, low, high), _) in axes.items()
    ]
    return RowChart(placed, {name: numbers for name, (_, numbers) in axes.items()}, series=series)
