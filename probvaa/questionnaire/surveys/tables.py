"""A survey as the tables of a questionnaire file, which every converter returns."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from probvaa._util.cells import letters_and_digits
from probvaa.questionnaire import paper
from probvaa.questionnaire.surveys.catalogue import settings

Rows = list[dict[str, object]]
"""Every row has the same columns."""
Tables = dict[str, Rows]
"""By the ending of the file's stem: "" for the statements, ".parties", ".groups" or ".scales"."""


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def party_rows(country: str, answers: Iterable[tuple[str, object, object]]) -> Rows:
    """Return a row for each party, statement and answer, with the party's expert score."""
    scores = paper.source().expert_scores[country] | settings()["expert_scores"][country]
    by_letters = {letters_and_digits(party): score for party, score in scores.items()}
    return [
        {"party": party, "statement": statement, "answer": answer}
        | {"expert_score": by_letters.get(letters_and_digits(party))}
        for party, statement, answer in answers
    ]


def group_rows(group: str, statement: object, counts: Mapping[str, float]) -> Rows:
    return [
        {"group": group, "statement": statement, "option": option, "share": count}
        for option, count in counts.items()
    ]
