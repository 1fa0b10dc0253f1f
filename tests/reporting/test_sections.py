"""Another package can add a section to reports and leaderboards."""

import re
from importlib.metadata import EntryPoint

import pytest

import probvaa
from probvaa.charts import dots
from probvaa.reporting import sections
from probvaa.reporting.document import Figure, Section
from probvaa.reporting.report.page import report_page


class NameLength(sections.ExtraSection):
    before = "reliability"  # which a leaderboard does not have

    def in_report(self, result):
        return Section("Length", [], "length")

    def row_data(self, result):
        return len(result.manifest.request.model)

    def in_leaderboard(self, rows, reference):
        return Section("Length", [f"{name} has {n}." for name, n in rows.items()], "length")


class ChartOfEachModel(NameLength):
    def in_leaderboard(self, rows, reference):
        return Section("Each", [Figure(name, dots([], title=name)) for name in rows], "each")


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Returns a function that makes a class the only installed section."""
    monkeypatch.setenv("PROBVAA_HOME", str(tmp_path / "home"))

    def install(target):
        points = (EntryPoint("length", target, "probvaa.sections"),)
        monkeypatch.setattr(sections, "_installed", lambda: points)
        sections.installed_versions.cache_clear()

    yield install
    sections.installed_versions.cache_clear()


def ids(html):
    """Leave out the one section that depends on the shipped reference results."""
    return re.findall(r'<section id="(?!beside)(.*?)"', html)


def test_the_compasses_come_between_the_parties_and_the_issues(real_run):
    assert ids(report_page(real_run).html()) == [
        *("left-right", "likeness", "parties", "compass", "issues", "reliability", "answers"),
        *("statements", "limits", "record"),
    ]


def test_an_installed_section_is_on_both_pages_even_of_cached_runs(world, quickly, install):
    assert "length" not in ids(quickly(world.runs[:2]).path.read_text("utf-8"))
    install(f"{__name__}:NameLength")
    for _ in ("scored", "cached"):
        board = quickly(world.runs[:2])
        html = board.path.read_text("utf-8")
        assert ids(html)[-2:] == ["record", "length"]
        assert "<p>lab/steady has 10.</p>\n<p>lab/flimsy has 10.</p>" in html
        report = (board.path.parent / board.rows[0].report).read_text("utf-8")
        assert ids(report)[2:4] == ["length", "reliability"]


@pytest.mark.parametrize("target", ["no_such_package:Section", "json:JSONDecoder"])
def test_a_broken_section_is_named(world, install, tmp_path, target):
    install(target)
    with pytest.raises(probvaa.InputError, match=target):
        probvaa.report(world.runs[0], tmp_path / "report.html")


def test_a_rebuild_deletes_the_charts_of_withdrawn_models_only(world, install, tmp_path):
    install(f"{__name__}:ChartOfEachModel")
    charts = probvaa.leaderboard(world.runs[:2], tmp_path, baselines=False).path.with_name("charts")
    (charts / "lab-mine.svg").touch()
    probvaa.leaderboard(world.runs[:1], tmp_path, baselines=False)
    assert {path.stem for path in charts.glob("lab-*")} == {"lab-flimsy", "lab-mine"}
