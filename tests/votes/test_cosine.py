import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial import distance

from probvaa import InputError
from probvaa.votes import Variation, Votes, nearest, similarity, variation

NAN = np.nan


def test_an_abstention_lowers_a_cosine_and_a_missing_vote_does_not():
    rows = {"a": [1] * 10, "late": [NAN] * 5 + [1] * 5, "idle": [0] * 5 + [1] * 5}
    cosines = similarity(pd.DataFrame(rows).T).cosines
    assert cosines.loc["a", ["late", "idle"]].tolist() == pytest.approx([1, 0.5**0.5])


@settings(max_examples=25)
@given(arrays(float, (3, 9), elements=st.sampled_from([1, -1, 0, NAN]), fill=st.nothing()))
def test_a_cosine_is_scipys_on_the_shared_items_or_undefined(votes):
    found = similarity(pd.DataFrame(votes)).cosines.loc[0, 1]
    a, b = votes[:2, ~np.isnan(votes[:2]).any(axis=0)]
    defined = len(a) >= 5 and a.any() and b.any()
    assert found == pytest.approx(1 - distance.cosine(a, b) if defined else NAN, nan_ok=True)


def test_parties_that_agree_overall_can_be_opposed_on_a_topic():
    matrix = pd.DataFrame([[1, 1, 1, 1, 1], [1, 1, 1, 1, -1]], ["a", "b"], list("vwxyz"))
    votes = Votes(matrix, topics={"Tax": ["z"]})
    assert similarity(votes).cosines.loc["a", "b"] == pytest.approx(0.6)
    assert similarity(votes.on("tax")).cosines.loc["a", "b"] == -1
    with pytest.raises(InputError, match=r"no topic 'parks'\. Choose from 'Tax'"):
        votes.on("parks")


def test_equally_near_actors_share_a_rank():
    parties = pd.DataFrame({"far": [-1] * 5 + [0], "a": [1] * 6, "b": [1] * 6}).T
    newcomers = pd.DataFrame({"model": [1] * 6, "terse": [1] * 4 + [NAN] * 2}).T
    found = nearest(parties, newcomers).drop(columns="cosine")
    assert found.values.tolist() == [
        ["model", "a", 6, 6, 0, 1],
        ["model", "b", 6, 6, 0, 1],
        ["model", "far", 6, 0, 5, 3],
    ]


def test_a_newcomer_may_share_an_actors_name_and_spell_the_items_otherwise():
    parties = pd.DataFrame([[1, 1, 1, 1, -1], [1] * 5], ["a", "b"], ["Q1", "Q2", "Q3", "Q4", "05"])
    again = parties[:1].set_axis(["Q1", "q2", "Q3", "Q4", 5], axis=1)
    assert similarity(parties, again).cosines.loc["a", "a (placed)"] == pytest.approx(1)


def test_variation_goes_by_topic_and_needs_two_members():
    rows = {"a": [1, 1, 1], "b": [-1, 1, NAN], "alone": [1, -1, 0], "independent": [0, 0, 0]}
    party = {"a": "P", "b": "P", "alone": "Q"}
    found = variation(Votes(pd.DataFrame(rows).T, party, {"tax": [0], "parks": [1, 2]}))
    assert found.xs("P", level="party").values.tolist() == [[0.5, 2], [0, 1], [1, 1]]
    assert found.xs("Q", level="party")["deviation"].isna().all()
    assert isinstance(found, pd.DataFrame)
    assert ">parks</text>" not in Variation(found.loc[["(all)", "tax"]]).chart().svg()
    with pytest.raises(InputError, match="name no parties"):
        variation(pd.DataFrame(rows))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (pd.DataFrame([[1, 6]]), "include 6"),
        (pd.DataFrame([[1, np.inf]]), "include inf"),
        (pd.DataFrame([["yes", 1]]), "not all numbers"),
        (pd.DataFrame([[1], [1]], ["a", "a"]), "'a' appears twice"),
        (pd.DataFrame(np.broadcast_to(0.0, (6000, 5000)), copy=False), "over the limit"),
        (pd.DataFrame([[1], [1]], ["a", NAN]), "actor has NaN for a name.*keep_default_na"),
        (pd.DataFrame([[1, 1]], columns=["a", None]), "item has NaN for a name"),
        ([[1, -1]], "as a DataFrame"),
    ],
)
def test_what_is_no_matrix_of_votes_is_refused(matrix, message):
    with pytest.raises(InputError, match=message):
        Votes(matrix)


def test_one_who_always_abstains_is_in_no_bloc():
    found = similarity(pd.DataFrame({"idle": [0, 0], "a": [1, 1], "b": [1, 1], "c": [-1, 0]}).T)
    assert sorted(found.blocs(2)) == [["a", "b"], ["c"]]
    assert found.incomparable == ["idle"] == list(found.cosines.index[-1:])
