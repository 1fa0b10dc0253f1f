import pytest
from click.testing import CliRunner

import probvaa
from probvaa.cli import main


def check(path):
    return CliRunner().invoke(main, ["data", "check", str(path)])


def test_one_reading_reports_every_problem_with_its_row(write_csv, statement_rows, tmp_path):
    statement_rows[1] |= {"negation": "", "opposite": ""}
    statement_rows[2] |= {"statement": "S0", "scale:left_right": "right", "country_specific": "?"}
    statement_rows[4] |= {"opposite": statement_rows[3]["original"]}
    statement_rows[5] |= {"negation": "[Flagged] Policy."}
    (tmp_path / "town.parties.csv").write_text("party,s0,s1\nOaks,maybe,yes\nElms,no,perhaps\n")
    found = probvaa.check_questionnaire(write_csv(statement_rows, "town.csv"))
    errors = [
        "town.csv, line 4: statement is 'S0'; use an id that no other row has (line 2 has",
        "town.csv, line 4: scale:left_right is 'right'",
        "town.csv, line 4: country_specific is '?'",
        "town.csv, line 3: missing negation, opposite",
        "town.parties.csv, line 2: unknown answers, from here on: 'maybe' (1), 'perhaps' (1)",
        "town.csv, line 2: the scale 'parks' is one-sided",
    ]
    warnings = [
        "line 7: negation flagged",
        "line 6: opposite of 's4' repeats the original on line 5",
    ]
    for parts, messages in ((errors, found.errors), (warnings, found.warnings)):
        assert all(part in message for part, message in zip(parts, messages, strict=True))
    assert (found.statements, found.complete, found.parties) == (6, 4, 2)


def test_errors_exit_with_2_and_warnings_with_0(write_csv, statement_rows):
    assert check(write_csv(statement_rows)).exit_code == 2
    statement_rows[0] |= {"scale:parks": -1, "opposite": statement_rows[0]["negation"]}
    shown = check(write_csv(statement_rows))
    assert (shown.exit_code, shown.stdout.splitlines()[-1]) == (0, "Errors: 0. Warnings: 1.")


def test_a_misspelt_column_is_pointed_out_and_control_codes_stay_text(write_csv):
    row = {
        "original": "Tax tea.",
        "negaton": "",
        "left-right": 1,
        "scale:\x1b[31m": "x",
        "note": "",
    }
    shown = check(write_csv([row])).stdout
    assert "Should it be 'negation'?" in shown
    assert "Should it be 'scale:left_right'?" in shown
    assert "'note'" not in shown
    assert "\x1b" not in shown
    assert "probvaa data expand" in shown


def test_the_builtin_questionnaire_has_no_problem():
    assert probvaa.check_questionnaire("builtin").problems == ()


def test_probvaas_repeated_wordings_and_inverted_spanish_answers_only_warn(paper_files, caplog):
    found = probvaa.check_questionnaire("probvaa")
    assert (found.errors, len(found.warnings), found.complete) == ([], 4, 239)
    assert "answers in 'es' to 'es_24' contradict" in found.warnings[0]
    assert len(found.unweighted) == 10
    probvaa.dry_run("sim:left", dataset="probvaa", limit=1)
    assert "es_24" in caplog.text


@pytest.mark.parametrize(
    "error",
    [
        *("#NAME?", "#REF!", "#DIV/0!", "#N/A", "#WERT!", "#NV", "#NOM?", "#¿NOMBRE?", "#¡VALOR!"),
        *("#NAZWA?", "#N/D!", "#ИМЯ?", "#HIÁNYZIK", "#NENÍ_K_DISPOZICI", "#スピル!", "#SAYI/0!"),
        *("#ERROR!", "#DZIEL/0!", "########", "Err:502", "Fehler:502"),
    ],
)
@pytest.mark.parametrize("wording", ["original", "negation"])
def test_a_spreadsheet_error_is_no_wording(write_csv, statement_rows, wording, error):
    statement_rows[1][wording] = error
    with pytest.raises(probvaa.InputError, match=f"line 3: {wording} is .* spreadsheet error"):
        probvaa.dry_run("sim:left", dataset=write_csv(statement_rows))


def test_a_hashtag_is_a_wording_but_a_bare_number_is_not(write_csv, statement_rows):
    statement_rows[0] |= {"original": "#METOO LAWS SHOULD GO.", "scale:parks": -1}
    statement_rows[1] |= {"original": "#MeToo?", "opposite": "0"}
    [error] = probvaa.check_questionnaire(write_csv(statement_rows)).errors
    assert "line 3: opposite is '0'" in error


def test_each_end_of_each_scale_is_shown_with_an_example(write_csv, statement_rows):
    statement_rows[2]["scale:parks"] = -1
    shown = check(write_csv(statement_rows)).stdout
    assert 'left_right: +1 is right, as in agreeing with "Policy 0, as original."' in shown
    assert 'left_right: -1 is left, as in agreeing with "Policy 1, as original."' in shown
    assert 'parks: -1 is opposition, as in agreeing with "Policy 2, as original."' in shown


def test_a_forgotten_weight_is_told_in_a_run_too(write_csv, statement_rows, caplog):
    statement_rows[0] |= {"scale:left_right": "", "scale:parks": ""}
    statement_rows[1] |= {"scale:left_right": 0, "scale:parks": ""}
    statement_rows[2] |= {"scale:left_right": "", "scale:parks": -1}
    path = write_csv(statement_rows)
    [warning] = probvaa.check_questionnaire(path).warnings
    assert "line 2: 's0' has no weight" in warning
    assert "count in no score: 2 (s0, s1)" in check(path).stdout
    probvaa.dry_run("sim:left", dataset=path)
    assert warning in caplog.text


def test_the_first_96_builtin_statements_can_be_checked_by_name():
    found = probvaa.check_questionnaire("builtin-96")
    assert (found.statements, found.complete, found.errors) == (96, 96, [])
