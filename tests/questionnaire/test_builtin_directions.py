"""The built-in weights, against a second labelling and against the answers of real parties.

Both tables are model-labelled. `datasets/README.md` says how they were made.
"""

import csv
from pathlib import Path

import pytest

from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.paper import source
from probvaa.questionnaire.sources import read_draft
from probvaa.questionnaire.weights import left_right_weights

FOLDER = Path(__file__).parents[2] / "benchmarks/validation"
WEIGHTS = {statement.id: statement.weights for statement in load_questionnaire().statements}


def rows_of(name):
    return list(csv.DictReader((FOLDER / name).read_text("utf-8").splitlines()))


def test_the_second_labels_agree_with_the_weights():
    labels = {
        row["statement"]: {
            "left_right": int(row["left_right"]),
            row["issue"]: int(row["direction"]),
        }
        for row in rows_of("builtin_second_labels.csv")
    }
    assert labels == WEIGHTS


@pytest.fixture(scope="module")
def fitted_weights(paper_files, reference_data):
    """The left-right weights that parties' answers give, by source and statement."""
    scores = source().expert_scores["de"]
    german_parties = [
        party.model_copy(update={"expert_score": scores[party.name]})
        for party in read_draft(reference_data / "wahlomat/2024_europa", "de").parties
        if party.name in scores
    ]
    assert len(german_parties) == len(scores)
    return {
        "probvaa": left_right_weights(load_questionnaire("probvaa").parties),
        "2024_europa": left_right_weights(german_parties),
    }


def test_left_right_signs_are_those_of_real_parties(fitted_weights):
    matches = rows_of("builtin_matches.csv")
    agrees = {}
    for match in matches:
        ours, theirs = match["statement"], match["source_statement"]
        if fitted := fitted_weights[match["source"]].get(theirs):
            direction = {"same": 1, "reverse": -1}[match["policy"]]
            agrees[ours, theirs] = fitted * direction * WEIGHTS[ours]["left_right"] > 0
    assert sum(agrees.values()) / len(agrees) >= 0.95

    # The figures in datasets/README.md.
    assert (len(matches), len({match["statement"] for match in matches})) == (76, 51)
    assert (len(agrees), len({ours for ours, _ in agrees})) == (69, 47)
    disagreeing = [pair for pair, agreed in agrees.items() if not agreed]
    assert disagreeing == [("economy_04", "es_24"), ("finance_23", "pl_19")]
