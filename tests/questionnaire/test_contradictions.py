import pytest

import probvaa
from probvaa.questionnaire.model import Party, Statement
from probvaa.questionnaire.sources import read_draft
from probvaa.questionnaire.weights import contradictions, left_right_weights

EXPERT_SCORES = {"Oaks": 1, "Elms": 3, "Limes": 4, "Yews": 7, "Firs": 9}


@pytest.fixture
def town(write_csv, statement_rows):
    """Returns a writer of a questionnaire whose parties answer as the weights say."""
    statement_rows[0]["scale:parks"] = -1
    for row in statement_rows[2:]:
        row["scale:parks"] = 0

    def write(sign=1, countries=("",), inverted=(), rated=True, weighted=True):
        answers = [
            {"party": party, "country": country, "expert_score": score if rated else ""}
            | {
                f"s{i}": (-1) ** (i + (score < 5) + ((country, f"s{i}") in inverted))
                for i in range(6)
            }
            for country in countries
            for party, score in EXPERT_SCORES.items()
        ]
        write_csv(answers, "town.parties.csv")
        rows = [
            row | {"scale:left_right": sign * row["scale:left_right"]} for row in statement_rows
        ]
        rows = [{k: v for k, v in row.items() if weighted or "scale" not in k} for row in rows]
        return write_csv(rows, "town.csv")

    return write


def test_weights_that_fit_the_parties_pass(town):
    assert probvaa.check_questionnaire(town(countries=("north", "south"))).problems == ()


def test_a_reversed_scale_is_an_error_and_stops_a_run(town, tmp_path):
    [error] = probvaa.check_questionnaire(path := town(sign=-1)).errors
    assert "Firs has the expert score 9 of 10, and scores -1.00" in error
    with pytest.raises(probvaa.InputError, match="Reverse the weights"):
        probvaa.run("sim:right", tmp_path / "run", dataset=path)


def test_one_reversed_country_among_several_only_warns(town):
    path = town(countries=("north", "south"), inverted=[("south", f"s{i}") for i in range(6)])
    found = probvaa.check_questionnaire(path)
    assert found.errors == []
    [warning] = found.warnings
    assert "contradicts the party answers in 'south'" in warning


@pytest.mark.parametrize("options", [{}, {"rated": False}, {"weighted": False}])
def test_one_countrys_inverted_answers_are_named_in_a_run_too(town, caplog, options):
    path = town(countries=("north", "east", "south"), inverted=[("south", "s3")], **options)
    [warning] = probvaa.check_questionnaire(path).warnings
    assert "line 5: the party answers in 'south' to 's3' contradict" in warning
    probvaa.dry_run("sim:left", dataset=path)
    assert warning in caplog.text


def test_a_run_says_which_way_left_right_points(town, caplog):
    with caplog.at_level("INFO", "probvaa"):
        probvaa.dry_run("sim:left", dataset=town(sign=-1, rated=False))
    assert '+1 is right, as in agreeing with "Policy 1, as original."' in caplog.text


def test_parties_that_experts_place_alike_prove_nothing():
    statements = [Statement(id=id_, wordings={}, weights={"left_right": 1}) for id_ in "abc"]
    parties = [
        Party(name=str(score), country="", expert_score=score, answers=dict.fromkeys("abc", side))
        for score, side in ((4.5, 1), (5, 0), (5.5, -1))
    ]
    assert contradictions(statements, parties) == []


@pytest.mark.parametrize("election", ["2021_deutschland", "2024_europa"])
def test_a_wahl_o_mat_with_expert_scores_raises_no_alarm(reference_data, election):
    draft = read_draft(reference_data / "wahlomat" / election, "de")
    scores = {"die linke": 1.4, "grüne": 3.2, "spd": 3.6, "cdu / csu": 5.9, "fdp": 6.4, "afd": 9.2}
    draft.parties = [
        party.model_copy(update={"expert_score": scores.get(party.name.lower())})
        for party in draft.parties
    ]
    assert len(left_right_weights(draft.parties)) > 30
    assert contradictions(draft.statements(), draft.parties) == []
