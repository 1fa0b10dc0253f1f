import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from probvaa import InputError
from probvaa.votes import read_votes
from probvaa.votes.codes import _LANGUAGES, meaning_of
from probvaa.votes.layouts import RIKSDAG_HEADER

NAN = np.nan
EXPECTED = [[1, -1, 0], [-1, 1, NAN]]
RIKSDAG = "".join(
    f"2018/19,{report},{vote},1,{name},{person},{party},Län,{cast},{about},1,man,1960,{day}\n"
    for report, vote, name, person, party, cast, about, day in [
        ("FiU1", "B", "Ann Ny", "007", "-", "Frånvarande", "sakfrågan", "2019-02-01"),
        ("UFöU2", "A", "Ann", "007", "X", "Ja", "sakfrågan", "2019-01-01"),
        ("UFöU2", "A", "Ann", "7", "X", "Nej", "motivfrågan", "2019-01-01"),
        ("UFöU2", "a", "Bo", "008", "Y", "Avstår", "sakfrågan", "2019-01-01"),
    ]
)


@pytest.mark.parametrize(
    "text",
    [
        "actor,item,vote\nAnn,Q-1,yes\nAnn,Q 2,no\nAnn,q3,abstain\nBo,Q-1,no\nBo,Q 2,yes\n",
        "Votes\n\nVote;Item;Member\nJA;Q-1;Ann\n-1;Q 2;ANN \n\n0;q3;Ann\nNay;q-1;Bo\n+1;Q 2;Bo\n",
        "actor,Q-1,Q 2,q3\nAnn,yes,no,abstain\nBo,no,yes,\n",
        "\ufeffOur votes;;;\r\nName;Q-1;Q 2;q3\r\nAnn;1,0;-1,0;0\r\n;;;\r\nBo;\u22121;1\r\n",
        "actor,Q-1,Q 2,q3\nAnn,1,-1,0\nBo,-1,1,\nTotal,0,0,0\nSource: made up\n",
        "actor,Q-1,Q 2,q3\nAnn,WAHR,FALSCH,Enthaltung\nBo,FALSCH,WAHR,NULL\n",
        "actor;Q-1;Q 2;q3\nAnn;1,000;-1,000;0,000\nBo;-1,000;1,000;\n",
        '"","Q-1","Q 2","q3"\n"Ann",1,-1,0\n"Bo",-1,1,NA\n',
        "Senator,party,Q-1,Q 2,q3\nAnn,P,1,-1,0\nBo,P,-1,1,\n",
        "actor,Q-1,Q 2,q3\nAnn,+,-,0\nBo,-,+,\n",
        ",name,Q-1,Q 2,q3\n0,Ann,1,-1,0\n1,Bo,-1,1,\n",
        "legislator\tcd\tregion\tQ-1\tQ 2\tq3\nAnn\t1\tNorth\t1\t6\t7\nBo\t6\tSouth\t6\t2\t0\n",
    ],
)
def test_long_and_wide_tables_read_alike_however_they_are_saved(read, text):
    matrix = read(text).matrix
    assert_array_equal(matrix, EXPECTED)
    assert (list(matrix.index), list(matrix.columns)) == (["Ann", "Bo"], ["Q-1", "Q 2", "q3"])


@settings(max_examples=15)
@given(arrays(float, (3, 4), elements=st.sampled_from([1, -1, 0, NAN]), fill=st.nothing()))
def test_a_long_table_gives_back_the_matrix_that_it_lists(read, matrix):
    rows = [f"a{i},v{j},{vote}" for (i, j), vote in np.ndenumerate(matrix)]
    assert_array_equal(read("\n".join(["actor,item,vote", *rows]), "signed").matrix, matrix)


@pytest.mark.parametrize(
    "text",
    [
        RIKSDAG,
        RIKSDAG.replace("å", "a\N{COMBINING RING ABOVE}"),
        "Voteringar\n\n" + RIKSDAG.replace(",", ";").replace("Län", "", 1),
        f"{','.join(RIKSDAG_HEADER).upper()}\n{RIKSDAG}",
    ],
)
def test_the_riksdags_layout_needs_no_header(read, text):
    votes = read(text)
    assert votes.matrix.fillna(9).to_dict("index") == {
        "Ann Ny": {"B": 9, "A": 1, "A motivfrågan": -1},
        "Bo": {"B": 9, "A": 0, "A motivfrågan": 9},
    }
    assert votes.party == {"Bo": "Y"}
    assert votes.party_at_vote == {"Ann Ny": {"A": "X", "A motivfrågan": "X"}}
    assert votes.topics == {"FiU": ["B"], "UFöU": ["A", "A motivfrågan"]}
    assert votes.text["B"] == "2018/19:FiU1, punkt 1"


def test_a_compressed_table_reads_as_a_plain_one(read, tmp_path):
    path = tmp_path / "votes.csv.gz"
    path.write_bytes(gzip.compress(RIKSDAG.encode()))
    assert read_votes(path).matrix.equals(read(RIKSDAG).matrix)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"votes\.csv\.gz"):
        read_votes(path)


def test_voteviews_three_files_are_joined(read):
    casts = [f"1,Senate,{code + 1},11.0,{code},99" for code in range(10)]
    votes = read(
        "\n".join(["congress,chamber,rollnumber,icpsr,cast_code,prob", *casts, "2,Senate,1,12,1,"]),
        actors="icpsr,party_code,bioname\n11,100,DOE\n12,200,DOE\n13,200,ROE\n",
        items="congress,chamber,rollnumber,vote_desc,topic\n2,Senate,1,Parks,Land\n",
    )
    assert_array_equal(votes.matrix.iloc[0], [NAN, 1, 1, 1, -1, -1, -1, 0, 0, NAN, NAN])
    assert votes.party == {"DOE (11)": "D", "DOE (12)": "R"}
    assert (votes.text, votes.topics) == ({"2-Senate-1": "Parks"}, {"Land": ["2-Senate-1"]})


def test_only_voteviews_party_codes_become_letters(read):
    assert read("actor,party,a\nAnn,100,yes\nBo,328,no\n").party == {"Ann": "100", "Bo": "328"}


@pytest.mark.parametrize(
    "kinds",
    [
        "yes,no,abstain,absent",
        "Ja,Nein,Enthaltung,nicht abgegeben",
        "for,against,abstained,excused",
    ],
)
def test_a_partys_counts_give_the_mean_vote_of_those_present(read, kinds):
    text = f"party,item,{kinds}\nP,a,6,1,3,10\nP,b,0,0,0,4\nQ,a,,1e+05,,\nSum,1,6,5,2,1"
    assert_array_equal(read(text).matrix, [[0.5, NAN], [-1, NAN]])
    assert_array_equal(read(text, paper_conventions=True).matrix, [[0.25, 0], [-1, NAN]])
    assert not read(text).party


@pytest.mark.parametrize(
    "words",
    [
        "Ja,Nein,Enthaltung,Nicht abgegeben",
        "pour,contre,abstention,Non-votant",
        "FOR,AGAINST,ABSTENTION,DID_NOT_VOTE",
        "Content,Not Content,Present,No Vote Recorded",
        "Favorevole,Contrario,Astenuto,In missione",
        "Sí,No,Abstención,No vota",
        "A Favor,Contra,Abstenção,Ausente",
        "Voor,Tegen,Onthouding,Niet deelgenomen",
        "Za,Przeciw,Wstrzymał się,Nie głosowała",
        "For,Imod,Hverken for eller imod,Fravær",
        "Jaa,Ei,Tyhjää,Poissa",
        "Ano,Ne,Zdržel se,Omluven",
        "Igen,Nem,Tartózkodás,Nem szavazott",
        "ΝΑΙ,ΟΧΙ,ΠΑΡΩΝ,ΑΠΩΝ",  # noqa: RUF001
    ],
)
def test_votes_are_read_in_the_words_of_europes_parliaments(read, words):
    assert_array_equal(read(f"actor,a,b,c,d\nAnn,{words}\n").matrix, [[1, -1, 0, NAN]])


def test_an_item_with_only_minus_signs_is_kept(read):
    assert_array_equal(read("actor,a,b\nAnn,+,-\nBo,-,-\n").matrix, [[1, -1], [-1, -1]])


def test_no_word_has_two_meanings():
    for language in _LANGUAGES.values():
        meanings = [set(map(meaning_of, words.split(","))) for words in language]
        assert meanings == [{"yes"}, {"no"}, {"abstain"}, {"absent"}]


def test_a_name_may_be_a_word_for_a_vote(read):
    votes = read("Liste,a\nPRO,ja\nSPD,nein\nCDU,ja\n")
    assert list(votes.matrix.index) == ["PRO", "SPD", "CDU"]


def test_a_count_may_have_its_thousands_separated(read):
    assert_array_equal(
        read("party;item;yes;no\nP;a;1.200;400\nQ;a;7;1 393").matrix, [[0.5], [-0.99]]
    )


def test_ones_and_zeros_are_read_only_when_told_how(read):
    text = "actor,a,b\nAnn,1,0\nBo,0,\n"
    assert_array_equal(read(text, "binary").matrix, [[1, -1], [-1, NAN]])
    with pytest.raises(InputError, match=r"as 0, 1, .* --codes"):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("actor,a,b,c\nAnn,1,2,3\nBo,4,5,6\n", "can mean several things"),
        ("actor,a,b\nAnn,yes,no\n\nBo,no,maybe\n", "line 4: 'b' is 'maybe'"),
        ("actor,a,b\nAnn,1,-1\nBo,-2,1\n", "line 3: 'a' is '-2'"),
        ("actor,a\nAnn,yes\nann,no\n", "line 3: .* no other row has"),
        ("actor,a,a\nAnn,yes,no\n", "twice"),
        ("actor,item,vote\nAnn,a,yes\nAnn,a,no\n", "line 2: 'Ann' has another vote on 'a'"),
        ("actor,item,vote\nAnn,,yes\n", "line 2: 'item' is ''"),
        ("actor,question,vote\nAnn,a,yes\nAnn,b,no\n", "actor, item and vote"),
        ("party,item,yes,no\nP,a,-3,1\n", "a number of members"),
        ("actor,a,b\nAnn,yes,-\nBo,no,no\n", "line 2: 'b' is '-'"),
        ("party,item,no,ja,nein\nP,a,1,5,2\n", "'no', 'nein' all mean no"),
        ("party;item;yes;no\nP;a;1,000;1\n", "a number of members"),
        ("actor,town\nAnn,Lund\n", "has no votes"),
        ("actor,item,vote\n", "has no rows"),
        ("a,b\nyes,no\n", "no column actor"),
        ("", "no column"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_further_table_about_other_things_is_refused(read):
    with pytest.raises(InputError, match="matches no name"):
        read("actor,a\nAnn,yes\n", items="item,topic\nb,tax\n")
