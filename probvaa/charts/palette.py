"""Colours and shapes. Charts are drawn in the light colours, which a dark page swaps."""

import numpy as np

PAPER, INK, MUTED, RULE, GRID = "#ffffff", "#1c2128", "#59636e", "#8c959f", "#e4e7eb"

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#404040")
_DARK_SERIES = ("#3d9bdb", "#e8702a", "#1fb58a", "#e08fbb", "#f0c93a", "#a5dcf7", "#f5f0e6")

# Shape repeats what colour says. There is one more than of the colours, so that pairs seldom recur.
SHAPES = (
    *("circle", "diamond", "square", "triangle-up", "triangle-down"),
    *("cross", "triangle-right", "triangle-left"),
)


def _ramp(*stops: str, steps: int = 11) -> tuple[str, ...]:
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    places = np.linspace(0, len(stops) - 1, steps)
    mixed = np.array([np.interp(places, range(len(stops)), channel) for channel in channels])
    return tuple(f"#{bytes(colour).hex()}" for colour in mixed.T.round().astype(np.uint8))


# Purple and orange: neither end reads as good or bad, or as the usual colour of left or right.
# A ramp stops short of the ink's darkness, so that a figure is legible on each of its colours.
DIVERGING = _ramp("#967fdc", "#f3f2f0", "#dd7a0c")
SEQUENTIAL = _ramp("#eef4f9", "#4595d1")

_DARK_RAMPS = (*_ramp("#6c4dc9", "#24272c", "#9a5200"), *_ramp("#1a222b", "#1767ad"))
DARK = dict(
    zip(
        (PAPER, INK, MUTED, RULE, GRID, *SERIES, *DIVERGING, *SEQUENTIAL),
        ("#14181d", "#e8ebef", "#a3adb8", "#727c87", "#2d343c", *_DARK_SERIES, *_DARK_RAMPS),
        strict=True,
    )
)


def dark_style() -> str:
    """Return the CSS that swaps the colours of charts for a reader who prefers dark pages."""
    swaps = "".join(
        f'.probvaa-chart [{paint}="{light}"]{{{paint}:{dark}}}'
        for light, dark in DARK.items()
        for paint in ("fill", "stroke")
    )
    return f"@media screen and (prefers-color-scheme:dark){{{swaps}}}"
