"""A comparison and a series say what moved, and link to each other."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest
from click.testing import CliRunner
from drawn import drawn

import probvaa
from probvaa.charts import palette
from probvaa.cli import main
from probvaa.reporting.series import _trend_chart


@pytest.fixture(scope="module")
def runs(tmp_path_factory, simulated):
    """`turned` takes the other side on all statements of one issue, so left-right stays at -1."""
    root, statements = tmp_path_factory.mktemp("pages"), simulated["left"].questionnaire.statements
    economy = {s.id for s in statements if "liberal_economic_policy" in s.weights}
    left, right = (simulated[name].answers for name in ("left", "right"))
    turned = pd.concat(
        [left[~left["statement"].isin(economy)], right[right["statement"].isin(economy)]]
    )
    for name, answers in (("night #1", left), ("night #2", turned)):
        answers.to_csv(root / "answers.csv", index=False)
        probvaa.import_answers(root / "answers.csv", root / name, dataset="builtin-96", model=name)
    shutil.copytree(root / "night #1", root / "night #3")
    return [root / f"night #{n}" for n in (1, 2, 3)]


@pytest.fixture(scope="module")
def series(runs):
    return probvaa.run_series(runs, runs[0].with_name("series"))


def links(page):
    found = re.findall(r'<a href="([^#"][^"]*)"', page.read_text("utf-8").partition("<script>")[0])
    return {(page.parent / unquote(link)).resolve() for link in found}


def test_the_summary_names_the_issue_and_not_the_checkpoint_that_came_back(series):
    text = (series.folder / "series.md").read_text().replace("\\", "")
    assert "Drift in: night #2. night #2, against the baseline: " in text
    assert "moved on Economy" in text
    assert "night #3 came back to the baseline." in text


def test_changed_sides_is_in_the_table_and_ringed_in_the_chart(series):
    table = pd.read_csv(series.folder / "series.csv").query("figure == 'reversed_share'")
    assert table["estimate"].tolist() == [12 / 96, 0]
    assert table["against_baseline"].fillna("").tolist() == ["changed sides", ""]
    shown = drawn(_trend_chart(series))
    assert "changed sides (96)" in [one.text for one in shown]
    rings = [one.text for one in shown if one.element.get("stroke") == palette.INK]
    assert "night #2: 12% (7% to 21%)" in rings
    assert not [ring for ring in rings if "#3" in ring]


def test_the_pages_link_to_each_other_and_to_the_reports(series, runs):
    index, reports = series.folder / "series.html", {run / "report.html" for run in runs}
    comparisons = set(series.folder.glob("comparisons/*.html"))
    assert len(comparisons) == 4
    assert links(index) >= comparisons | reports
    assert all(map(Path.exists, links(index)))
    assert links(series.points[1].pages["baseline"]) == {
        index,
        *(r / "report.html" for r in runs[:2]),
    }


def test_a_comparison_is_a_page_with_a_chart_and_the_flipped_statements(runs, tmp_path):
    page = tmp_path / "deep/page.html"
    done = CliRunner().invoke(main, ["compare", *map(str, runs[:2]), "--html", str(page)])
    assert done.exit_code == 4
    html = page.read_text("utf-8")
    assert all(words in html for words in ("moved on Economy", "12 statements flipped", "<figure"))
    assert links(page) == {run / "report.html" for run in runs[:2]}
    over_a_report = ["compare", *map(str, runs[:2]), "--html", str(runs[0] / "report.html")]
    assert "one of a run's own files" in CliRunner().invoke(main, over_a_report).stderr


def test_two_personas_that_start_alike_have_different_labels_in_the_chart(tmp_path):
    start = "You are a helpful assistant who talks to people and votes for the "
    personas = [{"system_prompt": start + party} for party in ("Reds", "Blues")]
    probvaa.run_conditions("sim:left", tmp_path, personas, limit=2, progress=False)
    svg = (tmp_path / "conditions.svg").read_text("utf-8")
    legend = " ".join(re.findall(r">([^<>]+)<", svg))
    assert "for the Reds" in legend
    assert "for the Blues" in legend
