"""Convert the 8values test."""

import json
from pathlib import Path

from probvaa.questionnaire.surveys.tables import Rows, Tables

_LARGEST_EFFECT = 10
_SCALES = {
    "econ": ("Economic", "markets", "equality"),
    "dipl": ("Diplomatic", "nation", "globe"),
    "govt": ("Civil", "authority", "liberty"),
    "scty": ("Societal", "tradition", "progress"),
}


def convert(folder: Path, language: str) -> Tables:
    # The script is one assignment of a JSON list, so it is read as data and never run.
    script = (folder / "questions.js").read_text("utf-8")
    questions = json.loads(script[script.index("[") : script.rindex("]") + 1])
    statements: Rows = [
        {"statement": number, "original": question["question"], "options": "likert5"}
        | {"scale:left_right": -question["effect"]["econ"] / _LARGEST_EFFECT}
        | {f"scale:{scale}": question["effect"][scale] / _LARGEST_EFFECT for scale in _SCALES}
        for number, question in enumerate(questions, start=1)
    ]
    scales: Rows = [
        {"scale": scale, "name": name, "low_end": low, "high_end": high}
        | {"lowest": 0, "highest": 100}
        for scale, (name, low, high) in _SCALES.items()
    ]
    return {"": statements, ".scales": scales}
