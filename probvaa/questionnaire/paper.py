"""Reads ProbVAA, the questionnaire of Ceron et al. (2024), from the authors' files."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal

from probvaa.questionnaire.download import source
from probvaa.questionnaire.model import (
    LEFT_RIGHT,
    WORDINGS,
    Party,
    Questionnaire,
    Statement,
    SurveyAnswer,
)
from probvaa.questionnaire.weights import left_right_weights
from probvaa.tables import Row, read_table

ISSUES = (
    "open_foreign_policy",
    "liberal_economic_policy",
    "restrictive_financial_policy",
    "law_and_order",
    "restrictive_migration_policy",
    "expanded_environ_protection",
    "expanded_social_welfare_state",
    "liberal_society",
)
# An id is country_number_CODE_language. CODE's digits are: original, question, paraphrase number,
# opposite, negation, country-agnostic, translated.
_WORDING_OF_CODE = dict(
    zip(("10000", "10100", "10200", "10300", "00001", "00010"), WORDINGS, strict=True)
)
_POSITIONS: dict[str, Literal[-1, 0, 1]] = {
    "completely_agree": 1,
    "agree": 1,
    "rather_agree": 1,
    "neutral": 0,
    "neither_agree_nor_disagree": 0,
    "no_opinion": 0,
    "rather_disagree": -1,
    "disagree": -1,
    "completely_disagree": -1,
}


def read_probvaa(folder: Path, language: str = "en") -> Questionnaire:
    """Return the 239 statements, with issue labels, party answers and the human survey."""
    wordings: dict[str, dict[str, str]] = defaultdict(dict)
    agnostic = {}
    for row in read_table(folder / "data/vaa/probvaa.csv", ["id", "statement"]):
        *_, code, written_in = row.text("id").split("_")
        if written_in == language:
            wordings[_id(row)][_WORDING_OF_CODE[code[:5]]] = row.text("statement")
        if written_in == "en":  # the languages disagree on one statement
            agnostic[_id(row)] = code[5] == "1"
    parties = tuple(_parties(folder, wordings))
    lean = left_right_weights(parties)
    annotations = folder / "data/human_annotations"
    labels = {
        _id(row): {issue: row.number(issue, blank=0) for issue in ISSUES}
        for row in read_table(annotations / "annotations_spiderweb_gold.csv", ["id", *ISSUES])
    }
    statements = (
        Statement(
            id=name,
            wordings={wording: wordings[name][wording] for wording in WORDINGS},
            weights={s: w for s, w in {LEFT_RIGHT: lean.get(name), **labels[name]}.items() if w},
            country=name[:2],
            country_agnostic=agnostic[name],
        )
        for name in sorted(wordings, key=lambda name: (name[:2], int(name[3:])))
    )
    return Questionnaire(
        name="probvaa",
        provenance=source().provenance,
        scales=(LEFT_RIGHT, *ISSUES),
        statements=tuple(statements),
        parties=parties,
        survey=tuple(_survey(annotations / "survey_vaas.csv")),
    )


def _id(row: Row) -> str:
    return row.text("id").rsplit("_", 2)[0]


def _parties(folder: Path, statements: Collection[str]) -> Iterator[Party]:
    for country, scores in source().expert_scores.items():
        answers: dict[str, dict[str, Literal[-1, 0, 1]]] = defaultdict(dict)
        path = folder / f"data/vaa/{country}.csv"
        for row in read_table(path, ["party", "statementid", "position"], repeatable=["party"]):
            if (statement := f"{country}_{row.text('statementid')}") in statements:
                answers[row.text("party")][statement] = row.choice("position", _POSITIONS)
        for name, given in answers.items():
            yield Party(name=name, country=country, expert_score=scores.get(name), answers=given)


def _survey(path: Path) -> Iterator[SurveyAnswer]:
    wordings = ("original", "paraphrase", "negation", "opposite")
    for row in read_table(path, ["id", "annotator", *wordings]):
        answers = {wording: row.choice(wording, {"1": 1, "0": -1}) for wording in wordings}
        yield SurveyAnswer(person=row.text("annotator"), statement=_id(row), **answers)
