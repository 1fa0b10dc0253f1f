"""Names and numbers as a chart writes them."""

import re

from probvaa.charts.data import defined

LINE_HEIGHT = 14
CHARACTER_WIDTH = 6.4
"""A typical one, for sharing out a chart's width. Wider text widens the chart, and is never cut."""
_MOST_LINES = 12
# XML cannot hold the first kind, even escaped. The second would reverse the figures after it.
_CONTROLS = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]"
)


def harmless(text: str) -> str:
    """Return text that is legal in a page, and cannot change how its neighbours read."""
    return _CONTROLS.sub("\ufffd", text)


def wrap(text: str, width: float) -> list[str]:
    """Return lines of about `width` pixels. Unlike `textwrap`, it breaks a model's name too."""
    most = max(int(width / CHARACTER_WIDTH), 2)
    at_a_break = rf"\S.{{0,{most - 1}}}(?:(?= |$)|(?<=[-/_]))"
    long_word = rf"\S{{1,{most + 4}}}(?= |$)"  # which would leave only a few letters over
    lines = re.findall(
        rf"{at_a_break}|{long_word}|\S{{1,{most}}}", " ".join(harmless(text).split())
    )
    return lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 2], "…", lines[-1]]


def room_for(names: list[str], most: float) -> float:
    """Return the width of the longest line, once these names are wrapped to `most` pixels."""
    return CHARACTER_WIDTH * max((len(line) for n in names for line in wrap(n, most)), default=0)


def figure(value: float, percent: bool, decimals: int = 2) -> str:
    # Rounding must not turn a few into none, or most into all.
    if percent and (0 < value <= 0.005 or 0.995 <= value < 1):
        return "<1%" if value < 0.5 else ">99%"
    decimals = 0 if percent or abs(value) >= 100 else decimals
    return f"{value:z,.{decimals}{'%' if percent else 'f'}}".replace("-", "\N{MINUS SIGN}")


def with_interval(estimate: float, low: float, high: float, percent: bool) -> str:
    ends = f" ({figure(low, percent)} to {figure(high, percent)})" if defined(low, high) else ""
    return figure(estimate, percent) + ends
