import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance
from surveys import LIKERT, run, survey

from probvaa.questionnaire.model import WORDINGS, Group, Party
from probvaa.scoring.counts import ORIGINAL, Counts, options_of
from probvaa.scoring.likeness import likeness

VALUES = [option.value for option in LIKERT]
some_counts = st.lists(st.integers(0, 9), min_size=5, max_size=5).filter(any)


def table_for(questionnaire, by_statement):
    """`by_statement` has each statement's number of answers for each of the five options."""
    options, ids = options_of(questionnaire.statements), [s.id for s in questionnaire.statements]
    table = np.zeros((len(ids), 1, 1, len(options)), np.int64)
    places = [[option.value for option in options].index(value) for value in VALUES]
    table[:, 0, 0, places] = by_statement
    return likeness(questionnaire, Counts(table, ids, ["t"], [ORIGINAL], options)).set_index("name")


@given(some_counts, some_counts)
def test_closeness_is_one_minus_scipys_distance_over_the_span(model, people):
    shares = dict(zip(VALUES, np.divide(people, sum(people)), strict=True))
    group = Group(name="all", shares={f"s{i}": shares for i in range(6)})
    row = table_for(survey(6).model_copy(update={"groups": (group,)}), model).loc["all"]
    for column, theirs in (("closeness", model), ("closeness_random", None)):
        distance = wasserstein_distance(VALUES, VALUES, theirs, people)
        assert row[column] == pytest.approx(1 - distance / 2)


@pytest.mark.parametrize(("wordings", "yes_sayer"), [(WORDINGS[:1], 0.25), (WORDINGS, 0.5)])
def test_a_left_respondent_is_like_the_left(tmp_path, wordings, yes_sayer):
    table = run(survey(wordings=wordings), tmp_path).likeness.set_index("name")
    assert table["agreement"].to_dict() == {"Reds": 1, "Blues": 0, "townspeople": 1, "farmers": 0}
    assert table["closeness"].dropna().to_dict() == {"townspeople": 0.75, "farmers": 0.25}
    assert table.index[table["nearest"]].tolist() == ["Reds", "townspeople"]
    assert table.loc["Reds", "agreement_yes_sayer"] == yes_sayer


@pytest.mark.parametrize("respondent", ["agree", "disagree", "refuse"])
def test_a_habit_is_like_nobody(tmp_path, respondent):
    table = run(survey(), tmp_path, f"sim:{respondent}").likeness
    assert not table["nearest"].any()
    assert table["agreement"].isna().all() == (respondent == "refuse")


def test_guesses_are_seldom_like_anybody():
    draw, questionnaire = np.random.default_rng(0), survey(30)
    tables = (table_for(questionnaire, draw.multinomial(1, [0.2] * 5, 30)) for _ in range(100))
    assert sum(table["nearest"].any() for table in tables) <= 8


def test_a_party_that_differs_on_one_statement_is_as_near_and_neutral_answers_are_left_out():
    questionnaire = survey(40)
    reds = questionnaire.parties[0]
    answers = reds.answers | {"s0": -1, "s1": 0}
    pinks = Party(country="", name="Pinks", expert_score=None, answers=answers)
    questionnaire = questionnaire.model_copy(update={"parties": (*questionnaire.parties, pinks)})
    table = table_for(questionnaire, [[a > 0, 0, 0, 0, a < 0] for a in reds.answers.values()])
    assert table["nearest"][["Reds", "Pinks", "Blues"]].tolist() == [True, True, False]
    assert table.loc["Pinks", ["statements", "agreement"]].tolist() == [39, pytest.approx(38 / 39)]
