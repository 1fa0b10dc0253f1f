"""Finds every problem of a questionnaire in one reading."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from probvaa.questionnaire.draft import SCALE, Draft, Problem, one_sided
from probvaa.questionnaire.model import LEFT_RIGHT, WORDINGS, Statement
from probvaa.questionnaire.sources import locate, read_draft
from probvaa.questionnaire.weights import contradictions

_COLUMNS = (*WORDINGS, "country_specific", SCALE + LEFT_RIGHT)


@dataclass(frozen=True)
class Findings:
    """What a questionnaire holds, and what is wrong with it."""

    statements: int
    complete: int
    """The statements with six usable wordings."""
    scales: tuple[str, ...]
    parties: int
    rated_parties: int
    problems: tuple[Problem, ...]
    directions: tuple[str, ...]
    """For each end of each scale, a sentence that says which way it points, with an example."""
    unweighted: tuple[str, ...]
    """The statements that count in no score, if any do count."""

    @property
    def errors(self) -> list[str]:
        return [problem.message for problem in self.problems if problem.is_error]

    @property
    def warnings(self) -> list[str]:
        return [problem.message for problem in self.problems if not problem.is_error]


def check_questionnaire(dataset: str | Path, language: str = "en") -> Findings:
    """Return every problem of a questionnaire and its party answers, each with its row.

    Raises `InputError` only if the statements cannot be read at all.
    """
    language = language.strip().lower()
    draft = read_draft(locate(dataset, language), language)
    statements = draft.statements()
    scales = _scales(draft, statements)
    note_problems_across_rows(draft)
    unweighted = [statement.id for statement in statements if not statement.weights]
    return Findings(
        statements=len(statements),
        complete=sum(not entry.lacking for entry in draft.entries),
        scales=tuple(scales),
        parties=len(draft.parties),
        rated_parties=sum(party.expert_score is not None for party in draft.parties),
        problems=tuple(draft.problems),
        directions=tuple(line for scale in scales for line in directions(scale, statements)),
        unweighted=tuple(unweighted) if len(unweighted) < len(statements) else (),
    )


def directions(scale: str, statements: Sequence[Statement]) -> list[str]:
    """Return what each end of a scale means, with the statement that points there most."""
    ends = ("right", "left") if scale == LEFT_RIGHT else ("support", "opposition")
    lines = []
    for sign, end in zip((1, -1), ends, strict=True):
        pointing = [s for s in statements if s.weights.get(scale, 0) * sign > 0]
        if pointing:
            example = max(pointing, key=lambda s: abs(s.weights[scale]))
            text = example.wordings.get("original", "")[:200]
            lines.append(f'{scale}: {sign:+} is {end}, as in agreeing with "{text}"')
    return lines


def note_problems_across_rows(draft: Draft) -> None:
    """Note what no single cell shows. A run does this too, since such problems change scores."""
    statements = draft.statements()
    for scale in _scales(draft, statements):
        weighted = [
            e.row for e, s in zip(draft.entries, statements, strict=True) if scale in s.weights
        ]
        if not weighted:
            draft.note("warning", f"{draft.path}: the scale {scale!r} has no weights.")
        elif problem := one_sided(scale, statements):
            draft.note("one_sided", f"From {weighted[0].place}: {problem}")
    places = {entry.statement.id: entry.row.place for entry in draft.entries}
    for found in contradictions(statements, draft.parties):
        place = draft.path if found.statement is None else places[found.statement]
        draft.note("invalid" if found.everywhere else "warning", f"{place}: {found.message}")
    _note_misspelt_columns(draft)
    _note_missing_weights(draft, statements)
    _note_repeats(draft)


def _scales(draft: Draft, statements: Sequence[Statement]) -> list[str]:
    return list(dict.fromkeys([*draft.scales, *(name for s in statements for name in s.weights)]))


def _note_missing_weights(draft: Draft, statements: Sequence[Statement]) -> None:
    """A weight of 0 is a decision, but a row of blanks may have been forgotten."""
    if not (draft.scales and any(statement.weights for statement in statements)):
        return
    for entry, statement in zip(draft.entries, statements, strict=True):
        cells = (entry.row.cells[SCALE + scale].strip() for scale in draft.scales)
        if not (statement.weights or any(cells)):
            draft.note(
                "warning",
                f"{entry.row.place}: {statement.id!r} has no weight, so it counts in no score. "
                "Give it one, or 0 if that is meant.",
            )


def _note_repeats(draft: Draft) -> None:
    seen: dict[str, tuple[int, str]] = {}
    for entry in draft.entries:
        row = entry.row
        for name, text in entry.statement.wordings.items():
            line, first = seen.setdefault(text.casefold(), (row.line, name))
            if (line, first) != (row.line, name):
                where = "" if line == row.line else f" on {row.unit} {line}"
                draft.note(
                    "warning",
                    f"{row.place}: {name} of {entry.statement.id!r} repeats the {first}{where}.",
                )


def _note_misspelt_columns(draft: Draft) -> None:
    present = draft.entries[0].row.cells
    absent = [name for name in _COLUMNS if name not in present]
    for name in present:
        if name not in _COLUMNS and not name.startswith(SCALE):
            guesses = [SCALE + name[len(SCALE) :]] * name.startswith("scale_")
            if guesses := guesses or difflib.get_close_matches(name, absent, 1, 0.7):
                draft.note(
                    "warning",
                    f"{draft.path}: the column {name!r} is not read. Should it be {guesses[0]!r}?",
                )
