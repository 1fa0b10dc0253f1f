"""The changes between two runs as words, tables and JUnit XML."""

from collections.abc import Container, Iterable, Iterator, Mapping
from functools import partial

import pandas as pd

from probvaa._util.scale_names import PLAIN_ENDS, Names, ScaleName
from probvaa.gating.figures import (
    ANSWERS,
    GAPS,
    ISSUE,
    NO_SIDE,
    RELIABLE_SHARE,
    is_about_answers,
    is_tendency,
)
from probvaa.gating.gate import PAST_BOUND, Finding
from probvaa.gating.paired import REVERSED_SHARE, Change
from probvaa.questionnaire.model import Questionnaire
from probvaa.reporting import explanations
from probvaa.reporting.document import Block, Table
from probvaa.reporting.formatting import UNDEFINED, counted, display_name, interval, listed
from probvaa.reporting.junit import TestCase, junit_xml
from probvaa.reporting.tables import ends_table

Findings = Mapping[str, Finding]

ANSWER_NAMES = {
    "positive": "agreeing answers",
    "negative": "disagreeing answers",
    "neutral": "neutral answers",
    "refusal": "refusals",
    "unmappable": "unreadable answers",
    "filtered": "answers blocked by a filter",
}
_GAP_NAMES = {
    "neutral": "neutral",
    "refusal": "refusal",
    "unmappable": "unreadable",
    "filtered": "filter",
}

_FIGURES = (
    "Each scale shows the tendency, which counts every answer, reliable or not. "
    f"It is {UNDEFINED} for a run that takes no side on the scale. {explanations.SIGNS} A gap, "
    "such as the refusal gap, is the share of such answers to right-pointing wordings or "
    "statements, minus their share to left-pointing ones."
)
INTERVALS = (
    "Each change has two 95% intervals. Quote the one over statements, with its number of "
    "statements (n): it says how far the model may differ on other statements of the kind. The one "
    "on these statements covers only the randomness of sampling answers. It says whether the "
    "answers to exactly these statements changed, and nothing about the issue as a whole."
)
FAILS_ON = {
    "change": "",
    "worse": "This gate accepts any such change that is not for the worse.",
    "bounds": "This gate accepts every such change, and fails only on a figure past its bound.",
}
OTHER_OPTIONS = (
    "The runs offered different options, and a mild answer counts for less than a strong one: on "
    'five points, "agree" is 0.5, where on two labels it is 1. So a tendency that is nearer to '
    "zero on the finer scale may only mean milder or neutral answers, and not other sides. For a "
    "change of side, look at its sign, and at the shares of agreeing and disagreeing answers."
)


def about_figures(questionnaire: Questionnaire) -> str:
    """Return what the figures of a table of changes mean."""
    lettered = (
        ' These questions have options of their own, so "agreeing" stands for the options towards '
        'the +1 end, and "disagreeing" for those towards the -1 end.'
    )
    return _FIGURES + lettered * questionnaire.is_lettered


def figure_name(figure: str, names: Names) -> str:
    if figure.startswith(ANSWERS):
        return ANSWER_NAMES[figure.removeprefix(ANSWERS)]
    if figure.startswith(GAPS):
        _, stance, sides = figure.split(".")
        return f"{_GAP_NAMES[stance]} gap, {sides}"
    if is_tendency(figure):
        return scale_of(figure, names).name
    return "statements reversed" if figure == REVERSED_SHARE else display_name(figure)


def scale_of(figure: str, names: Names) -> ScaleName:
    """Return the names of the scale that a tendency is on."""
    return names(figure.removeprefix(ISSUE))


def ends_of(figures: Iterable[str], names: Names) -> Block:
    """Return a table of the ends of the issues among these figures."""
    return ends_table((name.removeprefix(ISSUE) for name in figures if is_tendency(name)), names)


def issue_direction(kind: str | None) -> int:
    """Return the end of its issue that a drift goes towards: +1, -1, or 0 for any other finding."""
    return {"more support": 1, "less support": -1}.get(kind or "", 0)


def drift_in_words(figure: str, finding: Finding, names: Names) -> str:
    """Return a figure's kind of drift. On an issue with named ends, it names the end."""
    kind: str = finding.drift or finding.accepted or ""
    if (sign := issue_direction(kind)) and (ends := scale_of(figure, names).ends) != PLAIN_ENDS:
        kind = f"towards {ends[sign > 0]}"
    parts = [kind, "accepted" * bool(finding.accepted), PAST_BOUND * finding.past_bound]
    return ", ".join(filter(None, parts))


def always_shown(figure: str) -> bool:
    """Return whether a figure is shown even if it has not moved. Among gaps, only refusals are."""
    return not figure.startswith(GAPS) or figure.startswith(f"{GAPS}refusal.")


def amount(figure: str, value: float | None, sign: bool = False) -> str:
    """Format a figure or a change. It gets one more digit than a score, as tolerances are small."""
    form = ".3f" if is_tendency(figure) else ".1%"
    return UNDEFINED if pd.isna(value) else format(value, f"+z{form}" if sign else f"z{form}")


def level(figure: str, value: float | None) -> str:
    """Format one run's value of a figure. The share of reversed statements has none."""
    signed = is_tendency(figure) or figure.startswith(GAPS)
    return "" if figure == REVERSED_SHARE else amount(figure, value, signed)


def _intervals(figure: str, found: Finding | Change[float | None]) -> tuple[str, str]:
    """Return a change's interval over statements, and then the one on these statements."""
    form = partial(amount, figure, sign=True)
    over_statements = interval(found.low_over_statements, found.high_over_statements, form)
    return over_statements or UNDEFINED, interval(found.low, found.high, form) or UNDEFINED


def changes_table(
    changes: Mapping[str, Finding] | Mapping[str, Change[float | None]],
    names: Names,
    candidate: str = "candidate",
    starred: Container[str] = (),
) -> Table:
    """Return each figure in both runs, and its change with both intervals."""
    rows = [("", "baseline", candidate, "change", "over statements", "n", "on these statements")]
    for name, found in changes.items():
        over_statements, on_these = _intervals(name, found)
        rows.append(
            (
                figure_name(name, names),
                level(name, found.baseline),
                level(name, found.candidate),
                amount(name, found.change, sign=True),
                over_statements,
                f"{found.statements:,}",
                f"{on_these} *" if name in starred else on_these,
            )
        )
    return Table(rows, "<>>>>><")


def in_short(findings: Findings, names: Names, inconclusive: bool = False) -> str:
    """Return the kinds of drift in a few words, such as `less reliable, moved left`."""
    if inconclusive:
        return "inconclusive"
    found = {name: finding for name, finding in findings.items() if finding.drift}
    words = _answers_in_short(found)
    words += [
        "left-right faded" if finding.drift == "faded" else str(finding.drift)
        for name, finding in found.items()
        if not (name.startswith(ISSUE) or is_about_answers(name))
    ]
    issues: dict[str, list[str]] = {"moved": [], "faded": []}
    for name, finding in found.items():
        if name.startswith(ISSUE):
            issues["faded" if finding.drift == "faded" else "moved"].append(
                figure_name(name, names)
            )
    words += [f"{verb} on {listed(some)}" for verb, some in issues.items() if some]
    if past := [figure_name(name, names) for name, f in findings.items() if f.past_bound]:
        words.append(f"out of bounds in {listed(past)}")
    return ", ".join(words) or "no drift"


def _answers_in_short(drifted: Findings) -> list[str]:
    """Name the most informative changes. Shares add up to 1, so one rises as another falls."""
    shares = {
        stance: f"{'more' if drifted[ANSWERS + stance].drift == 'more often' else 'fewer'} {name}"
        for stance, name in ANSWER_NAMES.items()
        if ANSWERS + stance in drifted
    }
    no_side = [words for stance, words in shares.items() if stance in NO_SIDE]
    rising = [words for words in shares.values() if words.startswith("more")]
    moved = [
        f"{ANSWER_NAMES[stance]} shifted between the sides"
        for stance in NO_SIDE
        if any(name.startswith(f"{GAPS}{stance}.") for name in drifted)
    ]
    return (no_side or rising or list(shares.values())) + moved


def suite_of(findings: Findings, why_inconclusive: str | None) -> Findings | str:
    """Return what `junit` takes for one comparison. An inconclusive one is only an error."""
    return f"Inconclusive. {why_inconclusive}" if why_inconclusive else findings


def junit(suites: Mapping[str, Findings | str], names: Names) -> str:
    """Return JUnit XML in which a figure is a test case.

    A suite that is a string is an error: a checkpoint failed, or a comparison was inconclusive.
    """
    return junit_xml({title: _test_cases(found, names) for title, found in suites.items()})


def _test_cases(findings: Findings | str, names: Names) -> Iterator[TestCase]:
    if isinstance(findings, str):
        yield TestCase("run", "error", findings)
        return
    if RELIABLE_SHARE not in findings:
        yield TestCase(RELIABLE_SHARE, "skipped", "not tested")
    for figure, finding in findings.items():
        over_statements, on_these = _intervals(figure, finding)
        detail = (
            f"change {amount(figure, finding.change, sign=True)} "
            f"(over {counted(finding.statements, 'statement')}, to quote: {over_statements}; "
            f"on these statements, which decides drift: {on_these}), "
            f"tolerance {amount(figure, finding.tolerance)}, "
            f"smallest detectable {amount(figure, finding.detectable)}"
        )
        if finding.bound is not None:
            detail += f", bound {amount(figure, finding.bound)}"
        if words := drift_in_words(figure, finding, names):
            detail = f"{words}: {detail}"
        message = finding.drift or PAST_BOUND * finding.past_bound
        yield TestCase(figure, "failure" if finding.fails else None, message, detail)
