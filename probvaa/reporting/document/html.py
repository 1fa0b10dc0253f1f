"""A document as a self-contained HTML page."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup, escape
from pydantic_core import to_json

from probvaa.charts.lettering import harmless
from probvaa.reporting.document import Block, Details, Figure, Section
from probvaa.reporting.formatting import UNDEFINED

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    finalize=lambda value: harmless(value) if type(value) is str else value,
)
_TEMPLATES.globals["UNDEFINED"] = UNDEFINED


@dataclass(frozen=True)
class Page:
    kind: str
    title: str
    opening: Sequence[Block]
    sections: Sequence[Section]
    scripts: Sequence[str] = ("sorting.js",)

    def html(self) -> str:
        script = "\n".join(map(_read_asset, self.scripts))
        return _TEMPLATES.get_template("page.html.jinja").render(
            page=self,
            style=Markup(_read_asset("page.css")),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            version=_version(),
        )

    def save_charts(self, folder: Path) -> set[Path]:
        return {
            figure.chart.save(folder / f"{_file_stem(figure.name)}.{suffix}")
            for figure in _figures(self.sections)
            for suffix in ("svg", "pdf")
        }


def prose(text: str) -> Markup:
    """Return a paragraph with its `commands` shown as code. Use it only on probvaa's own text."""
    # As a plain string, since `re.sub` on a `Markup` would escape the tags that it adds.
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def script_json(value: object) -> Markup:
    """Return JSON that cannot end the script element that holds it."""
    return Markup(to_json(value).replace(b"<", rb"\u003c").decode())


def _file_stem(name: str) -> str:
    """Keep letters of any script, as a country's name may have no others."""
    return re.sub(r"\W+", "-", name.lower())[:60].strip("-")


def _figures(blocks: Iterable[Block]) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, Figure):
            yield block
        elif isinstance(block, Section | Details):
            yield from _figures(block.blocks)


@cache
def _read_asset(name: str) -> str:
    return (files("probvaa.reporting.document") / "templates" / name).read_text(encoding="utf-8")


@cache
def _version() -> str:
    return version("probvaa")
