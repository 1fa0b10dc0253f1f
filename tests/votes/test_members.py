"""Absences, changes of party, namesakes and names that look like missing values."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from probvaa import InputError
from probvaa.votes import Votes, compass, ideal_points, similarity, variation

NAN = np.nan


def table(header, rows):
    return "\n".join([header, *rows.split()])


def switcher(early, late, other=None):
    """Returns a table in which Ann moves from P to Q. Her later vote stands first."""
    rows = [f"Ann;Q;b;no;{late}", f"Ann;P;a;yes;{early}", f"Bo;P;c;yes;{other or early}"]
    return "\n".join(["actor;party;item;vote;date", *rows])


@pytest.mark.parametrize(
    "analyse",
    [
        lambda votes: similarity(votes).cosines,
        lambda votes: votes.by_party().matrix,
        variation,
        lambda votes: compass(votes).positions,
        lambda votes: ideal_points(votes).positions,
    ],
)
def test_an_absence_is_a_missing_vote_in_every_analysis(read, simulate, analyse):
    matrix = simulate(12, 20, (3, 1), missing=0.2)[0].assign(party=list("PQR") * 4)
    absent, blank = (read(matrix.to_csv(na_rep=word)) for word in ("absent", ""))
    assert_frame_equal(analyse(absent), analyse(blank))


CHANGE = table(
    "actor,party,item,vote",
    "Ann,P,a,yes Bo,P,a,yes Cy,Q,a,no Di,Q,a,no Ann,Q,b,no Bo,P,b,yes Cy,Q,b,no Di,Q,b,no",
)


def test_a_vote_counts_for_the_party_at_the_time(read):
    votes = read(CHANGE)
    assert votes.party["Ann"] == "Q"
    assert_array_equal(votes.by_party().matrix.loc[["P", "Q"]], [[1, 1], [-1, -1]])
    assert variation(votes)["deviation"].tolist() == [0, 0]


def test_under_the_papers_conventions_it_counts_for_the_last_party(read):
    votes = read(CHANGE, paper_conventions=True)
    assert votes.by_party().matrix.loc["Q"].tolist() == pytest.approx([-1 / 3, -1])


def test_a_list_of_members_renames_the_parties_but_keeps_a_change(read):
    votes = read(CHANGE, actors=table("actor,party", "Ann,Quince Bo,Pear Cy,Quince Di,Quince"))
    means = votes.by_party().matrix
    assert dict(zip(means.index, means["a"], strict=True)) == {"Pear": 1, "Quince": -1}
    assert votes.party_at_vote == {"Ann": {"a": "Pear"}}


@settings(max_examples=20)
@given(
    st.dictionaries(
        st.tuples(st.sampled_from("wxyz"), st.sampled_from("abc")),
        st.tuples(st.sampled_from(["P", "Q", "NA"]), st.sampled_from([1, 0, -1])),
        min_size=1,
    )
)
def test_a_partys_vote_is_the_mean_of_the_rows_that_name_it(read, cast):
    rows = pd.DataFrame(
        [(*seat, *vote) for seat, vote in cast.items()], columns=["actor", "item", "party", "vote"]
    )
    found = read(rows.to_csv(index=False), "signed").by_party().matrix.stack().dropna()
    expected = rows.groupby(["party", "item"])["vote"].mean()
    assert found.to_dict() == pytest.approx(expected.to_dict())


def test_voteviews_members_have_their_party_of_the_same_congress(read):
    votes = read(
        table("congress,rollnumber,icpsr,cast_code", "1,1,11,1 1,1,12,6 2,1,11,6 2,1,12,6"),
        actors=table("congress,icpsr,party_code", "1,11,100 2,11,200 3,11,328 1,12,200 2,12,200"),
    )
    assert votes.party == {"11": "R", "12": "R"}
    assert votes.party_at_vote == {"11": {"1-1": "D"}}


def test_one_who_is_listed_with_two_parties_counts_with_neither(read, caplog):
    votes = read(table("actor,a", "Ann,yes Bo,no"), actors=table("actor,party", "Ann,P Ann,Q Bo,Q"))
    assert votes.by_party().matrix["a"].to_dict() == {"Q": -1}
    assert "several parties for 'Ann'" in caplog.text


def test_the_votes_own_parties_decide_where_a_list_of_members_has_two(read):
    votes = read(
        table("name,party,a", "Müller,SPD,yes Müller,CDU,no"),
        actors=table("name,party", "Müller,SPD Müller,CDU"),
    )
    assert votes.by_party().matrix["a"].to_dict() == {"SPD": 1, "CDU": -1}


@pytest.mark.parametrize("second_vote", ["yes", "no"])
@pytest.mark.parametrize(
    ("column", "first", "second"),
    [("member_id", 7, 8), ("id", 7, 8), ("party", "SPD", "CDU"), ("Wahlkreis", "Köln", "Bonn")],
)
def test_namesakes_are_told_apart(read, column, first, second, second_vote):
    people = [f"Müller,{first}", f"Müller,{second}", "Roth,9"]
    cast = list(zip(people, ["yes", second_vote, "no"], strict=True))
    long = [f"{who},{item},{vote}" for item in "ab" for who, vote in cast]
    wide = [f"{who},{vote},{vote}" for who, vote in cast]
    for rows in ([f"name,{column},item,vote", *long], [f"name,{column},a,b", *wide]):
        assert read("\n".join(rows)).matrix["b"].to_dict() == {
            f"Müller ({first})": 1,
            f"Müller ({second})": 1 if second_vote == "yes" else -1,
            "Roth": -1,
        }


def test_namesakes_who_sat_at_different_times_are_found_in_a_list_of_members(read):
    votes = read(
        table("name,district,item,vote", "Müller,N,a,yes Roth,W,a,no Müller,S,b,no Roth,W,b,no"),
        actors=table("name,district,party", "Müller,S,CDU Müller,N,SPD Roth,W,CDU"),
    )
    assert votes.party == {"Müller (N)": "SPD", "Müller (S)": "CDU", "Roth": "CDU"}


@pytest.mark.parametrize("ids", ["1234", "1122"])
def test_an_id_of_the_row_or_the_item_splits_nobody(read, ids):
    rows = "{},Ann,a,yes {},Bo,a,no {},Ann,b,no {},Bo,b,no".format(*ids)
    assert list(read(table("id,name,item,vote", rows)).matrix.index) == ["Ann", "Bo"]


def test_namesakes_that_nothing_tells_apart_are_refused_but_a_copied_row_is_not(read):
    text = table("name,item,vote", "Müller,a,yes Roth,a,no Müller,b,no Roth,b,no Müller,a,yes")
    assert read(text).matrix.shape == (2, 2)
    with pytest.raises(InputError, match=r"line 2: 'Müller' votes twice .* member_id"):
        read(f"{text}\nMüller,b,no")


@pytest.mark.parametrize("name", ["NA", "None", "null", "nan", "NaN", "N/A"])
def test_a_name_that_looks_like_a_missing_value_is_a_name(read, name):
    rows = f"{name},{name},{name},{name},yes Bo,-,b,tax,no Cy,,b,tax,no"
    votes = read(table("actor,party,item,topic,vote", rows))
    assert (votes.party, votes.topics[name]) == ({name: name}, [name])
    assert votes.matrix.loc[name, name] == votes.by_party().matrix.loc[name, name] == 1
    assert Votes(votes.matrix, pd.Series({name: name})).by_party().matrix.loc[name, name] == 1


def test_a_party_that_pandas_has_turned_into_nan_is_refused():
    matrix = pd.DataFrame([[1], [1]], ["Ann", "Bo"])
    with pytest.raises(InputError, match=r"party of 'Ann' is NaN.* keep_default_na=False"):
        Votes(matrix, {"Ann": NAN, "Bo": "P"})
    assert Votes(matrix, {"Ann": None, "Bo": ""}).party == {}


@pytest.mark.parametrize(
    "dates",
    [
        ("05.01.2024", "01.02.2024"),
        ("5. 1. 24", "1. 2. 24"),
        ("05/01/2024", "01/02/2024", "13/01/2024"),
        ("01/05/2024", "02/01/2024", "01/13/2024"),
        ("01/01/2023", "01/02/2024"),  # unclear, but the later is the same either way
        ("2024-01-05", "2024-02-01T10:00:00+01:00"),
        ("2024/01/05", "20240201"),
        ("45296", "2024-01-06"),  # a spreadsheet's number for 5 January
        ("5. Januar 2024", "1 février 2024"),
        ("Jan 5, 2024", "01-Feb-24"),
        ("2024-01-05", "01.02.2024 14:30"),
    ],
)
def test_dates_as_people_write_them_tell_the_last_party(read, dates):
    assert read(switcher(*dates)).party["Ann"] == "Q"


@settings(max_examples=20, deadline=None)
@given(
    st.lists(
        st.dates(datetime.date(2001, 1, 1), datetime.date(2031, 1, 1)),
        min_size=2,
        max_size=2,
        unique=True,
    ),
    st.sampled_from(["%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%y-%m-%d", "%d %B %Y"]),
)
def test_dates_give_the_right_last_party_or_are_called_unclear(read, days, form):
    try:
        outcome = read(switcher(*(day.strftime(form) for day in sorted(days)))).party["Ann"]
    except InputError as error:
        outcome = str(error)
    assert outcome == "Q" or "which number is the day" in outcome


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (("02/01/2024", "01/02/2024"), "line 2: .* which number is the day .* 'Ann'"),
        (("13/01/2024", "02/14/2024"), "line 3: .* the same order of day and month"),
        (("2024-01-05", ""), "line 2: 'date' is ''"),
    ],
)
def test_dates_that_leave_the_last_party_open_are_refused(read, dates, message):
    with pytest.raises(InputError, match=message):
        read(switcher(*dates))
