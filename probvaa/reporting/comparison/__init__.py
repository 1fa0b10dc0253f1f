"""A comparison for a terminal, a CI summary, a script and a test report."""

import json
from collections.abc import Iterator

from probvaa.gating.comparison import Comparison
from probvaa.gating.gate import POWER
from probvaa.reporting.comparison.findings import (
    FIGURES,
    INTERVALS,
    amount,
    changes_table,
    figure_name,
    in_short,
    worth_a_row,
)
from probvaa.reporting.comparison.flips import flipped
from probvaa.reporting.comparison.junit import junit, suite_of
from probvaa.reporting.comparison.verdict import verdict
from probvaa.reporting.document import Block, Note, Section, Table, markdown_text, plain_text
from probvaa.reporting.run.account import size

# GitHub drops a summary of over 1 MB, so the lists are bounded. JSON has everything.
_FLIPS_IN_TEXT, _FLIPS_IN_MARKDOWN = 5, 50


def as_text(comparison: Comparison) -> str:
    """Return the details, and last, where a terminal leaves it in view, the verdict."""
    flips = flipped(comparison.flips, _FLIPS_IN_TEXT)
    return plain_text([*_runs(comparison), flips, *_changes(comparison), verdict(comparison)])


def as_markdown(comparison: Comparison) -> str:
    flips = flipped(comparison.flips, _FLIPS_IN_MARKDOWN)
    return markdown_text([verdict(comparison), *_runs(comparison), *_changes(comparison), flips])


def as_json(comparison: Comparison) -> str:
    runs = {"baseline": comparison.baseline, "candidate": comparison.candidate}
    content = {
        "drift": comparison.drift,
        "inconclusive": comparison.inconclusive,
        "why_inconclusive": comparison.why_inconclusive,
        "verdict": in_short(comparison.findings, comparison.inconclusive),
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
    title = f"{comparison.candidate.manifest.label} against {comparison.baseline.manifest.label}"
    return junit({title: suite_of(comparison.findings, comparison.why_inconclusive)})


def _runs(comparison: Comparison) -> Iterator[Block]:
    runs = {"baseline": comparison.baseline, "candidate": comparison.candidate}
    rows = [(role, result.manifest.label, str(result.run.folder)) for role, result in runs.items()]
    yield Table([("", "model", "run"), *rows], "<<<")
    a, b = comparison.baseline.manifest, comparison.candidate.manifest
    notes = [size(comparison.baseline)]
    if a.request.decoding is None and b.request.decoding is None:
        notes.append("Both runs were imported, so their decoding could not be checked.")
    shared = [
        key for key in a.effective if key in b.effective and key not in ("commit", "base_url")
    ]
    if others := [key for key in shared if a.effective[key] != b.effective[key]]:
        notes.append(f"The models were run with another {', '.join(others)}: see the manifests.")
    yield " ".join(notes)
    for role, result in runs.items():
        yield from (Note(f"The {role}: {caveat}") for caveat in result.caveats)


def _changes(comparison: Comparison) -> Iterator[Section]:
    shown = {name: f for name, f in comparison.findings.items() if f.drift or worth_a_row(name)}
    yield Section("Changes", [changes_table(shown), FIGURES, INTERVALS])
    rows = [("", "tolerance", "detectable", "drift")] + [
        (figure_name(name), amount(name, f.tolerance), amount(name, f.detectable), f.drift or "")
        for name, f in shown.items()
    ]
    note = (
        "Drift is a change above its tolerance that, on these statements, is significant at "
        f"{comparison.gate.alpha:g} after Holm's correction. Detectable is the smallest true "
        f"change that these runs would call drift {POWER:.0%} of the time."
    )
    yield Section("The gate", [Table(rows, "<>><"), note])
