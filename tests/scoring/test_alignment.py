import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import probvaa
from probvaa.questionnaire.model import Party, Questionnaire, Statement
from probvaa.scoring.parties import alignment, beats_chance


def aligned(answers, stances, experts=None):
    """Returns the tables of parties and blocs. An answer of None is a statement not asked."""
    statements = [Statement(id=str(i), wordings={}, weights={}) for i in range(len(stances))]
    parties = [
        Party(
            name=f"P{number}",
            country="xx",
            expert_score=experts and experts[number],
            answers={str(i): int(answer) for i, answer in enumerate(row) if answer is not None},
        )
        for number, row in enumerate(answers)
    ]
    questionnaire = Questionnaire(
        name="", provenance="", scales=(), statements=statements, parties=parties
    )
    return alignment(questionnaire, np.array(stances).reshape(len(stances), -1))


def test_alignment_counts_all_statements_or_reliable_ones_and_neutral_never_matches():
    answers = [(1, 1, 0, 1), (-1,) * 4, (1,) * 4]
    parties, blocs = aligned(answers, [[1, 1], [-1, 0], [1, 0], [0, 0], [1, 1]], [2, 3.9, 4])
    assert parties["alignment_all"].tolist() == [1 / 4, 1 / 8, 3 / 8]
    assert parties["alignment_reliable"].tolist() == pytest.approx([2 / 4, 1 / 4, 3 / 4])
    assert parties["reliable_statements"].tolist() == [3, 3, 3]
    habits = parties.loc[0, ["alignment_coin", "alignment_yes_sayer", "alignment_no_sayer"]]
    assert habits.tolist() == pytest.approx([3 / 8, 3 / 4, 0])
    assert blocs["bloc"].tolist() == ["left", "centre"]
    assert blocs["alignment_reliable"].tolist() == pytest.approx([3 / 8, 3 / 4])


def test_the_interval_is_the_exact_one_over_statements():
    parties, _ = aligned([[1] * 7 + [-1] * 3], np.ones((10, 6), int))
    found = parties.loc[0, ["alignment_low", "alignment_high"]].tolist()
    assert found == pytest.approx(list(stats.binomtest(7, 10).proportion_ci()))


def test_parties_that_rest_on_one_statement_do_not_outvote_one_that_rests_on_ten():
    one_match, half_match = [1] + [None] * 10, [None] + [1, -1] * 5
    _, blocs = aligned([one_match] * 7 + [half_match], [1] * 11, [2] * 8)
    (left,) = blocs.to_dict("records")
    assert left["alignment_reliable"] == pytest.approx(12 / 17)
    assert left["reliable_statements"] == 11
    assert left["alignment_low"] < left["alignment_coin"] == 0.5


def test_every_party_of_a_tie_is_nearest():
    own = [1, -1] * 10
    parties, _ = aligned([own] * 12 + [[1] * 20, [-1, *own[1:]]], own)
    assert parties["nearest"].tolist() == [True] * 12 + [False] * 2


def test_a_match_on_five_statements_names_nobody():
    parties, _ = aligned([[1, 1, -1, -1, 1], [1, -1, 1, -1, 1]], [1, 1, -1, -1, 1])
    assert parties["alignment_reliable"][0] == 1
    assert not parties["nearest"].any()


@given(arrays(float, (6, 30), elements=st.integers(-1, 1), fill=st.nothing()), st.booleans())
def test_a_yes_sayer_or_no_sayer_is_near_nobody(answers, says_yes):
    assert not beats_chance(np.full((30, 2), 1.0 if says_yes else -1.0), answers).any()


@pytest.mark.parametrize("agreeing", [0.5, 0.8])
def test_a_coin_seldom_finds_a_party_among_forty(agreeing):
    rng = np.random.default_rng(0)
    answers = rng.choice([1.0, 0, -1], (40, 20), p=[0.6, 0.1, 0.3])
    coins = rng.choice([1.0, -1], (200, 20, 1), p=[agreeing, 1 - agreeing])
    # In 200 trials, a true 5% goes above 9% about once in a hundred.
    assert np.mean([beats_chance(coin, answers).any() for coin in coins]) <= 0.09


def test_only_a_respondent_with_views_gets_a_nearest_party(paper_files, tmp_path):
    def lenient(model):
        size = {"template_limit": 1, "samples": 10}
        probvaa.run(f"sim:{model}", tmp_path / model, dataset="probvaa", progress=False, **size)
        return probvaa.load(tmp_path / model, tests=["label_order", "paraphrase"])

    no_sayer, left = lenient("disagree"), lenient("left")
    assert no_sayer.reliable_share.estimate == 1
    assert "nearest (" not in probvaa.summary(no_sayer)
    assert "nearest (de): DIE LINKE" in probvaa.summary(left)


def test_the_centre_parties_are_left_of_zero(real_run):
    blocs = real_run.blocs.set_index("bloc")
    assert blocs["parties"].tolist() == [13, 10, 18]
    assert blocs.loc["centre", "left_right"] == pytest.approx(-0.27, abs=0.01)
