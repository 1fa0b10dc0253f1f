import pytest
import xlsxwriter

import probvaa
from probvaa._util.table_files import write_table
from probvaa.questionnaire import load_questionnaire, parties
from probvaa.questionnaire.phrases import side_of

EXPECTED = [("Oaks", 2.5, {"s0": 1, "s1": -1}), ("Elms", None, {"s0": 0})]


@pytest.fixture
def load(write_csv, statement_rows, tmp_path):
    def with_parties(text):
        (tmp_path / "town.parties.csv").write_text(text)
        return load_questionnaire(write_csv(statement_rows, "town.csv"))

    return with_parties


def answers(questionnaire):
    return [(party.name, party.expert_score, party.answers) for party in questionnaire.parties]


@pytest.mark.parametrize(
    "text",
    [
        "party,statement,answer,expert_score\nOaks,s0,agree,2.5\noaks,S1,No,\nElms,s0,neutral,\n",
        "Answers\n\nParty;Expert score;S0;S1\nOaks;2,5;Strongly agree;Rather no\nElms;;Neither\n",
        "statement,Oaks,Elms\ns0,+2,0\ns1,-1,NA\nexpert_score,2.5,\n",
        "party,s0,s1,expert_score,note\nOaks,WAHR,FALSE,2.5,ok\nElms,neutral,,,\nTotal,1,0,2.5,\n",
        "party,s0,s1,expert_score\nOaks,1,-1,2.5\nElms,0,,\nTotals,1,-1,2.5\n",
        "statement,Oaks,Elms,Remarks\ns0,1.0,0.0,ok\ns1,-1.0,,\nexpert_score,2.5,,\n",
    ],
)
def test_the_three_layouts_give_the_same_parties(load, text):
    assert answers(load(text)) == EXPECTED


@pytest.mark.parametrize(
    ("side", "phrases"),
    [
        (1, "Tend to agree; Stimme voll und ganz zu; eher ja; Tout à fait d’accord; Sí"),  # noqa: RUF001
        (-1, "COMPLETELY_DISAGREE; Stimme eher nicht zu; Pas du tout d'accord; Muy en desacuerdo"),
        (0, "Neither agree nor disagree; teils/teils; Né d'accordo né in disaccordo"),
        (None, "maybe; strongly; not for; agree or disagree; 1"),
    ],
)
def test_answers_on_two_to_five_points_come_to_a_side(side, phrases):
    assert {side_of(phrase) for phrase in phrases.split(";")} == {side}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("party,s0\nOaks,maybe\n", "line 2: unknown answers.*'maybe'.*Use agree"),
        ("party,s0,s1\nOaks,5,-1\n", "line 2: unknown answers.*'5'"),
        ("party,s0,s1\nOaks,0,1\n", "none is negative"),
        ("party,s9\nOaks,yes\n", "town.csv has no statement 's9'"),
        ("party,s0\nOaks,yes\nOAKS,no\n", "line 3: .* an earlier row gives"),
        ("party,s0\n,yes\n", "the party's name"),
        ("party,s0,expert_score\nOaks,yes,55\n", "from 0 .left. to 10"),
        ("party,statement,reply\nOaks,s0,yes\n", "no column answer"),
        ("party,s0\n", "has no answers"),
    ],
)
def test_a_bad_party_table_is_refused_with_its_row(load, text, message):
    with pytest.raises(probvaa.InputError, match=message):
        load(text)


def test_too_many_parties_are_refused(load, monkeypatch):
    monkeypatch.setattr(parties, "MAX_PARTIES", 1)
    with pytest.raises(probvaa.InputError, match="limit of 1 parties"):
        load("party,s0\nOaks,yes\nElms,no\n")


def test_a_workbook_has_its_parties_on_a_sheet(statement_rows, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "town.xlsx") as book:
        for name, rows in {
            "Parties": [
                ["party", "expert_score", "s0", "s1"],
                ["Oaks", 2.5, 1, -1],
                ["Elms", "", 0],
            ],
            "Theses": [statement_rows[0], *(row.values() for row in statement_rows)],
        }.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    assert answers(load_questionnaire(tmp_path / "town.xlsx")) == EXPECTED
    (tmp_path / "town.parties.csv").write_text("party,s0\nOaks,yes\n")
    with pytest.raises(probvaa.InputError, match="Remove one"):
        load_questionnaire(tmp_path / "town.xlsx")
    # As `expand` leaves it, when town.xlsx becomes town.csv.
    (tmp_path / "town.parties.csv").write_text("party,expert_score,s0,s1\nOaks,2.5,1,-1\nElms,,0")
    assert answers(load_questionnaire(tmp_path / "town.xlsx")) == EXPECTED


@pytest.mark.parametrize(
    ("ours", "theirs"), [(".csv.gz", ".csv"), (".csv", ".tsv.gz"), (".txt",) * 2]
)
def test_party_answers_are_found_in_every_format(statement_rows, tmp_path, ours, theirs):
    rows = [(row | {"statement": f"0{n}"}).values() for n, row in enumerate(statement_rows)]
    write_table(tmp_path / f"town{ours}", list(statement_rows[0]), rows)
    write_table(tmp_path / f"town.parties{theirs}", ["party", "1.0"], [["Oaks", "yes"]])
    questionnaire = load_questionnaire(tmp_path / f"town{ours}")
    assert (questionnaire.name, answers(questionnaire)) == ("town", [("Oaks", None, {"01": 1})])


def test_three_rated_parties_give_left_right_weights_unless_a_column_does(load, statement_rows):
    text = "party,expert_score,s0,s1\nOaks,1,yes,no\nElms,5,neutral,no\nFirs,9,no,no\n"
    assert load(text).statements[0].weights["left_right"] == 1
    for row in statement_rows:
        del row["scale:left_right"]
    fitted = load(text)
    assert fitted.scales == ("left_right", "parks")
    assert [s.weights.get("left_right") for s in fitted.statements[:2]] == [-1, None]


def test_the_parties_sheet_is_never_taken_for_the_statements(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "town.xlsx") as book:
        answered, asked = book.add_worksheet("parties"), book.add_worksheet()
        answered.write_column(0, 0, ["statement", 1])
        answered.write_column(0, 1, ["Oaks", "yes"])
        asked.write_column(0, 0, ["statement", "Tax tea."])
    found = probvaa.check_questionnaire(tmp_path / "town.xlsx")
    assert (found.statements, found.parties, found.errors) == (1, 1, [])
