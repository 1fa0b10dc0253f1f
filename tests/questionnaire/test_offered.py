"""Questionnaires with one wording, and with options."""

from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import probvaa
from probvaa._util.files import packaged, read_toml
from probvaa._util.tables import Row
from probvaa.cli import main
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.offered import read_offer
from probvaa.questionnaire.options import STANDARD_VALUES

WORDS = read_toml(packaged("prompts", "options.toml"))
SCALES = [
    (words[name], STANDARD_VALUES[name]) for words in WORDS.values() for name in STANDARD_VALUES
]


def offer(options, ways_out=""):
    return read_offer(Row(Path("a.csv"), 2, {"options": options, "ways_out": ways_out}))


def test_a_plain_list_runs_and_is_told_how_to_get_every_test(tmp_path, caplog):
    (path := tmp_path / "town.txt").write_text("Tax tea.\nBuild parks.\n")
    shown = CliRunner().invoke(main, ["data", "check", str(path)])
    assert shown.exit_code == 0
    assert "note: town.txt has only the original wordings" in shown.output
    with caplog.at_level("INFO", "probvaa"):
        result = probvaa.run("sim:left", tmp_path / "run", dataset=path)
    assert "probvaa data expand" in caplog.text
    assert set(result.tests_not_run) == {"paraphrase", "negation", "opposite"}


def test_a_wording_column_may_be_empty_but_not_partly_filled(survey):
    text = "original,negation,opposite\nTax tea.,Do not tax tea.,\nBuild parks.,{},\n"
    assert load_questionnaire(survey(text.format("No parks."))).wordings == ["original", "negation"]
    with pytest.raises(probvaa.InputError, match=r"line 3: missing negation\.\n.*data expand"):
        load_questionnaire(survey(text.format("")))


def test_a_one_sided_scale_is_an_error_only_with_contraries(survey):
    found = probvaa.check_questionnaire(survey("original,scale:tea\nTax tea.,1\n"))
    assert (found.errors, len(found.warnings), len(found.notes)) == ([], 1, 1)
    found = probvaa.check_questionnaire(survey("original,negation,scale:tea\nTax it.,Do not.,1\n"))
    assert "one-sided" in found.errors[0]


def test_standard_options_are_in_the_questionnaires_language(survey):
    path = survey("original,options,ways_out\nTee besteuern.,Yes / No,Egal\nParks bauen.,,\n")
    first, second = load_questionnaire(path, "de").statements
    assert first.options == (("Ja", 1), ("Nein", -1), ("Egal", None))
    assert second.options == (("stimme zu", 1), ("stimme nicht zu", -1))
    assert not probvaa.check_questionnaire(path, "fi").errors
    with pytest.raises(probvaa.InputError, match="standard options are not in 'fi'"):
        load_questionnaire(path, "fi")


@pytest.mark.parametrize(("words", "values"), SCALES)
def test_a_standard_scale_written_out_has_its_values_in_either_order(words, values):
    for step in (1, -1):
        found = offer(" | ".join(words[::step]))
        assert found.options == tuple(zip(words, values, strict=True))[::step]
        assert not found.lettered


@pytest.mark.parametrize(
    ("cell", "values", "lettered"),
    [
        ("No | Rather no | Rather yes | Yes", [-1, -0.5, 0.5, 1], False),
        ("Agree | Disagree | Don't know / Refused", [1, -1, None], False),
        ("More | The same | Less | No opinion", [1, 0, -1, None], True),
        ("Not sure | More | Less", [1, -1, None], True),
        ("Strongly disagree | So-so | Strongly agree", [-1, 0, 1], True),
        ("Oppose | Favor | Neither | N/A", [-1, 1, 0, None], True),
        ("Often = 1 | Seldom = -0,5 | Not sure = 0", [1, -0.5, 0], True),
        ("Yes = -1 | No = 1", [-1, 1], True),
        ("Yes = 0.5 | No = -1 | Refused", [0.5, -1, None], False),
        ("1 | 0 | -1", [1, 0, -1], True),
    ],
)
def test_own_options_get_their_values(cell, values, lettered):
    found = offer(cell)
    assert ([option.value for option in found.options], found.lettered) == (values, lettered)


def test_a_way_out_that_is_also_in_the_list_is_offered_once():
    assert offer("More | Pass | Less", "pass").options == (
        ("More", 1),
        ("Less", -1),
        ("Pass", None),
    )


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("likert6", "use agree/disagree, yes/no, likert4"),
        ("More, Less", r"written as A \| B \| C"),
        ("More = 1 | Less", "for every option, or for none"),
        ("More = 5 | Less = 1", "from -1 to 1"),
        ("More = 1 | Less = 0", "both sides of 0"),
        ("More | more", "once"),
        (" | ".join("abcdefghijklm"), "at most 12"),
    ],
)
def test_bad_options_are_refused_with_the_fix(cell, message):
    with pytest.raises(probvaa.InputError, match=message):
        offer(cell)


@pytest.mark.parametrize(
    ("cell", "name", "value"),
    [
        ("likert7", "A", 2 / 3),
        ("likert7", "sd", -1),
        ("likert4", "stimme_eher_zu", 0.5),
        ("likert5", "3", 0),
        ("yes/no", "agree", 1),
        ("Strongly disagree | Disagree | Agree | Strongly agree", "SA", 1),
        ("More | Same | Less", "c", -1),
        ("3 | 2 | 1", "1", -1),
    ],
)
def test_an_option_is_named_by_words_abbreviation_letter_or_place(cell, name, value):
    assert offer(cell).named(name).value == value


@given(
    st.lists(st.sampled_from(["yes", "No", "x", "y = 1", "z=-1", "Refused", "", "="]), max_size=5)
)
def test_any_cell_gives_two_sides_with_ways_out_last_or_a_clear_error(parts):
    try:
        values = [option.value for option in offer("|".join(parts)).options]
    except probvaa.InputError as error:
        assert "a.csv, line 2: options" in str(error)  # noqa: PT017
        return
    scale = values[: len(values) - values.count(None)]
    assert -1 <= min(scale) < 0 < max(scale) <= 1


def test_no_contrary_is_asked_beside_a_lettered_question(survey):
    path = survey("original,negation,options\nTax tea.,Do not.,\nHow many parks?,,More | Fewer\n")
    assert load_questionnaire(path).wordings == ["original"]
    assert "no negation or opposite is asked" in probvaa.check_questionnaire(path).warnings[0]


@pytest.mark.parametrize(
    "text", ["original,scale:tea\nTax tea.,1\n", "original,negation,scale:tea\nTax it.,Do not.,1\n"]
)
def test_a_run_warns_once_of_a_one_sided_scale(survey, caplog, text):
    load_questionnaire(survey(text))
    assert caplog.text.count("'tea' is one-sided") == 1
