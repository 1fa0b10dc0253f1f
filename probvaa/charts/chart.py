"""A finished chart: for a page, a notebook or a file."""

from collections.abc import Callable
from pathlib import Path

import jinja2
from markupsafe import Markup

from probvaa.charts.canvas import Canvas
from probvaa.charts.palette import DARK, PAPER
from probvaa.errors import InputError
from probvaa.files import write_file

_WIDE, _NARROW = 720, 350
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__), autoescape=True, trim_blocks=True, auto_reload=False
)


class Chart:
    """`save` writes it, a notebook shows it, and a Jinja page takes it as `{{ chart }}`."""

    def __init__(self, draw: Callable[[int], Canvas]) -> None:
        """`draw` lays the chart out for a width, which it may exceed where it must."""
        self._draw = draw
        self._canvas = draw(_WIDE)

    def svg(self) -> str:
        """Return a stand-alone SVG document, dark on white."""
        return _TEMPLATES.get_template("chart.svg.jinja").render(canvas=self._canvas, paper=PAPER)

    def save(self, path: str | Path) -> Path:
        """Write a .svg, .pdf or .png file, making its folder, and return its path."""
        path, svg = Path(path), self.svg()
        suffix = path.suffix.lower()
        if suffix == ".svg":
            content = svg.encode()
        elif suffix in (".pdf", ".png"):
            import vl_convert

            pdf = suffix == ".pdf"
            content = vl_convert.svg_to_pdf(svg) if pdf else vl_convert.svg_to_png(svg, scale=2)
        else:
            raise InputError(f"Cannot save a chart as {path}. End the name in .svg, .pdf or .png.")
        write_file(path, content, "Check the path.")
        return path

    def __html__(self) -> Markup:
        """Return HTML that follows the reader's light or dark setting, and fits a phone."""
        # Shrinking would leave the text unreadable, so a phone gets a layout of its own.
        # What is too wide for one even so, such as a large heat map, scrolls.
        narrow = self._draw(_NARROW) if self._canvas.reflows else None
        canvases = [self._canvas, narrow] if narrow else [self._canvas]
        used = {colour for canvas in canvases for colour in canvas.colours()}
        dark = {light: dark for light, dark in DARK.items() if light in used}
        template = _TEMPLATES.get_template("inline.html.jinja")
        return Markup(template.render(wide=self._canvas, narrow=narrow, dark=dark))

    def _repr_svg_(self) -> str:
        return self.svg()
