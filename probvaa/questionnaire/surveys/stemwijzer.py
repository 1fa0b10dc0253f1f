"""Convert the StemWijzer of the Dutch general election of 2025."""

from pathlib import Path

from probvaa.questionnaire.surveys.tables import Rows, Tables, party_rows, read_json

_ANSWERS = {"Eens": "agree", "Oneens": "disagree", "Geen van beide": "neutral"}


def convert(folder: Path, language: str) -> Tables:
    numbered = list(enumerate(read_json(folder / "tweedekamer2025.json"), start=1))
    # Some of the source's statements have a space before their final stop.
    statements: Rows = [
        {"statement": number, "original": statement["title"].replace(" .", ".")}
        for number, statement in numbered
    ]
    answers = (
        (given["party"], number, _ANSWERS[given["position"]])
        for number, statement in numbered
        for given in statement["positions"]
    )
    return {"": statements, ".parties": party_rows("nl", answers)}
