"""From values to places on the canvas, and to their figures."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from probvaa.charts import lettering
from probvaa.charts.canvas import MARGIN, Canvas
from probvaa.charts.data import defined
from probvaa.charts.palette import GRID, MUTED, RULE

Limits = tuple[float, float]


def span(values: Iterable[float], limits: Limits | None = None, pad: float = 0.06) -> Limits:
    """Return a range that holds every value: `limits` are widened rather than hide one."""
    known = [*filter(defined, values), *(limits or ())]
    low, high = min(known, default=0), max(known, default=1)
    if math.isclose(low, high, abs_tol=1e-12):
        margin = max(0.5, abs(low) / 10)
    else:
        margin = 0 if limits else pad * (high - low)
    return low - margin, high + margin


def figure(value: float, percent: bool, decimals: int | None = None) -> str:
    if decimals is None:
        # Rounding must not turn a few into none, or most into all.
        if percent and (0 < value <= 0.005 or 0.995 <= value < 1):
            return "<1%" if value < 0.5 else ">99%"
        decimals = 0 if percent or abs(value) >= 100 else 2
    return f"{value:z,.{decimals}{'%' if percent else 'f'}}".replace("-", "\N{MINUS SIGN}")


def with_interval(estimate: float, low: float, high: float, percent: bool) -> str:
    ends = f" ({figure(low, percent)} to {figure(high, percent)})" if defined(low, high) else ""
    return figure(estimate, percent) + ends


@dataclass(frozen=True)
class Axis:
    limits: Limits
    start: float
    end: float
    percent: bool = False
    whole: bool = False
    """Whether only whole numbers make sense as ticks."""

    def __call__(self, value: float) -> float:
        low, high = self.limits
        return self.start + (value - low) / (high - low) * (self.end - self.start)

    def ticks(self, gap: float) -> dict[float, str]:
        """Return round values, at least `gap` pixels apart, with their figures."""
        low, high = self.limits
        least = max((high - low) / max(2.0, abs(self.end - self.start) / gap), self.whole)
        power = math.floor(math.log10(least))
        factor = next(factor for factor in (1, 2, 5, 10) if factor * 10.0**power >= least * 0.999)
        step = factor * 10.0**power
        decimals = max(0, -power - (factor == 10) - 2 * self.percent)
        counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        return {n * step: figure(n * step, self.percent, decimals) for n in counts}

    def across(self, canvas: Canvas, top: float, bottom: float, figures: bool = True) -> None:
        """Draw a horizontal axis: its grid, and its figures below."""
        widest = max(lettering.width(figure(end, self.percent), 11) for end in self.limits)
        for value, text in self.ticks(max(40, widest + 10)).items():
            canvas.line(self(value), top, self(value), bottom, self._stroke(value))
            canvas.text(self(value), bottom + 11, text * figures, "middle", size=11, fill=MUTED)

    def up(self, canvas: Canvas, left: float, right: float) -> None:
        """Draw a vertical axis: its grid, and its figures on the left."""
        for value, text in self.ticks(28).items():
            canvas.line(left, self(value), right, self(value), self._stroke(value))
            canvas.text(left - 6, self(value), text, "end", size=11, fill=MUTED)

    def _stroke(self, value: float) -> str:
        return RULE if value == 0 and not self.whole else GRID

    def caption(self, canvas: Canvas, name: str, ends: tuple[str, str] | None) -> None:
        """Say, below the drawing, what a horizontal axis and its two ends mean."""
        room = self.end - self.start
        if ends:
            # Where the axis is too short for the two names, they take the chart's whole width.
            fits = max(lettering.width(end, 11) for end in ends) <= room / 2 - 20
            left, right = (self.start, self.end) if fits else (MARGIN, canvas.width - MARGIN)
            low, high = (lettering.shorten(end, (right - left) / 2 - 20, 11) for end in ends)
            canvas.text(left, canvas.height + 6, f"← {low}", size=11, fill=MUTED)
            canvas.text(right, canvas.height + 6, f"{high} →", "end", size=11, fill=MUTED)
            canvas.height += 16
        for line in lettering.wrap(name, room):
            canvas.text(self.start + room / 2, canvas.height + 7, line, "middle", fill=MUTED)
            canvas.height += 16
