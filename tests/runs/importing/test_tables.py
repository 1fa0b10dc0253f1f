import pandas as pd
import pytest

import probvaa
from probvaa._util.table_files import write_table

HOSTILE = ["=1+1", "''=1", "-", " agree ", "a\r\nb", '"', "", "NA", "null", "<b>é|", "@x\t", "007"]


@pytest.fixture
def rows(answer_rows):
    return answer_rows(lambda *_: {"Agree.": 25, "No idea": 5})


def test_a_real_run_gives_exactly_the_expected_tests(real_run, reference_data):
    path = reference_data / "probvaa/real_run/expected_tests.csv"
    expected = pd.read_csv(path, dtype={"template": str}).filter(regex="^(?!authors)")
    key = ["statement", "template"]
    found = real_run.tests[expected.columns].set_index(key).sort_index()
    pd.testing.assert_frame_equal(found, expected.set_index(key).sort_index())
    assert real_run.left_right.score.estimate == pytest.approx(-0.5945, abs=5e-5)


def test_exported_answers_import_unchanged(imported, answer_rows, tmp_path):
    first = imported(answer_rows(lambda *_: dict.fromkeys(HOSTILE, 2)))
    probvaa.export(first, "answers", tmp_path / "export.csv")
    second = probvaa.import_answers(tmp_path / "export.csv", tmp_path / "copy", dataset="builtin")
    assert first.answers["response"].tolist()[: len(HOSTILE)] == ["=1+1", "'=1", *HOSTILE[2:]]
    assert second.answers.drop(columns="read_by").equals(first.answers.drop(columns="read_by"))


def test_without_counts_a_row_is_one_sample(imported, rows):
    singles = [
        {k: v for k, v in r.items() if k != "count"} for r in rows for _ in range(r["count"])
    ]
    assert imported(singles).answers["count"].tolist() == [25, 5] * 7


def test_a_given_stance_outranks_the_mapper_and_a_blank_one_does_not(imported, rows):
    rows = [row | {"stance": "Negative" if row["count"] == 5 else ""} for row in rows]
    answers = imported(rows).answers[:2]
    assert answers["stance"].tolist() == ["positive", "negative"]
    assert answers["read_by"].tolist() == ["rules", "import"]


def test_prompts_that_no_test_reads_are_left_out_aloud(imported, rows, caplog):
    extra = rows[0] | {"wording": "negation", "label_order": "negative_first"}
    assert len(imported([*rows, extra]).prompts) == 7
    assert "Leaving out 1 prompts" in caplog.text


def test_importing_twice_doubles_nothing_and_other_answers_are_refused(imported, rows):
    assert imported(rows).answers.equals(imported(rows).answers)
    with pytest.raises(probvaa.InputError, match="holds a different run"):
        imported(rows[::-1])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda rows: rows[2:], "lacks answers to the original wording"),
        (lambda rows: rows[:2] + [r | {"statement": "foreign_02"} for r in rows], "--keep shared"),
        (lambda rows: [rows[0] | {"statement": "de_1"}], "line 2: statement .*--dataset"),
        (lambda rows: [rows[0] | {"template": "20"}], "line 2: template .*--templates"),
        (lambda rows: [rows[0] | {"wording": "reverse"}], "one of original"),
        (lambda rows: [rows[0] | {"count": 1.5}], "a whole number"),
        (lambda rows: [rows[0] | {"count": ""}], "a whole number"),
        (lambda rows: [rows[0] | {"stance": "maybe"}], "one of positive"),
    ],
)
def test_a_bad_table_is_explained_and_leaves_no_run(imported, rows, tmp_path, edit, message):
    with pytest.raises(probvaa.InputError, match=message):
        imported(edit(rows))
    assert not (tmp_path / "run").exists()


def test_given_stances_need_no_template_set(imported, rows):
    result = imported([row | {"template": "Theirs", "stance": "negative"} for row in rows])
    assert result.tests[["template", "stance"]].to_numpy().tolist() == [["Theirs", -1]]
    assert "impersonal" not in probvaa.summary(result)


def test_rows_may_stand_in_any_order(imported, rows):
    assert imported(rows[::2] + rows[1::2]).answers["count"].tolist() == [25, 5] * 7


def test_a_runs_own_answers_need_its_dataset(whole, write_csv, statement_rows, tmp_path):
    with pytest.raises(probvaa.InputError, match="Give the run's own --dataset"):
        probvaa.import_answers(
            whole.folder / "answers.jsonl", tmp_path / "new", dataset=write_csv(statement_rows)
        )


@pytest.mark.parametrize("suffix", [".xlsx", ".jsonl", ".tsv"])
def test_any_format_of_table_imports_like_csv(answer_rows, imported, tmp_path, suffix):
    rows = answer_rows(lambda wording, order: {"=agree": 7, "I disagree.": 3})
    write_table(path := tmp_path / f"answers{suffix}", list(rows[0]), ([*r.values()] for r in rows))
    result = probvaa.import_answers(path, tmp_path / "other", dataset="builtin")
    assert result.answers.equals(imported(rows).answers)


@pytest.mark.parametrize(
    ("column", "cell"), [("statement_id", "s0"), ("question", '"Policy 0, as original."')]
)
def test_a_custom_id_names_the_prompt_beside_another_column(take, said, column, cell):
    answers = {"original": "yes", "original:negative_first": "yes", "negation": "no"}
    rows = "".join(f"{cell},s0:{prompt},{answer}\n" for prompt, answer in answers.items())
    result = take(f"{column},custom_id,response\n{rows}")
    assert sorted(said(result, "wording label_order response count")) == [
        ("negation", "positive_first", "no", 1),
        ("original", "negative_first", "yes", 1),
        ("original", "positive_first", "yes", 1),
    ]


def test_an_endless_name_of_a_model_is_refused(take):
    with pytest.raises(probvaa.InputError, match="name of over 1,000 characters"):
        take(f"model,statement,response\n{'m' * 1001},s0,yes")
