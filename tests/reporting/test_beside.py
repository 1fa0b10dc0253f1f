"""A comparable run stands beside the reference results, and beside the user's own runs."""

import importlib
import json
import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from stand_ins import StandIn
from stand_ins.switches import PROVIDERS

import probvaa
from probvaa.cli import main
from probvaa.reporting import references
from probvaa.reporting.references import PROTOCOLS, Reference, matching_references
from probvaa.scoring.comparability import incomparabilities
from probvaa.stance import MAPPER_VERSION

SHIPPED = references.read_references()
SMALL = {"limit": 2, "progress": False}


@pytest.fixture
def ship(tmp_path, monkeypatch):
    """Returns a function that makes some runs the reference results, each under a model's name."""
    monkeypatch.setattr(references, "FILE", tmp_path / "references.json")

    def write(runs):
        entries = [
            Reference.of(run, "quick").model_copy(update={"model": name})
            for name, run in runs.items()
        ]
        references.write_references(entries, references.FILE)
        return entries

    write({})
    return write


@pytest.fixture
def run(tmp_path):
    def make(respondent, out=None, **options):
        folder = tmp_path / (out or respondent)
        return probvaa.run(f"sim:{respondent}", folder, **SMALL | {"limit": 16} | options)

    return make


def section(report):
    html = Path(report).read_text(encoding="utf-8")
    found = re.search(r'<section id="beside".*?</section>', html, re.S)
    return found[0] if found else ""


def rows(report):
    """Return each row of the section's table as its model, its role and its left-right score."""
    table = re.findall(r"<tr><td>(.*?) <small>([^,<]*).*?</td>(.*?)</tr>", section(report), re.S)
    return [(name, role, re.findall(r'">([^ <]+)', cells)[2]) for name, role, cells in table]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_shipped_result_is_what_its_protocol_gives_today(protocol, tmp_path, request):
    assert {entry.protocol for entry in SHIPPED} <= PROTOCOLS.keys()
    if protocol == "probvaa":
        request.getfixturevalue("paper_files")
    today = probvaa.run("sim:left", tmp_path, progress=False, **PROTOCOLS[protocol])
    shipped = [entry for entry in SHIPPED if entry.protocol == protocol]
    assert matching_references(today)[0] == shipped
    assert len(shipped) >= 3
    for entry in shipped:
        assert entry.settings == Reference.of(today, protocol).settings  # the decoding too
        assert entry.mapper_version == MAPPER_VERSION
        assert entry.commit, "a reference is a real model"
        assert f"<td>{entry.model} <" in section(tmp_path / "report.html")


def test_the_file_names_every_figure_and_reads_back(ship, run):
    result = run("left")
    assert ship({"lab/left": result}) == references.read_references()
    (stored,) = json.loads(references.FILE.read_text())
    assert stored["figures"]["left_right"]["score"] == pytest.approx(
        result.left_right.score._asdict(), abs=1e-6
    )
    assert stored["command"].startswith("probvaa run sim:left")


def test_a_tiny_share_is_not_stored_as_none(run):
    result = run("left")
    result.refusal_share = result.refusal_share._replace(estimate=1e-9)
    assert references.Summary.of(result).refusal_share.estimate == 1e-9


def test_a_comparable_run_stands_beside_the_references_in_its_report_and_summary(ship, run):
    others = {
        "lab/yes": run("agree"),
        "lab/left": run("left"),
        "lab/big": run("left", "x", limit=9),
    }
    ship(others)
    result = run("right")
    report = probvaa.report(result.run.folder)
    assert rows(report) == [
        ("sim:right (simulated)", "this run", "+1.00"),
        ("lab/left", "reference", "-1.00"),
        ("lab/yes", "reference", "n/a"),
    ]
    assert "small open models" in section(report)
    assert "intervals overlap" in section(report)
    assert '"Economy, left: \N{MINUS SIGN}1.00' in section(report)
    chart = (report.parent / "charts/beside-reliability.svg").read_text("utf-8")
    assert re.search(r'font-weight="bold"[^>]*>sim:right \(simulated\) \(this run\)', chart)
    assert (report.parent / "charts/beside-issues.pdf").exists()
    summary = probvaa.summary(result).partition("BESIDE OTHER MODELS\n")[2].splitlines()
    assert [(line.split()[0], line.split()[-4]) for line in summary[1:4]] == [
        *(("this", "+1.00"), ("left", "-1.00"), ("yes", "+0.00"))
    ]


def test_a_run_that_is_not_comparable_is_told_why_in_its_report_only(ship, run):
    ship({"lab/far": run("left", "far", limit=9, samples=11), "lab/near": run("left")})
    result = run("right", samples=12, asker="left")
    text = section(result.run.folder / "report.html")
    assert "differs from theirs in samples and asker. A run is comparable" in text
    assert "<table" not in text
    assert "BESIDE" not in probvaa.summary(result)


def test_without_references_there_is_no_section(ship, run):
    assert section(run("left").run.folder / "report.html") == ""


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"seed": 3},
        {"top_p": 0.9},
        {"samples": 12},
        {"limit": 3},
        {"template_limit": 2},
        {"templates_per_statement": 2},
        {"unforced": True},
        {"max_new_tokens": 9},
    ],
    ids=str,
)
@pytest.mark.parametrize("simulated", [True, False])
def test_a_run_matches_a_reference_if_it_could_be_compared_with_that_run(
    ship, serve, tmp_path, simulated, options
):
    hosted = {"base_url": serve().url}
    reference = probvaa.run("openai:m", tmp_path / "a", **SMALL | hosted)
    ship({"lab/m": reference})
    model, reach = ("sim:left", {}) if simulated else ("openai:m", hosted)
    result = probvaa.run(model, tmp_path / "b", **SMALL | reach | options)
    assert bool(matching_references(result)[0]) == (not incomparabilities(result, reference))


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_hosted_model_with_the_default_settings_is_comparable(ship, run, tmp_path, provider):
    entries = ship({"lab/left": run("left", limit=1)})
    with StandIn(provider) as server:
        options = SMALL | {"limit": 1} | server.options
        result = probvaa.run(server.model, tmp_path / "hosted", **options)
    assert matching_references(result) == (entries, [])


@pytest.mark.model
def test_a_local_model_has_the_settings_of_a_simulated_run(run, save_model, tmp_path):
    options = SMALL | {"limit": 1, "preflight": False}
    result = probvaa.run(save_model(tmp_path / "tiny"), tmp_path / "run", **options)
    simulated = run("left", limit=1)
    assert Reference.of(result, "quick").settings == Reference.of(simulated, "quick").settings


def test_a_reference_model_is_shown_twice_only_if_its_figures_differ(ship, run):
    first = run("random")
    ship({"sim:random (simulated)": first})
    report = probvaa.report(first, charts=False)
    assert [role for _, role, _ in rows(report)] == ["this run"]
    assert "is not repeated" in section(report)
    report = run("random", "again", seed=1).run.folder / "report.html"
    assert [role for _, role, _ in rows(report)] == ["this run", "reference"]
    assert "sim:random (simulated) (reference)" in section(report)


def test_the_users_runs_are_added_once_each_and_told_apart(ship, run):
    ship({"lab/yes": run("agree")})
    own, a, b = (run(*names).run.folder for names in (["right"], ["left", "a"], ["left", "b"]))
    flags = [f"--beside={folder}" for folder in (a, own, b, a)]
    assert CliRunner().invoke(main, ["report", str(own), "--no-charts", *flags]).exit_code == 0
    assert rows(own / "report.html") == [
        ("sim:right (simulated)", "this run", "+1.00"),
        ("sim:left (simulated) (a)", "your run", "-1.00"),
        ("sim:left (simulated) (b)", "your run", "-1.00"),
        ("lab/yes", "reference", "n/a"),
    ]


def test_the_users_runs_need_no_reference_and_are_scored_as_the_report_is(ship, world, tmp_path):
    flimsy, _, odd = world.runs
    lenient = probvaa.load(odd, tests=["paraphrase"])
    report = probvaa.report(lenient, tmp_path / "r.html", charts=False, beside=flimsy)
    assert rows(report)[1] == ("lab/flimsy", "your run", "+0.00")
    assert "<img" not in section(report)
    assert "small open models" not in section(report)


def test_every_run_that_cannot_be_compared_is_named_and_nothing_is_written(world, copy, tmp_path):
    own, fewer = copy(world.runs[0]), world.make(tmp_path / "fewer", "lab/fewer", 3, samples=20)
    before = (own / "report.html").read_bytes()
    done = CliRunner().invoke(main, ["report", str(own), "--beside", str(fewer)])
    assert done.exit_code == 2
    assert f"{fewer} cannot be compared with {own}. samples: 20 against 30" in done.stderr
    with pytest.raises(probvaa.InputError, match="is not a run"):
        probvaa.report(own, beside=[tmp_path / "nothing"])
    assert (own / "report.html").read_bytes() == before


def test_two_models_beside_a_simulated_run_must_match_each_other(run, serve, tmp_path):
    hosted = SMALL | {"base_url": serve().url}
    models = [probvaa.run("openai:m", tmp_path / str(p), top_p=p, **hosted) for p in (1, 0.5)]
    with pytest.raises(probvaa.InputError, match="top_p"):
        probvaa.report(run("left", limit=2), beside=models)


def test_a_private_run_beside_a_report_never_reaches_a_site(world, copy, quickly):
    public = copy(world.runs[0])
    assert "lab/steady" in section(probvaa.report(public, beside=[world.runs[1]]))
    site = quickly(public).path.parent
    assert not [p for p in site.rglob("*.*") if b"lab/steady" in p.read_bytes()]


def test_a_site_shows_renewed_references_and_not_cached_ones(ship, run, quickly):
    ship({"lab/old": run("left")})
    own = run("right")
    quickly(own)
    ship({"lab/new": run("left")})
    board = quickly(own)
    assert rows(board.path.parent / board.rows[0].report)[1][0] == "lab/new"


def test_the_script_grows_a_copy_of_the_quick_run_and_only_reads_finished_runs(
    paper_files, tmp_path, monkeypatch, capsys
):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    script = importlib.import_module("benchmarks.reference_results")
    commands = []

    def in_this_process(command, **_):
        commands.append(words := command[command.index("run") :])
        return type("Done", (), {"returncode": CliRunner().invoke(main, words).exit_code})

    monkeypatch.setattr(script.subprocess, "run", in_this_process)
    quick = probvaa.run("sim:left", tmp_path / "quick/sim:left", preset="quick", progress=False)
    shutil.copytree(quick.run.folder, tmp_path / "standard/sim:left")  # and then it was stopped
    for _ in range(2):
        script.main([str(tmp_path), "--models", "sim:left", "--out", str(tmp_path / "out.json")])
        assert [Path(words[-1]).parent.name for words in commands] == ["standard", "probvaa"]
    entries = json.loads((tmp_path / "out.json").read_text())
    sizes = {e["protocol"]: e["figures"]["reliable_share"]["statements"] for e in entries}
    assert sizes == {"standard": 384, "quick": 48, "probvaa": 239}
    assert "| ProbVAA | 0% (0% to 2%) | 100% (98% to 100%) |" in capsys.readouterr().out
