"""Reads statements from rows of the wide layout, and notes what is wrong with them."""

from collections.abc import Iterable

from probvaa.errors import InputError
from probvaa.questionnaire.draft import FLAG, Draft, Entry
from probvaa.questionnaire.model import WORDINGS, Statement
from probvaa.tables import DECIMAL, Row, composed, is_spreadsheet_error, normalise

MAX_STATEMENTS = 10_000
MAX_SCALES = 200
MAX_WORDING_CHARACTERS = 2_000
MAX_ID_CHARACTERS = 200
SCALE = "scale:"


def read_statements(draft: Draft, rows: Iterable[Row]) -> None:
    seen: dict[str, Row] = {}
    for row in rows:
        if len(draft.entries) == MAX_STATEMENTS:
            raise InputError(
                f"{draft.path} is over the limit of {MAX_STATEMENTS:,} statements. Split it."
            )
        if not draft.entries:
            draft.scales = [
                name.removeprefix(SCALE) for name in row.cells if name.startswith(SCALE)
            ]
            if len(draft.scales) > MAX_SCALES:
                raise InputError(f"{draft.path} is over the limit of {MAX_SCALES} scales.")
        with draft.noting():
            key = normalise(row.text("statement"))
            if not 0 < len(key) <= MAX_ID_CHARACTERS:
                raise row.error("statement", f"an id of 1 to {MAX_ID_CHARACTERS} characters")
            if (first := seen.setdefault(key, row)) is not row:
                where = f"{first.unit} {first.line}"
                raise row.error("statement", f"an id that no other row has ({where} has this one)")
        draft.entries.append(_entry(draft, row))
    if not draft.entries:
        raise InputError(f"{draft.path} has no statements. Add one row for each.")
    if "" in draft.scales:
        draft.note("invalid", f"{draft.path} has a column {SCALE!r}. Put a name after the colon.")


def _entry(draft: Draft, row: Row) -> Entry:
    texts = {name: composed(" ".join(row.text(name).split())) for name in WORDINGS}
    flagged = tuple(name for name in WORDINGS[1:] if texts[name].casefold().startswith(FLAG))
    for name, text in texts.items():
        if name not in flagged and (expected := _expected_instead(name, text)):
            draft.note("invalid", str(row.error(name, expected)))
    if missing := [name for name in WORDINGS[1:] if not texts[name]]:
        draft.note("missing", f"{row.place}: missing {', '.join(missing)}.")
    if flagged:
        draft.note(
            "flagged",
            f"{row.place}: {', '.join(flagged)} flagged, so a run leaves the statement out. "
            f"Correct the text and remove {FLAG}.",
        )
    weights, specific = {}, False
    for scale in (scale for scale in draft.scales if row.cells[SCALE + scale]):
        with draft.noting():
            if abs(weight := row.number(SCALE + scale, blank=0, marks=DECIMAL)) > 1:
                raise row.error(SCALE + scale, "a weight from -1 to 1")
            weights[scale] = weight
    with draft.noting():
        specific = row.flag("country_specific")
    statement = Statement(
        id=row.text("statement"),
        wordings={name: text for name, text in texts.items() if text and name not in flagged},
        weights={scale: weight for scale, weight in weights.items() if weight},
        country_agnostic=not specific,
    )
    return Entry(row, statement, flagged)


def _expected_instead(name: str, text: str) -> str | None:
    """Return what should stand in a wording's cell, if this text cannot."""
    if len(text) > MAX_WORDING_CHARACTERS or (not text and name == "original"):
        return f"a wording of 1 to {MAX_WORDING_CHARACTERS:,} characters"
    if is_spreadsheet_error(text):
        return (
            "the wording in place of this spreadsheet error. Format the cell as text first, "
            "since one that starts with -, + or = is taken for a formula"
        )
    if text and not any(map(str.isalpha, text)):  # a formula gives 0 for an empty cell
        return "a wording that has words"
    return None
