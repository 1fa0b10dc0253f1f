"""A heat map."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from probvaa.charts import lettering
from probvaa.charts.axes import Limits, figure, span
from probvaa.charts.canvas import MARGIN, Canvas
from probvaa.charts.chart import Chart
from probvaa.charts.data import finite
from probvaa.charts.palette import DIVERGING, GRID, INK, MUTED, PAPER, SEQUENTIAL

_SMALLEST_TYPE = 7


class _Cells(NamedTuple):
    left: float
    top: float
    width: float
    height: float


def heat_map(
    table: pd.DataFrame,
    *,
    title: str,
    subtitle: str = "",
    diverging: bool = True,
    limits: Limits | None = None,
    ends: tuple[str, str] | None = None,
    figures: bool = True,
    percent: bool = False,
    notes: Sequence[str] = (),
) -> Chart:
    """Return a cell for each value, with the table's index and columns as labels, in their order.

    A `diverging` scale is neutral at zero; the other runs from light to dark. `ends` name the two
    ends of the key. `figures` are written in the cells if they fit. Where rows are too thin for a
    label each, a run of equal labels is named once: label members by their party. `notes` are
    lines of text below the map.
    """
    values = finite(table)
    known = values[~np.isnan(values)]
    low, high = span((known.min(), known.max()) if known.size else (), limits, pad=0)
    if diverging:
        low, high = -max(-low, high), max(-low, high)
    ramp = DIVERGING if diverging else SEQUENTIAL
    levels = np.nan_to_num(((values - low) / (high - low) * (len(ramp) - 1)).round(), nan=-1)
    rows, columns = list(map(str, table.index)), list(map(str, table.columns))

    def draw(width: int) -> Canvas:
        # A phone gets a layout of its own only if its columns can still be labelled.
        canvas = Canvas(width, title, subtitle, reflows=len(columns) <= 16 or values.size <= 900)
        _key(canvas, ramp, (low, high), ends or ("", ""), percent)
        room = min(max(map(lettering.width, rows), default=0), 0.3 * width) + 1
        across = min(84, (width - 2 * MARGIN - room - 6) / max(1, len(columns)))
        down = across if len(columns) > 30 and len(rows) > 30 else 24
        top = _column_labels(canvas, columns, MARGIN + room + 6, across)
        cells = _Cells(MARGIN + room + 6, top, across, down)
        _fill(canvas, cells, levels, ramp)
        for place, name, size in _labelled(rows, down):
            _row_label(canvas, name, room, top + place, size, halved=down >= 24)
        if min(across, down) >= 14:
            _part(canvas, cells, len(rows), len(columns))
        size = 11 if across >= 36 else 9
        widest = max(lettering.width(figure(end, percent), size) for end in (low, high))
        if figures and across >= widest + 1:
            for (row, column), level in np.ndenumerate(levels):
                if level >= 0:
                    strength = abs(level / 10 - 1) if diverging else level / 20
                    place_ = cells.left + (column + 0.5) * across, top + (row + 0.5) * down
                    text = figure(values.item(row, column), percent)
                    ink = PAPER if strength > 0.72 else INK
                    canvas.text(*place_, text, "middle", size=size, fill=ink)
        canvas.height = round(top + down * len(rows)) + MARGIN
        for note in notes:
            canvas.paragraph(note, 11)
        return canvas

    return Chart(draw)


def _labelled(names: list[str], step: float) -> list[tuple[float, str, float]]:
    """Return the place, text and size of each label that has room."""
    if step >= _SMALLEST_TYPE:
        return [((n + 0.5) * step, name, min(12, int(step))) for n, name in enumerate(names)]
    labels: list[tuple[float, str, float]] = []
    start = 0.0
    for name, run in groupby(names):
        length = step * len(list(run))
        if not labels or start + length / 2 - labels[-1][0] >= 11:
            labels.append((start + length / 2, name, 10))
        start += length
    return labels


def _row_label(canvas: Canvas, name: str, room: float, y: float, size: float, halved: bool) -> None:
    """Give a long name two lines if it may, since its middle is what tells many models apart."""
    lines = {y: name}
    if halved and lettering.width(name, size) > room:
        size, middle = 10, len(name) // 2
        breaks = (n + 1 for n, character in enumerate(name) if character in " -/_")
        cut = min(breaks, key=lambda n: abs(n - middle), default=middle)
        lines = {y - 5: name[:cut], y + 5: name[cut:]}
    for at, line in lines.items():
        text = lettering.shorten(line, room, size)
        canvas.text(MARGIN + room, at, text, "end", size=size, tip=name)


def _column_labels(canvas: Canvas, names: list[str], left: float, step: float) -> float:
    """Write the labels level if every word fits its column, else upright. Return their foot."""
    if all(lettering.width(word, 11) <= step - 3 for name in names for word in name.split()):
        wrapped = [lettering.wrap(name, step - 3, 11, most=4) for name in names]
        foot = canvas.height + 13 * max(map(len, wrapped), default=0)
        for column, lines in enumerate(wrapped):
            for place, line in enumerate(reversed(lines)):
                x = left + (column + 0.5) * step
                canvas.text(x, foot - 6 - 13 * place, line, "middle", size=11, tip=names[column])
    else:
        labels = _labelled(names, step)
        room = min(200, max(lettering.width(name, size) for _, name, size in labels))
        foot = canvas.height + round(room)
        for x, name, size in labels:
            text = lettering.shorten(name, room, size)
            canvas.text(left + x, foot, text, size=size, turn=90, tip=name)
    return foot + 5


def _fill(canvas: Canvas, cells: _Cells, levels: np.ndarray, ramp: tuple[str, ...]) -> None:
    """Draw one path a colour, and a run of equal cells as one stroke, to keep large maps small."""
    strokes: dict[int, list[str]] = {}
    for y, row in enumerate(levels.astype(int).tolist()):
        x = 0
        for level, run in groupby(row):
            length = len(list(run))
            strokes.setdefault(level, []).append(f"M{x} {y}h{length}")
            x += length
    left, top, width, height = cells
    place = f"translate({left:.2f} {top + height / 2:.2f}) scale({width:.4f} {height:.4f})"
    for level in sorted(strokes.keys() - {-1}):
        path = "".join(strokes[level])
        paint = {"fill": "none", "stroke": ramp[level], "shape_rendering": "crispEdges"}
        canvas.add("path", d=path, transform=place, **paint)


def _part(canvas: Canvas, cells: _Cells, rows: int, columns: int) -> None:
    """Rule the cells, so that a blank one shows as an empty box."""
    left, top, width, height = cells
    path = [f"M{left:.1f} {top + n * height:.1f}h{columns * width:.1f}" for n in range(rows + 1)]
    path += [f"M{left + n * width:.1f} {top:.1f}v{rows * height:.1f}" for n in range(columns + 1)]
    canvas.add("path", d="".join(path), fill="none", stroke=GRID)


def _key(
    canvas: Canvas, ramp: tuple[str, ...], limits: Limits, ends: tuple[str, str], percent: bool
) -> None:
    room = (canvas.width - 2 * MARGIN - 5 * len(ramp) - 12) / 2
    low, high = (
        lettering.shorten(f"{figure(limit, percent)} {end}".strip(), room, 11)
        for limit, end in zip(limits, ends, strict=True)
    )
    left, y = MARGIN + round(lettering.width(low, 11)) + 6, canvas.height + 6
    canvas.text(MARGIN, y, low, size=11, fill=MUTED)
    for level, colour in enumerate(ramp):
        canvas.add("rect", x=left + 5 * level, y=y - 5, width=5.5, height=10, fill=colour)
    canvas.text(left + 5 * len(ramp) + 6, y, high, size=11, fill=MUTED)
    canvas.height += 24
