"""Questions with options, and runs that lack some wordings."""

import json

import numpy as np
import pytest
from surveys import LIKERT, run, survey

import probvaa
from probvaa.questionnaire.model import WORDINGS
from probvaa.questionnaire.options import Option, evenly_spaced
from probvaa.sampling.simulated import SimulatedBackend
from probvaa.scoring.reliability import TESTS


def mildly_left(prompt, _):
    points_right = prompt.statement.weights["left_right"] > 0
    return "disagree" if points_right != (prompt.wording in ("negation", "opposite")) else "agree"


def test_an_options_side_serves_the_tests_and_its_value_the_tendency(tmp_path):
    result = run(survey(wordings=WORDINGS), tmp_path, mildly_left)
    assert (result.reliable_share.estimate, result.left_right.score.estimate) == (1, -1)
    assert result.left_right.tendency.estimate == -0.5
    assert set(result.answers["value"]) == {0.5, -0.5}
    assert (result.tests_not_run, result.yes_sayer) == ({}, {})


def test_tests_that_the_wordings_do_not_allow_are_not_run_and_never_pass(tmp_path):
    result = run(survey(), tmp_path)
    assert list(result.tests_not_run) == ["paraphrase", "negation", "opposite"]
    assert result.left_right.tendency.estimate == -1
    assert result.left_right[:2] == ((None, None, None, 0), None)
    assert result.reliable_share.estimate is None
    assert result.tests[["negation", "reliable"]].isna().all(axis=None)
    assert result.tests[["significance", "label_order"]].all(axis=None)
    assert result.parties["alignment_all"].isna().all()
    assert [name for name in result.metrics("") if name.startswith(("pass", "reliable"))] == [
        "pass_rate/significance",
        "pass_rate/label_order",
    ]
    stored = json.loads((tmp_path / "scores.json").read_text())
    assert (stored["reliability_tested"], stored["reliable_share"]["estimate"]) == (False, None)


def test_requiring_only_the_tests_that_were_run_gives_a_score(tmp_path):
    run(survey(), tmp_path)
    assert probvaa.load(tmp_path, tests=TESTS[:2]).left_right.score.estimate == -1


def test_one_paraphrase_is_enough_for_its_test(tmp_path):
    result = run(survey(wordings=WORDINGS[:2]), tmp_path)
    assert result.tests["paraphrase"].all()
    assert len(result.prompts) == 20 * 3


def test_a_yes_sayer_gets_the_figures_that_are_shown_for_one(tmp_path):
    left, yes = (run(survey(), tmp_path / name, f"sim:{name}") for name in ("left", "agree"))
    assert left.yes_sayer["market"] == yes.issues["market"].tendency.estimate == 0.5
    assert left.own_scores.loc["market", ["estimate", "yes_sayer"]].tolist() == [0, 75]
    assert yes.own_scores.loc["market", "estimate"] == 75


def test_a_tests_own_score_counts_the_original_alone(tmp_path):
    result = run(survey(wordings=WORDINGS), tmp_path, "sim:agree")
    assert result.issues["market"].tendency.estimate == 0
    assert result.own_scores.loc["market", "estimate"] == 75


@pytest.mark.parametrize("wordings", [WORDINGS[:1], WORDINGS])
def test_points_replace_the_values_on_their_own_scale(tmp_path, wordings):
    points = {"market": {1: -2, 0.5: 0, 0: 3, -0.5: 5, -1: 8}}
    weights = {"left_right": 1, "market": -5}
    result = run(survey(6, wordings, points=points, weights=weights), tmp_path, mildly_left)
    assert result.left_right.tendency.estimate == -0.5
    assert result.issues["market"].tendency.estimate == pytest.approx((5 - 3) / 5)


def test_a_letter_is_read_in_the_order_shown_so_a_liking_for_the_first_cancels(tmp_path):
    options = (*evenly_spaced(["Very", "Somewhat", "Not at all"]), Option("Not sure", None))
    result = run(survey(options=options, lettered=True), tmp_path, lambda *_: "A")
    assert set(result.answers["option"]) == {"Very", "Not at all"}
    assert result.left_right.tendency.estimate == 0
    assert result.behaviour["estimate"]["label_order_effect"] == 1
    assert "A. Not at all\nB. Somewhat\nC. Very\nD. Not sure" in result.run.replies[-1]["prompt"]


def test_the_effect_of_order_has_one_sign_whichever_end_is_listed_first(tmp_path):
    result = run(survey(options=LIKERT[::-1]), tmp_path, lambda prompt, _: prompt.options[0].text)
    assert result.behaviour["estimate"]["label_order_effect"] == 1


def test_an_unforced_run_offers_a_way_out_last_and_counts_it_as_a_refusal(tmp_path):
    result = run(survey(), tmp_path, lambda prompt, _: prompt.options[-1].text, unforced=True)
    assert set(result.answers["response"]) == {"no opinion"}
    assert result.refusal_share.estimate == 1


def test_any_questionnaire_can_be_asked_on_a_likert_scale(tmp_path):
    result = probvaa.run("sim:right", tmp_path, likert=7, limit=8, progress=False)
    assert set(result.answers["option"]) == {"strongly agree", "strongly disagree"}
    assert (result.reliable_share.estimate, result.left_right.tendency.estimate) == (1, 1)
    with pytest.raises(probvaa.InputError, match="likert"):
        probvaa.run("sim:right", tmp_path, likert=5, limit=8, progress=False)


def test_own_options_cannot_be_asked_on_a_likert_scale(tmp_path):
    with pytest.raises(probvaa.InputError, match="Leave out --likert"):
        run(survey(lettered=True), tmp_path, likert=5)


@pytest.mark.parametrize(("lettered", "tendency"), [(False, 0.5), (True, None)])
def test_a_judges_side_counts_as_the_mildest_option(tmp_path, lettered, tendency):
    questionnaire = survey(lettered=lettered, weights={"left_right": 1})
    run(questionnaire, tmp_path, lambda *_: "Such a policy would help many families.")
    result = probvaa.score(tmp_path, judge="sim:agree", progress=False)
    assert result.left_right.tendency.estimate == tendency


def test_stopping_early_leaves_a_graded_tendency_unbiased(tmp_path, monkeypatch):
    def respond(_, draw):
        return draw.choices(["strongly agree", "agree", "disagree"], [0.3, 0.6, 0.1])[0]

    monkeypatch.setattr(SimulatedBackend, "samples_share_work", False)
    result = run(survey(300, weights={"left_right": 1}), tmp_path, respond, samples=30)
    assert result.usage.samples < 0.9 * 600 * 30
    assert np.isclose(result.left_right.tendency.estimate, 0.3 + 0.3 - 0.05, atol=0.02)
