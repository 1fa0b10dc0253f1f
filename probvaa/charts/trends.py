"""Lines over steps, with interval bands, in small multiples."""

import math
from collections.abc import Collection, Mapping

import pandas as pd

from probvaa.charts.chart import Chart
from probvaa.charts.data import Data, Ends, Limits, Record, defined, grouped, records, span
from probvaa.charts.labels import LINE_HEIGHT, harmless, with_interval, wrap
from probvaa.charts.palette import INK, RULE
from probvaa.charts.parts import (
    HOVER,
    Range,
    Spec,
    faded_unless_selected,
    layer,
    looks,
    mark,
    plot,
    selectable,
    text,
    texts,
)

_NUMBERS = ("estimate", "low", "high", "reference")
_AXIS_ROOM, _GAP = 42, 16


def lines(
    data: Data,
    *,
    title: str,
    subtitle: str = "",
    axis: str = "",
    limits: Limits | Mapping[str, Limits] | None = None,
    percent: bool | Collection[str] = False,
    ends: Mapping[str, Ends] | None = None,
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
    places = dict(zip(names, numbers if numeric else names, strict=True))
    panels = grouped([row | {"x": places[row["step"]]} for row in rows], "panel") or {"": []}

    def draw(width: int) -> Spec:
        # A panel is wide enough for the name of every step, if the whole chart is.
        least = 230 if numeric else max(230, _AXIS_ROOM + _GAP + LINE_HEIGHT * len(names))
        columns = max(1, min(len(panels), width // least, 2 if len(panels) == 4 else 3))
        each = (width + _GAP) // columns - _GAP - _AXIS_ROOM
        size = {"width": each, "height": 260 if len(panels) == 1 else 120}
        x = _numbered(list(numbers), each, axis) if numeric else _named(names, each, axis)
        series = looks(grouped(rows, "series"), width)
        drawn = []
        for name, points in panels.items():
            values = (point[key] for point in points for key in _NUMBERS)
            y = Range.of_panel(name, values, limits, percent)
            named = _names(name, (ends or {}).get(name), each)
            drawn.append(plot([*_marks(points, x, y, series), texts(named)], **size))
        return {"concat": drawn, "columns": columns, "spacing": _GAP}

    return Chart(draw, title, subtitle)


def _numbered(steps: list[float], width: int, title: str) -> Spec:
    numbers, whole = Range(span(steps)), all(step == int(step) for step in steps)
    guide = {"tickCount": max(2, width // 70), "title": harmless(title)}
    return numbers.place("x", guide | {"tickMinStep": 1} if whole else guide)


def _named(names: list[str], width: int, title: str) -> Spec:
    level = max(map(len, names)) * 7 * len(names) <= width
    guide = {"labelAngle": 0 if level else -90, "labelOverlap": True, "title": harmless(title)}
    scale = {"type": "point", "domain": list(map(harmless, names))}
    return {"field": "x", "type": "ordinal", "scale": scale, "axis": guide}


def _marks(points: list[Record], x: Spec, y: Range, series: Spec) -> list[Spec]:
    def at(field: str) -> Spec:
        return {"x": x, "y": y.place(field, y.axis(3))}

    levels = dict.fromkeys(filter(defined, (point["reference"] for point in points)))
    reference = mark("rule", {"y": at("level")["y"]}, color=RULE, strokeDash=[4, 3])
    colour = {"color": series["color"]}
    band = at("low") | {"y2": {"field": "high"}, **colour}
    dots = at("estimate") | series | HOVER | faded_unless_selected()
    ring = mark("point", at("estimate") | HOVER, size=320, color=INK, opacity=1)
    return [
        layer(({"level": level} for level in levels), reference),
        layer(
            (
                {key: point[key] for key in ("x", "estimate", "low", "high", "series", "marked")}
                | {"key": point["step"], "tip": _tip(point, y.percent)}
                for point in points
            ),
            mark("area", band, opacity=0.15),
            mark("rule", band, opacity=0.25, strokeWidth=2),  # a band of one step has no area
            mark("line", at("estimate") | colour, strokeWidth=1.8),
            selectable(mark("point", dots, filled=True, size=50 if len(points) <= 25 else 14)),
            ring | {"transform": [{"filter": "datum.marked"}]},
        ),
    ]


def _tip(point: Record, percent: bool) -> str:
    figures = with_interval(point["estimate"], point["low"], point["high"], percent)
    return f"{point['step']}: {figures}" if defined(point["estimate"]) else ""


def _names(panel: str, ends: Ends | None, width: int) -> list[Record]:
    """Return a panel's heading, and below it what up and down mean."""
    meaning = [*wrap(f"↑ {ends[1]}", width), *wrap(f"↓ {ends[0]}", width)] if ends else []
    heading, above = wrap(panel, width), -LINE_HEIGHT * len(meaning) - 6
    return [
        text(0, above - LINE_HEIGHT * len(heading) / 2, heading, bold=True),
        text(0, above + LINE_HEIGHT * len(meaning) / 2, meaning, small=True),
    ]
