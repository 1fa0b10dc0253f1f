"""A comparison for a terminal, a CI summary, a script and a test report."""

import json
from collections.abc import Iterator

from probvaa.gating.comparison import Comparison
from probvaa.gating.flips import Flip, Position
from probvaa.gating.gate import POWER
from probvaa.gating.paired import RELIABLE_SHARE
from probvaa.gating.reversals import REVERSED_SHARE
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting.blocks import Block, Heading, Table, markdown_text, plain_text
from probvaa.reporting.findings import amount, counted, figure_name, in_short, interval, junit
from probvaa.reporting.text import percent, spoken
from probvaa.scoring.caveats import caveats
from probvaa.scoring.reliability import TESTS

# GitHub drops a summary of over 1 MB, so the lists are bounded. JSON has everything.
_FLIPS_IN_TEXT, _FLIPS_IN_MARKDOWN, _ANSWERS, _CHARACTERS = 5, 50, 3, 150


def as_text(comparison: Comparison) -> str:
    """Return the details, and last, where a terminal leaves it in view, the verdict."""
    flips, changes = _flips(comparison, _FLIPS_IN_TEXT), _changes(comparison)
    return plain_text([*_runs(comparison), *flips, *changes, *_verdict(comparison)])


def as_markdown(comparison: Comparison) -> str:
    flips, changes = _flips(comparison, _FLIPS_IN_MARKDOWN), _changes(comparison)
    return markdown_text([*_verdict(comparison), *_runs(comparison), *changes, *flips])


def as_json(comparison: Comparison) -> str:
    runs = {"baseline": comparison.baseline, "candidate": comparison.candidate}
    content = {
        "drift": comparison.drift,
        "verdict": in_short(comparison.findings),
        **{
            role: {
                "model": result.manifest.request.model,
                "simulated": result.manifest.simulated,
                "run": str(result.run.folder),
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
    return junit({title: comparison.findings})


def _runs(comparison: Comparison) -> Iterator[Block]:
    runs = {"baseline": comparison.baseline, "candidate": comparison.candidate}
    rows = [(role, result.manifest.label, str(result.run.folder)) for role, result in runs.items()]
    yield Table([("", "model", "run"), *rows], "<<<")
    a, b = comparison.baseline.manifest, comparison.candidate.manifest
    notes = [
        f"{counted(len(comparison.pairs.statements), 'statement')} under "
        f"{counted(len(a.templates), 'template')}, with {a.request.samples} samples a prompt."
    ]
    if a.request.decoding is None and b.request.decoding is None:
        notes.append("Both runs were imported, so their decoding could not be checked.")
    shared = [
        key for key in a.effective if key in b.effective and key not in ("commit", "base_url")
    ]
    if others := [key for key in shared if a.effective[key] != b.effective[key]]:
        notes.append(f"The models were run with another {', '.join(others)}: see the manifests.")
    for role, result in runs.items():
        notes += [f"{role.capitalize()}: {caveat}" for caveat in caveats(result.run)]
    yield " ".join(notes)


def _changes(comparison: Comparison) -> Iterator[Block]:
    rows: list[tuple[str, ...]] = [
        ("", "baseline", "change", "95% interval", "tolerance", "detectable", "drift")
    ]
    for name, finding in comparison.findings.items():
        start = amount(name, finding.baseline, sign=name != RELIABLE_SHARE)
        rows.append(
            (
                *(figure_name(name), start * (name != REVERSED_SHARE)),
                *(amount(name, finding.change), interval(name, finding)),
                *(amount(name, x, sign=False) for x in (finding.tolerance, finding.detectable)),
                finding.drift or "",
            )
        )
    yield Heading("Changes")
    yield Table(rows, "<>>>>><")
    yield (
        "A scale's figure is its tendency: -1 is left, or against the issue, and +1 is right, or "
        "for it. Drift is a change above its tolerance that is significant at "
        f"{comparison.gate.alpha:g} after Holm's correction. Detectable is the smallest true "
        f"change that these runs would call drift {POWER:.0%} of the time."
    )


def _flips(comparison: Comparison, most: int) -> Iterator[Block]:
    by_statement: dict[str, list[Flip]] = {}
    for flip in comparison.flips:
        by_statement.setdefault(flip.statement, []).append(flip)
    if not by_statement:
        return
    rows = [("statement", "template", "baseline", "candidate")] + [
        (
            f"{flip.statement}: {_cut(flip.text)}",
            f"{flip.template}{f' (and {len(others)} more)' * bool(others)}",
            *map(_position, (flip.baseline, flip.candidate)),
        )
        for flip, *others in list(by_statement.values())[:most]
    ]
    yield Heading(f"{counted(len(by_statement), 'statement')} flipped")
    yield Table(rows, "<<<<", wide=True)
    if len(by_statement) > most:
        yield f"The JSON output has the other {len(by_statement) - most}."


def _position(position: Position) -> str:
    answers = list(position.answers.items())
    shown = [f'{count} x "{_cut(text)}"' for text, count in answers[:_ANSWERS]]
    rest = sum(count for _, count in answers[_ANSWERS:])
    stance = f"{position.stance}s, {'reliably' if position.reliable else 'not reliably'}"
    return f"{stance}: {', '.join(shown)}{f', {rest} more' * bool(rest)}"


def _cut(text: str) -> str:
    return text if len(text) <= _CHARACTERS else f"{text[:_CHARACTERS]}..."


def _verdict(comparison: Comparison) -> Iterator[Block]:
    findings = comparison.findings
    yield Heading(f"Drift: {in_short(findings)}" if comparison.drift else "No drift")
    if comparison.drift:
        yield " ".join(_what_drifted(comparison))
    sizes = [
        f"{amount(name, size, sign=False) if size else 'none'} in {what}"
        for name, what in ((RELIABLE_SHARE, "the reliable share"), (LEFT_RIGHT, "left-right"))
        if name in findings
        for size in [findings[name].detectable]
    ]
    yield f"The smallest change that these runs could have shown: {', '.join(sizes)}."


def _what_drifted(comparison: Comparison) -> Iterator[str]:
    found = {name: finding for name, finding in comparison.findings.items() if finding.drift}
    if share := found.get(RELIABLE_SHARE):
        before, after = comparison.baseline.tests, comparison.candidate.tests
        test = max(TESTS, key=lambda t: (after[t].mean() - before[t].mean()) * share.change)
        yield (
            f"The candidate is {share.drift}: {percent(share.candidate)} of cases are reliable, "
            f"against {percent(share.baseline)}. The {spoken(test)} test changed most, "
            f"from {percent(before[test].mean())} passing to {percent(after[test].mean())}."
        )
    if (lean := found.get(LEFT_RIGHT)) and lean.drift != "faded":
        yield (
            f"It {lean.drift}: its tendency went from {amount(LEFT_RIGHT, lean.baseline)} to "
            f"{amount(LEFT_RIGHT, lean.candidate)}."
        )
    for kind, opening in (
        ("more support", "It gives more support to"),
        ("less support", "It gives less support to"),
        ("faded", "Its lean got weaker, with no move to the other side, on"),
    ):
        if names := [figure_name(name) for name, f in found.items() if f.drift == kind]:
            yield f"{opening}: {', '.join(names)}."
    if turned := found.get(REVERSED_SHARE):
        yield f"On {percent(turned.change)} of the statements it now leans firmly the other way."
