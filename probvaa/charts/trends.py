"""Lines over steps, with interval bands, in small multiples."""

import math
from collections.abc import Collection, Mapping
from itertools import groupby

import pandas as pd

from probvaa.charts import lettering
from probvaa.charts.axes import Axis, Limits, span, with_interval
from probvaa.charts.canvas import MARGIN, Canvas
from probvaa.charts.chart import Chart
from probvaa.charts.data import Data, Record, defined, grouped, looks, records
from probvaa.charts.palette import MUTED, Style

_NUMBERS = ("estimate", "low", "high", "reference")


def lines(
    data: Data,
    *,
    title: str,
    subtitle: str = "",
    axis: str = "",
    limits: Limits | Mapping[str, Limits] | None = None,
    percent: bool | Collection[str] = False,
    ends: Mapping[str, tuple[str, str]] | None = None,
) -> Chart:
    """Return a line through each series' estimates, broken where one is undefined.

    Columns: `step` (numbers, or names in their order) and `estimate`; optionally `low` and `high`
    (a band), `series`, `panel` (one small chart each), `reference` (a dashed level in its panel)
    and `marked` (a ring around the point; say in `subtitle` what it means). `limits` may be given
    by panel, and `percent` may name the panels that it holds for. `ends` say, by panel, what down
    and up mean.
    """
    rows = records(data, ["step", "estimate"], _NUMBERS, ("step", "series", "panel"), "marked")
    names = list(grouped(rows, "step"))
    numbers = pd.to_numeric(pd.Series(names, dtype=object), errors="coerce").astype(float)
    numeric = all(map(math.isfinite, numbers))
    places = dict(zip(names, numbers if numeric else range(len(names)), strict=True))
    rows = [{**row, "x": places[row["step"]]} for row in rows]
    whole = all(place == int(place) for place in places.values())
    steps = span(places.values())
    series, panels = looks(rows, "series"), grouped(rows, "panel")

    def draw(width: int) -> Canvas:
        canvas = Canvas(width, title, subtitle)
        canvas.legend(series)
        columns = max(1, min(len(panels), width // 230, 2 if len(panels) == 4 else 3))
        across, down = (width - MARGIN) / columns, 260 if len(panels) == 1 else 110
        down += 32 if ends else 0
        for place, (name, members) in enumerate(panels.items()):
            left = MARGIN + place % columns * across
            top = canvas.height + place // columns * (down + 58) + 26
            heading = lettering.shorten(name, across - 10, bold=True)
            canvas.text(left, top - 17, heading, bold=True, tip=name)
            asked = limits.get(name) if isinstance(limits, Mapping) else limits
            values = span((row[key] for row in members for key in _NUMBERS), asked)
            named, foot = (ends or {}).get(name), top + down
            inset = 16 if named else 0  # the ends' names stay clear of the lines
            is_share = percent if isinstance(percent, bool) else name in percent
            y = Axis(values, foot - inset, top + inset, is_share)
            x = Axis(steps, left + 40, left + across - 14, whole=whole)
            y.up(canvas, x.start, x.end)
            if numeric:
                x.across(canvas, top, foot)
            else:
                _name_steps(canvas, x, foot + 11, names)
            if named:
                low, high = (lettering.shorten(end, x.end - x.start - 16, 11) for end in named)
                canvas.text(x.start + 3, top + 3, f"↑ {high}", size=11, fill=MUTED)
                canvas.text(x.start + 3, foot - 5, f"↓ {low}", size=11, fill=MUTED)
            for level in dict.fromkeys(filter(defined, (row["reference"] for row in members))):
                canvas.reference(x.start, y(level), x.end, y(level))
            for key, points in grouped(members, "series").items():
                _line(canvas, x, y, sorted(points, key=lambda row: row["x"]), series[key])
        canvas.height += math.ceil(len(panels) / columns) * (down + 58) - 8
        Axis(steps, MARGIN, width - MARGIN).caption(canvas, axis, None)
        canvas.height += MARGIN
        return canvas

    return Chart(draw)


def _name_steps(canvas: Canvas, x: Axis, y: float, names: list[str]) -> None:
    room = min(max(lettering.width(name, 11) for name in names), 80)
    for place in range(0, len(names), math.ceil((room + 6) / (x(1) - x(0)))):
        text = lettering.shorten(names[place], room, 11)
        middle = min(x(place), canvas.width - lettering.width(text, 11) / 2)
        canvas.text(middle, y, text, "middle", size=11, fill=MUTED, tip=names[place])


def _line(canvas: Canvas, x: Axis, y: Axis, points: list[Record], look: Style) -> None:
    def through(run: list[Record], key: str) -> str:
        return " ".join(f"{x(point['x']):.1f},{y(point[key]):.1f}" for point in run)

    for run in _unbroken(points, "low", "high"):
        outline = f"{through(run, 'high')} {through(run[::-1], 'low')}"
        # A band of one step has no area, so it shows as a thick line.
        paint = {"fill": look.colour, "stroke": look.colour if len(run) == 1 else "none"}
        canvas.add("polygon", points=outline, opacity=0.2, stroke_width=5, **paint)
    for run in _unbroken(points, "estimate"):
        path = through(run, "estimate")
        canvas.add("polyline", points=path, fill="none", stroke=look.colour, stroke_width=1.8)
        for point in run:
            place = x(point["x"]), y(point["estimate"])
            figures = with_interval(point["estimate"], point["low"], point["high"], y.percent)
            size = 0.9 if point["marked"] else 0.7 if len(points) <= 25 else 0.35
            canvas.marker(*place, look, size, f"{point['step']}: {figures}")
            if point["marked"]:
                canvas.ring(*place)


def _unbroken(points: list[Record], *keys: str) -> list[list[Record]]:
    runs = groupby(points, lambda point: defined(*(point[key] for key in keys)))
    return [list(run) for known, run in runs if known]
