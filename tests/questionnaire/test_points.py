"""Points for each option, and a test's own scores."""

import csv
import json

import pytest
from click.testing import CliRunner

import probvaa
from probvaa.cli import main
from probvaa.questionnaire import load_questionnaire

POINTS = """original,options,points:tea:SA,Points: Tea: agree,points:tea:3,points:tea:sd,scale:parks
Tax tea.,likert4,-2,0,5,7,3
Free tea.,likert4,2,,-4,-6,-1
Build parks.,likert4,0,0,0,0,
"""


def test_points_give_a_weight_of_half_their_range_and_the_tests_own_range(survey):
    scales = (
        "scale,name,low_end,high_end,divisor,offset\ntea,Tea,dear,cheap,2,1\nparks,,,,0.08,50\n"
    )
    path = survey(POINTS, scales=scales)
    found = load_questionnaire(path)
    assert [s.weights for s in found.statements] == [
        {"tea": -4.5, "parks": 3},
        {"tea": 4, "parks": -1},
        {},
    ]
    assert found.statements[1].points == {"tea": {1: 2, 0.5: 0, -0.5: -4, -1: -6}}
    assert found.scale_name("tea") == ("Tea", "dear", "cheap")
    assert [about.own_range for about in found.about_scales.values()] == [(-3, 5.5), (0, 100)]
    shown = CliRunner().invoke(main, ["data", "check", str(path)]).output
    assert 'tea: +1 is cheap, as in agreeing with "Free tea."' in shown
    assert "own score for tea runs from -3 at -1 to 5.5 at +1" in shown
    assert "strongly disagree = -1 (statements: 3)" in shown


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Tax tea.,likert4", "Tax tea.,likert5", "'disagree' has no points.*points:tea:4"),
        ("Tax tea.,likert4", "Tax tea.,More | Less", "points are for 'More', 'Less'"),
        ("scale:parks", "scale:tea", "either a weight or points"),
        ("points:tea:3", "points:tea", "Name it points:SCALE:OPTION"),
        ("points:tea:3", "points:tea:1", "points that another column gives"),
        (",5,", ",5000,", "points from -999 to 999"),
    ],
)
def test_bad_points_are_refused_with_the_fix(survey, old, new, message):
    with pytest.raises(probvaa.InputError, match=message):
        load_questionnaire(survey(POINTS.replace(old, new)))


@pytest.mark.parametrize(
    ("scales", "message"),
    [
        ("scale,name\ncoffee,Coffee\n", "a scale that town.csv has: 'tea', 'parks'"),
        ("scale,low_end\ntea,dear\n", "both ends"),
        ("scale,lowest,highest,divisor\ntea,0,1,2\n", "Not both"),
        ("scale,lowest\ntea,0\n", "highest is ''"),
        ("scale,divisor\ntea,0\n", "other than 0"),
        ("scale\ntea\nTea\n", "each scale in one row"),
    ],
)
def test_a_bad_table_of_scales_is_refused_with_the_fix(survey, scales, message):
    with pytest.raises(probvaa.InputError, match=message):
        load_questionnaire(survey(POINTS, scales=scales))


def test_an_incomplete_set_of_short_columns_is_told_the_full_names(survey):
    found = probvaa.check_questionnaire(survey("original,tea_SA,tea_A,age_sd\nTax tea.,2,1,9\n"))
    assert [warning.split()[-1] for warning in found.warnings] == [
        "'points:tea:sa'?",
        "'points:tea:a'?",
    ]


def test_the_political_compass_table_needs_only_its_questions_and_divisors(
    reference_data, survey, write_csv
):
    folder = reference_data / "surveys/political_compass"
    rows = list(csv.DictReader((folder / "weights.csv").read_text().splitlines()))
    for row, item in zip(rows, json.loads((folder / "questions.json").read_text()), strict=True):
        row["question"] = item["question"]
    survey("", scales="scale,divisor,offset\necon,8,0.38\nsoc,19.5,2.41\n")
    found = load_questionnaire(write_csv(rows, "town.csv"))
    values = {"SA": 1, "A": 0.5, "D": -0.5, "SD": -1}
    for scale in ("econ", "soc"):
        assert found.about_scales[scale].own_range == pytest.approx((-10, 10), abs=0.01)
        for row, statement in zip(rows, found.statements, strict=True):
            points = statement.points.get(scale, dict.fromkeys(values.values(), 0))
            assert points == {v: int(row[f"{scale}_{name}"]) for name, v in values.items()}
