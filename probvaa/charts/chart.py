"""A finished chart: for a page, a notebook or a file."""

from collections.abc import Callable
from pathlib import Path

from markupsafe import Markup

from probvaa._util.errors import InputError
from probvaa._util.files import write_file
from probvaa.charts.canvas import Canvas
from probvaa.charts.palette import DARK

_WIDE, _NARROW = 720, 350
_STYLE = """
.probvaa-chart{container-type:inline-size;overflow-x:auto}
.probvaa-chart svg{display:block;height:auto}
.probvaa-chart .wide,.probvaa-chart .narrow{max-width:100%}
.probvaa-chart .narrow{display:none}
@container (max-width:540px){.probvaa-chart .wide{display:none}
.probvaa-chart .narrow{display:block}}
"""


class Chart:
    """`save` writes it, a notebook shows it, and a Jinja page takes it as `{{ chart }}`."""

    def __init__(self, draw: Callable[[int], Canvas]) -> None:
        """`draw` lays the chart out for a width, which it may exceed where it must."""
        self._draw = draw
        self._canvas = draw(_WIDE)

    def svg(self) -> str:
        """Return a stand-alone SVG document, dark on white."""
        return self._canvas.svg(paper=True)

    def save(self, path: str | Path) -> Path:
        """Write a .svg, .pdf or .png file, making its folder, and return its path."""
        path, svg = Path(path).expanduser(), self.svg()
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
        wide = self._canvas
        canvases = {"wide": wide, "narrow": self._draw(_NARROW)} if wide.reflows else {"": wide}
        dark = "".join(
            f'.probvaa-chart [{paint}="{light}"]{{{paint}:{colour}}}'
            for light, colour in DARK.items()
            if any(light in canvas.colours for canvas in canvases.values())
            for paint in ("fill", "stroke")
        )
        style = f"{_STYLE}@media screen and (prefers-color-scheme:dark){{{dark}}}"
        drawings = "".join(canvas.svg(kind) for kind, canvas in canvases.items())
        return Markup(f'<div class="probvaa-chart"><style>{style}</style>{drawings}</div>')

    def _repr_svg_(self) -> str:
        return self.svg()
