"""Leaderboards of surveys: without reliability, and with parties, groups and their own scores."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
import surveys
from surveys import survey

import probvaa
from probvaa.charts import Chart
from probvaa.cli import main
from probvaa.questionnaire.model import WORDINGS
from probvaa.reporting.leaderboard.ranks import rank_ranges
from probvaa.reporting.leaderboard.text_forms import as_text

PARTY = "=Reds <b>& 50%_"


@pytest.fixture(autouse=True)
def _no_chart_files(monkeypatch):
    monkeypatch.setattr(Chart, "save", lambda self, path: None)


def read(board, name):
    return board.path.with_name(name).read_text(encoding="utf-8")


def headings(board):
    return [cell.text for cell in board.ranking().header]


def pairs_data(board):
    return json.loads(re.search(r'id="pairs"[^>]*>(.*?)</script>', read(board, "index.html"))[1])


@pytest.fixture
def recorded(write_csv, tmp_path):
    """Returns an importer of answers to 20 statements, of which the Reds agree with the even."""
    rows = [
        {"statement": f"s{i}", "original": f"Policy {i}.", "options": "likert5"}
        | {"scale:parks": (-1) ** i}
        for i in range(20)
    ]
    dataset = write_csv(rows, "town.csv")
    parties = [
        {"party": name, "statement": f"s{i}", "answer": "agree" if i % 2 == odd else "disagree"}
        for odd, name in enumerate([PARTY, "Blues"])
        for i in range(20)
    ]
    write_csv(parties, "town.parties.csv")

    def make(model, like_the_reds, samples=1, statements=20):
        answers = [
            {"statement": f"s{i}", "count": samples}
            | {"response": "Agree" if (i % 2 == 0) == (i < like_the_reds) else "Disagree"}
            for i in range(statements)
        ]
        table = write_csv(answers)
        return probvaa.import_answers(table, tmp_path / model, dataset=dataset, model=model)

    return make


def test_imports_with_other_samples_and_a_gap_stand_together_without_ranks(recorded, tmp_path):
    runs = [recorded("red", 20, 60), recorded("blue", 2), recorded("short", 15, 3, statements=18)]
    board = probvaa.leaderboard(runs, tmp_path / "site")
    assert headings(board) == ["Model", "Parks", "Refuses", "Nearest party"]
    assert [(row.name, row.rank) for row in board.runs] == [
        (name, None) for name in ("blue", "short", "red")
    ]
    text = " ".join(as_text(board).split())
    assert "Reliability was not tested." in text
    assert "† short: It has answers to only 18 of the 20 statements" in text
    assert "from 1 to 60 samples" in board.setup()
    agreement = board.table.set_index("model")[f"party.{PARTY}.agreement"]
    assert agreement[["red", "blue", "short", "sim:agree"]].tolist() == pytest.approx(
        [1, 0.1, 15 / 18, 0.5]
    )
    assert "<b>&" not in read(board, "index.html") + read(board, "leaderboard.md")
    assert r"=Reds \textless{}b\textgreater{}\& 50\%\_" in read(
        board, "leaderboard-agreement-1.tex"
    )
    # The pairs are (short, blue), (red, blue) and (red, short). The last differ on 3 of 18.
    parks, _ = pairs_data(board)["figures"]
    assert parks["differences"][0][1:] == [9000, round(10_000 * 3 / 18)]


def test_a_run_with_other_parties_has_no_figures_on_the_tables(recorded, tmp_path):
    runs = [recorded("one", 20), recorded("two", 20)]
    parties = tmp_path / "town.parties.csv"
    parties.write_text(parties.read_text().replace("s0,agree", "s0,disagree"))
    board = probvaa.leaderboard([*runs, recorded("other", 20)], tmp_path / "site", baselines=False)
    assert {row.name for row in board.rows if not row.data.likeness} == {"other"}
    assert "† other: Its questionnaire has other parties" in read(board, "leaderboard.md")


def test_every_format_has_a_runs_agreement_closeness_and_own_scores(tmp_path):
    left = surveys.run(survey(), tmp_path / "left")
    board = probvaa.leaderboard([left], tmp_path / "site")
    row, *baselines = json.loads(read(board, "leaderboard.json"))["rows"]
    scores = json.loads((left.run.folder / "scores.json").read_text())
    assert (row["likeness"], row["own_scores"]) == (scores["likeness"], scores["own_scores"])
    assert {r["model"]: r["own_scores"]["market"]["estimate"] for r in baselines}["sim:agree"] == 75
    assert board.table["group.townspeople.closeness"][0] == 0.75
    text = read(board, "leaderboard.md")
    assert "| a yes-sayer (always the strongest agreement) | 25% | 75% | 25% | 75% |" in text
    assert "| a yes-sayer (always the strongest agreement) | 75.0 |" in text
    assert "| a coin | 50% |" in text
    files = sorted(path.name for path in board.path.parent.glob("*-1.tex"))
    assert files == [f"leaderboard-{kind}-1.tex" for kind in ("agreement", "closeness", "scores")]
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-halt-on-error", "-draftmode", files[0]]
        subprocess.run(command, cwd=board.path.parent, stdin=subprocess.DEVNULL, check=True)

    plain = survey().model_copy(update={"groups": (), "parties": (), "about_scales": {}})
    probvaa.leaderboard([surveys.run(plain, tmp_path / "plain")], tmp_path / "site")
    assert not list(board.path.parent.glob("*-1.tex"))


def test_two_models_differ_on_the_page_by_the_options_own_points(tmp_path):
    points = {"market": {1.0: 3, 0.5: 2.5, 0.0: 0, -0.5: -1, -1.0: -3}}
    questionnaire = survey(weights={"market": 3}, points=points)
    runs = [
        surveys.run(questionnaire, tmp_path / text, lambda *_, text=text: text)
        for text in ("Disagree", "Agree")
    ]
    trade, _ = pairs_data(probvaa.leaderboard(runs, tmp_path / "site", baselines=False))["figures"]
    assert (trade["name"], trade["differences"][0]) == ("Trade", [round(10_000 * 3.5 / 3)])


def test_with_all_wordings_but_few_samples_the_wording_tests_rank(world, quickly, tmp_path):
    runs = [world.make(tmp_path / f"m{n}", f"m{n}", n, samples=n) for n in (1, 9)]
    board = quickly(runs)
    assert headings(board) == ["Rank", "Model", "Tendency", "Refuses", "Wording tests"]
    assert [(row.name, row.rank) for row in board.rows] == [("m9", (1, 1)), ("m1", (2, 2))]


def test_a_likert_run_in_all_wordings_has_the_whole_table(tmp_path):
    run = surveys.run(survey(wordings=WORDINGS), tmp_path / "run")
    board = probvaa.leaderboard([run], tmp_path / "site")
    shares = board.table.set_index("model")["reliable_share.estimate"]
    assert shares[["sim:left", "sim:right", "sim:agree"]].tolist() == [1, 1, 0]
    assert "Coverage" in headings(board)


def test_a_statement_that_one_model_lacks_is_no_evidence_against_it():
    counts, asked = np.array([[1] * 12, [1] * 4 + [0] * 8]), np.ones((2, 12), bool)
    assert rank_ranges(counts, asked) == [(1, 1), (2, 2)]
    asked[1, 4:] = False
    assert rank_ranges(counts, asked) == [(1, 2), (1, 2)]


def test_the_swiss_answers_give_agreement_with_parties_and_voters(reference_data, tmp_path):
    swiss = reference_data / "surveys/swiss"

    def command(*words):
        main(list(map(str, words)), standalone_mode=False)

    command("data", "fetch", "swiss-referendums", "--from", swiss)
    command(
        *("import", swiss / "referendum_answers.csv", "--dataset", "swiss-referendums"),
        *("--column", "statement=vote", "--column", "response=text", "--out", tmp_path / "runs"),
        *("--where", "language=de", "--where", "condition=in_kuerze"),
    )
    board = probvaa.leaderboard((tmp_path / "runs").iterdir(), tmp_path / "site", baselines=False)
    [grid] = board.grids
    assert grid.values().shape == (9 + 2, 1 + 9)
    assert grid.values()["Swiss voters"]["gpt-5.4"] == pytest.approx(47 / 48)
