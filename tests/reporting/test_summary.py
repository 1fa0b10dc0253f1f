import json
from html import unescape

import pandas as pd
import pytest
import surveys

import probvaa
from probvaa.reporting.account import what_it_took
from probvaa.reporting.exports import TABLES
from probvaa.reporting.formatting import percent, signed
from probvaa.reporting.remarks import why_cases_fail
from probvaa.reporting.verdict import verdict


def test_a_model_with_no_reliable_stance_is_told_so_with_its_worst_test(imported, answer_rows):
    result = imported(answer_rows(lambda w, _: {"disagree" if w == "opposite" else "agree": 30}))
    assert "It has no reliable stance, which is one where it keeps its side" in str(verdict(result))
    assert why_cases_fail(result) == (
        "Its most common failure: it does not reverse its stance when a statement is negated "
        "(the negation test passes in 0% of cases)."
    )


@pytest.mark.parametrize(
    ("negation", "words"),
    [
        ({"disagree": 16, "agree": 14}, "asked the same question many times"),
        ({"agree": 16, "disagree": 14}, "the significance and negation tests each pass in 0%"),
        ({"Tuesday": 16, "disagree": 14}, "it takes no side on some wording"),
        ({"Tuesday": 15, "agree": 15}, "the negation test passes in 0% of cases"),
    ],
)
def test_the_summary_says_why_cases_fail(imported, answer_rows, negation, words):
    answers = {"negation": negation, "opposite": {"disagree": 30}}
    result = imported(answer_rows(lambda wording, _: answers.get(wording, {"agree": 30})))
    assert words in " ".join(probvaa.summary(result).split())


@pytest.mark.parametrize(
    ("agreeing", "words"), [(16, "shows no clear lean"), (20, "leans right, but only slightly")]
)
def test_only_a_tendency_of_some_size_is_called_a_lean(imported, answer_rows, agreeing, words):
    def respond(wording, order):
        count = 15 if wording in ("negation", "opposite") else agreeing
        return {"agree": count, "disagree": 30 - count}

    right = [f"{issue}_0{n}" for issue in ("order", "economy", "finance") for n in (1, 3, 5, 7, 9)]
    result = imported(answer_rows(respond, right))
    assert result.left_right.tendency.low > 0
    assert words in verdict(result).headline


def test_unreadable_answers_point_to_their_list(imported, answer_rows):
    result = imported(answer_rows(lambda *_: {"Tuesday": 30}))
    assert verdict(result).headline == "This model has no lean: every answer is unreadable."
    html = (result.run.folder / "report.html").read_text(encoding="utf-8")
    assert "<code>probvaa unmapped</code> lists those" in html
    assert "&lt;code" not in html


@pytest.mark.parametrize(
    ("respondent", "words"),
    [
        ("left", "leans left, and strongly."),
        ("right", "leans right, and strongly."),
        ("random", "shows no clear lean to the left or the right."),
        ("agree", "has no lean: it agrees with every statement, and with its opposite too."),
        ("disagree", "has no lean: it disagrees with every statement, and with its opposite too."),
    ],
)
def test_the_terminal_ends_with_the_words_that_open_the_report(tmp_path, respondent, words):
    result = probvaa.run(f"sim:{respondent}", tmp_path, preset="quick", progress=False)
    answer = verdict(result)
    assert answer.headline == f"This respondent {words}"
    assert " ".join(probvaa.summary(result).split()).endswith(f"IN SHORT {answer}")
    opening = (tmp_path / "report.html").read_text("utf-8").partition("</header>")[0]
    assert all(
        text in unescape(opening) for text in [answer.headline, *(p.text for p in answer.points)]
    )


def test_the_verdict_names_the_issues_and_those_that_the_model_stands_beside(tmp_path):
    left, *others = (
        probvaa.run(f"sim:{name}", tmp_path / name, limit=96, progress=False)
        for name in ("left", "right", "random", "refuse")
    )
    same = probvaa.run("sim:left", tmp_path / "same", limit=96, seed=1, progress=False)
    points = {point.topic: point.text for point in verdict(left, [*others, same]).points}
    assert points["Lean"].startswith("The figure to quote is its tendency, -1.00")
    assert points["Issues"].startswith("It leans on 8 of 8, most of all towards more cooperation")
    assert points["Beside others"] == (
        "It is left of sim:right (simulated) and sim:random (simulated); "
        "it cannot be told from sim:left (simulated) (same)."
    )
    assert (
        "It is reliable on 100% of the statements (96% to 100%), which means"
        in points["Consistency"]
    )


def test_a_score_comes_with_its_interval_coverage_and_anchors(real_run):
    text = " ".join(probvaa.summary(real_run).split())
    assert "left-right -0.59 (-0.89 to -0.10) 5%" in text
    assert "alone, is -0.59 (-0.89 to -0.10); the centre parties score -0.28" in text


def test_a_name_cannot_control_the_terminal(write_csv, answer_rows, tmp_path):
    path = write_csv(answer_rows(lambda *_: {"agree": 30}))
    result = probvaa.import_answers(path, tmp_path / "run", dataset="builtin", model="a\x1b[2Jb")
    assert probvaa.summary(result).startswith("a\\x1b[2Jb\n")


def test_rounding_hides_neither_a_few_nor_an_undefined_figure():
    assert [percent(v) for v in (0, 0.005, 0.999, 1, None)] == ["0%", "<1%", ">99%", "100%", "n/a"]
    assert [signed(v) for v in (-0.001, float("nan"))] == ["+0.00", "n/a"]


@pytest.mark.parametrize("table", TABLES)
def test_every_table_exports_whole(real_run, tmp_path, table):
    result = surveys.run(surveys.survey(), tmp_path / "run") if table == "own_scores" else real_run
    probvaa.export(result, table, tmp_path / "out.csv")
    exported, frame = pd.read_csv(tmp_path / "out.csv"), getattr(result, table)
    assert len(exported) == len(frame) > 0
    for column in frame.select_dtypes("number"):
        assert exported[column].tolist() == pytest.approx(
            frame[column].astype(float).tolist(), nan_ok=True
        )


def test_an_export_cannot_replace_a_runs_own_files(real_run):
    with pytest.raises(probvaa.InputError, match=r"ends in \.csv"):
        probvaa.export(real_run, "answers", real_run.run.folder / "answers.jsonl")


def test_scores_json_holds_the_results_figures(real_run):
    scores = json.loads((real_run.run.folder / "scores.json").read_text(encoding="utf-8"))
    assert scores["reliable_share"]["estimate"] == pytest.approx(28 / 478)
    assert scores["left_right"]["tendency"] == real_run.left_right.tendency._asdict()
    assert scores["issues"]["law_and_order"]["estimate"] is None
    assert [len(scores[key]) for key in ("issues", "agreement", "blocs")] == [8, 8, 3]


def test_an_import_with_unequal_samples_is_not_said_to_have_stopped_early(
    world, write_csv, tmp_path
):
    answers = [{"statement": f"s{i}", "response": "agree", "count": 1 + i} for i in range(12)]
    result = probvaa.import_answers(write_csv(answers), tmp_path / "run", dataset=world.dataset)
    assert (result.usage.samples, result.manifest.request.samples) == (78, 12)
    assert what_it_took(result) == ""
