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
        "town.csv, line 3: missing negation, opposite",
        "town.csv, line 4: statement is 'S0'; use an id that no other row has (line 2 has",
        "town.csv, line 4: scale:left_right is 'right'",
        "town.csv, line 4: country_specific is '?'",
        "town.parties.csv, line 2: s0 is 'maybe'",
        "town.parties.csv, line 3: s1 is 'perhaps'",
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


def test_probvaas_repeated_wordings_only_warn(paper_files):
    found = probvaa.check_questionnaire("probvaa")
    assert (found.errors, len(found.warnings), found.complete) == ([], 3, 239)
