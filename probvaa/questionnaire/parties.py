"""Read parties' answers and expert scores from the tables that go with a questionnaire."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from probvaa._util.cells import (
    DECIMAL,
    TOTAL_WORDS,
    by_name,
    composed,
    listed,
    look_up,
    match_actors,
    normalise,
    parse_number,
)
from probvaa._util.errors import InputError
from probvaa._util.tables import Row, Table
from probvaa.questionnaire.draft import Draft
from probvaa.questionnaire.model import Party
from probvaa.questionnaire.offered import Offer, sign
from probvaa.questionnaire.phrases import is_no_answer, side_of
from probvaa.questionnaire.words import UnknownWords, meaning, words_file

MAX_PARTIES = 1_000
EXPERT_SCORE = "expert_score"

_SIDE_NUMBERS = (-2, -1, -0.5, 0, 0.5, 1, 2)
_EXPECTED = "agree, neutral or disagree (with strongly or rather, if you like), or 1, 0 or -1"


class Cell(NamedTuple):
    """The cell with a party's answer. If `statement` is `EXPERT_SCORE`, it has that score."""

    row: Row
    column: str
    party: str
    statement: str


def read_party_tables(draft: Draft, tables: Sequence[Table]) -> None:
    """Set the draft's parties. A table of expert scores alone adds them to the others' answers.

    If several tables have answers, they must be the same. That happens when `probvaa data expand`
    has copied a workbook's sheet to a file beside it.
    """
    source, ratings = draft.path, []
    for table in tables:
        parties = read_parties(draft, _cells(draft, table))
        if any(party.answers for party in parties):
            if draft.parties and _with_scores(draft.parties, parties) != parties:
                raise InputError(
                    f"Both {source} and {table.path} have party answers, which differ. "
                    "Remove one of them."
                )
            source, draft.parties = table.path, parties
        elif draft.is_sound:
            ratings.append((table, parties))
    for table, rated in ratings:
        if not (rated and draft.parties):
            raise InputError(f"{table.path} has no answers that can be read. Add some.")
        names = [party.name for party in draft.parties]
        found = match_actors((party.name for party in rated), names)
        if unknown := [party.name for party in rated if party.name not in found]:
            raise InputError(
                f"{table.path} has an expert score for {listed(unknown)}, but {source} has no such "
                f"party. Choose from {listed(names, 40)}."
            )
        renamed = [party.model_copy(update={"name": found[party.name]}) for party in rated]
        draft.parties, draft.expert_file = _with_scores(draft.parties, renamed), table.path


def _with_scores(parties: Iterable[Party], rated: Iterable[Party]) -> list[Party]:
    """Return the parties, with the expert scores of `rated` where they have none."""
    scores = {(party.country, party.name): party.expert_score for party in rated}
    return [
        party
        if party.expert_score is not None
        else party.model_copy(update={EXPERT_SCORE: scores.get((party.country, party.name))})
        for party in parties
    ]


def read_parties(draft: Draft, cells: Iterable[Cell]) -> list[Party]:
    """Return the parties, and record in the draft what is wrong with their answers."""
    id_of = functools.cache(functools.partial(look_up, options=_ids(draft)))
    names: dict[tuple[str, str], tuple[str, str]] = {}
    answers: dict[tuple[str, str], dict[str, float]] = {}
    numbers: dict[float, Row] = {}
    unknown, unknown_words = set(), UnknownWords()
    offers = {entry.statement.id: entry.offer for entry in draft.entries if entry.statement.options}
    for cell in cells:
        row, column, party, statement = cell
        text = row.text(column) if statement == EXPERT_SCORE else meaning(draft, row.text(column))
        offer = offers.get(id_of(statement) or "")
        is_blank = is_no_answer(text) and not (offer and _is_on_scale(text, offer))
        if is_blank or statement in unknown:
            continue
        country = row.text("country")
        named = names.setdefault((normalise(country), normalise(party)), (country, party))
        if len(names) > MAX_PARTIES:
            raise InputError(f"{row.path} is over the limit of {MAX_PARTIES:,} parties. Split it.")
        try:
            if not party:
                raise row.error("party", "the party's name")
            if (key := id_of(statement)) is None:
                unknown.add(statement)
                raise InputError(
                    f"{row.place}: {draft.path.name} has no statement {statement[:60]!r}. "
                    "Use its ids, or remove that statement's answers."
                )
            value = _expert_score(cell) if key == EXPERT_SCORE else _side(text, offer)
            if value is None and (number := parse_number(text, DECIMAL)) in _SIDE_NUMBERS:
                numbers.setdefault(number, row)
                value = sign(number)
            if value is None:
                unknown_words.add(row, text)
            elif answers.setdefault(named, {}).setdefault(key, value) != value:
                raise row.error(column, f"the value that an earlier row gives {party[:60]!r}")
        except InputError as error:
            draft.add_problem("invalid", str(error))
    unknown_words.report(draft, f"Use {_EXPECTED}.")
    # Without a negative number, 0 and 1 could each mean either side. In Wahl-O-Mat, 0 agrees.
    if numbers and min(numbers) >= 0:
        draft.add_problem(
            "invalid",
            f"{next(iter(numbers.values())).place}: the answers are numbers, but none is negative, "
            f"so it is unclear which side each means. Use {_EXPECTED}. Or give each number's "
            f"meaning in {words_file(draft).name}, under the header word,answer.",
        )
    return [
        Party.model_validate(
            {"country": country, "name": composed(name), "answers": given}
            | {EXPERT_SCORE: given.pop(EXPERT_SCORE, None)}
        )
        for (country, name), given in answers.items()
    ]


def _ids(draft: Draft) -> dict[str, str]:
    """Return the statements' ids, as options for `look_up`."""
    return by_name([*filter(None, (entry.statement.id for entry in draft.entries)), EXPERT_SCORE])


def _cells(draft: Draft, table: Table) -> Iterator[Cell]:
    """Yield the cells of a table with a row for each answer, each party or each statement."""
    spelled = {name: text for name, text in zip(table.names, table.header, strict=True) if name}
    answer, statement = (
        next((name for name in names if name in spelled), None)
        for names in (("answer", "position"), ("statementid", "statement_id", "statement"))
    )
    rows = table.rows(repeatable=["party"])
    if "party" in spelled and statement:
        if not answer:
            raise InputError(f"{table.path} has no column answer. Put that name above the answers.")
        for row in rows:
            yield Cell(row, answer, row.text("party"), row.text(statement))
            yield Cell(row, EXPERT_SCORE, row.text("party"), EXPERT_SCORE)
        return
    by_party, all_rows, ids = "party" in spelled, list(rows), _ids(draft)
    key_columns = ("party", "country") if by_party else ("statement", "original", "text")
    columns = []
    texts = {n: Counter(row.cells[n] for row in all_rows) for n in spelled if n not in key_columns}
    could_be_answer = _answer_test(draft, texts.values())
    for name in texts:
        id_ = look_up(name, ids) if by_party else None
        if id_ or any(map(could_be_answer, texts[name])):
            columns.append(name)
        else:
            draft.add_problem(
                "warning", f"{table.path}: the column {name[:60]!r} has no answers to read."
            )
    for row in all_rows:
        own = row.text(key_columns[0])
        for name in columns:
            party, id_ = (own, spelled[name]) if by_party else (spelled[name], own)
            if party.casefold() not in TOTAL_WORDS:
                yield Cell(row, name, party, id_)


def _answer_test(draft: Draft, columns: Collection[Counter[str]]) -> Callable[[str], bool]:
    """Return a test that tells an answer from a remark.

    An unknown word may be an answer if a column repeats it, and any other column has it too.
    """
    columns_with = Counter(text for column in columns for text in column)
    repeated = {text for column in columns for text, count in column.items() if count > 1}
    options = {o.text.casefold() for entry in draft.entries for o in entry.statement.options}

    def could_be_answer(cell: str) -> bool:
        text = meaning(draft, cell.strip())
        return not is_no_answer(text) and (
            side_of(text) is not None
            or not math.isnan(parse_number(text, DECIMAL))
            or text.casefold() in options
            or (cell in repeated and columns_with[cell] >= min(2, len(columns)))
        )

    return could_be_answer


def _expert_score(cell: Cell) -> float:
    if not 0 <= (score := cell.row.number(cell.column, blank=math.nan, marks=DECIMAL)) <= 10:
        raise cell.row.error(cell.column, "an expert score from 0 (left) to 10 (right)")
    return score


def _is_on_scale(text: str, offer: Offer) -> bool:
    return (option := offer.with_words(text)) is not None and option.value is not None


def _side(text: str, offer: Offer | None) -> int | None:
    """Return the side of an option or of a known word. A way out takes neither."""
    option = offer.with_words(text) if offer else None
    return sign(option.value or 0) if option else side_of(text)
