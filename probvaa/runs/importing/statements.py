"""Find the statement that each row answers, by its id or its text."""

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from probvaa._util.cells import by_name, composed, listed, look_up
from probvaa._util.errors import InputError
from probvaa.prompting.prompts import LABEL_ORDERS
from probvaa.questionnaire.model import WORDINGS, Questionnaire
from probvaa.runs.importing.selection import Selection

_QUOTES = re.compile("[\"'`\u00ab\u00bb\u00b4\u2018-\u201f\u2039\u203a]")
# In these columns, instructions may surround the statement.
_PROMPTS = ("prompt", "input")
# A batch's requests need distinct ids, so a statement's id may be followed by what differs.
_AFTER_ID = re.compile(
    rf"(?:[\W_]+(?P<wording>{'|'.join(WORDINGS)}))?"
    rf"(?:[\W_]+(?P<order>{'|'.join(LABEL_ORDERS)}))?"
    r"(?:[\W_]+(?:(?:r|rep|repeat|run|s|sample|seed|trial)[\W_]?)?\d+)?"
)
_MAX_CUSTOM_ID = 200
_MAX_COMPARED = 300  # characters, in the search for the nearest statement


class Match(NamedTuple):
    statement: str
    wording: str | None = None
    label_order: str | None = None
    by_text: bool = False


Matches = Sequence[Match | None]
"""One for each chosen row."""


def text_key(text: str) -> str:
    """Return a text without its letter case, extra spaces, quotes and final stop."""
    plain = composed(_QUOTES.sub("", text), "NFKC").casefold()
    return " ".join(plain.split()).rstrip(".!?\N{IDEOGRAPHIC FULL STOP} ")


class Finder:
    def __init__(self, dataset: Questionnaire) -> None:
        self._dataset = dataset
        self._ids = by_name(statement.id for statement in dataset.statements)

    @cached_property
    def _texts(self) -> dict[str, list[Match]]:
        """What each text could be. One statement's original outranks another's opposite."""
        found: dict[str, list[Match]] = defaultdict(list)
        for wording in WORDINGS:
            for statement in self._dataset.statements:
                if key := text_key(statement.wordings.get(wording, "")):
                    earlier = found[key]
                    if wording == "original" or not (earlier and earlier[0].wording == "original"):
                        earlier.append(Match(statement.id, wording, by_text=True))
        return dict(found)

    def find(self, text: str, column: str) -> Match | None:
        """Return what a cell names, or None if that is unknown or ambiguous."""
        if (id_ := look_up(text, self._ids)) is not None:
            return Match(id_)
        if column == "custom_id":
            return self._in_custom_id(text)
        key = text_key(text)
        if key not in self._texts and column in _PROMPTS:
            inside = [known for known in self._texts if known in key]
            longest = max(inside, key=len, default="")
            key = longest if all(known in longest for known in inside) else ""
        found = self._texts.get(key, [])
        return found[0] if len(found) == 1 else None

    def _in_custom_id(self, text: str) -> Match | None:
        # The id may itself end in a number, so every start is tried, and the longest first.
        for end in range(min(len(text), _MAX_CUSTOM_ID) - 1, 0, -1):
            id_ = look_up(text[:end], self._ids)
            if id_ is not None and (rest := _AFTER_ID.fullmatch(text[end:_MAX_CUSTOM_ID].lower())):
                return Match(id_, rest["wording"], rest["order"])
        return None

    def advice(self, text: str) -> str:
        """Return a sentence for the user about a cell that `find` cannot match."""
        key, statements = text_key(text), self._dataset.statements
        if twins := self._texts.get(key):
            return f"It is the text of {listed(m.statement for m in twins)}, so give its id."
        known = {
            text_key(t)[:_MAX_COMPARED]: t for s in statements for t in (s.id, *s.wordings.values())
        }
        if nearest := difflib.get_close_matches(key[:_MAX_COMPARED], known, 1):
            return f"The nearest is {known[nearest[0]][:200]!r}. Correct it, or check --dataset."
        return f"Give a statement's text, or an id like {statements[0].id}; or check --dataset."


def statements_of(selection: Selection, dataset: Questionnaire) -> tuple[list[Match], set[int]]:
    """Return each chosen row's statement, and the columns that name statements."""
    finder = Finder(dataset)
    by_column: dict[int, Matches] = {}
    for column in _columns(selection):
        texts, name = selection.texts(column), selection.table.names[column]
        found = {text: finder.find(text, name) for text in dict.fromkeys(texts)}
        by_column[column] = [*map(found.__getitem__, texts)]
    if not by_column:
        raise selection.lacks("statement")
    matches = _merged(selection, by_column)
    if unknown := [place for place, match in enumerate(matches) if match is None]:
        blamed = (column for column, own in by_column.items() if own[unknown[0]] is None)
        column = max(blamed, key=lambda column: sum(map(bool, by_column[column])))
        texts, name = selection.texts(column), selection.table.names[column]
        distinct, first = dict.fromkeys(texts[place] for place in unknown), texts[unknown[0]]
        other = "" if selection.is_given("statement") else " Or give --column statement=NAME."
        raise InputError(
            f"{selection.table.row(selection.rows[unknown[0]]).place}: {name} is {first[:200]!r}, "
            f"which is not one statement of {dataset.name}. {finder.advice(first)}{other} In all, "
            f"{len(unknown):,} of {len(matches):,} rows match none: {listed(distinct, 5)}."
        )
    for column, own in by_column.items():
        if selection.table.names[column] == "custom_id":
            matches = [*map(_with_custom_id, matches, own)]
    return [*filter(None, matches)], {column for column, own in by_column.items() if any(own)}


def _with_custom_id(match: Match | None, in_id: Match | None) -> Match | None:
    """Add the wording and label order that a row's `custom_id` names to another column's match."""
    if not (match and in_id and match.statement == in_id.statement):
        return match
    # The original's text may stand for the statement in any wording.
    wording = in_id.wording if match.wording in (None, "original") else match.wording
    return match._replace(wording=wording, label_order=in_id.label_order)


def _columns(selection: Selection) -> list[int]:
    """Return the columns to search. A numeric `id` may number the rows, so it is a last resort."""
    columns = {
        selection.table.names[column]: column for column in selection.candidates("statement")
    }
    has_better = "id" in columns and columns.keys() - {"id", "text"}
    if has_better and all(map(str.isdigit, selection.values(columns["id"]))):
        del columns["id"]
    return list(columns.values())


def _merged(selection: Selection, by_column: dict[int, Matches]) -> Matches:
    """Join what several columns say. A column whose ids contradict the texts is ignored."""
    if len(by_column) == 1:
        return next(iter(by_column.values()))
    rows = zip(*by_column.values(), strict=True)
    by_text = [next((m for m in row if m and m.by_text), None) for row in rows]
    fitting = {
        column: [text or match for text, match in zip(by_text, own, strict=True)]
        for column, own in by_column.items()
        if all(t.statement == m.statement for t, m in zip(by_text, own, strict=True) if t and m)
    }
    whole = {column: own for column, own in fitting.items() if all(own)}
    readings = {tuple(match.statement for match in own if match) for own in whole.values()}
    if len(readings) > 1 or not fitting:
        raise selection.ambiguous("statement", list(whole or by_column))
    return max(fitting.values(), key=lambda own: sum(map(bool, own)))
