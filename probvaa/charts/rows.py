"""Charts with one labelled row for each thing measured: dots with intervals, and bars."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from probvaa.charts.chart import Chart
from probvaa.charts.data import Data, Ends, Limits, Record, defined, grouped, records
from probvaa.charts.labels import LINE_HEIGHT, figure, room_for, with_interval, wrap
from probvaa.charts.palette import GRID, INK, PAPER, RULE
from probvaa.charts.parts import (
    HOVER,
    Y_PIXELS,
    Range,
    Spec,
    captions,
    ends_texts,
    faded_unless_selected,
    layer,
    looks,
    mark,
    plot,
    selectable,
    text,
    texts,
)

LABEL_SHARE = 0.36
"""The most of a chart's width that its labels take."""
_NUMBERS = ("estimate", "low", "high")
_SERIES_HEIGHT, _GAP, _PANEL_GAP = 13, 10, 22
_TALL = 450  # a taller chart has its axis at the top


def dots(
    data: Data,
    *,
    title: str,
    subtitle: str = "",
    axis: str = "",
    ends: Ends | Mapping[str, Ends] | None = None,
    limits: Limits | Mapping[str, Limits] | None = None,
    references: Mapping[str, float] | None = None,
    members: Mapping[str, Mapping[str, float]] | None = None,
    percent: bool | Collection[str] = False,
) -> Chart:
    """Return a row for each label, in the table's order, with a dot and an interval a record.

    Columns: `label` (or the index) and `estimate`; optionally `low` and `high`, `series` (colour
    and shape; records that share a label share a row), `section` (a heading above its rows),
    `panel` (side by side, each with its own axis), `note` (a few characters at the right) and
    `highlight`. `axis` and `ends` say what the axis and its two ends mean; `ends` may be given by
    section, label or panel, and `limits` by panel. `references` are named dashed lines. `members`
    are, by label, named values drawn as thin ticks behind its dot. `percent` shows 0.5 as 50%, and
    may name the panels that it holds for.
    """
    rows = _records(data)
    references = {name: at for name, at in (references or {}).items() if defined(at)}
    extras = [at for named in (references, *(members or {}).values()) for at in named.values()]
    panels = {
        name: Range.of_panel(name, [*_values(within), *extras], limits, percent)
        for name, within in (grouped(rows, "panel") or {"": []}).items()
    }
    chart = RowChart(rows, panels, axis, ends, references, members or {})
    return Chart(chart.draw, title, subtitle)


def bars(
    data: Data,
    *,
    title: str,
    subtitle: str = "",
    axis: str = "",
    ends: Ends | Mapping[str, Ends] | None = None,
    limits: Limits | None = None,
    percent: bool = False,
) -> Chart:
    """Return horizontal bars from zero. The columns and options are those of `dots`, but `panel`.

    Without a `note`, a bar has its figure at the right.
    """
    rows = _records(data)
    for row in rows:
        row["panel"] = ""
        if defined(row["estimate"]) and not row["note"]:
            row["note"] = figure(row["estimate"], percent)
    panels = {"": Range.of_panel("", [0, *_values(rows)], limits, percent, pad=0)}
    return Chart(RowChart(rows, panels, axis, ends, as_bars=True).draw, title, subtitle)


def _records(data: Data) -> list[Record]:
    words = ("label", "series", "section", "panel", "note")
    return records(data, ["estimate"], _NUMBERS, words, "highlight")


def _values(rows: list[Record]) -> list[float]:
    return [row[key] for row in rows for key in _NUMBERS]


@dataclass
class _Layout:
    """Where the rows are, in pixels from the top."""

    height: float = 0
    placed: list[Record] = field(default_factory=list)
    """The records, each with its `y`."""
    middles: dict[str, float] = field(default_factory=dict)
    """By label."""
    dividers: list[float] = field(default_factory=list)
    texts: list[Record] = field(default_factory=list)

    def add_ends(self, ends: Ends | None, width: float) -> None:
        if ends:
            named, height = ends_texts(ends, self.height + 2, width)
            self.texts += named
            self.height += height


@dataclass(frozen=True)
class RowChart:
    rows: list[Record]
    panels: Mapping[str, Range]
    axis: str = ""
    ends: Ends | Mapping[str, Ends] | None = None
    references: Mapping[str, float] = field(default_factory=dict)
    members: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    as_bars: bool = False
    series: Spec | None = None
    """The `looks` of a chart whose legend it shares."""

    def draw(self, width: int) -> Spec:
        label_room = room_for([row["label"] for row in self.rows], width * LABEL_SHARE)
        note_room = room_for([row["note"] for row in self.rows], width / 4)
        room = width - label_room - note_room - 2 * _GAP + _PANEL_GAP
        each = round(room / len(self.panels) - _PANEL_GAP)
        layout = self._layout(label_room, each, width)
        series = self.series or looks(
            grouped(self.rows, "series"), width - label_room, shapes=not self.as_bars
        )
        panels = [self._panel(name, layout, each, series) for name in self.panels]
        return {"concat": panels, "spacing": _PANEL_GAP}

    def _ends_of(self, name: str) -> Ends | None:
        return self.ends.get(name) if isinstance(self.ends, Mapping) else None

    def _layout(self, label_room: float, plot_width: int, width: int) -> _Layout:
        layout = _Layout()
        for section, within in grouped(self.rows, "section").items():
            if heading := wrap(section, width * 0.9):
                layout.height += LINE_HEIGHT * len(heading) + 12
                middle = layout.height - LINE_HEIGHT * len(heading) / 2 - 2
                layout.texts.append(text(-label_room - _GAP, middle, heading, bold=True))
                layout.add_ends(self._ends_of(section), plot_width)
            for number, (label, row) in enumerate(grouped(within, "label").items()):
                by_panel = grouped(row, "panel").values()
                most, ends = max(map(len, by_panel)), self._ends_of(label)
                if number and (most > 1 or ends or len(self.panels) > 1):
                    layout.dividers.append(layout.height)
                top = layout.height
                layout.add_ends(ends, plot_width)
                lines = wrap(label, label_room + 1)
                for_label = LINE_HEIGHT * len(lines) - (layout.height - top)
                height = max(_SERIES_HEIGHT * most, for_label) + (10 if most > 1 else 7)
                layout.middles[label] = middle = layout.height + height / 2
                layout.placed += [
                    record | {"y": middle + _SERIES_HEIGHT * (place - (len(group) - 1) / 2)}
                    for group in by_panel
                    for place, record in enumerate(group)
                ]
                layout.height += height
                bold = any(record["highlight"] for record in row)
                layout.texts.append(
                    text(-_GAP, (top + layout.height) / 2, lines, "right", bold=bold)
                )
        return layout

    def _panel(self, name: str, layout: _Layout, width: int, series: Spec) -> Spec:
        numbers, height = self.panels[name], max(layout.height, 1)
        own = [row for row in layout.placed if row["panel"] == name]
        ticks = width / (45 if width < 250 else 80)
        ends = self._ends_of(name) if isinstance(self.ends, Mapping) else self.ends
        is_tall = height > _TALL
        axis = numbers.axis(ticks, orient="top" if is_tall else "bottom")
        written = [
            *(layout.texts if name == next(iter(self.panels)) else []),
            *(text(width + _GAP, row["y"], wrap(row["note"], 180), small=True) for row in own),
            *captions(self.axis, ends, height + (4 if is_tall else 20), width),
        ]
        above = -18.0 if is_tall else -2.0
        if is_tall and ends:
            above -= ends_texts(ends, 0, width)[1]
            written += ends_texts(ends, above, width)[0]
        layers = [
            layer([], mark("rule", {"x": numbers.place("x", axis)})),
            *self._backdrop(numbers, layout),
            self._marks(own, numbers, series),
            texts(written + self._headings(name, width, above)),
        ]
        return plot(layers, width, height) | {"resolve": {"axis": {"x": "independent"}}}

    def _backdrop(self, numbers: Range, layout: _Layout) -> list[Spec]:
        """Return the lines between the rows, the reference lines and the members' ticks."""
        at_x = {"x": numbers.place("x"), **HOVER}
        references = [{"x": at, "tip": name} for name, at in self.references.items()]
        members = [
            {"x": at, "y": y, "tip": f"{name}: {figure(at, numbers.percent)}"}
            for label, y in layout.middles.items()
            for name, at in self.members.get(label, {}).items()
            if defined(at)
        ]
        tick = {"color": RULE, "orient": "vertical", "size": 14, "thickness": 2}
        parts = (
            ([{"y": y} for y in layout.dividers], mark("rule", {"y": Y_PIXELS}, color=GRID)),
            (references, mark("rule", at_x, color=RULE, strokeDash=[4, 3])),
            (members, mark("tick", at_x | {"y": Y_PIXELS}, **tick)),
        )
        return [layer(rows, marks) for rows, marks in parts if rows]

    def _marks(self, rows: list[Record], numbers: Range, series: Spec) -> Spec:
        drawn = [
            {name: row[name] for name in (*_NUMBERS, "y", "series", "highlight")}
            | {"key": row["label"] or row["series"], "tip": _tip(row, numbers.percent)}
            for row in rows
            if defined(row["estimate"])
        ]
        in_row = {"y": Y_PIXELS, **faded_unless_selected()}
        at = in_row | {"x": numbers.place("estimate"), **series, **HOVER}
        interval = in_row | {"x": numbers.place("low"), "x2": {"field": "high"}}
        if self.as_bars:
            bar = mark("bar", at | {"x2": {"datum": 0}}, orient="horizontal", size=11)
            return layer(drawn, selectable(bar), mark("rule", interval, color=INK, strokeWidth=1.5))
        size = {"expr": "datum.highlight ? 170 : 95"}
        dot = mark("point", at, filled=True, size=size, stroke=PAPER, strokeWidth=0.6)
        line = mark("rule", interval | {"color": series["color"]}, strokeWidth=2)
        return layer(drawn, line, selectable(dot))

    def _headings(self, panel: str, width: int, above: float) -> list[Record]:
        """Return the names of the references, and above those the panel's."""
        written, (low, high) = [], self.panels[panel].limits
        for name, at in self.references.items():  # a line each, so that no two collide
            place = (at - low) / (high - low)
            align = "left" if place < 0.2 else "right" if place > 0.8 else "center"
            written.append(text(place * width, above - 6, wrap(name, 2000), align, small=True))
            above -= LINE_HEIGHT
        heading = wrap(panel, width)
        middle = above - LINE_HEIGHT * len(heading) / 2 - 2
        return [*written, text(width / 2, middle, heading, "center", bold=True)]


def _tip(row: Record, percent: bool) -> str:
    figures = with_interval(row["estimate"], row["low"], row["high"], percent)
    names = (row["label"] or row["section"], row["panel"], row["series"])
    return f"{', '.join(filter(None, names))}: {figures}"
