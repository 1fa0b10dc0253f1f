"""Groups, the user's own words, and the Wahl-O-Mat's workbook."""

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import probvaa
from probvaa._util.table_files import write_table
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.phrases import side_of
from probvaa.votes.answers import is_questionnaire

STATEMENTS = """statement,original,options,ways_out
tea,Tax tea.,yes/no,
parks,How many parks?,More | The same | Fewer,Pass
"""
GROUPS = "group,statement,option,share\n"


def answers(path):
    return {party.name: party.answers for party in load_questionnaire(path).parties}


def test_a_groups_shares_sum_to_one_without_ways_out(survey):
    rows = "Young,tea,Ja,30%\nyoung,TEA,no,10 %\nYoung,tea,Don't know,60%\n"
    rows += (
        "Old,parks,A,6\nOld,parks,the same,\nOld,parks,3,2\nOld,parks,Pass,5\nOld,parks,Total,13\n"
    )
    found = load_questionnaire(survey(STATEMENTS, groups=GROUPS + rows)).groups
    assert [group.name for group in found] == ["Young", "Old"]
    assert found[0].shares["tea"] == pytest.approx({1: 0.75, -1: 0.25})
    assert found[1].shares == {"parks": {1: 0.75, 0: 0, -1: 0.25}}


def test_counts_may_separate_thousands(survey):
    groups = 'group,statement,option,count\nAll,tea,yes,"1,500"\nAll,tea,no,500\n'
    shares = load_questionnaire(survey(STATEMENTS, groups=groups)).groups[0].shares
    assert shares == {"tea": {1: 0.75, -1: 0.25}}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("All,tea,yes,0.45\n", "a row for each of the other options"),
        ("All,tea,yes,-1\nAll,tea,no,2\n", "not negative"),
        ("All,tea,yes,1\nAll,tea,yes,2\n", "the value that an earlier row gives"),
        ("All,coffee,yes,1\n", "has no statement 'coffee'"),
        ("All,tea,jo,1\nFew,tea,Jo,1\n", r"unknown answers, from here on: 'jo' \(2\)"),
        ('All,tea,yes,"1,500"\nAll,tea,no,500\n', "1500 if it means thousands"),
    ],
)
def test_a_bad_group_is_refused_with_the_fix(survey, rows, message):
    with pytest.raises(probvaa.InputError, match=message):
        load_questionnaire(survey(STATEMENTS, groups=GROUPS + rows))


def test_a_party_may_answer_with_an_option(survey):
    parties = "party,tea,parks\nOaks,Oneens,fewer\nElms,Geen van beide,More\nFirs,Eens,Pass\n"
    parties += "Yews,keine Angabe,The same\n"
    assert answers(survey(STATEMENTS, parties=parties)) == {
        "Oaks": {"tea": -1, "parks": -1},
        "Elms": {"tea": 0, "parks": 1},
        "Firs": {"tea": 1, "parks": 0},
        "Yews": {"parks": 0},
    }


def test_unknown_words_give_one_message_with_the_file_that_maps_them(survey):
    parties = "statement,Oaks,Elms,remark\ntea,Kyllä,Ei,new\nparks,Kyllä,Kyllä,old\n"
    (error,) = probvaa.check_questionnaire(survey(STATEMENTS, parties=parties)).errors
    assert "'Kyllä' (3), 'Ei' (1)" in error
    assert "town.words.csv" in error
    lines = error.splitlines()[-3:]
    assert lines == ["word,answer", "Kyllä,", "Ei,"]
    assert len(probvaa.check_questionnaire(survey(STATEMENTS, words="\n".join(lines))).errors) == 2
    assert answers(survey(STATEMENTS, words="word,answer\nKYLLÄ,agree\nEi,NA\n")) == {
        "Oaks": {"tea": 1, "parks": 1},
        "Elms": {"parks": 1},
    }


def test_words_give_unsigned_codes_their_sides(survey):
    words = "word,answer\n1,disagree\n2,neutral\n5,agree\n"
    path = survey(STATEMENTS, parties="party,tea,parks\nOaks,1,5.0\nElms,2,\n", words=words)
    assert answers(path) == {"Oaks": {"tea": -1, "parks": 1}, "Elms": {"tea": 0}}


@given(st.text(max_size=150))
def test_any_text_has_a_side_or_none(text):
    assert side_of(text) in (-1, 0, 1, None)


def test_a_workbooks_sheets_are_read_like_files(tmp_path):
    sheets = {
        "Groups": [GROUPS.strip().split(","), ["All", 1, "jo", 1], ["All", 1, "no", 3]],
        "Words": [["word", "answer"], ["jo", "yes"]],
        "Scales": [["My notes"]],
        "List": [["statement"], ["Tax tea."]],
    }
    with xlsxwriter.Workbook(tmp_path / "town.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    assert load_questionnaire(tmp_path / "town.xlsx").groups[0].shares == {"1": {1: 0.25, -1: 0.75}}
    assert "'scales' is not read" in probvaa.check_questionnaire(tmp_path / "town.xlsx").warnings[0]


def test_a_wahl_o_mat_has_no_left_or_right_until_experts_give_one(tmp_path):
    header = ["Partei: Kurzbezeichnung", "These: Nr.", "These: These", "Position: Position"]
    sides = {"Eichen": "stimme zu", "Die Ulmen": "neutral", "Tannen": "stimme nicht zu"}
    rows = [[party, 7, "Tee soll frei sein.", side] for party, side in sides.items()]
    write_table(path := tmp_path / "wahl.xlsx", header, rows)
    assert is_questionnaire(str(path))
    assert is_questionnaire("wahlomat-2021-deutschland")
    assert answers(path) == {"Eichen": {"7": 1}, "Die Ulmen": {"7": 0}, "Tannen": {"7": -1}}
    assert load_questionnaire(path).scales == ()
    scores = tmp_path / "wahl.parties.csv"
    scores.write_text("party,expert_score\neichen,2\nUlmen,5\nTannen,8\n")
    assert load_questionnaire(path).statements[0].weights == {"left_right": -1}
    with pytest.raises(probvaa.InputError, match="has your expert scores"):
        probvaa.expand(path, "openai:none", tmp_path / "wahl.csv", base_url="http://127.0.0.1:9")
    scores.write_text("party,expert_score\nBuchen,2\n")
    assert "'Buchen', but" in probvaa.check_questionnaire(path).errors[0]


def test_the_official_workbook_is_read_as_it_is(reference_data):
    found = load_questionnaire(reference_data / "surveys/wahlomat/bundestag_2025.xlsx", "de")
    assert [statement.id for statement in found.statements] == [str(n) for n in range(1, 39)]
    assert [len(party.answers) for party in found.parties] == [38] * 28
    assert (found.parties[0].answers["1"], found.parties[-1].answers["38"]) == (1, -1)
