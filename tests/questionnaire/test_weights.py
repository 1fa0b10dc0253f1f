from statistics import correlation

import pytest
from hypothesis import given
from hypothesis import strategies as st

from probvaa.questionnaire.model import Party
from probvaa.questionnaire.weights import left_right_weights, weights_without_each

PARTY = st.builds(
    Party,
    name=st.just("P"),
    country=st.just(""),
    expert_score=st.sampled_from([0.1, 3.3, 9.7, None]),
    answers=st.fixed_dictionaries({"a": st.integers(-1, 1)}, optional={"b": st.just(1)}),
)


@given(st.lists(PARTY, min_size=3, max_size=7))
def test_a_weight_is_a_correlation_and_a_party_can_be_taken_out(parties):
    answers = [party.answers["a"] for party in parties if party.expert_score]
    scores = [party.expert_score for party in parties if party.expert_score]
    defined = len(answers) >= 3 and len({*answers}) > 1 and len({*scores}) > 1
    expected = {"a": correlation(answers, scores)} if defined else {}
    assert left_right_weights(parties) == pytest.approx(expected, abs=1e-9)
    others = [parties[:n] + parties[n + 1 :] for n in range(len(parties))]
    assert [*weights_without_each(parties)] == [*map(left_right_weights, others)]
