"""Markdown in which any text stays text, on GitHub and in other renderers."""

import html
import re
from collections.abc import Sequence
from urllib.parse import quote

from probvaa.reporting.text import printable

_SYNTAX = re.compile(
    r"""[\\`*\[\]|~$#{}]                # $ opens a formula, and braces a Jekyll tag
    | (?<![^\W_])_ | _(?![^\W_])        # inside a word, an underscore is only a letter
    | :(?=\S) | (?<=www)\.              # bare addresses and emoji codes
    | ^[-+](?=[-\s]|$)                  # a list or a rule
    | ^=(?==*$)                         # a heading's underline
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NUMBERED = re.compile(r"^(\d+)([.)])(?=\s|$)")
_OUTER_SPACE = re.compile(r"^ | $")


class Markup(str):
    """Finished Markdown, which `escape` and `table` leave as it is."""


def escape(text: str) -> Markup:
    """Return one line that renders as the text. A line end or control character is spelt out."""
    if isinstance(text, Markup):
        return text
    line = _SYNTAX.sub(r"\\\g<0>", html.escape(printable(text), quote=False))
    return Markup(_OUTER_SPACE.sub("&#32;", _NUMBERED.sub(r"\1\\\2", line)))


def bold(text: str) -> Markup:
    return Markup(f"**{escape(text)}**" if text else "")


def link(text: str, path: str) -> Markup:
    """Return a link to a file, by its relative path."""
    return Markup(f"[{escape(text)}]({quote(path)})")


def table(rows: Sequence[Sequence[str]], align: str) -> Markup:
    """Return a table whose first row is its header. `align` has `<` or `>` for each column."""
    header, *body = (" | ".join(map(escape, row)) for row in rows)
    rule = " | ".join(":--" if side == "<" else "--:" for side in align[: len(rows[0])])
    return Markup("\n".join(f"| {row} |" for row in (header, rule, *body)))
