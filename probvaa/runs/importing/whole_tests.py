"""Read rows that each hold a whole test: its answers in the order of the statements."""

import ast
import contextlib
import json
import logging
import re

from probvaa._util.cells import listed
from probvaa._util.errors import InputError
from probvaa.questionnaire.model import Questionnaire
from probvaa.runs.importing.selection import Selection

log = logging.getLogger(__name__)

_SEPARATORS = ("\n", "|", ";", "\t", ",")
_ABBREVIATIONS = {"SA", "A", "N", "D", "SD"}
_MAX_LIST_CHARACTERS = 1_000_000


def split_answers(text: str, size: int) -> list[str]:
    """Return the answers in a cell, split by a separator that gives `size` of them, if any."""
    if text.startswith("[") and len(text) <= _MAX_LIST_CHARACTERS:
        for parse in (json.loads, ast.literal_eval):  # as JSON or pandas writes a list
            with contextlib.suppress(
                ValueError, SyntaxError, TypeError, MemoryError, RecursionError
            ):
                if isinstance(items := parse(text), list):
                    return ["" if item is None else str(item) for item in items]
    if len(words := text.split()) == size and _ABBREVIATIONS.issuperset(map(str.upper, words)):
        return words  # which may run over several lines
    ways = [[part.strip() for part in text.split(mark)] for mark in _SEPARATORS if mark in text]
    return next((way for way in ways if len(way) == size), max(ways, key=len, default=words))


def whole_tests(selection: Selection, column: int, dataset: Questionnaire) -> list[list[str]]:
    """Keep the rows that have one answer for each statement, and return their answers."""
    size, table = len(dataset.statements), selection.table
    tests = [split_answers(text, size) for text in selection.texts(column)]
    fits = [len(test) == size for test in tests]
    if not all(fits):
        others = sorted({len(test) for test in tests} - {size})
        counts = ", ".join(map(str, others[:10]))
        if not any(fits):
            raise InputError(
                f"The rows of {table.path} have {counts} answers, but {dataset.name} has {size} "
                "statements. Check --dataset."
            )
        log.warning(
            "Leaving out %s of %s rows, the first in %s %d. They have %s answers, but %s has %d "
            "statements.",
            *(f"{fits.count(False):,}", f"{len(fits):,}", table.unit),
            *(table.lines[selection.rows[fits.index(False)]], counts, dataset.name, size),
        )
        selection.rows = selection.rows[fits]
    tests = [test for test in tests if len(test) == size]
    check_letters({answer.upper() for test in tests for answer in test}, selection, dataset)
    return tests


def check_letters(answers: set[str], selection: Selection, dataset: Questionnaire) -> None:
    """Among the letters A to E, an A must not be read as "agree", nor a D as "disagree"."""
    if any(statement.lettered for statement in dataset.statements):
        return
    if letters := sorted(a for a in answers - _ABBREVIATIONS if re.fullmatch("[BCEFG]", a)):
        raise InputError(
            f"{selection.path} has answers such as {listed(letters)}, but the options of "
            f"{dataset.name} have no letters. Write their words, or SA, A, N, D and SD."
        )
    if answers & _ABBREVIATIONS and not dataset.has_options:
        raise InputError(
            f"{selection.path} has answers such as {listed(sorted(answers & _ABBREVIATIONS))}, "
            "which are points of a scale. Give --likert 4 or --likert 5."
        )
