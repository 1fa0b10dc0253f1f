"""A heat map."""

import base64
import io
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from probvaa.charts.chart import Chart
from probvaa.charts.data import Ends, Limits, Record, span
from probvaa.charts.labels import CHARACTER_WIDTH, LINE_HEIGHT, figure, room_for, wrap
from probvaa.charts.palette import DIVERGING, INK, PAPER, SEQUENTIAL
from probvaa.charts.parts import (
    HOVER,
    X_PIXELS,
    Y_PIXELS,
    Spec,
    faded_unless_selected,
    layer,
    mark,
    plot,
    selectable,
    text,
    texts,
)

_MOST_MARKS = 10_000  # a larger map is one picture, since a mark for each cell would take minutes
_GAP, _LEAST_LABEL_STEP = 6, 10


def heat_map(
    table: pd.DataFrame,
    *,
    title: str,
    subtitle: str = "",
    diverging: bool = True,
    limits: Limits | None = None,
    ends: Ends | None = None,
    figures: bool = True,
    percent: bool = False,
    notes: Sequence[str] = (),
) -> Chart:
    """Return a cell for each value, with the table's index and columns as labels, in their order.

    A `diverging` scale is neutral at zero; the other runs from light to dark. `ends` name the two
    ends of the key. `figures` are written in the cells if they fit. Where rows are too thin for a
    label each, a run of equal labels is named once: label members by their party. `notes` are
    lines of text after the subtitle.
    """
    values = np.where(table.notna(), table.to_numpy(dtype=object), np.nan).astype(float)
    values[np.isinf(values)] = np.nan
    known = values[~np.isnan(values)]
    low, high = span((known.min(), known.max()) if known.size else (), limits, pad=0)
    if diverging:
        low, high = -max(-low, high), max(-low, high)
    ramp = DIVERGING if diverging else SEQUENTIAL
    centres = np.linspace(low, high, len(ramp))
    thresholds = ((centres[1:] + centres[:-1]) / 2).round(12)
    rows, columns = list(map(str, table.index)), list(map(str, table.columns))

    def draw(width: int) -> Spec:
        room = room_for(rows, width * 0.3)
        across = min(84, (width - room - _GAP) / max(1, len(columns)))
        lines = max((len(wrap(name, room + 1)) for name in rows), default=1)
        is_square = len(columns) > 30 and len(rows) > 30
        down = across if is_square else LINE_HEIGHT * lines + 10
        size = {"width": across * len(columns), "height": down * len(rows)}
        colour = _colour(thresholds, ramp, ends, percent, min(300, width - room))
        if values.size > _MOST_MARKS:
            key = layer([], mark("rect", {"color": colour}))
            layers = [_picture(values, thresholds, ramp, size), key]
        else:
            # With as many decimals as fit, if any do.
            forms = [partial(figure, percent=percent, decimals=n) for n in (2, 1) * figures]
            fitting = (
                f for f in forms if CHARACTER_WIDTH * max(len(f(low)), len(f(high))) <= across
            )
            cells = _cells(values, rows, columns, (across, down), percent, next(fitting, None))
            layers = [layer(cells, *_marks(colour, across, down))]
        names = [
            text(-_GAP, y, wrap(name, 400 if is_square else room + 1), "right")
            for y, name in _labelled(rows, down)
        ]
        layers.append(texts(names + _column_names(columns, across)))
        return {"hconcat": [plot(layers, **size)]}  # which puts the key above the columns' names

    return Chart(draw, title, subtitle, notes)


def _colour(
    thresholds: NDArray[np.float64],
    ramp: Sequence[str],
    ends: Ends | None,
    percent: bool,
    width: float,
) -> Spec:
    legend: Spec = {
        "type": "gradient",
        "direction": "horizontal",
        "gradientLength": width,
        "gradientThickness": 10,
        "labelFontSize": 11,
        "format": ".0%" if percent else ".2~r",
        "labelOverlap": "greedy",
        "labelSeparation": 5,
    }
    if ends:
        legend |= {
            "title": wrap(f"from {ends[0]} to {ends[1]}", width),
            "titleColor": INK,
            "titleFontWeight": "normal",
            "titleLimit": 0,
        }
    scale = {"type": "threshold", "domain": thresholds.tolist(), "range": list(ramp)}
    return {"field": "value", "type": "quantitative", "scale": scale, "legend": legend}


def _cells(
    values: NDArray[np.float64],
    rows: list[str],
    columns: list[str],
    size: tuple[float, float],
    percent: bool,
    written: Callable[[float], str] | None,
) -> list[Record]:
    across, down = size
    return [
        {
            "x": (column + 0.5) * across,
            "y": (row + 0.5) * down,
            "value": float(value),
            "key": row,
            "figure": written and written(value),
            "tip": f"{rows[row]}, {columns[column]}: {figure(value, percent)}",
        }
        for (row, column), value in np.ndenumerate(values)
        if not np.isnan(value)
    ]


def _marks(colour: Spec, across: float, down: float) -> list[Spec]:
    at = {"x": X_PIXELS, "y": Y_PIXELS, **faded_unless_selected()}
    gap = 1 if min(across, down) >= LINE_HEIGHT else -0.3  # overlapping hides the seams
    box = mark("rect", at | {"color": colour, **HOVER}, width=across - gap, height=down - gap)
    words = at | {"text": {"field": "figure"}, "tooltip": HOVER["tooltip"]}
    written = mark("text", words, color=INK, fontSize=11)
    return [selectable(box), written | {"transform": [{"filter": "datum.figure"}]}]


def _picture(
    values: NDArray[np.float64],
    thresholds: NDArray[np.float64],
    ramp: Sequence[str],
    size: dict[str, float],
) -> Spec:
    from PIL import Image

    levels = np.where(np.isnan(values), len(ramp), np.digitize(values, thresholds))
    image, file = Image.fromarray(levels.astype(np.uint8)), io.BytesIO()
    image.putpalette(bytes.fromhex("".join(colour[1:] for colour in (*ramp, PAPER))))
    image.save(file, "PNG")
    url = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    whole = {"x": 0, "y": 0, "align": "left", "baseline": "top", "aspect": False, **size}
    return layer([{}], mark("image", {}, url=url, smooth=False, **whole))


def _labelled(names: list[str], step: float) -> list[tuple[float, str]]:
    """Return the place and text of each label that has room."""
    if step >= _LEAST_LABEL_STEP:
        return [((n + 0.5) * step, name) for n, name in enumerate(names)]
    labels: list[tuple[float, str]] = []
    start = 0.0
    for name, run in groupby(names):
        length = step * len(list(run))
        if not labels or start + length / 2 - labels[-1][0] >= _LEAST_LABEL_STEP:
            labels.append((start + length / 2, name))
        start += length
    return labels


def _column_names(names: list[str], step: float) -> list[Record]:
    """Return the names, level if every word fits its column, and otherwise upright."""
    if all(len(word) * (CHARACTER_WIDTH - 0.4) <= step for n in names for word in n.split()):
        wrapped = [(x, wrap(name, step * 1.07)) for x, name in _labelled(names, step)]
        return [text(x, -LINE_HEIGHT * len(w) / 2 - 3, w, "center", small=True) for x, w in wrapped]
    return [
        text(x, -_GAP, [" ".join(wrap(n, 400))], upright=True) for x, n in _labelled(names, step)
    ]
