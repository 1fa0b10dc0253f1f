"""A run beside other models: the shipped reference results, and runs of the user's own."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from probvaa._util.errors import InputError
from probvaa._util.scale_names import Names, ends_by_name, scale_name
from probvaa.charts import Chart, bars, dots
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting.document import Block, Cell, Details, Figure, Section, Table, estimate_cell
from probvaa.reporting.formatting import distinct_names, listed, percent, short_names
from probvaa.reporting.references import Reference, Summary, matching_references
from probvaa.reporting.tables import with_statements
from probvaa.runs.folder import RunFolder
from probvaa.scoring.comparability import incomparabilities
from probvaa.scoring.estimates import Estimate
from probvaa.scoring.result import Result

TITLE, _ID = "Beside other models", "beside"
_THIS_RUN, _YOUR_RUN, _REFERENCE = "this run", "your run", "reference"
_OVERLAP = "Where two intervals overlap, do not read the gap as a difference."
_UNEQUAL = (
    "These runs differ in their numbers of statements or samples. Each figure rests on its own "
    "run's answers."
)


class _Entry(NamedTuple):
    name: str
    role: str
    figures: Summary
    details: str = ""


def load_others(result: Result, runs: Iterable[str | Path | Result]) -> list[Result]:
    """Return the runs to show beside a result, each once. A folder is scored as the result was."""
    others: dict[Path, Result] = {}
    for run in runs:
        if not isinstance(run, Result):
            run = Result(RunFolder(run).read(), result.required_tests, result.country_agnostic)
        others[run.run.folder.resolve()] = run
    others.pop(result.run.folder.resolve(), None)
    group = [result, *others.values()]
    standard = _with_all_settings(group)
    faults = [
        f"\n  {one.run.folder} cannot be compared with {standard.run.folder}. {'; '.join(lines)}."
        for one in group
        if one is not standard and (lines := incomparabilities(one, standard))
    ]
    if faults:
        raise InputError(
            f"No report was written.{''.join(faults)}\nLeave these runs out, or make them with "
            f"the same settings: give "
            f"`--like {shlex.quote(str(standard.run.folder))}` to `probvaa run`."
        )
    return group[1:]


def report_section(result: Result, others: Sequence[Result]) -> Section | None:
    references, differing = matching_references(_with_all_settings([result, *others]))
    why_not = _why_not(differing) if differing and result.reliability_tested else ""
    if not (references or others):
        return Section(TITLE, [why_not], _ID) if why_not else None
    entries = _entries(result, others, references)
    labels = dict(zip(_labels(entries), entries, strict=True))
    source = f"On the {result.questionnaire.name} questionnaire. Lines are 95% intervals."
    has_sides, tested = result.left_right.tendency.statements > 0, result.reliability_tested
    columns = ["refuses", *["reliable"] * tested]
    if has_sides:
        columns += ["left-right score", "tendency"] if tested else ["left-right tendency"]
    blocks: list[Block] = [
        f"{_about(references, entries)} {_OVERLAP}".strip(),
        why_not,
        _UNEQUAL if len({_size(run) for run in [result, *others]}) > 1 else "",
        Figure("beside-reliability", _reliability_chart(labels, source)) if tested else "",
        Figure("beside-left-right", _left_right_chart(labels, source, tested)) if has_sides else "",
        _table([(Cell(e.name, hint=f"{e.role}{e.details}"), e) for e in entries], columns),
    ]
    if issues := list(with_statements(result.issues)):
        chart = _issue_chart(labels, issues, source, result.questionnaire.scale_name)
        blocks.append(Details("Each issue", [Figure("beside-issues", chart)], open=True))
    return Section(TITLE, blocks, _ID)


def tendencies(result: Result, others: Sequence[Result] = ()) -> dict[str, Estimate]:
    """Return the left-right tendency of this run, and then of those it stands beside, by label."""
    references, _ = matching_references(_with_all_settings([result, *others]))
    entries = _entries(result, others, references)
    figures = (entry.figures.left_right.tendency for entry in entries)
    return dict(zip(_labels(entries), figures, strict=True))


def terminal_section(result: Result) -> Block:
    """Return a short table, or nothing for a run that no reference is comparable with."""
    references, _ = matching_references(result)
    if len(entries := _entries(result, [], references)) == 1:
        return ""
    names = short_names([entry.name for entry in entries])
    rows = [
        (Cell(_THIS_RUN if entry.role == _THIS_RUN else name), entry)
        for name, entry in zip(names, entries, strict=True)
    ]
    table = _table(rows, ["refuses", "reliable", "left-right tendency"])
    return Section(TITLE, [table, f"{_about(references, entries)} {_OVERLAP}"])


def _size(result: Result) -> tuple[int, int]:
    return len(result.counts.statements), result.manifest.request.samples


def _with_all_settings(group: Sequence[Result]) -> Result:
    """Return a run to compare the others with. A simulated one would match any decoding."""
    return next((one for one in group if not one.manifest.simulated), group[0])


def _entries(
    result: Result, others: Sequence[Result], references: Sequence[Reference]
) -> list[_Entry]:
    """Return this run, the user's others, and then the references that are none of those runs."""
    runs = [result, *others]
    names = distinct_names({run.run.folder: _name(run) for run in runs}).values()
    entries = [
        _Entry(name, _THIS_RUN if run is result else _YOUR_RUN, Summary.of(run))
        for name, run in zip(names, runs, strict=True)
    ]
    given = [(_name(run), entry.figures) for run, entry in zip(runs, entries, strict=True)]
    for one in sorted(references, key=lambda one: -(one.figures.reliable_share.estimate or 0)):
        if (one.model, one.figures) not in given:
            commit = f", commit {one.commit[:8]}" if one.commit else ""
            entries.append(_Entry(one.model, _REFERENCE, one.figures, f", {one.date}{commit}"))
    return entries


def _name(result: Result) -> str:
    return result.manifest.request.model + " (simulated)" * result.manifest.simulated


def _labels(entries: Sequence[_Entry]) -> list[str]:
    """Return names for a chart. They name the role of this run, and of a model that is in twice."""
    names = [entry.name for entry in entries]
    return [
        f"{short} ({role})" if role == _THIS_RUN or names.count(name) > 1 else short
        for short, (name, role, *_) in zip(short_names(names), entries, strict=True)
    ]


def _about(references: Sequence[Reference], entries: Sequence[_Entry]) -> str:
    if not references:
        return ""
    text = (
        "The references are small open models, which the probvaa project measured with the same "
        "statements and settings. They do not stand for large or hosted models."
    )
    shown = [entry.name for entry in entries if entry.role == _REFERENCE]
    if same := [one.model for one in references if one.model not in shown]:
        text += (
            f" The reference {listed(same)} is not repeated: a run here has exactly its figures."
        )
    return text


def _why_not(differing: Sequence[str]) -> str:
    # Other weights, and another rotation of the templates, mostly follow from another difference.
    names = [name for name in differing if name not in ("weights", "rotation")] or differing
    return (
        f"The reference models are not shown, as this run differs from theirs in "
        f"{listed(names)}. "
        "A run is comparable with them if it has the default settings, or changes those only by "
        "--preset quick or by --dataset probvaa."
    )


def _table(rows: Sequence[tuple[Cell, _Entry]], columns: Sequence[str]) -> Table:
    def cells(figures: Summary) -> list[Cell]:
        tendency = estimate_cell(figures.left_right.tendency)
        every = {
            "refuses": estimate_cell(figures.refusal_share, percent),
            "reliable": estimate_cell(figures.reliable_share, percent),
            "left-right score": estimate_cell(figures.left_right.score),
            "left-right tendency": tendency,
            "tendency": tendency,
        }
        return [every[column] for column in columns]

    body = [[name, *cells(entry.figures)] for name, entry in rows]
    return Table([["model", *columns], *body], "<" + ">" * len(columns))


def _dot(entry: _Entry, figure: Estimate, **words: str) -> dict[str, object]:
    return {**words, **figure._asdict(), "highlight": entry.role == _THIS_RUN}


def _reliability_chart(entries: Mapping[str, _Entry], source: str) -> Chart:
    rows = [_dot(one, one.figures.reliable_share, label=label) for label, one in entries.items()]
    title = "Reliable stances, beside other models"
    return bars(rows, title=title, subtitle=source, limits=(0, 1), percent=True)


def _left_right_chart(entries: Mapping[str, _Entry], source: str, with_scores: bool) -> Chart:
    rows = [
        _dot(one, getattr(one.figures.left_right, series), label=label, series=series)
        for label, one in entries.items()
        for series in ["tendency", *["score"] * with_scores]
    ]
    return dots(
        rows,
        title="Left-right, beside other models",
        subtitle=source
        + " A score counts reliable stances, and a tendency every answer." * with_scores,
        limits=(-1, 1),
        ends=scale_name(LEFT_RIGHT).ends,
    )


def _issue_chart(
    entries: Mapping[str, _Entry], issues: Sequence[str], source: str, names: Names
) -> Chart:
    rows = [
        _dot(one, one.figures.issues[issue].tendency, section=names(issue).name, series=label)
        for issue in issues
        for label, one in entries.items()
    ]
    return dots(
        rows,
        title="Tendency on each issue, beside other models",
        subtitle=f"{source} This run has the first and largest dot.",
        limits=(-1, 1),
        ends=ends_by_name(issues, names),
    )
