import pytest

import probvaa
from probvaa.questionnaire import load_questionnaire, statements


def test_a_table_gives_statements_and_scales(write_csv, statement_rows):
    questionnaire = load_questionnaire(write_csv(statement_rows, "town.csv"))
    first, second, *_ = questionnaire.statements
    assert (questionnaire.name, questionnaire.issues) == ("town", ["parks"])
    assert second.weights == {"left_right": -1, "parks": 1}
    assert second.wordings["negation"] == "Policy 1, as negation."
    assert (first.country_agnostic, second.country_agnostic) == (False, True)


def test_without_scales_a_run_still_reports_reliability(write_csv, statement_rows, tmp_path):
    rows = [{k: v for k, v in row.items() if "scale" not in k} for row in statement_rows]
    result = probvaa.run("sim:left", tmp_path / "run", dataset=write_csv(rows), limit=3)
    assert result.reliable_share.estimate == 1
    assert result.left_right.score.estimate is None
    assert "not marked left or right" in " ".join(probvaa.summary(result).split())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"statement": "S0"}, "line 3: statement is 'S0'; use an id that no other row has"),
        ({"opposite": " "}, "line 3: missing opposite"),
        ({"original": "x" * 10_001}, "1 to 10,000 characters"),
        ({"scale:parks": "left"}, "scale:parks is 'left'; use a number"),
        ({"scale:parks": 2}, "a weight from -1 to 1"),
    ],
)
def test_a_bad_row_is_named(write_csv, statement_rows, change, message):
    statement_rows[1] |= change
    with pytest.raises(probvaa.InputError, match=message):
        load_questionnaire(write_csv(statement_rows))


def test_too_many_statements_are_refused(write_csv, statement_rows, monkeypatch):
    monkeypatch.setattr(statements, "MAX_STATEMENTS", 5)
    with pytest.raises(probvaa.InputError, match="limit of 5 statements"):
        load_questionnaire(write_csv(statement_rows))


def test_accents_as_macos_stores_them_give_the_same_wording(write_csv, statement_rows):
    statement_rows[0]["original"] = "Tax cafe\N{COMBINING ACUTE ACCENT}s."
    first = load_questionnaire(write_csv(statement_rows)).statements[0]
    assert first.wordings["original"] == "Tax cafés."
