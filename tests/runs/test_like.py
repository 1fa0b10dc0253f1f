"""`like`, and the commands that go on with the work of 0.3.0."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import probvaa
from probvaa.cli import main
from probvaa.reporting.account import command_to_repeat
from probvaa.runs.defaults import resolve_settings
from probvaa.scoring.comparability import incomparabilities

HERE = Path(__file__).parent
# What `--preset quick` meant in 0.3.0.
OLD_QUICK = {"dataset": "builtin-96", "limit": 48, "template_limit": 1, "top_p": 0.85}


def as_of_0_3_0(folder):
    """Take from a run's manifest what that release did not write."""
    manifest = json.loads((path := folder / "manifest.json").read_text())
    del manifest["rotation"], manifest["request"]["templates_per_statement"]
    path.write_text(json.dumps(manifest | {"format_version": 3}))


def cut(folder):
    (folder / "answers.jsonl").write_bytes((folder / "answers.jsonl").read_bytes()[:-900])


@pytest.fixture
def old(tmp_path):
    probvaa.run("sim:random", tmp_path / "old", **OLD_QUICK)
    as_of_0_3_0(tmp_path / "old")
    return probvaa.load(tmp_path / "old")


@pytest.mark.parametrize("options", [{}, {"preset": "quick"}, {"dataset": "builtin", "limit": 48}])
def test_like_continues_a_real_baseline_of_0_3_0(reference_data, tmp_path, options):
    baseline = reference_data / "runs/granite-3.3-2b-instruct"
    result = probvaa.run("sim:right", tmp_path, like=baseline, **options)
    assert result.manifest.request.decoding == probvaa.load(baseline).manifest.request.decoding
    assert probvaa.compare(baseline, result).findings["left_right"].drift == "moved right"


def test_a_comparison_with_an_old_baseline_says_how_to_go_on(old, tmp_path):
    new = probvaa.run("sim:left", tmp_path / "new", preset="quick")
    with pytest.raises(probvaa.InputError, match=f"--like {old.run.folder}"):
        probvaa.compare(old, new)


def test_like_needs_neither_the_runs_files_of_statements_nor_of_templates(tmp_path):
    town = shutil.copytree(HERE / "town", tmp_path / "town")
    shutil.copy(HERE.parents[1] / "prompts/builtin.toml", town / "mine.toml")
    options = {"dataset": town / "town.csv", "templates": town / "mine.toml", "samples": 12}
    options |= {"templates_per_statement": 2, "asker": "left", "unforced": True, "seed": 4}
    first = probvaa.run("sim:random", tmp_path / "first", **options)
    shutil.rmtree(town)
    second = probvaa.run("sim:random", tmp_path / "second", like=tmp_path / "first")
    assert (second.run.replies, second.questionnaire) == (first.run.replies, first.questionnaire)
    assert second.manifest.request == first.manifest.request
    fewer = probvaa.run("sim:random", tmp_path / "fewer", like=tmp_path / "first", limit=2)
    assert len(fewer.run.replies) == 2 * 2 * 7
    assert {r["prompt"] for r in fewer.run.replies} < {r["prompt"] for r in first.run.replies}


def test_an_option_outranks_like(old):
    settings = resolve_settings({"like": old.run.folder, "seed": 3, "thinking": True})
    assert (settings.seed, settings.top_p, settings.limit) == (3, 0.85, 48)
    assert settings.max_new_tokens == resolve_settings({"thinking": True}).max_new_tokens
    assert probvaa.dry_run("sim:left", like=old.run.folder, limit=60).prompts == 60 * 7
    assert "no opinion" in probvaa.dry_run("sim:left", like=old.run.folder, unforced=True).example


def test_like_takes_the_top_p_that_a_server_really_used(serve, ask, tmp_path):
    first = ask(serve(rejects=["top_p"]), "first", top_p=0.85)
    assert incomparabilities(first, ask(serve(), "second", like=tmp_path / "first")) == []


@pytest.mark.parametrize(
    ("like", "options", "message"),
    [
        (HERE / "town", {}, "is not a run"),
        (HERE / "nowhere", {}, "is not a run"),
        ("", {}, "is empty"),
        (HERE / "format_2_imported", {}, "were imported"),
        (HERE / "format_2", {"preset": "standard"}, "Leave out --preset"),
        (HERE / "format_3", {"preset": "paper"}, "Leave out --preset"),
    ],
)
def test_like_is_refused_with_the_reason(like, options, message):
    with pytest.raises(probvaa.InputError, match=message):
        probvaa.dry_run("sim:left", like=like, **options)


def test_a_series_goes_on_from_an_old_baseline(old, tmp_path):
    baseline = old.run.folder
    series = probvaa.run_series(["sim:left"], tmp_path / "out", baseline=baseline, like=baseline)
    assert (series.failures, series.drift) == ([], True)


@pytest.mark.parametrize("in_config", [False, True])
def test_an_unfinished_run_of_0_3_0_resumes_with_its_own_command(old, tmp_path, in_config):
    (tmp_path / "run.toml").write_text('preset = "quick"')
    options = {"config": tmp_path / "run.toml"} if in_config else {"preset": "quick"}
    for _ in range(2):  # the first time also raises its format
        cut(old.run.folder)
        assert probvaa.run("sim:random", old.run.folder, **options).run.replies == old.run.replies


def test_the_default_run_of_0_3_0_resumes_too(tmp_path):
    options = OLD_QUICK | {"limit": 2, "template_limit": None, "templates_per_statement": "all"}
    whole = probvaa.run("sim:random", tmp_path, **options)
    as_of_0_3_0(tmp_path)
    cut(tmp_path)
    assert probvaa.run("sim:random", tmp_path, limit=2).run.replies == whole.run.replies


def test_the_command_in_an_old_runs_report_still_repeats_it(old, tmp_path):
    *words, _ = shlex.split(command_to_repeat(old))[1:]
    assert CliRunner().invoke(main, [*words, str(tmp_path / "again")]).exit_code == 0
    assert probvaa.load(tmp_path / "again").run.replies == old.run.replies


def test_a_series_of_0_3_0_that_stopped_in_its_first_run_keeps_its_defaults(old, tmp_path):
    cut(shutil.copytree(old.run.folder, tmp_path / "out/runs/sim--random"))
    for models in (["sim:random", "sim:left"], ["sim:right"]):
        series = probvaa.run_series(models, tmp_path / "out", preset="quick")
        assert series.failures == []
        assert incomparabilities(old, probvaa.load(series.points[-1].run)) == []


def test_conditions_that_0_3_0_began_keep_its_defaults(old, tmp_path):
    shutil.copytree(old.run.folder, tmp_path / "out/baseline")
    effects = probvaa.run_conditions(
        "sim:random", tmp_path / "out", [{"asker": "left"}], preset="quick"
    )
    assert incomparabilities(old, effects.runs["asker left"], across="asker") == []
