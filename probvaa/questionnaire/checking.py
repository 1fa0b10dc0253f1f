"""Finds every problem of a questionnaire in one reading."""

import difflib
from dataclasses import dataclass
from pathlib import Path

from probvaa.questionnaire.draft import Draft, Problem, one_sided
from probvaa.questionnaire.model import LEFT_RIGHT, WORDINGS
from probvaa.questionnaire.sources import locate, read_draft
from probvaa.questionnaire.wide import SCALE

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
    scales = dict.fromkeys([*draft.scales, *(name for s in statements for name in s.weights)])
    for scale in scales:
        weighted = [
            e.row for e, s in zip(draft.entries, statements, strict=True) if scale in s.weights
        ]
        if not weighted:
            draft.note("warning", f"{draft.path}: the scale {scale!r} has no weights.")
        elif problem := one_sided(scale, statements):
            draft.note("one_sided", f"From {weighted[0].place}: {problem}")
    _note_repeats(draft)
    _note_misspelt_columns(draft)
    return Findings(
        statements=len(statements),
        complete=sum(not entry.lacking for entry in draft.entries),
        scales=tuple(scales),
        parties=len(draft.parties),
        rated_parties=sum(party.expert_score is not None for party in draft.parties),
        problems=tuple(draft.problems),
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
