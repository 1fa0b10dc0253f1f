"""A list of SVG elements, filled from the top down."""

import html
from collections.abc import Mapping

from probvaa.charts import lettering
from probvaa.charts.palette import INK, MUTED, PAPER, RULE, Style

MARGIN = 8
SWATCH = "M-5-5h10v10h-10z"
_FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"


def _escaped(text: str) -> str:
    return html.escape(lettering.harmless(text))


class Canvas:
    def __init__(self, width: float, title: str, subtitle: str, reflows: bool = True) -> None:
        self.width, self.title, self.reflows = round(width), title, reflows
        self.height = MARGIN
        """How far down the drawing has come."""
        self.elements: list[str] = []
        self.colours: set[object] = set()
        self.paragraph(title, 15, INK, bold=True)
        self.paragraph(subtitle)
        self.height += 8

    def svg(self, kind: str = "", paper: bool = False) -> str:
        """`kind` is the element's class. `paper` paints the background."""
        opening = (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="{kind}" role="img" '
            f'aria-label="{_escaped(self.title)}" width="{self.width}" height="{self.height}" '
            f'viewBox="0 0 {self.width} {self.height}" font-family="{_FONTS}">'
        )
        background = [f'<rect width="100%" height="100%" fill="{PAPER}"/>'] * paper
        return "\n".join([opening, *background, *self.elements, "</svg>"])

    def add(self, tag: str, text: str = "", tip: str = "", **attributes: str | float) -> None:
        """`text` and `tip` may be anyone's. The attributes are written as they are."""
        self.colours.update((attributes.get("fill"), attributes.get("stroke")))
        written = [
            f'{name.replace("_", "-")}="{value:{".6g" if isinstance(value, float) else ""}}"'
            for name, value in attributes.items()
        ]
        content = (text and _escaped(text)) + (tip and f"<title>{_escaped(tip)}</title>")
        self.elements.append(f"<{tag} {' '.join(written)}>{content}</{tag}>")

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: str = "start",
        *,
        size: float = lettering.SIZE,
        fill: str = INK,
        bold: bool = False,
        turn: int = 0,
        tip: str = "",
    ) -> None:
        """Write one line, centred on `y` and turned anticlockwise by `turn` degrees."""
        if not text:
            return
        extra: dict[str, str] = {"font_weight": "bold"} if bold else {}
        if turn:
            extra["transform"] = f"rotate({-turn} {x:.1f} {y:.1f})"
        y += 0.35 * size
        tip = "" if tip == text else tip
        self.add(
            "text", text, tip, x=x, y=y, font_size=size, text_anchor=anchor, fill=fill, **extra
        )

    def paragraph(self, text: str, size: int = 12, fill: str = MUTED, bold: bool = False) -> None:
        for line in lettering.wrap(text, self.width - 2 * MARGIN, size, bold):
            self.text(MARGIN, self.height + size / 2 + 2, line, size=size, fill=fill, bold=bold)
            self.height += size + 5

    def line(
        self, x1: float, y1: float, x2: float, y2: float, stroke: str, weight: float = 1
    ) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, stroke_width=weight)

    def reference(self, x1: float, y1: float, x2: float, y2: float) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=RULE, stroke_dasharray="4 3")

    def marker(self, x: float, y: float, look: Style, scale: float = 1, tip: str = "") -> None:
        place = f"translate({x:.1f} {y:.1f}) scale({scale:g})"
        colour, shape = look
        self.add(
            "path", "", tip, d=shape, transform=place, fill=colour, stroke=PAPER, stroke_width=0.6
        )

    def ring(self, x: float, y: float) -> None:
        self.add("circle", cx=x, cy=y, r=9, fill="none", stroke=INK, stroke_width=1.5)

    def legend(self, looks: Mapping[str, Style]) -> None:
        """Name the series, unless there is only one."""
        if len(looks) < 2:
            return
        x = float(MARGIN)
        for name in filter(None, looks):
            short = lettering.shorten(name, self.width - 2 * MARGIN - 16)
            needed = 16 + lettering.width(short)
            if x > MARGIN and x + needed > self.width - MARGIN:
                x, self.height = MARGIN, self.height + 18
            self.marker(x + 6, self.height + 7, looks[name])
            self.text(x + 16, self.height + 7, short, tip=name)
            x += needed + 14
        self.height += 24
