"""Convert a Wahl-O-Mat election, to give its parties their expert scores."""

import re
from pathlib import Path

from probvaa._util.errors import InputError
from probvaa._util.files import read_text
from probvaa.questionnaire.surveys.tables import Rows, Tables, party_rows

_ANSWERS = {1: "agree", 0: "neutral", -1: "disagree"}


def convert(folder: Path) -> Tables:
    from probvaa.questionnaire.sources import read_draft  # it imports this package

    draft = read_draft(folder, "de")
    draft.refuse(["invalid"])
    if not draft.parties:
        raise InputError("opinion.json has no answers.")
    statements: Rows = [
        {"statement": s.id, "original": s.wordings["original"]} for s in draft.statements()
    ]
    answers = (
        (party.name, statement, _ANSWERS[side])
        for party in draft.parties
        for statement, side in party.answers.items()
    )
    return {"": statements, ".parties": party_rows("de", answers)}


def require_election(folder: Path, name: str) -> None:
    """Raise unless the folder's overview mentions the year and place of the election's name."""
    _, year, place = name.split("-")
    overview = read_text(folder / "overview.json").casefold()
    overview = overview.replace("ü", "ue").replace("bundestag", "deutschland")
    if f'"{year}-' not in overview or place not in re.sub(r"\W", "", overview):
        raise InputError("overview.json describes another election.")
