"""A scatter of labelled points."""

import math

from probvaa.charts import lettering
from probvaa.charts.axes import Axis, Limits, span, with_interval
from probvaa.charts.canvas import MARGIN, Canvas
from probvaa.charts.chart import Chart
from probvaa.charts.data import Data, Record, defined, looks, records
from probvaa.charts.palette import MUTED, PAPER, RULE
from probvaa.charts.placing import HEIGHT, Box, Placer

_X, _Y = ("x", "x_low", "x_high"), ("y", "y_low", "y_high")
_CROWD = 150  # with more points than this, markers are small


def scatter(
    data: Data,
    *,
    title: str,
    subtitle: str = "",
    x_axis: str = "",
    y_axis: str = "",
    x_ends: tuple[str, str] | None = None,
    x_limits: Limits | None = None,
    y_limits: Limits | None = None,
    x_percent: bool = False,
    y_percent: bool = False,
    equal_scales: bool = False,
) -> Chart:
    """Return a point for each record that has both `x` and `y`.

    Optional columns: `label` (or the index; "" for none), `name` (shown on hover only), `group`
    (colour and shape), `highlight`, and `x_low`, `x_high`, `y_low`, `y_high` for error bars.
    Labels never cover each other: highlighted points get theirs first, then the others in the
    table's order, and one that finds no room shows on hover. `equal_scales` makes a unit as long
    on both axes, as a map of distances needs.
    """
    rows = records(data, ["x", "y"], _X + _Y, ("label", "name", "group"), "highlight")
    rows = [row for row in rows if defined(row["x"], row["y"])]
    groups = looks(rows, "group")
    across = span((row[key] for row in rows for key in _X), x_limits, pad=0.1)
    up = span((row[key] for row in rows for key in _Y), y_limits, pad=0.1)
    scale = 0.65 if len(rows) > _CROWD else 1

    def draw(width: int) -> Canvas:
        canvas = Canvas(width, title, subtitle)
        canvas.legend(groups)
        top = canvas.height + 12
        bottom = top + max(300, round(0.58 * width))
        x = Axis(across, MARGIN + 40 + 16 * bool(y_axis), width - MARGIN - 14, x_percent)
        y = Axis(up, bottom, top, y_percent)
        if equal_scales:
            x, y = _equalised(x, y)
        x.across(canvas, top, bottom)
        y.up(canvas, x.start, x.end)
        name = lettering.shorten(y_axis, bottom - top)
        canvas.text(MARGIN + 6, (top + bottom) / 2, name, "middle", fill=MUTED, turn=90)
        for row in rows:
            _error_bars(canvas, x, y, row, groups[row["group"]].colour)
        for row in sorted(rows, key=lambda row: row["highlight"]):
            place = x(row["x"]), y(row["y"])
            size = 1.25 if row["highlight"] else scale
            canvas.marker(*place, groups[row["group"]], size, _tip(row, x, y))
            if row["highlight"]:
                canvas.ring(*place)
        _labels(canvas, x, y, rows, scale)
        canvas.height = bottom + 22
        x.caption(canvas, x_axis, x_ends)
        canvas.height += MARGIN
        return canvas

    return Chart(draw)


def _equalised(*axes: Axis) -> list[Axis]:
    unit = max((axis.limits[1] - axis.limits[0]) / abs(axis.end - axis.start) for axis in axes)
    widened = []
    for axis in axes:
        middle, half = sum(axis.limits) / 2, unit * abs(axis.end - axis.start) / 2
        widened.append(Axis((middle - half, middle + half), axis.start, axis.end, axis.percent))
    return widened


def _error_bars(canvas: Canvas, x: Axis, y: Axis, row: Record, colour: str) -> None:
    path = ""
    if defined(row["x_low"], row["x_high"]):
        path += f"M{x(row['x_low']):.1f} {y(row['y']):.1f}H{x(row['x_high']):.1f}"
    if defined(row["y_low"], row["y_high"]):
        path += f"M{x(row['x']):.1f} {y(row['y_low']):.1f}V{y(row['y_high']):.1f}"
    if path:
        canvas.add("path", d=path, fill="none", stroke=colour, stroke_width=1.5, opacity=0.4)


def _tip(row: Record, x: Axis, y: Axis) -> str:
    across = with_interval(row["x"], row["x_low"], row["x_high"], x.percent)
    up = with_interval(row["y"], row["y_low"], row["y_high"], y.percent)
    return ": ".join(filter(None, (row["name"] or row["label"] or row["group"], f"{across}, {up}")))


def _labels(canvas: Canvas, x: Axis, y: Axis, rows: list[Record], scale: float) -> None:
    points = [(x(row["x"]), y(row["y"]), 10 if row["highlight"] else 5 * scale) for row in rows]
    placer = Placer(Box(x.start + 2, y.end - HEIGHT, canvas.width - 2, y.start), points)
    for row, (px, py, radius) in sorted(
        zip(rows, points, strict=True), key=lambda pair: not pair[0]["highlight"]
    ):
        bold = row["highlight"]
        text = lettering.shorten(row["label"], min(200, canvas.width * 0.42), 11, bold)
        box = placer.place(px, py, lettering.width(text, 11, bold), bold) if text else None
        if box is None:
            continue
        near = min(max(px, box.left), box.right), min(max(py, box.top), box.bottom)
        if (distance := math.dist((px, py), near)) > 15:
            part = (radius + 1) / distance
            canvas.line(px + part * (near[0] - px), py + part * (near[1] - py), *near, RULE, 0.7)
        # A veil, so that no grid line strikes the label through.
        size = {"width": box.right - box.left, "height": HEIGHT}
        canvas.add("rect", "", "", x=box.left, y=box.top, fill=PAPER, opacity=0.7, **size)
        middle = (box.left + box.right) / 2, box.top + HEIGHT / 2
        canvas.text(*middle, text, "middle", size=11, bold=bold, tip=row["label"])
