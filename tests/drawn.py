"""What a chart shows, read from its SVG."""

import re
from typing import NamedTuple
from xml.etree import ElementTree

from probvaa.charts.chart import WIDE, render


class Drawn(NamedTuple):
    text: str
    """A mark's description, or else its words."""
    kind: str
    x: float
    y: float
    element: ElementTree.Element


def drawn(chart, width=WIDE):
    """Return every mark and piece of text, with its place from the chart's corner."""

    def walk(element, x, y, kind):
        if moved := re.match(r"translate\(([-\d.e]+),([-\d.e]+)", element.get("transform", "")):
            x, y = x + float(moved[1]), y + float(moved[2])
        if classes := re.match(r"mark-(\w+) role-([\w-]+)", element.get("class", "")):
            kind = classes[1] if classes[2] == "mark" else classes[2]
        if element.tag.endswith("}text"):
            if element.get("opacity") != "0":  # as an axis hides the labels that would overlap
                yield Drawn("\n".join(element.itertext()), kind, x, y, element)
        elif not element.tag.endswith("}g") and element.get("aria-label"):
            yield Drawn(element.get("aria-label"), kind, x, y, element)
        for child in element:
            yield from walk(child, x, y, kind)

    return list(walk(ElementTree.fromstring(render(chart.specification(width))), 0, 0, ""))


def marks(chart, kind="symbol", width=WIDE):
    return {one.text: one for one in drawn(chart, width) if one.kind == kind}


def words(chart, width=WIDE):
    """Return each piece of text, with its lines joined again."""
    texts = (one for one in drawn(chart, width) if one.element.tag.endswith("}text"))
    return {re.sub(r"(?<=[-/_])\n", "", one.text).replace("\n", " "): one for one in texts}
