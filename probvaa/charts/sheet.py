"""Paragraphs and charts below each other, on one sheet of A4 paper."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

import vl_convert

from probvaa.charts.chart import WIDE, Chart, render
from probvaa.charts.labels import wrap
from probvaa.charts.palette import INK
from probvaa.charts.parts import Spec, layer, mark, plot

_A4 = {"width": "595", "height": "842"}  # in points
_MARGIN, _GAP = 45, 10


class Paragraph(NamedTuple):
    text: str
    size: int = 13
    bold: bool = False


def sheet(parts: Sequence[Paragraph | Chart]) -> bytes:
    """Return a PDF. What would not fit is scaled down."""
    page, y = ElementTree.Element("{http://www.w3.org/2000/svg}svg", _A4), 0.0
    for part in parts:
        svg = part.svg() if isinstance(part, Chart) else render(_paragraph(part))
        page.append(drawn := ElementTree.fromstring(svg))
        drawn.set("y", str(y))
        y += float(drawn.attrib["height"]) + _GAP * isinstance(part, Chart)
    width = max(WIDE, *(float(drawn.attrib["width"]) for drawn in page))
    page.set("viewBox", f"{-_MARGIN} {-_MARGIN} {width + 2 * _MARGIN} {y + 2 * _MARGIN}")
    page.set("preserveAspectRatio", "xMidYMin")
    return vl_convert.svg_to_pdf(ElementTree.tostring(page, "unicode"))


def _paragraph(paragraph: Paragraph) -> Spec:
    text, size, bold = paragraph
    lines, step = wrap(text, WIDE * (11 if bold else 13) / size), round(size * 1.35)
    font = {"fontSize": size, "fontWeight": "bold" if bold else "normal", "lineHeight": step}
    place = {"x": 0, "y": 0, "align": "left", "baseline": "top"}
    written = mark("text", {}, text=lines, color=INK, **place, **font)
    return plot([layer([{}], written)], 1, step * len(lines))
