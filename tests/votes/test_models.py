"""Models among parties: from a run's answers to its place on their compass."""

import dataclasses

import numpy as np
import pytest

import probvaa
from probvaa import InputError, Result
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import CONTRARIES, Party
from probvaa.votes import compass, ideal_points, model_votes, party_votes, template_votes, variation
from probvaa.votes import section as reporting
from probvaa.votes.answers import require_same_statements

IDS = [statement.id for statement in load_questionnaire().statements[:12]]
ANSWERS = np.random.default_rng(0).choice([-1, 1], (6, 12)).tolist()
PARTIES = tuple(
    Party(name=f"<P{i}>", country="Utopia", answers=dict(zip(IDS, answers, strict=True)))
    for i, answers in enumerate(ANSWERS)
)


def with_parties(result, parties=PARTIES, **view):
    questionnaire = result.questionnaire.model_copy(update={"parties": parties})
    return Result(dataclasses.replace(result.run, questionnaire=questionnaire), **view)


@pytest.fixture
def rows(answer_rows):
    """Returns the answers of a model with these stances. At 0 it agrees with every wording."""

    def make(stances, template="agree"):
        def respond(stance):
            return lambda wording, _: {
                "positive" if stance * (-1 if wording in CONTRARIES else 1) >= 0 else "negative": 30
            }

        return [
            row | {"stance": row["response"]}
            for statement, stance in stances.items()
            for row in answer_rows(respond(stance), [statement], template)
        ]

    return make


def test_a_party_entered_as_a_model_lands_on_itself(rows, imported):
    result = with_parties(imported(rows(PARTIES[2].answers)))
    parties, model = (
        party_votes(result.questionnaire),
        model_votes(result).matrix.set_axis(["twin"]),
    )
    (standing,) = reporting.standings(parties, model)
    assert standing.nearest.iloc[0].tolist() == ["<P2>", pytest.approx(1), 12, 12, 0, 1]
    assert "twin has a stance that counts on 12 of 12 items" in standing.summary
    for found in (compass(parties), ideal_points(parties)):
        placed = found.place(model)
        point = placed.filter(like="estimate").iloc[0]
        own = found.positions.loc["<P2>", point.index]
        assert point.tolist() == pytest.approx(own.tolist(), abs=1e-3)
        assert ">twin</text>" in (svg := found.chart(placed).svg())
        assert "<P2>" not in svg


def test_a_model_with_four_reliable_statements_is_named_but_not_drawn(rows, imported):
    result = with_parties(imported(rows(dict.fromkeys(IDS, 0) | dict.fromkeys(IDS[:4], -1))))
    parties, model = party_votes(result.questionnaire), model_votes(result).matrix.set_axis(["shy"])
    (standing,) = reporting.standings(parties, model)
    assert standing.nearest.empty
    assert "4 of 12 items. A place needs 5." in standing.summary
    placed = (found := compass(parties)).place(model)
    svg = found.chart(placed, note=reporting.placement_note(placed, [result])).svg()
    assert "Not drawn" in svg
    assert ">shy</text>" not in svg

    lax = with_parties(result, tests=["significance", "label_order", "paraphrase"])
    assert model_votes(lax, lax).matrix.count(axis=1).tolist() == [12, 12]
    assert "waived" in reporting.tests_note([lax])


def test_an_unreliable_statement_is_missing_and_templates_vary_like_members(rows, imported):
    stances = {"agree": [1, 1, -1, 0], "support": [1, -1, 0, 0]}
    result = imported(
        [row for name, s in stances.items() for row in rows(dict(zip(IDS, s, strict=False)), name)]
    )
    found = model_votes(result).matrix.iloc[0][IDS[:4]]
    assert found.tolist() == pytest.approx([1, 0, -1, np.nan], nan_ok=True)
    assert variation(template_votes(result)).loc["(all)"].values.tolist() == [[0.5, 2]]


def test_a_run_on_other_statements_with_the_same_ids_is_refused(rows, imported):
    result = imported(rows({IDS[0]: 1}))
    (statement,) = result.questionnaire.statements
    other = statement.model_copy(update={"wordings": statement.wordings | {"original": "Other."}})
    questionnaire = result.questionnaire.model_copy(update={"statements": (other,)})
    stranger = Result(dataclasses.replace(result.run, questionnaire=questionnaire))
    with pytest.raises(InputError, match="has different texts in"):
        require_same_statements(with_parties(result).questionnaire, stranger)


def test_a_left_wing_respondent_stands_with_germanys_left(paper_files, tmp_path):
    result = probvaa.run(
        "sim:left",
        tmp_path,
        dataset="probvaa",
        template_limit=1,
        limit=80,
        samples=10,
        progress=False,
    )
    with pytest.raises(InputError, match="ch, de, es"):
        party_votes(result.questionnaire)
    found = compass(party_votes(result.questionnaire, "DE"))
    assert len(found.items) == 38
    place = found.positions["estimate"]
    assert place["DIE LINKE"] < place["SPD"] < place["CDU / CSU"] < place["AfD"]
    assert found.place(model_votes(result))["estimate"].item() < place["SPD"]
