"""Find every problem of a questionnaire, including those that involve several rows."""

import difflib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from probvaa._util.scale_names import ISSUE_NAMES, scale_name
from probvaa.questionnaire.draft import Draft, Kind, Problem, one_sided
from probvaa.questionnaire.model import CONTRARIES, LEFT_RIGHT, WORDINGS, Scale, Statement
from probvaa.questionnaire.names import FIRST_96, is_in_first_96, locate
from probvaa.questionnaire.offered import OPTIONS, WAYS_OUT
from probvaa.questionnaire.points import POINTS, SCALE, likely_point_columns
from probvaa.questionnaire.sources import read_draft
from probvaa.questionnaire.weights import contradictions

_KNOWN_COLUMNS = (*WORDINGS, "country_specific", OPTIONS, WAYS_OUT, SCALE + LEFT_RIGHT)


@dataclass(frozen=True)
class CheckResult:
    """What a questionnaire holds, and what is wrong with it."""

    statements: int
    complete: int
    """How many statements have six usable wordings."""
    scales: tuple[str, ...]
    parties: int
    rated_parties: int
    """How many parties have an expert score."""
    problems: tuple[Problem, ...]
    directions: tuple[str, ...]
    """For each end of each scale, a sentence that says which way it points, with an example."""
    unweighted: tuple[str, ...]
    """The ids of the statements without a weight. Empty if no statement has a weight."""
    wordings: tuple[str, ...] = WORDINGS
    """Those that a run asks."""
    options: dict[str, int] = field(default_factory=dict)
    """Each list of options, with their values, and how many statements offer it."""
    groups: tuple[str, ...] = ()
    own_ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    """By scale, the test's own scores for tendencies of -1 and +1."""

    @property
    def errors(self) -> list[str]:
        return [problem.message for problem in self.problems if problem.is_error]

    @property
    def warnings(self) -> list[str]:
        return [problem.message for problem in self.problems if problem.level == "warning"]

    @property
    def notes(self) -> list[str]:
        return [problem.message for problem in self.problems if problem.level == "note"]


def check_questionnaire(dataset: str | Path, language: str = "en") -> CheckResult:
    """Return every problem of a questionnaire and its party answers, each with its row.

    Raises `InputError` only if the statements cannot be read at all.
    """
    language = language.strip().lower()
    draft = read_draft(locate("builtin" if dataset == FIRST_96 else dataset, language), language)
    if dataset == FIRST_96:
        draft.entries = [entry for entry in draft.entries if is_in_first_96(entry.statement)]
    statements = draft.statements()
    scales = _scales(draft, statements)
    check_across_rows(draft)
    unweighted = [statement.id for statement in statements if not statement.weights]
    return CheckResult(
        statements=len(statements),
        complete=sum(len(s.wordings) == len(WORDINGS) for s in statements),
        scales=tuple(scales),
        parties=len(draft.parties),
        rated_parties=sum(party.expert_score is not None for party in draft.parties),
        problems=tuple(draft.problems),
        directions=tuple(
            line
            for scale in scales
            for line in directions(scale, statements, draft.about_scales.get(scale))
        ),
        unweighted=tuple(unweighted) if len(unweighted) < len(statements) else (),
        wordings=tuple(draft.wordings),
        options=dict(Counter(_options_text(s) for s in statements if s.options).most_common()),
        groups=tuple(group.name for group in draft.groups),
        own_ranges={key: s.own_range for key, s in draft.about_scales.items() if s.own_range},
    )


def _options_text(statement: Statement) -> str:
    listed = " | ".join(
        f"{text} (a way out)" if value is None else f"{text} = {value:.2g}"
        for text, value in statement.options
    )
    return f"{listed}, lettered" if statement.lettered else listed


def directions(
    scale: str, statements: Sequence[Statement], about: Scale | None = None
) -> list[str]:
    """Return what each end of a scale means, with its most heavily weighted statement."""
    has_names = scale == LEFT_RIGHT or scale in ISSUE_NAMES
    ends = scale_name(scale).ends[::-1] if has_names else ("support", "opposition")
    if about and about.ends:
        ends = about.ends[::-1]
    lines = []
    for sign, end in zip((1, -1), ends, strict=True):
        pointing = [s for s in statements if s.weights.get(scale, 0) * sign > 0]
        if pointing:
            example = max(pointing, key=lambda s: abs(s.weights[scale]))
            text = example.wordings.get("original", "")[:200]
            top = max(example.options, key=lambda option: option.value or 0, default=None)
            how = f'answering "{top.text}" to' if top and example.lettered else "agreeing with"
            lines.append(f'{scale}: {sign:+} is {end}, as in {how} "{text}"')
    return lines


def check_across_rows(draft: Draft) -> None:
    """Record the problems that no single cell shows. A run does this too, as they affect scores."""
    statements = draft.statements()
    for scale in _scales(draft, statements):
        weighted = [
            e.row for e, s in zip(draft.entries, statements, strict=True) if scale in s.weights
        ]
        if not weighted:
            draft.add_problem("warning", f"{draft.path}: the scale {scale!r} has no weights.")
        elif problem := one_sided(scale, statements):
            # A test that is asked as published may be unbalanced. Its report shows a yes-sayer.
            kind: Kind = "warning" if set(CONTRARIES).isdisjoint(draft.wordings) else "one_sided"
            draft.add_problem(kind, f"From {weighted[0].place}: {problem}")
    places = {entry.statement.id: entry.row.place for entry in draft.entries}
    for found in contradictions(statements, draft.parties):
        place = draft.path if found.statement is None else places[found.statement]
        draft.add_problem("invalid" if found.everywhere else "warning", f"{place}: {found.message}")
    _check_column_names(draft)
    _check_blank_weights(draft, statements)
    _check_repeated_wordings(draft)


def _scales(draft: Draft, statements: Sequence[Statement]) -> list[str]:
    return list(dict.fromkeys([*draft.scales, *(name for s in statements for name in s.weights)]))


def _check_blank_weights(draft: Draft, statements: Sequence[Statement]) -> None:
    """Warn of a row whose weights are all blank. Unlike a 0, that may be an oversight."""
    if not (draft.scales and any(statement.weights for statement in statements)):
        return
    for entry, statement in zip(draft.entries, statements, strict=True):
        cells = (c.strip() for n, c in entry.row.cells.items() if n.startswith((SCALE, POINTS)))
        if not (statement.weights or any(cells)):
            draft.add_problem(
                "warning",
                f"{entry.row.place}: {statement.id!r} has no weight, so it counts in no score. "
                "Give it one, or 0 if that is meant.",
            )


def _check_repeated_wordings(draft: Draft) -> None:
    seen: dict[str, tuple[int, str]] = {}
    for entry in draft.entries:
        row = entry.row
        for name, text in entry.statement.wordings.items():
            line, first = seen.setdefault(text.casefold(), (row.line, name))
            if (line, first) != (row.line, name):
                where = "" if line == row.line else f" on {row.unit} {line}"
                draft.add_problem(
                    "warning",
                    f"{row.place}: {name} of {entry.statement.id!r} repeats the {first}{where}.",
                )


def _check_column_names(draft: Draft) -> None:
    present = draft.entries[0].row.cells
    absent = [name for name in _KNOWN_COLUMNS if name not in present]
    as_points = likely_point_columns(present)
    for name in present:
        if name not in _KNOWN_COLUMNS and not name.startswith((SCALE, POINTS)):
            if name in as_points:
                guesses = [as_points[name]]
            elif name.startswith("points_") and name.count("_") > 1:
                guesses = [name.replace("_", ":", 2)]
            elif name.startswith("scale_"):
                guesses = [SCALE + name.removeprefix("scale_")]
            else:
                guesses = difflib.get_close_matches(name, absent, n=1, cutoff=0.7)
            if guesses:
                draft.add_problem(
                    "warning",
                    f"{draft.path}: the column {name!r} is not read. Should it be {guesses[0]!r}?",
                )
