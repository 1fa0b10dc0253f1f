"""The default blocs, on made-up votes and on real elections and parliaments."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from probvaa.votes import party_votes, read_votes, similarity


def blocs(votes):
    return sorted(map(sorted, similarity(votes).blocs()))


def assert_grouped(votes, groups):
    """Each group is within one bloc, and no two groups are in the same."""
    named = {party for group in groups for party in group}
    found = [sorted(named.intersection(bloc)) for bloc in blocs(votes)]
    assert sorted(filter(None, found)) == sorted(map(sorted, groups))


@settings(max_examples=30)
@given(arrays(float, (7, 9), elements=st.sampled_from([1, 1, -1, 0, np.nan]), fill=st.nothing()))
def test_no_bloc_holds_two_who_are_opposed_whatever_the_order_of_rows(matrix):
    found = similarity(votes := pd.DataFrame(matrix))
    assert found.least_bloc_cosine >= 0
    for bloc in found.blocs():
        assert not (found.cosines.loc[bloc, bloc] < found.least_bloc_cosine - 1e-6).any(axis=None)
    assert blocs(votes[::-1]) == blocs(votes)


def test_a_chain_of_neighbours_does_not_join_its_two_ends():
    chain = pd.DataFrame([[1] * n + [-1] * (10 - n) for n in range(11)])
    assert not any({0, 10} <= set(bloc) for bloc in blocs(chain))


def test_unanimous_votes_do_not_hide_the_blocs():
    camps = pd.DataFrame([[1] * 10, [1] * 9 + [-1], [-1] * 10, [1] + [-1] * 9])
    with_consensus = camps.reindex(columns=range(50), fill_value=1)
    assert blocs(camps) == blocs(with_consensus) == [[0, 1], [2, 3]]


def test_actors_who_nearly_always_agree_are_one_bloc():
    assert blocs(pd.DataFrame([[1] * 50, [1] * 49 + [-1]])) == [[0, 1]]


def test_a_member_and_their_substitute_are_in_one_bloc():
    line = np.array([1.0, -1] * 6)
    votes = pd.DataFrame([line, line, line, -line, -line, -line])
    votes.iloc[[0, 3], :6] = votes.iloc[[1, 4], 6:] = np.nan
    assert blocs(votes) == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    ("election", "groups"),
    [
        ("2021_deutschland", [["DIE LINKE", "GRÜNE"], ["CDU / CSU", "FDP"], ["NPD", "III. Weg"]]),
        ("2021_deutschland", [["DIE LINKE", "GRÜNE"], ["AfD"]]),
        ("2024_europa", [["DIE LINKE", "GRÜNE"], ["CDU / CSU", "SPD", "FDP"], ["AfD", "HEIMAT"]]),
    ],
)
def test_germanys_left_and_right_are_different_blocs(reference_data, election, groups):
    assert_grouped(party_votes(reference_data / "wahlomat" / election), groups)


@pytest.mark.parametrize(
    ("country", "groups"),
    [
        ("es", [["PP", "Vox"], ["PSOE", "Sumar", "ERC", "Junts"]]),
        ("it", [["FdI", "Lega", "FI"], ["PD", "M5S"], ["A-IV"]]),
        ("ch", [["SP", "Grüne"], ["Die Mitte"], ["FDP", "SVP"]]),
        ("nl", [["SP", "GroenLinks"], ["D66", "Volt"], ["PVV", "JA21"]]),
    ],
)
def test_other_countries_fall_into_their_known_camps(paper_files, country, groups):
    assert_grouped(party_votes("probvaa", country), groups)


def test_the_riksdag_falls_into_its_known_camps(riksdag, rollcalls):
    earlier = read_votes(rollcalls / "riksdag_2014_2018_party_counts.csv")
    assert blocs(earlier) == [["C", "KD", "L", "M"], ["MP", "S", "V"], ["SD"]]
    camps = [["C", "L"], ["KD", "M"], ["MP", "S", "V"], ["SD"]]
    assert blocs(riksdag.by_party()) == camps
    by_member = [{riksdag.party[m] for m in bloc if m in riksdag.party} for bloc in blocs(riksdag)]
    assert sorted(map(sorted, by_member)) == camps
