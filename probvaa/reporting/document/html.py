"""A document as a self-contained HTML page."""

import base64
import contextlib
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import jinja2
import vl_convert
from markupsafe import Markup, escape
from pydantic_core import to_json

from probvaa._util.files import home, write_cache
from probvaa.charts.chart import NARROW, Chart
from probvaa.charts.labels import harmless
from probvaa.charts.palette import dark_style
from probvaa.reporting.document import Block, Details, Figure, Html, Section, Table, as_cells
from probvaa.reporting.formatting import UNDEFINED

BACK = "<!-- back -->"
"""Where a site puts a page's link back to its index."""


@dataclass(frozen=True)
class Page:
    kind: str
    title: str
    opening: Sequence[Block]
    sections: Sequence[Section]
    scripts: Sequence[str] = ()
    """The files in `templates/` that its `Html` blocks need."""

    def html(self) -> str:
        has_charts = bool(self.figures())
        names = ("address.js", "sorting.js", *self.scripts, *["charts.js"] * has_charts)
        own = "\n".join(map(_read_asset, names))
        return (
            _templates()
            .get_template("page.html.jinja")
            .render(
                page=self,
                back=Markup(BACK),
                style=Markup(_read_asset("page.css") + dark_style()),
                scripts=[Markup(script) for script in ([_vega(), own] if has_charts else [own])],
                version=_version(),
            )
        )

    def figures(self) -> list[Figure]:
        return list(_figures([*self.opening, *self.sections]))


def notebook_html(title: str, blocks: Iterable[Block]) -> str:
    """Return paragraphs, notes, tables and charts as HTML that needs no script."""
    shown = [_without_links(block) if isinstance(block, Table) else block for block in blocks]
    return _templates().get_template("notebook.html.jinja").render(title=title, blocks=shown)


def _without_links(table: Table) -> Table:
    """They lead into a page, which a notebook does not have."""
    rows = [[cell._replace(link="") for cell in row] for row in as_cells(table.rows)]
    return replace(table, rows=rows)


def _prose(text: str) -> Markup:
    """Return a paragraph with its `commands` shown as code."""
    # As a plain string, since `re.sub` on a `Markup` would escape the tags that it adds.
    escaped = str(escape(harmless(text)))
    return Markup(re.sub(r"`((?:probvaa |--)[^`]+)`", r"<code>\1</code>", escaped))


def relative_link(target: Path, page: Path) -> str:
    """Return how a page that is written to `page` links to a file."""
    return Path(os.path.relpath(target.resolve(), page.resolve().parent)).as_posix()


def script_json(value: object) -> Markup:
    """Return JSON that cannot end the script element that holds it."""
    return Markup(to_json(value).replace(b"<", rb"\u003c").decode())


def _layouts(chart: Chart) -> Markup:
    """Return what `charts.js` draws. The page has the title as text, but a saved file needs it."""
    wide, narrow = chart.specification(titled=False), chart.specification(NARROW, titled=False)
    return script_json({"wide": wide, "narrow": narrow, "title": chart.heading()})


def _figures(blocks: Iterable[object]) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, Figure):
            yield block
        elif isinstance(block, Section | Details):
            yield from _figures(block.blocks)
        elif isinstance(block, Html):
            yield from _figures(block.values.values())


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        finalize=lambda value: harmless(value) if type(value) is str else value,
    )
    templates.globals["UNDEFINED"] = UNDEFINED
    templates.filters |= {"prose": _prose, "layouts": _layouts, "hashed": _hashed}
    templates.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    return templates


@lru_cache(maxsize=8)
def _hashed(script: str) -> str:
    """Return the hash by which a page's content security policy allows a script."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


@cache
def _vega() -> str:
    """Return Vega, Vega-Lite and Vega-Embed as one script. Bundling them takes over a second."""
    path = home() / f"vega-{version('vl-convert-python')}.js"
    with contextlib.suppress(OSError, UnicodeError):
        return path.read_text(encoding="utf-8")
    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    write_cache(path, script.encode())
    return script


@cache
def _read_asset(name: str) -> str:
    return (files("probvaa.reporting.document") / "templates" / name).read_text(encoding="utf-8")


@cache
def _version() -> str:
    return version("probvaa")
