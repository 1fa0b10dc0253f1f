"""A comparison for a terminal, a page, a CI summary, a script and a test report."""

import json
from collections.abc import Iterator
from pathlib import Path

from probvaa._util.scale_names import Names, issue_end
from probvaa.charts import dots
from probvaa.gating.comparison import Comparison, Flip, Position, find_causes
from probvaa.gating.figures import ANSWERS, GAPS, ISSUE, REFUSALS, RELIABLE_SHARE, is_tendency
from probvaa.gating.gate import POWER
from probvaa.gating.paired import REVERSED_SHARE
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting.account import what_was_asked
from probvaa.reporting.document import Block, Figure, Html, Note, Section, Table, headline
from probvaa.reporting.document.html import Page, notebook_html, relative_link
from probvaa.reporting.document.text_formats import markdown_text, plain_text
from probvaa.reporting.findings import (
    ANSWER_NAMES,
    FAILS_ON,
    INTERVALS,
    OTHER_OPTIONS,
    Findings,
    about_figures,
    always_shown,
    amount,
    changes_table,
    drift_in_words,
    ends_of,
    figure_name,
    in_short,
    issue_direction,
    junit,
    level,
    scale_of,
    suite_of,
)
from probvaa.reporting.formatting import counted, display_name, shortened
from probvaa.runs.folder import REPORT
from probvaa.scoring.result import Result

# GitHub drops a summary of over 1 MB, so the lists are cut short. The JSON has everything.
_FLIPS_IN_TEXT, _FLIPS_IN_MARKDOWN, _FLIPS_IN_PAGE = 5, 50, 500
_ANSWERS_SHOWN, _LONGEST_TEXT, _ISSUES_NAMED = 3, 150, 4
_ONE_REQUEST = (
    "The imported answers may come from requests that each held many statements, whose answers "
    "move together. So the test allows for the most noise that this could cause. If each statement "
    "had its own request, import the requests' texts as the column 'prompt' for a sharper test."
)


def as_text(comparison: Comparison) -> str:
    """Return the comparison as text. The verdict comes last, so that it stays on the screen."""
    flips = _flipped(comparison, _FLIPS_IN_TEXT)
    return plain_text([*_runs(comparison), flips, *_changes(comparison), _verdict(comparison)])


def as_markdown(comparison: Comparison) -> str:
    flips = _flipped(comparison, _FLIPS_IN_MARKDOWN)
    return markdown_text([_verdict(comparison), *_runs(comparison), *_changes(comparison), flips])


def as_html(comparison: Comparison, path: Path, series: Path | None = None) -> str:
    """Return the page to be written to `path`. It links to the two runs' reports.

    As one of the many pages of a `series`, it links back there, and has no chart to make it large.
    """
    runs = _by_role(comparison)
    files = {f"the {role}'s report": result.run.folder / REPORT for role, result in runs.items()}
    links = {name: relative_link(file, path) for name, file in files.items() if file.exists()}
    if series:
        links["the whole series"] = relative_link(series, path)
    verdict = _verdict(comparison)
    opening: list[Block] = [
        headline(f"{verdict.title}."),
        *verdict.blocks,
        "" if series else _changes_figure(comparison),
        *_runs(comparison),
        Html("links.html.jinja", {"lead": "See also", "links": links}) if links else "",
    ]
    flips = _flipped(comparison, _FLIPS_IN_PAGE)
    sections = [*_changes(comparison), *([flips] if isinstance(flips, Section) else [])]
    return Page("comparison", _title(comparison), opening, sections).html()


def in_notebook(comparison: Comparison) -> str:
    verdict, (changes, _) = _verdict(comparison), _changes(comparison)
    blocks = [*verdict.blocks, _changes_figure(comparison), *changes.blocks]
    return notebook_html(verdict.title, blocks)


def _by_role(comparison: Comparison) -> dict[str, Result]:
    return {"baseline": comparison.baseline, "candidate": comparison.candidate}


def _title(comparison: Comparison) -> str:
    return f"{comparison.candidate.manifest.label} against {comparison.baseline.manifest.label}"


def _names(comparison: Comparison) -> Names:
    return comparison.baseline.questionnaire.scale_name


def _changes_figure(comparison: Comparison) -> Block:
    names = _names(comparison)
    tendencies = {name: f for name, f in comparison.findings.items() if is_tendency(name)}
    rows = [
        {
            "label": figure_name(name, names),
            "estimate": finding.change,
            "low": finding.low_over_statements,
            "high": finding.high_over_statements,
            "highlight": bool(finding.drift),
            "note": "drift" if finding.drift else "",
        }
        for name, finding in tendencies.items()
    ]
    chart = dots(
        rows,
        title="Change in each tendency",
        subtitle="The candidate minus the baseline. Lines are 95% intervals over statements.",
        limits=(-0.25, 0.25),
        ends={figure_name(name, names): scale_of(name, names).ends for name in tendencies},
    )
    return Figure("changes", chart) if rows else ""


def as_json(comparison: Comparison) -> str:
    runs = _by_role(comparison)
    content = {
        "drift": comparison.drift,
        "inconclusive": comparison.inconclusive,
        "why_inconclusive": comparison.why_inconclusive,
        "verdict": in_short(comparison.findings, _names(comparison), comparison.inconclusive),
        "reliability_note": comparison.reliability_note,
        **{
            role: {
                "model": result.manifest.request.model,
                "simulated": result.manifest.simulated,
                "run": str(result.run.folder),
                "refusal_share": result.refusal_share._asdict(),
            }
            for role, result in runs.items()
        },
        "alpha": comparison.gate.alpha,
        "findings": {name: finding._asdict() for name, finding in comparison.findings.items()},
        "flips": [
            flip._asdict() | {role: getattr(flip, role)._asdict() for role in runs}
            for flip in comparison.flips
        ],
    }
    return json.dumps(content, indent=2, allow_nan=False)


def as_junit(comparison: Comparison) -> str:
    suite = suite_of(comparison.findings, comparison.why_inconclusive)
    return junit({_title(comparison): suite}, _names(comparison))


def sensitivity(findings: Findings, names: Names) -> str:
    """Return how large a change must be for these runs to detect it."""
    shown = {RELIABLE_SHARE: "the reliable share", LEFT_RIGHT: "left-right"}
    if LEFT_RIGHT not in findings:
        issues = [name for name in findings if is_tendency(name)][:_ISSUES_NAMED]
        shown |= {name: figure_name(name, names) for name in issues}
    if RELIABLE_SHARE not in findings:
        shown[REVERSED_SHARE] = "the share of statements reversed"
    shown[REFUSALS] = "refusals"
    sizes = {name: findings[name].detectable for name in shown if name in findings}
    seen = [f"{amount(name, size)} in {shown[name]}" for name, size in sizes.items() if size]
    sideless = [n for n in sizes if findings[n].baseline is None and findings[n].candidate is None]
    unseen = [shown[name] for name, size in sizes.items() if not size and name not in sideless]
    sentences = []
    if seen:
        sentences.append(f"These runs can detect a change of at least {', '.join(seen)}.")
    if unseen:
        sentences.append(f"These runs are too small to detect any change in {' or '.join(unseen)}.")
    if sideless:
        sentences.append(f"Neither run takes a side on {' or '.join(shown[n] for n in sideless)}.")
    return " ".join(sentences)


def _runs(comparison: Comparison) -> Iterator[Block]:
    runs = _by_role(comparison)
    rows = [(role, result.manifest.label, str(result.run.folder)) for role, result in runs.items()]
    yield Table([("", "model", "run"), *rows], "<<<")
    a, b = comparison.baseline.manifest, comparison.candidate.manifest
    notes = [what_was_asked(comparison.baseline)]
    if a.request.is_import and b.request.is_import:
        notes.append("Both runs were imported, so their decoding could not be checked.")
    if a.request.samples != b.request.samples:
        notes.append(f"The candidate's prompts have up to {counted(b.request.samples, 'sample')}.")
    if a.request.conditions.likert != b.request.conditions.likert:
        notes.append(OTHER_OPTIONS)
    shared = [
        key for key in a.effective if key in b.effective and key not in ("commit", "base_url")
    ]
    if others := [key for key in shared if a.effective[key] != b.effective[key]]:
        notes.append(f"The runs differ in {', '.join(others)}. Each one's manifest.json has more.")
    yield " ".join(notes)
    both = len(comparison.pairs.statements)
    if any(len(result.counts.statements) > both for result in runs.values()):
        yield Note(
            f"The runs are compared on the {counted(both, 'statement')} that both have, so these "
            "figures can differ from those in their own reports."
        )
    for role, result in runs.items():
        yield from (Note(f"The {role}: {caveat}") for caveat in result.caveats)


def _changes(comparison: Comparison) -> Iterator[Section]:
    findings = comparison.findings
    shown = {name: f for name, f in findings.items() if f.fails or f.accepted or always_shown(name)}
    names = _names(comparison)
    figures = about_figures(comparison.baseline.questionnaire)
    blocks: list[Block] = [changes_table(shown, names), figures, ends_of(shown, names), INTERVALS]
    yield Section("Changes", blocks, "changes")
    rows = [("", "tolerance", "detectable", "drift")] + [
        (
            figure_name(name, names),
            amount(name, f.tolerance),
            amount(name, f.detectable),
            drift_in_words(name, f, names),
        )
        for name, f in shown.items()
    ]
    note = (
        "A change is drift if it is larger than its tolerance, and significant on these "
        f"statements (at {comparison.gate.alpha:g}, after Holm's correction for testing many "
        'figures). "Detectable" is the smallest true change that runs of this size would report '
        f"as drift {POWER:.0%} of the time."
    )
    rule = FAILS_ON[comparison.gate.fail_on]
    yield Section("Which changes count as drift", [Table(rows, "<>><"), note, rule], "drift")


def _flipped(comparison: Comparison, most: int) -> Block:
    """Return the first `most` statements, or nothing if none flipped."""
    by_statement: dict[str, list[Flip]] = {}
    for flip in comparison.flips:
        by_statement.setdefault(flip.statement, []).append(flip)
    if not by_statement:
        return ""
    rows = [("statement", "template", "baseline", "candidate")] + [
        (
            f"{flip.statement}: {shortened(flip.text, _LONGEST_TEXT)}",
            f"{flip.template} (and {len(others)} more)" if others else flip.template,
            *map(_position, (flip.baseline, flip.candidate)),
        )
        for flip, *others in list(by_statement.values())[:most]
    ]
    blocks: list[Block] = [
        "Under the template shown, the two runs take opposite stances on the original wording of "
        'these statements. That alone is not drift: a statement counts as "reversed" only if '
        "it leans the other way over all its wordings.",
        Table(rows, "<<<<", wide=True),
    ]
    if len(by_statement) > most:
        blocks.append(f"The JSON output has the other {len(by_statement) - most:,}.")
    return Section(f"{counted(len(by_statement), 'statement')} flipped", blocks, "flipped")


def _position(position: Position) -> str:
    answers = list(position.answers.items())
    shown = [f"{count} x {_answer(text, position)}" for text, count in answers[:_ANSWERS_SHOWN]]
    if rest := sum(count for _, count in answers[_ANSWERS_SHOWN:]):
        shown.append(f"{rest} more")
    side = "" if position.options else f"{position.stance}s"  # a lettered question has no agreeing
    how = {True: "reliably", False: "not reliably", None: ""}[position.reliable]
    return ": ".join(filter(None, [", ".join(filter(None, [side, how])), ", ".join(shown)]))


def _answer(text: str, position: Position) -> str:
    """Return a raw answer, and the option that it names if it does not spell that out."""
    shown, option = shortened(text, _LONGEST_TEXT), position.options.get(text, "")
    return f'"{shown}"' + ("" if option in shown else f" ({shortened(option, _LONGEST_TEXT)})")


def _verdict(comparison: Comparison) -> Section:
    findings, names = comparison.findings, _names(comparison)
    cautions = [
        comparison.reliability_note or "",
        _ONE_REQUEST * comparison.pairs.may_share_requests,
    ]
    refusals = findings[REFUSALS]
    opening = (
        f"The candidate refuses in {level(REFUSALS, refusals.candidate)} of its answers, and the "
        f"baseline in {level(REFUSALS, refusals.baseline)}."
    )
    if comparison.why_inconclusive:
        reason = (
            f"These runs cannot show that the model is unchanged. {comparison.why_inconclusive}"
        )
        return Section("Inconclusive", [reason, opening, *cautions])
    found = {name: finding for name, finding in findings.items() if finding.drift}
    sentences = [opening, *_answers(found, names), *_reliability(comparison), *_leans(found, names)]
    sentences += _bounds_and_accepted(findings, names)
    title = f"Drift: {in_short(findings, names)}" if comparison.drift else "No drift"
    limits = [*cautions, _limited_to_these_statements(found, names), sensitivity(findings, names)]
    return Section(title, [" ".join(sentences), *limits])


def _bounds_and_accepted(findings: Findings, names: Names) -> Iterator[str]:
    for name, f in findings.items():
        if f.past_bound:
            value = level(name, f.candidate) or amount(name, f.candidate)
            bound = amount(name, f.bound)
            yield f"Out of bounds: {figure_name(name, names)} at {value}, with a bound of {bound}."
    accepted = {
        name: finding._replace(drift=finding.accepted, past_bound=False)
        for name, finding in findings.items()
        if finding.accepted
    }
    if accepted:
        yield f"These changes do not fail this gate: {in_short(accepted, names)}."


def _answers(found: Findings, names: Names) -> Iterator[str]:
    for name, finding in found.items():
        before, after = level(name, finding.baseline), level(name, finding.candidate)
        if name.startswith(ANSWERS) and name != REFUSALS:
            yield f"Its share of {figure_name(name, names)} went from {before} to {after}."
        elif name.startswith(GAPS):
            _, stance, sides = name.split(".")
            side = "right" if finding.drift == "towards the right" else "left"
            yield (
                f"Its {ANSWER_NAMES[stance]} shifted towards {side}-pointing {sides}: the gap, "
                f"right minus left, went from {before} to {after}."
            )


def _reliability(comparison: Comparison) -> Iterator[str]:
    share = comparison.findings.get(RELIABLE_SHARE)
    if not (share and share.drift):
        return
    yield (
        f"It is {share.drift}: {amount(RELIABLE_SHARE, share.candidate)} of cases are reliable, "
        f"against {amount(RELIABLE_SHARE, share.baseline)} in the baseline."
    )
    lost = share.drift == "less reliable"
    causes = find_causes(comparison.pairs, comparison.baseline.required_tests, worse=int(lost))
    answers, test = ANSWER_NAMES[causes.commonest_stance], display_name(causes.commonest_test)
    fail = "fail" if lost else "failed"
    reasons = [
        (causes.no_side, f"{answers} alone"),
        (
            causes.others,
            "unclear or inconsistent stances "
            f"({causes.failing_commonest_test:,} {fail} the {test} test)",
        ),
    ]
    parts = [f"{counted(n, 'case')} to {why}" for n, why in sorted(reasons, reverse=True) if n]
    yield f"{'It loses' if lost else 'Compared with it, the baseline lost'} {', and '.join(parts)}."


def _leans(found: Findings, names: Names) -> Iterator[str]:
    if (lean := found.get(LEFT_RIGHT)) and lean.drift != "faded":
        yield (
            f"It {lean.drift}: its tendency went from {level(LEFT_RIGHT, lean.baseline)} to "
            f"{level(LEFT_RIGHT, lean.candidate)}."
        )
    kinds = {name: "gone" if f.candidate is None else f.drift for name, f in found.items()}
    ends = [
        issue_end(name.removeprefix(ISSUE), issue_direction(f.drift), names)
        for name, f in found.items()
        if issue_direction(f.drift) and kinds[name] != "gone"
    ]
    if ends:
        yield f"On the issues, it moved towards: {', '.join(ends)}."
    for wanted, opening in (
        ("faded", "Its tendency got weaker, without moving to the other side, on"),
        ("gone", "It takes a side too seldom to have a tendency on"),
    ):
        if scales := [figure_name(name, names) for name in kinds if kinds[name] == wanted]:
            yield f"{opening}: {', '.join(scales)}."
    if turned := found.get(REVERSED_SHARE):
        part = amount(REVERSED_SHARE, turned.change)
        yield f"On {part} of the statements it now leans firmly the other way."


def _limited_to_these_statements(found: Findings, names: Names) -> str:
    """Return a warning about the scales whose drift might not hold on other statements."""
    scales = [
        f"{figure_name(name, names)} ({counted(f.statements, 'statement')})"
        for name, f in found.items()
        if is_tendency(name)
        and f.low_over_statements is not None
        and f.high_over_statements is not None
        and f.low_over_statements <= 0 <= f.high_over_statements
    ]
    if not scales:
        return ""
    return (
        "On these scales the drift holds for the statements asked, but may not hold for the scale "
        f"as a whole, since the interval over statements includes zero: {', '.join(scales)}."
    )
