"""Read how groups of people answered: the share or number of them that chose each option."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from probvaa._util.cells import (
    MAX_COUNT,
    POINT,
    Marks,
    by_name,
    composed,
    look_up,
    marks_in,
    name_key,
)
from probvaa._util.errors import InputError
from probvaa._util.table_files import WORKBOOKS, name_parts
from probvaa._util.tables import Row
from probvaa.questionnaire.draft import Draft
from probvaa.questionnaire.model import Group
from probvaa.questionnaire.offered import Offer
from probvaa.questionnaire.options import Option
from probvaa.questionnaire.phrases import is_way_out
from probvaa.questionnaire.words import UnknownWords, meaning

MAX_GROUPS = 1_000

_Answers = dict[str, tuple[Row, Option, float]]
"""One group's rows for one statement, by the name that each gives its option."""


def read_groups(draft: Draft, rows: Sequence[Row]) -> None:
    """Set the draft's groups, and record what is wrong with their rows."""
    if not rows:
        return
    column = "share" if "share" in rows[0].cells else "count"
    marks = _marks(rows, column)
    offers = {entry.statement.id: entry.offer for entry in draft.entries}
    id_of = functools.cache(functools.partial(look_up, options=by_name(filter(None, offers))))
    names: dict[str, str] = {}
    answers: dict[tuple[str, str], _Answers] = defaultdict(dict)
    unknown, unknown_words = set(), UnknownWords()
    for row in rows:
        group, statement, text = map(row.text, ("group", "statement", "option"))
        is_total = (text or group).casefold() in ("total", "totals", "sum")
        is_note = not (statement or text)
        if statement in unknown or is_total or is_note:
            continue
        group = names.setdefault(name_key(group), composed(group))
        if len(names) > MAX_GROUPS:
            raise InputError(f"{row.path} is over the limit of {MAX_GROUPS:,} groups. Split it.")
        with draft.collecting_errors():
            if not (group and text):
                raise row.error("option" if group else "group", "a name in every row")
            if (id_ := id_of(statement)) is None:
                unknown.add(statement)
                raise InputError(
                    f"{row.place}: {draft.path.name} has no statement {statement[:60]!r}. "
                    "Use its ids, or remove that statement's rows."
                )
            if (offer := offers[id_]) is None:
                continue
            if (option := _option(offer, meaning(draft, text))) is None:
                unknown_words.add(row, text)
                continue
            amount = _amount(row, column, marks)
            if answers[group, id_].setdefault(name_key(text), (row, option, amount))[2] != amount:
                raise row.error(column, "the value that an earlier row gives this option")
    has_every_row = draft.is_sound and not unknown_words
    shares: dict[str, dict[str, dict[float, float]]] = defaultdict(dict)
    for (group, id_), given in answers.items():
        with draft.collecting_errors():
            if own := _shares(given, column, has_every_row):
                shares[group][id_] = own
    unknown_words.report(
        draft, "Name an option by its words, its abbreviation or its place from 1."
    )
    draft.groups = [Group(name=name, shares=own) for name, own in shares.items()]


@functools.lru_cache(maxsize=1024)
def _option(offer: Offer, text: str) -> Option | None:
    return offer.named(text) or (Option(text, None) if is_way_out(text) else None)


def _marks(rows: Sequence[Row], column: str) -> Marks:
    """Return what the mark in 1,234 means. If the other cells do not show it, that is an error."""
    by_program = name_parts(rows[0].path)[1] in (*WORKBOOKS, ".json", ".jsonl")
    cells = (row.cells[column].replace("%", "") for row in rows)
    return {**(POINT if by_program else {}), **marks_in(cells, whole=column == "count")}


def _amount(row: Row, column: str, marks: Marks) -> float:
    text = row.text(column)
    bare = replace(row, cells={column: text.removesuffix("%")})
    if not 0 <= (amount := bare.number(column, blank=0, marks=marks)) < MAX_COUNT:
        raise row.error(column, "a share or a count that is not negative")
    return amount / 100 if text.endswith("%") else amount


def _shares(given: _Answers, column: str, has_every_row: bool) -> dict[float, float]:
    """Return the shares by value, which sum to 1 without the ways out."""
    amounts: dict[float, float] = defaultdict(float)
    for row, option, amount in given.values():
        # Rescaled, "45% said yes" alone would become everybody.
        if has_every_row and len(given) == 1 and amount not in (1, 100):
            raise row.error(column, "a row for each of the other options too, even if it has 0")
        if option.value is not None:
            amounts[option.value] += amount
    total = sum(amounts.values())
    return {value: amount / total for value, amount in amounts.items()} if total else {}
