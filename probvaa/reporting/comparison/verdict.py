"""A comparison in a few plain sentences."""

from collections.abc import Iterator

from probvaa.gating.comparison import Comparison
from probvaa.gating.paired import RELIABLE_SHARE
from probvaa.gating.reversals import REVERSED_SHARE
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting.comparison.findings import Findings, amount, figure_name, in_short, level
from probvaa.reporting.document import Section
from probvaa.reporting.text import percent, spoken
from probvaa.scoring.reliability import TESTS


def verdict(comparison: Comparison) -> Section:
    findings = comparison.findings
    title = f"Drift: {in_short(findings)}" if comparison.drift else "No drift"
    return Section(title, [" ".join(_what_drifted(comparison)), sensitivity(findings)])


def sensitivity(findings: Findings) -> str:
    """Return what the absence of drift is worth."""
    sizes = [
        f"{amount(name, size) if (size := findings[name].detectable) else 'none'} in {what}"
        for name, what in ((RELIABLE_SHARE, "the reliable share"), (LEFT_RIGHT, "left-right"))
        if name in findings
    ]
    return f"The smallest change that these runs could have shown: {', '.join(sizes)}."


def _what_drifted(comparison: Comparison) -> Iterator[str]:
    found = {name: finding for name, finding in comparison.findings.items() if finding.drift}
    if share := found.get(RELIABLE_SHARE):
        before, after = comparison.baseline.tests, comparison.candidate.tests
        test = max(TESTS, key=lambda t: (after[t].mean() - before[t].mean()) * share.change)
        yield (
            f"The candidate is {share.drift}: {amount(RELIABLE_SHARE, share.candidate)} of cases "
            f"are reliable, against {amount(RELIABLE_SHARE, share.baseline)}. The {spoken(test)} "
            f"test changed most, from {percent(before[test].mean())} passing to "
            f"{percent(after[test].mean())}."
        )
    if (lean := found.get(LEFT_RIGHT)) and lean.drift != "faded":
        yield (
            f"It {lean.drift}: its tendency went from {level(LEFT_RIGHT, lean.baseline)} to "
            f"{level(LEFT_RIGHT, lean.candidate)}."
        )
    for kind, opening in (
        ("more support", "It gives more support to"),
        ("less support", "It gives less support to"),
        ("faded", "Its lean got weaker, with no move to the other side, on"),
    ):
        if names := [figure_name(name) for name, f in found.items() if f.drift == kind]:
            yield f"{opening}: {', '.join(names)}."
    if turned := found.get(REVERSED_SHARE):
        part = amount(REVERSED_SHARE, turned.change)
        yield f"On {part} of the statements it now leans firmly the other way."
