import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import probvaa
from probvaa._util.cells import marks_in, parse_number
from probvaa._util.table_files import open_table, read_table
from probvaa.questionnaire import load_questionnaire


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *(("1,5", 1.5), ("0,125", 0.125), ("1234,567", 1234.567), ("1,2345", 1.2345)),
        *(("1,234.5", 1234.5), ("1.234,5", 1234.5), ("-1,000,000", -1e6), ("1.000.000", 1e6)),
        *(("1 000", 1000), ("1\xa0000,5", 1000.5), ("1'000", 1000), (" 1e+05 ", 1e5)),
    ],
)
def test_a_number_with_one_reading_needs_no_column(text, value):
    assert parse_number(text, {}) == value


@pytest.mark.parametrize("text", ["1,000", "1,00,0", "1,234,5", "1 2", "1_000", "inf", ""])
def test_what_is_unclear_or_no_number_is_nan(text):
    assert math.isnan(parse_number(text))


@pytest.mark.parametrize(
    ("column", "whole", "value"),
    [
        (["1,000", "0,5"], False, 1),
        (["1,000", "0.5"], False, 1000),
        (["1.000", "0,5"], False, 1000),
        (["1.000", "2,500.5"], False, 1),
        (["1,000", "2,000,000", "n/a"], False, 1000),
        (["1,000", "30"], True, 1000),
        (["1.000", "30"], True, 1000),
        (["1,000", "30"], False, math.nan),
        (["1,000", "30,000"], True, math.nan),
        (["1,000", "0,5", "0.5"], False, math.nan),
    ],
)
def test_the_column_decides_where_it_can(column, whole, value):
    assert parse_number(column[0], marks_in(column, whole)) == pytest.approx(value, nan_ok=True)


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=4),
    st.integers(0, 4),
    st.sampled_from([(",", "."), (".", ","), (" ", ","), ("", ","), ("", ".")]),
)
def test_a_column_in_any_style_is_read_right_or_not_at_all(digits, places, style):
    values = [n / 10**places for n in digits]
    respell = str.maketrans(dict(zip(",.", style, strict=True)))
    column = [f"{value:,.{places}f}".translate(respell) for value in values]
    read = [parse_number(text, marks_in(column)) for text in column]
    assert all(math.isnan(x) or x == value for x, value in zip(read, values, strict=True))


@pytest.mark.parametrize(
    ("text", "fixes"),
    [("1,000", "1000 .* 1"), ("10.500", "10500 .* 10.5"), ("1,234", "1234 .* 1,2340")],
)
def test_an_unclear_number_is_refused_with_its_line_and_both_fixes(tmp_path, text, fixes):
    (tmp_path / "t.csv").write_text(f"name;size\na;{text}\n")
    [row] = read_table(tmp_path / "t.csv", ["size"])
    with pytest.raises(probvaa.InputError, match=f"line 2: size is '{text}'; use {fixes}\\.$"):
        row.number("size", blank=0)


@pytest.mark.parametrize(("separator", "value"), [(",", 1.234), (";", math.nan)])
def test_commas_between_cells_show_a_decimal_point(tmp_path, separator, value):
    (tmp_path / "t.csv").write_text(f"name{separator}size\n")
    marks = open_table(tmp_path / "t.csv", ["size"]).marks
    assert parse_number("1.234", marks) == pytest.approx(value, nan_ok=True)


def test_a_weight_or_an_expert_score_cannot_be_thousands(write_csv, statement_rows):
    statement_rows[0]["scale:parks"] = "-1,000"
    write_csv([{"party": "Oaks", "expert_score": "2,500", "s0": "-1,000"}], "town.parties.csv")
    questionnaire = load_questionnaire(write_csv(statement_rows, "town.csv"))
    [party] = questionnaire.parties
    assert questionnaire.statements[0].weights["parks"] == -1
    assert (party.expert_score, party.answers) == (2.5, {"s0": -1})


def test_an_imported_count_of_a_thousand_is_a_thousand(write_csv, answer_rows, tmp_path):
    rows = answer_rows(lambda *_: {"Agree": "1,000", "Disagree": "30"})
    result = probvaa.import_answers(write_csv(rows), tmp_path / "run", dataset="builtin")
    assert result.manifest.request.samples == 1030
