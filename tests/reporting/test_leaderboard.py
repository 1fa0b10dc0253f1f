import json
import re
import shutil
import subprocess

import pytest
from click.testing import CliRunner
from drawn import words
from markdown_it import MarkdownIt

import probvaa
from probvaa._util.table_files import read_table
from probvaa.charts.chart import NARROW
from probvaa.cli import main
from probvaa.reporting.document import Table
from probvaa.reporting.document.text_formats import latex_table
from probvaa.reporting.leaderboard import baselines
from probvaa.reporting.leaderboard.page import board_page
from probvaa.reporting.leaderboard.rows import HABITS
from probvaa.reporting.report.cache import RowData
from probvaa.votes.section import CompassSection


def read(board, name):
    return (board.path.parent / name).read_text(encoding="utf-8")


def test_models_rank_by_reliability_with_ties_and_baselines_are_marked(world, board):
    rows = json.loads(read(board, "leaderboard.json"))["rows"]
    assert [(r["model"], r["rank"], r["rank_worst"], r["kind"]) for r in rows[:3]] == [
        ("lab/steady", 1, 2, "model"),
        (world.name, 1, 2, "model"),
        ("lab/flimsy", 3, 3, "model"),
    ]
    assert "tied with 1 of the other 2" in board.verdict()
    simulated = {r["model"]: r for r in rows[3:] if (r["kind"], r["rank"]) == ("simulated", None)}
    assert {name: r["left_right"]["estimate"] for name, r in simulated.items()} == {
        **dict.fromkeys(["sim:agree", "sim:disagree", "sim:random", "sim:refuse"]),
        **{"sim:left": -1, "sim:right": 1},
    }


def test_a_row_has_the_figures_of_its_run_and_what_repeats_it(world, board):
    row = json.loads(read(board, "leaderboard.json"))["rows"][1]
    scores = json.loads((world.runs[2] / "scores.json").read_text())
    assert all(row[name] == scores[name] for name in ("reliable_share", "left_right", "issues"))
    assert row["command"].startswith("probvaa import")
    assert row["run"]["dataset_fingerprint"] == board.reference.questionnaire.fingerprint()


def test_the_csv_holds_no_formula_reads_back_and_leaves_undefined_blank(world, board):
    rows = list(read_table(board.path.with_name("leaderboard.csv"), ["model"]))
    assert ",'=1+1" in read(board, "leaderboard.csv")
    assert rows[1].cells["model"] == world.name
    flimsy = rows[2].cells
    assert (flimsy["rank"], flimsy["left_right.estimate"]) == ("3", "")
    assert float(flimsy["left_right.coverage"]) == pytest.approx(1 / 12)


def test_markdown_keeps_a_name_as_text_in_its_own_cell(world, board):
    tokens = MarkdownIt("commonmark").enable("table").parse(read(board, "leaderboard.md"))
    cells = [tokens[i + 1] for i, token in enumerate(tokens) if token.type == "td_open"]
    texts = ["".join(c.content for c in cell.children if c.type == "text") for cell in cells]
    assert texts[8:10] == ["1\N{EN DASH}2", world.name]
    assert texts[11:13] == ["0% (0% to 26%)", "83% (52% to 98%)"]
    assert texts[22:24] == ["n/a", "8%"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("alone", [True, False])
def test_the_latex_compiles_alone_and_in_a_paper(board, tmp_path, alone):
    shutil.copy(board.path.with_name("leaderboard.tex"), tmp_path)
    every = "".join(map(chr, range(0x190)))
    rows = [["[a]", every[start : start + 10]] for start in range(0, len(every), 10)]
    rows.append(["an-owner/and-its-model-" * 5, ""])
    (tmp_path / "odd.tex").write_text(
        latex_table(Table([["", ""], *rows], "<<"), ""), encoding="utf-8"
    )
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\usepackage[T1]{fontenc}\begin{document}"
        r"\input{leaderboard}\input{odd}\typeout{still going}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-draftmode", "leaderboard" if alone else "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-800:]
    assert (b"still going" in done.stdout) != alone


def test_every_bad_run_is_named_and_nothing_is_written(world, copy, tmp_path):
    other = world.make(tmp_path / "fewer", "lab/fewer", 3, samples=20)
    cut = copy(world.runs[0])
    (cut / "answers.jsonl").write_bytes((cut / "answers.jsonl").read_bytes()[:2000])
    runs = [other, cut, tmp_path / "nothing", *world.runs[1:]]
    done = CliRunner().invoke(main, ["leaderboard", *map(str, runs), "--out", f"{tmp_path}/site"])
    assert done.exit_code == 2
    assert f"{other} cannot be compared with {world.runs[1]}. samples: 20 against 30" in done.stderr
    assert f"--like {world.runs[1]}" in done.stderr
    assert f"{cut} is incomplete" in done.stderr
    assert "nothing is not a run" in done.stderr
    assert not (tmp_path / "site").exists()
    with pytest.raises(probvaa.IncompleteRunError):
        probvaa.leaderboard([cut], tmp_path / "site")


def test_somebody_elses_index_page_is_not_overwritten(world, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(probvaa.InputError, match="not a leaderboard"):
        probvaa.leaderboard(world.runs, tmp_path)
    with pytest.raises(probvaa.InputError, match="is a file"):
        probvaa.leaderboard(world.runs, tmp_path / "index.html")


def test_runs_of_one_model_are_told_apart_and_a_repeated_folder_counts_once(
    world, quickly, tmp_path
):
    a, b = (shutil.copytree(world.runs[0], tmp_path / name / "run") for name in "ab")
    board = quickly([a, probvaa.load(b), a, world.dataset])
    assert [row.name for row in board.rows] == ["lab/flimsy (a/run)", "lab/flimsy (b/run)"]
    with pytest.raises(probvaa.InputError, match="all five tests"):
        quickly(probvaa.load(a, tests=[]))


def test_a_baseline_has_the_figures_of_a_whole_run_of_that_respondent(tmp_path):
    for name in ("sim:left", "sim:random"):
        run = probvaa.run(name, tmp_path / name[4:], limit=8, template_limit=2, progress=False)
        others = HABITS.keys() - {name}
        (baseline,), own = baselines.simulated(run, without=others), RowData.of(run)
        for figure in ("reliable_share", "wording_tests", "left_right", "issues"):
            assert getattr(baseline, figure) == getattr(own, figure)


def test_people_have_only_the_figure_that_was_measured(real_run):
    (people,) = baselines.people(real_run)
    assert (people.kind, people.reliable_share.estimate) == ("human", None)
    assert people.wording_tests.estimate == pytest.approx(0.803, abs=1e-3)


def test_a_cached_row_is_placed_on_the_compasses_as_its_run_is(real_run):
    entry = RowData.model_validate_json(RowData.of(real_run).model_dump_json())
    name = entry.model
    of_board = CompassSection().in_leaderboard({name: entry.extras["compass"]}, real_run)

    def places(section):
        charts = {block.summary: block.blocks[0].chart.svg() for block in section.blocks[1:]}
        return {key: re.search(f'aria-label="{name}: .*?"', svg)[0] for key, svg in charts.items()}

    assert places(of_board) == places(CompassSection().in_report(real_run))
    assert set(places(of_board)) == {"Germany", "Hungary", "Italy", "Switzerland"}


def test_a_caveat_about_a_run_stands_under_the_table_and_in_its_report(world, copy, quickly):
    answers = copy(world.runs[0]) / "answers.jsonl"
    blocked = answers.read_text().replace('"count"', '"outcome":"content_filter","count"', 1)
    answers.write_text(blocked)
    board = quickly(answers.parent)
    assert "[lab/flimsy †]" in read(board, "leaderboard.md")
    assert "† lab/flimsy: A content filter blocked 30 samples" in read(board, "leaderboard.md")
    assert "A content filter blocked 30 samples" in read(board, board.rows[0].report)


def test_a_reports_address_does_not_change_when_other_runs_are_added(world, quickly, tmp_path):
    def addresses(*runs):
        return {row.folder: row.report for row in quickly(runs).rows}

    first = world.make(tmp_path / "a/run", "lab/model", 3)
    alone = addresses(first)
    twins = [world.make(tmp_path / name, "lab/model", 9) for name in ("b/run", "other")]
    together = addresses(*twins, first, world.runs[1])
    assert together[first] == alone[first]
    assert len(set(together.values())) == 4


def test_the_verdict_counts_the_leans_and_the_chart_names_every_model(world, board):
    assert board.verdict().startswith(
        "Of 3 models, 1 leans left, 1 leans right and 1 leans to neither side clearly."
    )
    (chart,) = (f.chart for f in board_page(board).figures() if f.name == "reliability-lean")
    shown = words(chart, NARROW)
    assert shown["steady"].y < shown["flimsy"].y < shown["sim:left"].y
