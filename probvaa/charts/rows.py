"""Charts with one labelled row for each thing measured: dots with intervals, and bars."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from probvaa.charts import lettering
from probvaa.charts.axes import Axis, Limits, figure, span, with_interval
from probvaa.charts.canvas import MARGIN, SWATCH, Canvas
from probvaa.charts.chart import Chart
from probvaa.charts.data import Data, Record, defined, grouped, looks, records
from probvaa.charts.palette import GRID, INK, MUTED, RULE, Style

_NUMBERS = ("estimate", "low", "high")
_SLOT = 13  # the height of one series within a row

_Ends = tuple[str, str] | Mapping[str, tuple[str, str]] | None


def dots(
    data: Data,
    *,
    title: str,
    subtitle: str = "",
    axis: str = "",
    ends: _Ends = None,
    limits: Limits | None = None,
    references: Mapping[str, float] | None = None,
    members: Mapping[str, Mapping[str, float]] | None = None,
    percent: bool = False,
) -> Chart:
    """Return a row for each label, in the table's order, with a dot and an interval a record.

    Columns: `label` (or the index) and `estimate`; optionally `low` and `high`, `series` (colour
    and shape; records that share a label share a row), `section` (a heading above its rows),
    `note` (a few characters at the right) and `highlight`. `axis` and `ends` say what the axis and
    its two ends mean; `ends` may be given by section. `references` are named dashed lines.
    `members` are, by label, named values drawn as thin ticks behind its dot. `percent` shows 0.5
    as 50%.
    """
    rows = _records(data)
    references = {name: at for name, at in (references or {}).items() if defined(at)}
    members = members or {}
    extras = (at for named in (references, *members.values()) for at in named.values())
    limits = span([*(row[key] for row in rows for key in _NUMBERS), *extras], limits)
    layout = _Rows(rows, looks(rows, "series"), title, subtitle, axis, ends, limits, percent)
    return Chart(lambda width: layout.draw(width, _dot, references, members))


def bars(
    data: Data,
    *,
    title: str,
    subtitle: str = "",
    axis: str = "",
    ends: _Ends = None,
    limits: Limits | None = None,
    percent: bool = False,
) -> Chart:
    """Return horizontal bars from zero. The columns and options are those of `dots`.

    Without a `note`, a bar has its figure at the right.
    """
    rows = _records(data)
    for row in rows:
        if defined(row["estimate"]) and not row["note"]:
            row["note"] = figure(row["estimate"], percent)
    limits = span([0, *(row[key] for row in rows for key in _NUMBERS)], limits, pad=0)
    swatches = {name: Style(look.colour, SWATCH) for name, look in looks(rows, "series").items()}
    layout = _Rows(rows, swatches, title, subtitle, axis, ends, limits, percent)
    return Chart(lambda width: layout.draw(width, _bar, {}, {}))


def _records(data: Data) -> list[Record]:
    words = ("label", "series", "section", "note")
    return records(data, ["estimate"], _NUMBERS, words, "highlight")


def _dot(canvas: Canvas, x: Axis, y: float, row: Record, look: Style, tip: str) -> None:
    if defined(row["low"], row["high"]):
        canvas.line(x(row["low"]), y, x(row["high"]), y, look.colour, 2)
    canvas.marker(x(row["estimate"]), y, look, 1.35 if row["highlight"] else 1, tip)


def _ticks(canvas: Canvas, x: Axis, y: float, values: Mapping[str, float]) -> None:
    for name, at in values.items():
        if defined(at):
            tip = f"{name}: {figure(at, x.percent)}"
            canvas.add("rect", "", tip, x=x(at) - 1, y=y - 7, width=2, height=14, fill=RULE)


def _bar(canvas: Canvas, x: Axis, y: float, row: Record, look: Style, tip: str) -> None:
    left, right = sorted((x(0), x(row["estimate"])))
    canvas.add("rect", "", tip, x=left, y=y - 5.5, width=right - left, height=11, fill=look.colour)
    if defined(row["low"], row["high"]):
        canvas.line(x(row["low"]), y, x(row["high"]), y, INK, 1.5)


@dataclass(frozen=True)
class _Rows:
    rows: list[Record]
    looks: dict[str, Style]
    title: str
    subtitle: str
    axis: str
    ends: _Ends
    limits: Limits
    percent: bool

    def draw(
        self,
        width: int,
        mark: Callable[[Canvas, Axis, float, Record, Style, str], None],
        references: Mapping[str, float],
        members: Mapping[str, Mapping[str, float]],
    ) -> Canvas:
        canvas = Canvas(width, self.title, self.subtitle)
        canvas.legend(self.looks)
        labels = (lettering.width(row["label"], bold=row["highlight"]) for row in self.rows)
        room = min(max(labels, default=0), 0.35 * width) + 1
        notes = min(max((lettering.width(r["note"], 11) for r in self.rows), default=0), width / 4)
        x = Axis(self.limits, MARGIN + room + 14, width - MARGIN - notes - 14, self.percent)
        _name_references(canvas, x, references)
        behind = len(canvas.elements)
        stretches = []
        for section, within in grouped(self.rows, "section").items():
            if section:
                heading = lettering.shorten(section, width - 2 * MARGIN, bold=True)
                canvas.text(MARGIN, canvas.height + 15, heading, bold=True, tip=section)
                canvas.height += 26
            if isinstance(self.ends, Mapping):
                x.caption(canvas, "", self.ends.get(section))
            start = canvas.height
            for label, row in grouped(within, "label").items():
                bold = any(record["highlight"] for record in row)
                text = lettering.wrap(label, room, bold=bold, most=3)
                height = max(_SLOT * len(row), 14 * len(text)) + (12 if row[1:] else 7)
                middle = canvas.height + height / 2
                if row[1:] and canvas.height > start:
                    canvas.line(x.start, canvas.height, x.end, canvas.height, GRID)
                for place, line in enumerate(text):
                    y = middle + 14 * (place - (len(text) - 1) / 2)
                    canvas.text(MARGIN + room, y, line, "end", bold=bold, tip=label)
                _ticks(canvas, x, middle, members.get(label, {}))
                for place, record in enumerate(row):
                    y = middle + _SLOT * (place - (len(row) - 1) / 2)
                    if defined(record["estimate"]):
                        mark(canvas, x, y, record, self.looks[record["series"]], self._tip(record))
                    note = lettering.shorten(record["note"], notes, 11)
                    canvas.text(width - MARGIN, y, note, "end", size=11, fill=MUTED)
                canvas.height += height
            stretches.append((start, canvas.height))
        # The grid's length is known only now, but it belongs behind the marks.
        marks, canvas.elements = canvas.elements[behind:], canvas.elements[:behind]
        for start, end in stretches:
            x.across(canvas, start, end, figures=end == canvas.height)
            for at in references.values():
                canvas.reference(x(at), start, x(at), end)
        canvas.elements += marks
        canvas.height += 22
        x.caption(canvas, self.axis, None if isinstance(self.ends, Mapping) else self.ends)
        canvas.height += MARGIN
        return canvas

    def _tip(self, row: Record) -> str:
        figures = with_interval(row["estimate"], row["low"], row["high"], self.percent)
        names = (row["label"] or row["section"], row["series"])
        return f"{', '.join(filter(None, names))}: {figures}"


def _name_references(canvas: Canvas, x: Axis, references: Mapping[str, float]) -> None:
    """Write each line's name above the rows, on a further line where two would collide."""
    taken: list[float] = []
    for name, at in sorted(references.items(), key=lambda item: item[1]):
        short = lettering.shorten(name, canvas.width / 2, 11)
        half = lettering.width(short, 11) / 2
        centre = min(max(x(at), MARGIN + half), canvas.width - MARGIN - half)
        line = next((n for n, end in enumerate(taken) if end + 8 < centre - half), len(taken))
        taken[line : line + 1] = [centre + half]
        canvas.text(centre, canvas.height + 14 * line + 6, short, "middle", size=11, fill=MUTED)
    canvas.height += 14 * len(taken)
