"""A self-contained HTML page, made of sections.

A section is a title and a list of blocks, so a new one needs no HTML. A block is a paragraph (a
string), a `Note`, `Figure`, `Table` or `Details`. All their strings are plain text.
"""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup, escape

from probvaa.charts import Chart

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


class Cell(NamedTuple):
    text: str
    detail: str = ""
    """In small print below the text."""
    order: float | None = None
    """What the cell sorts by, if not by its text."""
    link: str = ""


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[str | Cell]]
    """The header first."""
    align: str
    """`<` or `>` for each column."""
    id: str = ""
    """A table that has one can be sorted."""
    references: Sequence[Sequence[str | Cell]] = ()
    """Rows that stay below the others, however those are sorted."""


@dataclass(frozen=True)
class Figure:
    name: str
    """Of its SVG and PDF files."""
    chart: Chart


@dataclass(frozen=True)
class Note:
    """A paragraph that must not be missed."""

    text: str


@dataclass(frozen=True)
class Details:
    """Blocks that are folded away until asked for."""

    summary: str
    blocks: Sequence["Block"]
    open: bool = False


@dataclass(frozen=True)
class Html:
    """A block from a template of its own."""

    template: str
    values: Mapping[str, object]


Block = str | Note | Figure | Table | Details | Html


class Section(NamedTuple):
    id: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    kind: str
    title: str
    opening: Sequence[Block]
    sections: Sequence[Section]
    scripts: Sequence[str] = ("sorting.js",)

    def html(self) -> str:
        script = "\n".join(map(_asset, self.scripts))
        return _TEMPLATES.get_template("page.html.jinja").render(
            page=self,
            style=Markup(_asset("page.css")),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            version=_version(),
        )

    def save_charts(self, folder: Path) -> set[Path]:
        return {
            figure.chart.save(folder / f"{_file_stem(figure.name)}.{suffix}")
            for figure in _figures(block for section in self.sections for block in section.blocks)
            for suffix in ("svg", "pdf")
        }


def prose(text: str) -> Markup:
    """Return a paragraph of our own, never a user's text, with its `commands` set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))


def script_json(value: object) -> Markup:
    """Return JSON that cannot end the script element that holds it."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return Markup(text.replace("<", "\\u003c"))


def _file_stem(name: str) -> str:
    """Keep letters of any script, as a country's name may have no others."""
    return re.sub(r"\W+", "-", name.lower())[:60].strip("-")


def _figures(blocks: Iterable[Block]) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, Figure):
            yield block
        elif isinstance(block, Details):
            yield from _figures(block.blocks)


@cache
def _asset(name: str) -> str:
    return (files("probvaa.reporting") / "templates" / name).read_text(encoding="utf-8")


@cache
def _version() -> str:
    return version("probvaa")
