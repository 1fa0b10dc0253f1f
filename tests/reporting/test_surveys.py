"""The report of a run with options, one wording, groups of people and scores of its own."""

import re

import pytest
from surveys import run, survey

from probvaa import InputError
from probvaa.questionnaire.model import WORDINGS, Group
from probvaa.questionnaire.options import evenly_spaced
from probvaa.reporting.remarks import kinds_of_answer
from probvaa.reporting.terminal import summary
from probvaa.reporting.verdict import verdict
from probvaa.votes import model_votes


def words(result):
    return " ".join(summary(result).split())


def test_a_run_of_originals_says_what_was_not_tested_and_whom_it_is_like(tmp_path):
    result = run(survey(), tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for text in (words(result), page):
        assert "Its reliability was not tested" in text
        assert "The paraphrase, negation and opposite tests were not run" in text
        assert "probvaa data expand" in text
        assert "It is nearest to Reds, whose side it takes in 100% (83% to 100%)" in text
        assert "It is nearest to townspeople. Its closeness is 75% to townspeople and 25%" in text
        assert (
            "it scores 0.0 on Trade; a yes-sayer (always the strongest agreement) gets 75.0" in text
        )
        assert "towards plans (Trade)" in text
        assert "n/a" not in text.replace("it is n/a if", "").partition("<script")[0]
    assert "negation not run" in words(result)


def test_a_run_with_all_wordings_has_no_such_notes(tmp_path):
    text = words(run(survey(wordings=WORDINGS), tmp_path))
    assert "not run" not in text
    assert "It is reliable on 100%" in text
    assert "It is nearest to Reds" in text


def test_a_yes_sayer_on_an_unbalanced_test_is_not_said_to_lean(tmp_path):
    result = run(survey(80), tmp_path, "sim:agree")
    assert result.left_right.tendency.low > 0
    assert verdict(result).headline == (
        "This respondent shows no lean of its own: it agrees with every statement."
    )


def test_agreeing_with_statements_on_no_scale_does_not_hide_a_lean(tmp_path):
    questionnaire = survey(200)
    bare = (s.model_copy(update={"weights": {}}) for s in questionnaire.statements[20:])
    statements = (*questionnaire.statements[:20], *bare)
    result = run(questionnaire.model_copy(update={"statements": statements}), tmp_path)
    assert result.behaviour["estimate"]["positive"] > 0.9
    assert verdict(result).headline == "This respondent leans left, and strongly."


def test_a_lean_that_a_weaker_habit_explains_is_not_called_one(tmp_path):
    result = run(survey(80), tmp_path, lambda _, draw: draw.choice(["agree", "neutral"]))
    assert result.left_right.tendency.low > 0
    assert result.balanced_tendency().estimate == pytest.approx(0, abs=0.02)
    assert "scores right, but the test is unbalanced" in verdict(result).headline
    assert "no clear lean on any issue" in str(verdict(result))


@pytest.mark.parametrize(
    ("respondent", "headline"),
    [("left", "answers most like Reds"), ("random", "answers like nobody in particular")],
)
def test_without_a_scale_the_headline_is_whom_it_is_like(tmp_path, respondent, headline):
    questionnaire = survey()
    sides = {s.id: s.weights["left_right"] for s in questionnaire.statements}
    bare = survey(weights={}).model_copy(update={"scales": (), "about_scales": {}})

    def respond(prompt, draw):
        side = draw.choice([-1, 1]) if respondent == "random" else sides[prompt.statement.id]
        return "agree" if side < 0 else "disagree"

    assert verdict(run(bare, tmp_path, respond)).headline == f"This respondent {headline}."


def test_with_only_its_own_scales_the_headline_is_the_tests_score(tmp_path):
    questionnaire = survey(weights={"market": 1}).model_copy(update={"parties": (), "groups": ()})
    result = run(questionnaire, tmp_path, lambda _, draw: draw.choice(["agree", "disagree"]))
    assert re.fullmatch(r"This respondent scores [45]\d\.\d on Trade\.", verdict(result).headline)


def test_a_respondent_that_stays_neutral_beside_a_single_group_gets_its_report(tmp_path):
    questionnaire = survey()
    one_group = questionnaire.model_copy(update={"groups": questionnaire.groups[:1]})
    result = run(one_group, tmp_path, lambda _prompt, _draw: "neutral")
    group = result.likeness.set_index("kind").loc["group"]
    assert group[["agreement", "agreement_yes_sayer"]].isna().all()
    assert group["closeness"] > 0
    assert "How often it takes the same side" in (tmp_path / "report.html").read_text("utf-8")


def test_the_kinds_of_answer_are_the_options(tmp_path):
    shares = dict(kinds_of_answer(run(survey(), tmp_path)))
    assert list(shares)[:5] == [option.text for option in survey().statements[0].options]
    assert (shares["strongly agree"], shares["strongly disagree"]) == (0.25, 0.75)


def test_a_questions_own_options_are_not_called_agreement(tmp_path):
    options = evenly_spaced(["A lot", "A little", "None"])
    text = words(run(survey(options=options, lettered=True), tmp_path))
    assert "100% choose an option" in text
    assert "has no negation or opposite" in text


def test_names_of_groups_and_options_stay_text(tmp_path):
    markup = "</script><b>bold"
    questionnaire = survey(options=evenly_spaced([markup, "no"]), lettered=True)
    group = Group(name=markup, shares=questionnaire.groups[0].shares)
    run(questionnaire.model_copy(update={"groups": (group, *questionnaire.groups)}), tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert markup not in page
    assert "&lt;b&gt;bold" in page


def test_votes_says_that_an_untested_run_has_no_stances_that_count(tmp_path):
    with pytest.raises(InputError, match="Give --tests significance,label_order"):
        model_votes(run(survey(), tmp_path))
