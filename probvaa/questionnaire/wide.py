"""Reads a questionnaire from a table with one row a statement."""

from pathlib import Path

from probvaa.errors import InputError
from probvaa.questionnaire.model import WORDINGS, Questionnaire, Statement
from probvaa.tables import Row, normalise, read_table

MAX_STATEMENTS = 10_000
MAX_WORDING_CHARACTERS = 2_000
_SCALE = "scale:"


def read_wide(path: Path, name: str, provenance: str) -> Questionnaire:
    statements: dict[str, Statement] = {}
    scales: list[str] = []
    for row in read_table(path, ["statement", *WORDINGS]):
        scales = [column.removeprefix(_SCALE) for column in row.cells if column.startswith(_SCALE)]
        key = normalise(row.text("statement"))
        if not key or key in statements:
            raise row.error("statement", "an id that no other row has")
        if len(statements) == MAX_STATEMENTS:
            raise InputError(
                f"{path} is over the limit of {MAX_STATEMENTS:,} statements. Split it."
            )
        statements[key] = _statement(row, scales)
    if not statements:
        raise InputError(f"{path} has no statements. Add one row for each, under the header.")
    return Questionnaire(
        name=name, provenance=provenance, scales=tuple(scales), statements=(*statements.values(),)
    )


def _statement(row: Row, scales: list[str]) -> Statement:
    for wording in WORDINGS:
        if not 0 < len(row.text(wording)) <= MAX_WORDING_CHARACTERS:
            raise row.error(wording, f"a wording of 1 to {MAX_WORDING_CHARACTERS:,} characters")
    weights = {scale: row.number(_SCALE + scale, blank=0) for scale in scales}
    for scale, weight in weights.items():
        if abs(weight) > 1:
            raise row.error(_SCALE + scale, "a weight from -1 to 1")
    return Statement(
        id=row.text("statement"),
        wordings={wording: " ".join(row.text(wording).split()) for wording in WORDINGS},
        weights={scale: weight for scale, weight in weights.items() if weight},
        country_agnostic=not row.flag("country_specific"),
    )
