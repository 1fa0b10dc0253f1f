"""What the kinds of chart share: data, axes, the look of a series, text, hover and selection."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple, Self

from probvaa.charts.data import Ends, Limits, Record, span
from probvaa.charts.labels import CHARACTER_WIDTH, LINE_HEIGHT, harmless, wrap
from probvaa.charts.palette import GRID, INK, MUTED, RULE, SERIES, SHAPES

Spec = dict[str, Any]
"""A part of a Vega-Lite specification."""

HOVER: Spec = {"tooltip": {"field": "tip"}, "description": {"field": "tip"}}
"""The encodings that show a mark's `tip` on hover, and give it to a screen reader."""
X_PIXELS: Spec = {"field": "x", "type": "quantitative", "scale": None}
Y_PIXELS: Spec = X_PIXELS | {"field": "y"}
_SELECTION = "chosen"


def mark(kind: str, encoding: Spec, **style: Any) -> Spec:
    """Return one kind of mark. A screen reader skips those that have no description."""
    described = "description" in encoding
    return {"mark": {"type": kind, "aria": described, **style}, "encoding": encoding}


def layer(rows: Iterable[Record], *marks: Spec) -> Spec:
    """Return these marks, drawn for each of the records."""
    values = [{name: _plain(value) for name, value in row.items()} for row in rows]
    return {"data": {"values": values}, "layer": list(marks)}


def plot(layers: Iterable[Spec], width: float, height: float) -> Spec:
    return {"layer": list(layers), "width": width, "height": height}


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.12g}") if value == value else None
    return harmless(value) if isinstance(value, str) else value


class Range(NamedTuple):
    """The numbers along one axis."""

    limits: Limits
    percent: bool = False

    @classmethod
    def of_panel(
        cls,
        panel: str,
        values: Iterable[float],
        limits: Limits | Mapping[str, Limits] | None,
        percent: bool | Collection[str],
        pad: float = 0.06,
    ) -> Self:
        """`limits` may be given by panel, and `percent` may name the panels that it holds for."""
        asked = limits.get(panel) if isinstance(limits, Mapping) else limits
        is_share = percent if isinstance(percent, bool) else panel in percent
        return cls(span(values, asked, pad), is_share)

    def place(self, field: str, axis: Spec | None = None) -> Spec:
        """Return the encoding that puts a field along this range."""
        scale = {"domain": list(self.limits), "nice": False, "zero": False}
        return {"field": field, "type": "quantitative", "scale": scale, "axis": axis}

    def axis(self, ticks: float, **more: Any) -> Spec:
        """Return an axis with about this many ticks. The grid line at zero is darker."""
        at_zero = {"test": "datum.value === 0", "value": RULE}
        return {
            "tickCount": max(2, round(ticks)),
            "gridColor": {"condition": at_zero, "value": GRID},
            "title": None,
            **({"format": "~%"} if self.percent else {}),
            **more,
        }


def looks(series: Collection[str], width: float, shapes: bool = True) -> Spec:
    """Return the encodings that give each `series` its colour and shape, with a legend."""
    names = list(map(harmless, series))
    named = list(filter(None, names))
    in_a_row = sum(CHARACTER_WIDTH * len(name) + 30 for name in named) <= width
    # Vega-Lite would cut a long name short, so it gets each one as a list of lines.
    lines = [wrap(name, width - 30) for name in named]
    legend = {
        "values": named,
        "direction": "horizontal" if in_a_row else "vertical",
        "labelExpr": f"{json.dumps(lines)}[indexof({json.dumps(named)}, datum.value)]",
    }

    def encoding(choices: Sequence[str]) -> Spec:
        scale = {"domain": names, "range": list(islice(cycle(choices), len(names)))}
        shown = legend if len(names) > 1 else None
        return {"field": "series", "type": "nominal", "scale": scale, "legend": shown}

    return {"color": encoding(SERIES)} | ({"shape": encoding(SHAPES)} if shapes else {})


def selectable(marks: Spec) -> Spec:
    """Let a click on one of these marks select all that share its `key`."""
    choice = {"name": _SELECTION, "select": {"type": "point", "fields": ["key"]}}
    return marks | {"params": [choice]}


def faded_unless_selected(opacity: float = 1) -> Spec:
    chosen = {"param": _SELECTION, "value": opacity}
    return {"opacity": {"condition": chosen, "value": opacity * 0.15}}


def text(
    x: float,
    y: float,
    lines: Sequence[str],
    align: str = "left",
    *,
    bold: bool = False,
    small: bool = False,
    upright: bool = False,
) -> Record:
    """Return lines for `texts`, centred on `y`. Places are in pixels from the plot's corner."""
    return {
        "x": x,
        "y": y - LINE_HEIGHT * (len(lines) - 1) / 2,
        "text": "\n".join(lines),
        "align": align,
        **{name: 1 for name, on in (("bold", bold), ("small", small), ("upright", upright)) if on},
    }


def ends_texts(ends: Ends, y: float, width: float) -> tuple[list[Record], float]:
    """Return the names of an axis's two ends, from `y` downwards, and the height they take."""
    # Each gets room by its length. The type is small, so more fits than `wrap` expects.
    room = 1.1 * width / sum(len(end) + 2 for end in ends)
    low, high = (wrap(end, max(room * len(end), 70)) or [""] for end in ends)
    low[0], high[-1] = f"← {low[0]}", f"{high[-1]} →"
    height = LINE_HEIGHT * max(len(low), len(high))
    middle = y + height / 2
    named = [text(0, middle, low, small=True), text(width, middle, high, "right", small=True)]
    return named, height


def captions(name: str, ends: Ends | None, y: float, width: float) -> list[Record]:
    """Return what a horizontal axis and its two ends mean, from `y` downwards."""
    named, taken = ends_texts(ends, y, width) if ends else ([], 0)
    lines = wrap(name, width)
    middle = y + taken + LINE_HEIGHT * len(lines) / 2 + 2
    return [*named, text(width / 2, middle, lines, "center", small=True)]


def texts(rows: Iterable[Record]) -> Spec:
    written = mark(
        "text",
        {"x": X_PIXELS, "y": Y_PIXELS, "text": {"field": "text"}, "description": {"field": "text"}},
        align={"expr": "datum.align"},
        fontWeight={"expr": "datum.bold ? 'bold' : 'normal'"},
        fontSize={"expr": "datum.small ? 11 : 12"},
        color={"expr": f"datum.small ? '{MUTED}' : '{INK}'"},
        angle={"expr": "datum.upright ? 270 : 0"},
        lineBreak="\n",
        lineHeight=LINE_HEIGHT,
    )
    return layer((row for row in rows if row["text"]), written)
