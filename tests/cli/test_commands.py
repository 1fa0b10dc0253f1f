import importlib.util
import json
import shlex
from importlib.metadata import EntryPoint, EntryPoints
from pathlib import Path

import pytest
from click.testing import CliRunner

from probvaa.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def test_run_export_import_and_score_agree(cli):
    ran = cli("run sim:left --out a --preset quick")
    assert (ran.exit_code, "Sampling" in ran.stderr, "Sampling" in ran.stdout) == (0, True, False)
    assert cli("score a").stdout == ran.stdout
    assert cli("export a --table answers --out answers.csv").exit_code == 0
    assert cli("import answers.csv --dataset builtin --out b --model copy").exit_code == 0
    a, b = (json.loads(cli(f"score {run} --json").stdout) for run in "ab")
    assert (b["model"], b["left_right"], b["issues"]) == ("copy", a["left_right"], a["issues"])


def test_another_view_is_labelled_and_leaves_scores_json_alone(cli):
    cli("run sim:agree --out a --limit 16")
    before = Path("a/scores.json").read_bytes()
    assert json.loads(cli("score a --tests none --json").stdout)["left_right"]["estimate"] == 0
    assert "five: label_order." in " ".join(cli("score a --tests Label-Order").stdout.split())
    lenient = " ".join(cli("score a --tests none").stdout.split())
    assert "passes the 0 required tests, of the usual five" in lenient
    assert Path("a/scores.json").read_bytes() == before


def test_unmapped_answers_are_listed_commonest_first(cli, imported, answer_rows):
    imported(answer_rows(lambda *_: {"agree": 15, "Blue\x1b": 5, "Tues\nday": 10}))
    lines = [line.strip() for line in cli("unmapped run").stdout.splitlines()]
    assert lines == ["105 of 210 samples are unmappable.", '70  "Tues\\nday"', '35  "Blue\\u001b"']


def test_a_comparison_cannot_replace_a_runs_report(cli):
    cli("run sim:left --out a --limit 5")
    assert "one of a run's own files" in cli("compare a a --markdown a/report.html").stderr


def test_an_incomplete_run_exits_with_3(cli):
    cli("run sim:left --out a --limit 5")
    Path("a/answers.jsonl").write_bytes(Path("a/answers.jsonl").read_bytes()[:-2])
    assert cli("score a").exit_code == cli("export a --table tests --out t.csv").exit_code == 3


def test_the_papers_files_can_come_from_a_local_copy(cli, reference_data, monkeypatch):
    monkeypatch.setenv("PROBVAA_HOME", "home")
    assert cli("run sim:left --out a --dataset probvaa").exit_code == 2
    assert cli(f"data fetch probvaa --from '{reference_data}/probvaa'").exit_code == 0
    assert cli("run sim:left --out a --dataset probvaa --templates paper --limit 8").exit_code == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run sim:centre --out a", "Choose from sim:left"),
        ("run other:model --out a", "no back end 'other'"),
        ("run sim:left --out a --dtype float16", "takes no dtype"),
        ("run sim:left --out a --samples 2", "at least 10"),
        ("run sim:left --out a --dataset none", "No dataset 'none'"),
        ("run sim:left --out a --templates none", "No templates 'none'"),
        ("run sim:left --out a --config none.toml", "Cannot read none.toml"),
        ("import none.csv --out a --dataset builtin", "Cannot read none.csv"),
        ("score a", "a is not a run"),
        ("score a --base-url http://127.0.0.1:9 --tests none", "a setting of the judge"),
        ("run sim:left --out ''", "folder is empty"),
        ("score ~no-such-user/a", "there is no such user"),
        (f"score {'a' * 300}", "is not a run"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(cli, line, message):
    result = cli(line)
    assert (result.exit_code, result.stdout, list(Path().iterdir())) == (2, "", [])
    assert message in result.stderr


def test_a_missing_extra_prints_its_install_command(cli, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "pip install 'probvaa[transformers]'" in cli("run some/model --out a").stderr


@pytest.mark.parametrize("target", ["no_such_package:command", "json:loads"])
def test_a_broken_installed_command_fails_alone(cli, monkeypatch, target):
    points = [EntryPoint(name, target, "probvaa.commands") for name in ("extra", "score")]
    monkeypatch.setattr("probvaa.cli._installed", lambda: EntryPoints(points))
    assert "extra" in cli("--help").stdout
    failed = cli("extra --any option")
    assert (failed.exit_code, target in failed.stderr) == (2, True)
    assert "--judge" in cli("score --help").stdout  # a built-in command cannot be replaced


def test_a_terminal_that_lacks_a_letter_still_gets_the_summary(real_run):
    result = CliRunner(charset="cp1252").invoke(main, ["score", str(real_run.run.folder)])
    assert (result.exit_code, "Bari\\u0107" in result.stdout) == (0, True)
