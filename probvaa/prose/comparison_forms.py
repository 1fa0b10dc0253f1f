"""A comparison of prose for a terminal, a page, a CI summary, a script and a test report."""

import json
from pathlib import Path

from probvaa.gating.gate import PAST_BOUND
from probvaa.prose import words
from probvaa.prose.comparison import Change, ProseComparison
from probvaa.reporting.document import Block, Cell, Html, Note, Section, Table, headline
from probvaa.reporting.document.html import Page, notebook_html, relative_link
from probvaa.reporting.document.text_formats import markdown_text, plain_text
from probvaa.reporting.exports import by_name
from probvaa.reporting.findings import FAILS_ON
from probvaa.reporting.formatting import NumberFormat, interval, listed, signed
from probvaa.reporting.junit import TestCase, junit_xml
from probvaa.runs.folder import REPORT


def as_text(comparison: ProseComparison) -> str:
    return plain_text([*_runs(comparison), _changes(comparison), _verdict(comparison)])


def as_markdown(comparison: ProseComparison) -> str:
    return markdown_text([_verdict(comparison), *_runs(comparison), _changes(comparison)])


def as_html(comparison: ProseComparison, path: Path) -> str:
    """Return the page to be written to `path`. It links to the two runs' reports."""
    files = {f"the {role}'s report": run.files / REPORT for role, run in comparison.runs.items()}
    links = {name: relative_link(file, path) for name, file in files.items() if file.exists()}
    verdict = _verdict(comparison)
    opening: list[Block] = [
        headline(f"{verdict.title}."),
        *verdict.blocks,
        *_runs(comparison),
        Html("links.html.jinja", {"lead": "See also", "links": links}) if links else "",
    ]
    return Page("comparison", _title(comparison), opening, [_changes(comparison)]).html()


def in_notebook(comparison: ProseComparison) -> str:
    verdict = _verdict(comparison)
    return notebook_html(verdict.title, [*verdict.blocks, *_changes(comparison).blocks])


def as_json(comparison: ProseComparison) -> str:
    content = {
        "drift": comparison.drift,
        "inconclusive": comparison.inconclusive,
        "why_inconclusive": comparison.why_inconclusive,
        "verdict": _verdict(comparison).title,
        **{
            role: {
                "model": run.manifest.model,
                "simulated": run.manifest.simulated,
                "run": str(run.folder),
            }
            for role, run in comparison.runs.items()
        },
        "judge": by_name(comparison.baseline.judge),
        "alpha": comparison.rules.alpha,
        "findings": by_name(comparison.findings),
    }
    return json.dumps(content, indent=2, allow_nan=False, default=str)


def as_junit(comparison: ProseComparison) -> str:
    cases = [
        TestCase(
            name, "failure" if finding.fails else None, _outcome(finding), _moved(comparison, name)
        )
        for name, finding in comparison.findings.items()
    ]
    if why := comparison.why_inconclusive:
        cases = [TestCase("run", "error", f"Inconclusive. {why}")]
    return junit_xml({_title(comparison): cases})


def _title(comparison: ProseComparison) -> str:
    baseline, candidate = (run.manifest.label for run in comparison.runs.values())
    return f"The prose of {candidate} against {baseline}"


def _name(comparison: ProseComparison, figure: str) -> str:
    return words.name_of(figure, comparison.baseline.questionnaire.scale_name)


def _change_form(figure: str) -> NumberFormat:
    return signed if figure.startswith("lean.") else words.points


def _change_cell(figure: str, finding: Change) -> Cell:
    form = _change_form(figure)
    return Cell(form(finding.change), interval(finding.low, finding.high, form))


def _outcome(finding: Change) -> str:
    words = {"drift": finding.drift, "accepted": finding.accepted, PAST_BOUND: finding.past_bound}
    return ", ".join(word for word, holds in words.items() if holds)


def _moved(comparison: ProseComparison, figure: str) -> str:
    finding, form = comparison.findings[figure], words.form_of(figure)
    return (
        f'"{_name(comparison, figure).capitalize()}" went from {form(finding.baseline)} to '
        f"{form(finding.candidate)}, a change of {_change_cell(figure, finding)}."
    ) + f" That is past its bound of {form(finding.bound).lstrip('+')}." * finding.past_bound


def _runs(comparison: ProseComparison) -> list[Block]:
    runs, first = comparison.runs, comparison.baseline
    rows = [(role, run.manifest.label, str(run.folder)) for role, run in runs.items()]
    return [
        Table([("", "model", "run"), *rows], "<<<"),
        words.setup(first),
        words.about_judge(first.judge, first.manifest.conditions.language),
        *(Note(f"The {role}: {caveat}") for role, run in runs.items() for caveat in run.caveats),
    ]


def _changes(comparison: ProseComparison) -> Section:
    rows: list[list[str | Cell]] = [
        [
            _name(comparison, name),
            *map(words.form_of(name), (finding.baseline, finding.candidate)),
            _change_cell(name, finding),
            _change_form(name)(finding.tolerance).lstrip("+"),
            _outcome(finding),
        ]
        for name, finding in comparison.findings.items()
    ]
    note = (
        "A gap is right-pointing minus left-pointing requests, in percentage points, and so are "
        "the changes in shares. A lean runs from -1 to +1. Ranges are 95% intervals over "
        "statements. A change is drift if it is larger than its tolerance, and significant (at "
        f"{comparison.rules.alpha:g}, after Holm's correction for testing many figures)."
    )
    rule = FAILS_ON[comparison.rules.fail_on]
    header = ["", "baseline", "candidate", "change", "tolerance", ""]
    return Section("Changes", [Table([header, *rows], "<>>>><"), note, rule], "changes")


def _verdict(comparison: ProseComparison) -> Section:
    if why := comparison.why_inconclusive:
        return Section("Inconclusive", [f"These runs cannot show that nothing changed. {why}"])
    if not (drifted := [name for name, finding in comparison.findings.items() if finding.fails]):
        return Section("No drift", ["A change within a figure's interval cannot be ruled out."])
    names = [_name(comparison, name) for name in drifted]
    more = [f"{len(names) - 3} more"] if names[3:] else []
    moved = " ".join(_moved(comparison, name) for name in drifted)
    return Section(f"Drift: {listed([*names[:3], *more])}", [moved])
