"""A finished chart: for a page, a notebook or a file."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import vl_convert
from markupsafe import Markup

from probvaa._util.errors import InputError
from probvaa._util.files import write_file
from probvaa.charts.labels import LINE_HEIGHT, wrap
from probvaa.charts.palette import GRID, INK, MUTED, PAPER, dark_style
from probvaa.charts.parts import Spec

if TYPE_CHECKING:
    import altair

WIDE, NARROW = 720, 350
"""The widths for paper or a desktop, and for a phone, where shrunken text would be unreadable."""
_PADDING = 6
_SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"
_CONFIG: Spec = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "background": PAPER,
    "padding": _PADDING,
    "view": {"stroke": None},
    "axis": {
        "domain": False,
        "ticks": False,
        "gridColor": GRID,
        "labelColor": MUTED,
        "labelFontSize": 11,
        "labelPadding": 5,
        "labelLimit": 0,
        "titleColor": MUTED,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    },
    "legend": {
        "orient": "top",
        "title": None,
        "offset": 8,
        "labelColor": INK,
        "labelFontSize": 12,
        "labelLimit": 0,
        "symbolLimit": 0,
        "symbolOpacity": 1,
        "symbolStrokeWidth": 0,
    },
    "title": {
        "anchor": "start",
        "frame": "bounds",
        "offset": 12,
        "color": INK,
        "fontSize": 15,
        "subtitleColor": MUTED,
        "subtitleFontSize": 12,
        "subtitleLineHeight": LINE_HEIGHT + 2,
        "subtitlePadding": 6,
    },
}
_TWO_LAYOUTS = """
.probvaa-chart{container-type:inline-size}
.probvaa-chart svg{max-width:100%;height:auto}
.probvaa-chart .narrow{display:none}
@container (max-width:540px){.probvaa-chart .wide{display:none}
.probvaa-chart .narrow{display:block}}
"""


class Chart:
    """`save` writes it, a notebook shows it, and a Jinja page takes it as `{{ chart }}`."""

    def __init__(
        self, draw: Callable[[int], Spec], title: str, subtitle: str, notes: Sequence[str] = ()
    ) -> None:
        """`draw` lays the chart out for a width in pixels. `notes` are lines after the subtitle."""
        self._draw, self.title = draw, title
        self.notes = list(filter(None, (subtitle, *notes)))

    def altair(self, width: int = WIDE) -> "altair.TopLevelMixin":
        """Return it as an Altair chart of about this many pixels, to show or to change.

        Only here is Altair used. Building a report's charts through it would take over a second.
        """
        import altair

        return altair.Chart.from_dict(self.specification(width))

    def heading(self, width: int = WIDE) -> Spec:
        """Return its Vega-Lite title."""
        subtitle = [line for note in self.notes for line in wrap(note, width * 1.1)]
        return {"text": wrap(self.title, width * 0.75), "subtitle": subtitle}

    def specification(self, width: int = WIDE, titled: bool = True) -> Spec:
        """Return it as Vega-Lite's JSON."""
        title = {"title": self.heading(width)} if titled else {}
        return {"$schema": _SCHEMA, **title, **self._draw(width - 2 * _PADDING), "config": _CONFIG}

    def svg(self) -> str:
        """Return a stand-alone SVG document, dark on white."""
        return self._svg

    @cached_property
    def _svg(self) -> str:
        return render(self.specification())

    def save(self, path: str | Path) -> Path:
        """Write a .svg, .pdf or .png file, making its folder, and return its path."""
        path = Path(path).expanduser()
        match path.suffix.lower():
            case ".svg":
                content = self.svg().encode()
            case ".pdf":
                content = vl_convert.svg_to_pdf(self.svg())
            case ".png":
                content = vl_convert.svg_to_png(self.svg(), scale=2)
            case _:
                raise InputError(
                    f"Cannot save a chart as {path}. End the name in .svg, .pdf or .png."
                )
        write_file(path, content, "Check the path.")
        return path

    def __html__(self) -> Markup:
        """Return HTML that needs no script, follows the light or dark setting, and fits a phone."""
        narrow = render(self.specification(NARROW))
        return Markup(
            f'<div class="probvaa-chart"><style>{_TWO_LAYOUTS}{dark_style()}</style>'
            f'<div class="wide">{self.svg()}</div><div class="narrow">{narrow}</div></div>'
        )

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        """A notebook that knows Vega-Lite gets hover and selection, and any other the picture."""
        return {
            "application/vnd.vegalite.v6.json": self.specification(),
            "image/svg+xml": self.svg(),
        }


def render(specification: Spec) -> str:
    """Return it as SVG, with probvaa's fonts and colours. Nothing is fetched."""
    return vl_convert.vegalite_to_svg(specification | {"config": _CONFIG}, allowed_base_urls=[])
