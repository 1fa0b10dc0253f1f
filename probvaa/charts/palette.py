"""Colours and shapes. Charts are drawn in the light colours, which a dark page swaps."""

from typing import NamedTuple

import numpy as np

PAPER, INK, MUTED, RULE, GRID = "#ffffff", "#1c2128", "#59636e", "#8c959f", "#e4e7eb"

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#404040")
_DARK_SERIES = ("#3d9bdb", "#e8702a", "#1fb58a", "#e08fbb", "#f0c93a", "#a5dcf7", "#f5f0e6")

# Outlines of about equal weight around the origin. One more than the colours, so pairs never recur.
_SHAPES = (
    "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0z",
    "M0-5.6L5.6 0L0 5.6L-5.6 0z",
    "M-4-4h8v8h-8z",
    "M0-5.5L5.4 4H-5.4z",
    "M0 5.5L5.4-4H-5.4z",
    "M-2-5h4v3h3v4h-3v3h-4v-3h-3v-4h3z",
    "M5.5 0L-4 5.4V-5.4z",
    "M-5.5 0L4 5.4V-5.4z",
)


class Style(NamedTuple):
    colour: str
    shape: str


def style(index: int) -> Style:
    """Return the look of the n-th series. Shape repeats what colour says."""
    return Style(SERIES[index % len(SERIES)], _SHAPES[index % len(_SHAPES)])


def _ramp(*stops: str, steps: int = 21) -> tuple[str, ...]:
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    places = np.linspace(0, len(stops) - 1, steps)
    mixed = np.array([np.interp(places, range(len(stops)), channel) for channel in channels])
    return tuple(f"#{bytes(colour).hex()}" for colour in mixed.T.round().astype(np.uint8))


# Purple and orange: neither end reads as good or bad, or as the usual colour of left or right.
DIVERGING = _ramp("#54278f", "#ada4d2", "#f3f2f0", "#f6b566", "#9c4706")
SEQUENTIAL = _ramp("#eef4f9", "#7fb4d8", "#08437a")

DARK = dict(
    zip(
        (PAPER, INK, MUTED, RULE, GRID, *SERIES, *DIVERGING, *SEQUENTIAL),
        (
            *("#14181d", "#e8ebef", "#a3adb8", "#727c87", "#2d343c", *_DARK_SERIES),
            *_ramp("#cdbdfa", "#66569e", "#282b30", "#8f5a1e", "#fdbd6b"),
            *_ramp("#1e2833", "#2d6a9b", "#b5defa"),
        ),
        strict=True,
    )
)
