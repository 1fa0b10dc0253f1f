"""The manual's pages, parsed."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    title: str
    code: str


@dataclass
class Page:
    path: Path

    def __str__(self):
        return self.path.relative_to(ROOT).as_posix()

    @cached_property
    def tokens(self):
        return MarkdownIt("commonmark").enable("table").parse(self.path.read_text("utf-8"))

    @property
    def blocks(self):
        """The blocks of code. An indented one has no language."""
        found = []
        for token in self.tokens:
            if token.type in ("fence", "code_block"):
                language, _, title = token.info.partition(" title=")
                found.append(Block(token.map[0] + 1, language, title, token.content))
        return found

    @property
    def spans(self):
        """The pieces of code in the running text."""
        return [child.content for child in self._inline() if child.type == "code_inline"]

    @property
    def links(self):
        targets = (child.attrs.get("href") or child.attrs.get("src") for child in self._inline())
        return [target for target in targets if target]

    def _inline(self):
        return (child for token in self.tokens for child in token.children or ())


def file_of(module):
    """Return the file that `python -m` runs, relative to the repository's root."""
    return module.replace(".", "/") + ".py"


@cache
def anchors_of(path):
    """Return the addresses of a page's headings, as GitHub spells them."""
    pairs = pairwise(Page(path).tokens)
    titles = (text.content for tag, text in pairs if tag.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


_READMES = [ROOT / folder / "README.md" for folder in (".", "datasets", "benchmarks")]
PAGES = [Page(path) for path in (*_READMES, *sorted(ROOT.glob("docs/*.md")))]
