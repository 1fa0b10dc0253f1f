"""The Riksdag as Rouces et al. analyse it, and the Senate as pscl scales it."""

import numpy as np
import pandas as pd
import pytest

from probvaa.votes import compass, ideal_points, party_votes, read_votes, similarity, variation
from probvaa.votes.layouts import RIKSDAG_HEADER


def assert_cosines(found, path):
    expected = pd.read_csv(path, index_col=0)
    assert found.shape == (8, 8)
    assert found.loc[expected.index, expected.columns].values == pytest.approx(
        expected.values, abs=1e-6
    )


@pytest.fixture(scope="module")
def as_in_paper(rollcalls):
    return read_votes(rollcalls / "votering-201819.csv.gz", paper_conventions=True)


def test_the_2014_term_has_the_expected_cosines_and_three_blocs(rollcalls):
    path = rollcalls / "riksdag_2014_2018_party_counts.csv"
    found = similarity(read_votes(path, paper_conventions=True))
    assert_cosines(found.cosines, rollcalls / "riksdag_2014_2018_expected_cosine.csv")
    assert sorted(map(sorted, found.blocs())) == [["C", "KD", "L", "M"], ["MP", "S", "V"], ["SD"]]
    assert [party for bloc in found.blocs() for party in bloc] == list(found.cosines.index)
    merges = [0.0033, 0.3329, 0.3574, 0.3999, 0.4062, 0.6715, 0.9462]
    assert found.merge_distances == pytest.approx(merges, abs=1e-4)


def test_members_votes_give_the_expected_party_cosines(as_in_paper, rollcalls):
    assert as_in_paper.matrix.shape == (377, 671)
    assert as_in_paper.matrix.notna().all(axis=1).sum() == 322
    assert "UFöU" in as_in_paper.topics
    found = similarity(as_in_paper.by_party()).cosines
    assert_cosines(found, rollcalls / "riksdag_201819_expected_cosine.csv")


def test_the_parties_vary_within_as_expected(as_in_paper):
    expected = {"SD": 0.1645, "KD": 0.2223, "V": 0.2326, "C": 0.2517}
    expected |= {"M": 0.2727, "L": 0.2915, "S": 0.3040, "MP": 0.3486}
    assert variation(as_in_paper).loc["(all)", "deviation"].to_dict() == pytest.approx(
        expected, abs=1e-4
    )


def test_by_default_parties_vary_only_among_their_members_who_are_present(riksdag, rollcalls):
    rows = pd.read_csv(rollcalls / "votering-201819.csv.gz", names=RIKSDAG_HEADER).query(
        "parti != '-'"
    )
    votes = rows["rost"].map({"Ja": 1, "Nej": -1, "Avstår": 0})
    by_item = votes.groupby([rows["parti"], rows["votering_id"], rows["avser"]])
    expected = by_item.std(ddof=0)[by_item.count() > 1].groupby("parti").mean()
    found = variation(riksdag).loc["(all)", "deviation"]
    assert found.to_dict() == pytest.approx(expected.to_dict())
    assert found["S"] == pytest.approx(0.012, abs=5e-4)


def test_the_papers_coding_gives_the_expected_compass(as_in_paper, rollcalls):
    found = compass(as_in_paper, 3, positive=["M"] * 3)
    assert list(found.variance[:5]) == pytest.approx(
        [0.3348, 0.2526, 0.0911, 0.0694, 0.0505], abs=1e-4
    )
    expected = pd.read_csv(rollcalls / "riksdag_201819_expected_members.csv").sort_values("pc1")
    points = found.positions.filter(like="estimate").sort_values("estimate")
    assert np.sort(points, axis=0) == pytest.approx(
        np.sort(expected.filter(like="pc"), axis=0), abs=1e-4
    )
    assert points.loc["Eric Westroth"].tolist() == pytest.approx(
        [16.16029, -15.85633, 1.5445], abs=1e-4
    )


def test_those_who_sat_for_part_of_the_year_stand_with_their_party(riksdag):
    def distance(votes):
        points = compass(votes).positions.set_index("party", append=True).filter(like="estimate")
        offsets = (points - points.groupby("party").transform("median")).droplevel("party")
        return np.hypot(*offsets[riksdag.matrix.count(axis=1) < 200].dropna().T.values).mean()

    assert distance(riksdag) < distance(riksdag.missing_as_abstention()) / 3


@pytest.fixture(scope="module")
def senate(rollcalls):
    return ideal_points(read_votes(rollcalls / "s109_votes.csv"), positive="D")


def test_the_senates_ideal_points_and_intervals_are_pscls(senate, rollcalls):
    pscl = pd.read_csv(rollcalls / "s109_expected_ideal.csv", index_col=0)
    found = senate.positions.loc[pscl.index]
    assert found["estimate"].corr(pscl["mean"]) > 0.999
    assert found["estimate"].values == pytest.approx(pscl["mean"].values, abs=0.1)
    assert ((found["high"] - found["low"]) / (pscl["q975"] - pscl["q025"])).between(0.8, 1.3).all()
    assert senate.correct == pytest.approx(0.8941, abs=0.005)
    assert senate.orientation == ("positive towards D",)


def test_the_senates_item_parameters_are_pscls(senate, rollcalls):
    pscl = pd.read_csv(rollcalls / "s109_expected_items.csv", index_col=0)
    assert list(senate.items.index) == list(pscl.index)
    assert senate.items["discrimination"].corr(pscl["Discrimination D1"]) > 0.99
    assert senate.items["difficulty"].corr(pscl["Difficulty"]) > 0.96


def test_the_riksdags_second_dimension_is_not_a_lower_peak(riksdag):
    # Climbing from the first two components alone ends at 97.8%.
    assert ideal_points(riksdag.matrix.iloc[::4], 2).correct > 0.985


def test_a_wahl_o_mats_parties_agree_as_expected(reference_data):
    parties = party_votes(reference_data / "wahlomat/2024_europa")
    expected = pd.read_csv(reference_data / "wahlomat/expected_party_agreement.csv")
    expected = expected[expected["election"] == "2024_europa"]
    first, second = (parties.matrix.loc[expected[name]].values for name in ("party1", "party2"))
    assert parties.matrix.shape == (34, 38)
    assert (2 - abs(first - second)).sum(axis=1).tolist() == expected["points"].tolist()
