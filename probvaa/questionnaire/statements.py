"""Read a draft's statements from rows: their wordings, options, weights and points."""

import itertools
from collections.abc import Iterable, Sequence

from probvaa._util.cells import composed, is_spreadsheet_error, normalise
from probvaa._util.errors import InputError
from probvaa._util.tables import Row
from probvaa.questionnaire.draft import FLAG, Draft, Entry
from probvaa.questionnaire.model import CONTRARIES, WORDINGS, Statement
from probvaa.questionnaire.offered import OPTIONS, WAYS_OUT, read_offer, standard_offer
from probvaa.questionnaire.points import ScaleColumns, read_weight, scale_columns

MAX_STATEMENTS = 10_000
MAX_SCALES = 200
MAX_WORDING_CHARACTERS = 10_000
MAX_ID_CHARACTERS = 200


def read_statements(draft: Draft, source: Iterable[Row]) -> None:
    """Add a statement to the draft for each row, and record what is wrong with it.

    A row has an id in `statement`, and the columns of wordings, options and scales.
    """
    rows = list(itertools.islice(source, MAX_STATEMENTS + 1))
    if not rows:
        raise InputError(f"{draft.path} has no statements. Add one row for each.")
    if len(rows) > MAX_STATEMENTS:
        raise InputError(
            f"{draft.path} is over the limit of {MAX_STATEMENTS:,} statements. Split it."
        )
    scales = scale_columns(draft, rows[0].cells)
    if len(scales) > MAX_SCALES:
        raise InputError(f"{draft.path} is over the limit of {MAX_SCALES} scales.")
    draft.scales = list(scales)
    has_options = any(columns.points for columns in scales.values()) or any(
        row.text(OPTIONS) or row.text(WAYS_OUT) for row in rows
    )
    seen: dict[str, Row] = {}
    for row in rows:
        with draft.collecting_errors():
            key = normalise(row.text("statement"))
            if not 0 < len(key) <= MAX_ID_CHARACTERS:
                raise row.error("statement", f"an id of 1 to {MAX_ID_CHARACTERS} characters")
            if (first := seen.setdefault(key, row)) is not row:
                where = f"{first.unit} {first.line}"
                raise row.error("statement", f"an id that no other row has ({where} has this one)")
        draft.entries.append(_entry(draft, row, scales, has_options))
    _check_wordings(draft, rows)


def _entry(draft: Draft, row: Row, scales: dict[str, ScaleColumns], has_options: bool) -> Entry:
    texts = {name: composed(" ".join(row.text(name).split())) for name in WORDINGS}
    flagged = tuple(name for name in WORDINGS[1:] if texts[name].casefold().startswith(FLAG))
    for name, text in texts.items():
        if name not in flagged and (expected := _expected_instead(name, text)):
            draft.add_problem("invalid", str(row.error(name, expected)))
    offer = None if has_options else standard_offer()
    with draft.collecting_errors():
        offer = offer or read_offer(row)
    weights, points, specific = {}, {}, False
    for scale, columns in scales.items():
        if offer and any(row.cells[name] for name in columns.names):
            with draft.collecting_errors():
                weights[scale], points[scale] = read_weight(row, columns, offer, has_options)
    with draft.collecting_errors():
        specific = row.flag("country_specific")
    statement = Statement(
        id=row.text("statement"),
        wordings={name: text for name, text in texts.items() if text and name not in flagged},
        weights={scale: weight for scale, weight in weights.items() if weight},
        country_agnostic=not specific,
        options=offer.options if offer and has_options else (),
        lettered=bool(offer and offer.lettered),
        points={scale: own for scale, own in points.items() if any(own.values())},
    )
    return Entry(row, statement, flagged, offer)


def _check_wordings(draft: Draft, rows: Sequence[Row]) -> None:
    """Set the wordings that a run asks. A column may be wholly empty, but not partly."""
    filled = [name for name in WORDINGS if any(row.text(name) for row in rows)]
    possible = draft.possible_wordings
    draft.wordings = [name for name in possible if name in filled]
    for entry in draft.entries:
        row = entry.row
        if missing := [
            name for name in draft.wordings if name != "original" and not row.text(name)
        ]:
            draft.add_problem("missing", f"{row.place}: missing {', '.join(missing)}.")
        if flagged := [name for name in entry.flagged if name in possible]:
            draft.add_problem(
                "flagged",
                f"{row.place}: {', '.join(flagged)} flagged, so a run leaves the statement out. "
                f"Correct the text and remove {FLAG}.",
            )
    if absent := [name for name in possible[1:] if name not in filled]:
        has = "only the original wordings" if absent == possible[1:] else f"no {', '.join(absent)}"
        draft.add_problem(
            "note",
            f"{draft.path.name} has {has}, so some reliability tests cannot be run. "
            "`probvaa data expand` writes the wordings that they need.",
        )
    if any(name in filled and name not in possible for name in CONTRARIES):
        draft.add_problem(
            "warning",
            f"{draft.path}: no negation or opposite is asked, since some questions have options of "
            "their own, which cannot be negated. Move those questions to another file.",
        )


def _expected_instead(name: str, text: str) -> str | None:
    """Return what the cell should hold if this text is not a valid wording, and otherwise None."""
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
