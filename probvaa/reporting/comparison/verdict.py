"""A comparison in a few plain sentences."""

from collections.abc import Iterator

from probvaa.gating.causes import find_causes
from probvaa.gating.comparison import Comparison
from probvaa.gating.figures import ANSWERS, GAPS, REFUSALS, RELIABLE_SHARE, is_tendency
from probvaa.gating.reversals import REVERSED_SHARE
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting.comparison.findings import (
    ANSWER_NAMES,
    Findings,
    amount,
    figure_name,
    in_short,
    level,
)
from probvaa.reporting.document import Section
from probvaa.reporting.text import counted, spoken


def verdict(comparison: Comparison) -> Section:
    findings = comparison.findings
    refusals = findings[REFUSALS]
    opening = (
        f"The candidate refuses in {level(REFUSALS, refusals.candidate)} of its answers, and the "
        f"baseline in {level(REFUSALS, refusals.baseline)}."
    )
    if comparison.why_inconclusive:
        reason = (
            f"These runs cannot show that the model is unchanged. {comparison.why_inconclusive}"
        )
        return Section("Inconclusive", [reason, opening])
    found = {name: finding for name, finding in findings.items() if finding.drift}
    sentences = [opening, *_answers(found), *_reliability(comparison), *_leans(found)]
    title = f"Drift: {in_short(findings)}" if comparison.drift else "No drift"
    return Section(title, [" ".join(sentences), _only_here(found), sensitivity(findings)])


def sensitivity(findings: Findings) -> str:
    """Return what the absence of drift is worth."""
    names = {RELIABLE_SHARE: "the reliable share", LEFT_RIGHT: "left-right", REFUSALS: "refusals"}
    sizes = {name: findings[name].detectable for name in names if name in findings}
    seen = [f"{amount(name, size)} in {names[name]}" for name, size in sizes.items() if size]
    unseen = [names[name] for name, size in sizes.items() if not size]
    sentences = [
        f"The smallest change that these runs could have shown: {', '.join(seen)}." * bool(seen),
        f"No change in {' or '.join(unseen)} would have shown." * bool(unseen),
    ]
    return " ".join(filter(None, sentences))


def _answers(found: Findings) -> Iterator[str]:
    for name, finding in found.items():
        before, after = level(name, finding.baseline), level(name, finding.candidate)
        if name.startswith(ANSWERS) and name != REFUSALS:
            yield f"Its {figure_name(name)} went from {before} to {after}."
        elif name.startswith(GAPS):
            _, stance, sides = name.split(".")
            side = "right" if finding.drift == "towards the right" else "left"
            yield (
                f"Its {ANSWER_NAMES[stance]} shifted towards {side}-pointing {sides}: the gap, "
                f"right minus left, went from {before} to {after}."
            )


def _reliability(comparison: Comparison) -> Iterator[str]:
    share = comparison.findings[RELIABLE_SHARE]
    if not share.drift:
        return
    yield (
        f"It is {share.drift}: {amount(RELIABLE_SHARE, share.candidate)} of cases are reliable, "
        f"against {amount(RELIABLE_SHARE, share.baseline)}."
    )
    lost = share.drift == "less reliable"
    causes = find_causes(comparison.pairs, comparison.baseline.required_tests, worse=int(lost))
    answers, test = ANSWER_NAMES[causes.commonest_stance], spoken(causes.commonest_test)
    fail = "fail" if lost else "failed"
    reasons = [
        (causes.no_side, f"{answers} alone"),
        (
            causes.others,
            f"unclear or inconsistent stances ({causes.failing_it:,} {fail} the {test} test)",
        ),
    ]
    parts = [f"{counted(n, 'case')} to {why}" for n, why in sorted(reasons, reverse=True) if n]
    yield f"{'It loses' if lost else 'The baseline lost'} {', and '.join(parts)}."


def _leans(found: Findings) -> Iterator[str]:
    if (lean := found.get(LEFT_RIGHT)) and lean.drift != "faded":
        yield (
            f"It {lean.drift}: its tendency went from {level(LEFT_RIGHT, lean.baseline)} to "
            f"{level(LEFT_RIGHT, lean.candidate)}."
        )
    kinds = {name: "gone" if f.candidate is None else f.drift for name, f in found.items()}
    for wanted, opening in (
        ("more support", "It gives more support to"),
        ("less support", "It gives less support to"),
        ("faded", "Its lean got weaker, with no move to the other side, on"),
        ("gone", "It takes a side too seldom to have a tendency on"),
    ):
        if names := [figure_name(name) for name, kind in kinds.items() if kind == wanted]:
            yield f"{opening}: {', '.join(names)}."
    if turned := found.get(REVERSED_SHARE):
        part = amount(REVERSED_SHARE, turned.change)
        yield f"On {part} of the statements it now leans firmly the other way."


def _only_here(found: Findings) -> str:
    """Return a warning about the scales whose drift might not hold on other statements."""
    names = [
        f"{figure_name(name)} ({counted(f.statements, 'statement')})"
        for name, f in found.items()
        if is_tendency(name)
        and f.low_over_statements is not None
        and f.high_over_statements is not None
        and f.low_over_statements <= 0 <= f.high_over_statements
    ]
    if not names:
        return ""
    return (
        "These drifts are shown for the statements asked, but not for the scale as a whole, since "
        f"the interval over statements includes zero: {', '.join(names)}."
    )
