"""A gate's findings in words and figures."""

from collections.abc import Mapping
from functools import partial

from probvaa.gating.gate import Finding
from probvaa.gating.paired import ISSUE, RELIABLE_SHARE
from probvaa.gating.reversals import REVERSED_SHARE
from probvaa.reporting.document import Cell
from probvaa.reporting.run import explanations
from probvaa.reporting.text import UNDEFINED, counted, interval, spoken

Findings = Mapping[str, Finding]

TENDENCIES = f"A scale's figure is its tendency. {explanations.SIGNS}"


def figure_name(figure: str) -> str:
    return "statements reversed" if figure == REVERSED_SHARE else spoken(figure.removeprefix(ISSUE))


def amount(figure: str, value: float | None, sign: bool = False) -> str:
    """Return a size with one more digit than a score has, as a tolerance is only 0.05."""
    form = ".1%" if figure in (RELIABLE_SHARE, REVERSED_SHARE) else ".3f"
    return UNDEFINED if value is None else format(value, f"{'+' * sign}z{form}")


def level(figure: str, value: float | None) -> str:
    """Return where one run stands."""
    return "" if figure == REVERSED_SHARE else amount(figure, value, figure != RELIABLE_SHARE)


def change_cell(figure: str, change: float, low: float, high: float) -> Cell:
    form = partial(amount, figure, sign=True)
    return Cell(form(change), interval(low, high, form))


def in_short(findings: Findings) -> str:
    """Return the kinds of drift in a few words, such as `less reliable, moved left`."""
    kinds = [f.drift for name, f in findings.items() if f.drift and not name.startswith(ISSUE)]
    issues = [f.drift for name, f in findings.items() if f.drift and name.startswith(ISSUE)]
    words = ["left-right faded" if kind == "faded" else str(kind) for kind in kinds]
    faded = issues.count("faded")
    counts = {"moved": len(issues) - faded, "faded": faded}
    words += [f"{counted(n, 'issue')} {verb}" for verb, n in counts.items() if n]
    return ", ".join(words) or "no drift"
