"""Numbers, names, paragraphs and tables as plain text."""

import textwrap
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from probvaa._util.errors import printable
from probvaa.charts.labels import figure

WIDTH, _WIDEST_CELL = 96, 64
UNDEFINED = "n/a"

NumberFormat = Callable[[float | None], str]
"""A function that formats a number, such as `percent` or `signed`."""


def percent(value: float | None) -> str:
    return UNDEFINED if value is None or pd.isna(value) else figure(value, percent=True)


def signed(value: float | None) -> str:
    return UNDEFINED if value is None or pd.isna(value) else f"{value:+z.2f}"


def interval(low: float | None, high: float | None, form: NumberFormat = signed) -> str:
    return "" if low is None or pd.isna(low) else f"{form(low)} to {form(high)}"


def counted(n: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, as in `1 statement` or `2,000 statements`."""
    return f"{n:,} {noun if n == 1 else plural or f'{noun}s'}"


def listed(words: Sequence[str]) -> str:
    """Return words as in `a, b and c`."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def at_most(most: int, names: Sequence[str]) -> list[str]:
    """Return up to `most` items. If there are more names, the last item counts the others."""
    if len(names) <= most:
        return list(names)
    return [*names[: most - 1], f"{len(names) - most + 1} others"]


def distinct_names(models: Mapping[Path, str]) -> dict[Path, str]:
    """Where runs share a model's name, add as much of their folders' paths as tells them apart."""
    names, depth = dict(models), 0
    while shared := {name for name, count in Counter(names.values()).items() if count > 1}:
        depth += 1
        for folder in [folder for folder, name in names.items() if name in shared]:
            names[folder] = f"{models[folder]} ({'/'.join(folder.resolve().parts[-depth:])})"
    return names


def short_names(names: Sequence[str]) -> list[str]:
    """Return `owner/model` as `model`, where that leaves different names different."""
    short = {name: name if " " in name else name.rpartition("/")[2] for name in names}
    uses = Counter(short.values())
    return [short[name] if short[name] and uses[short[name]] == 1 else name for name in names]


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def display_name(name: str) -> str:
    """Return the name of a test, wording or figure as a reader sees it."""
    return name.replace("_", " ")


def paragraph(text: str) -> str:
    return textwrap.fill(printable(text), WIDTH, break_on_hyphens=False, break_long_words=False)


def table(rows: Sequence[Sequence[str]], align: str) -> str:
    """Return rows in columns. `align` has `<` or `>` for each column."""
    cells = [list(map(printable, row)) for row in rows]
    # A very long cell does not widen its column. It shifts only the rest of its own row.
    lengths = (map(len, column) for column in zip(*cells, strict=True))
    widths = [max((n for n in column if n <= _WIDEST_CELL), default=1) or 1 for column in lengths]
    formats = [f"{side}{width}" for side, width in zip(align, widths, strict=False)]
    return "\n".join(f"  {'  '.join(map(format, row, formats))}".rstrip() for row in cells)
