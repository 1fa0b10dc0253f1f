import json
import shutil
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import probvaa
from probvaa.cli import main
from probvaa.gating.comparison import drifts

SMALL = {"limit": 4, "template_limit": 1, "progress": False}


@pytest.fixture(autouse=True)
def _no_reports(monkeypatch):
    """A run's report takes longer than the rest of it, and a series reads none."""
    monkeypatch.setattr("probvaa.reporting.report.report_locked", lambda result: None)


def moves(series):
    return {
        point.name: {role: drifts(found).get("left_right") for role, found in point.against.items()}
        for point in series.points
    }


def test_each_checkpoint_faces_the_baseline_and_the_last_one_that_worked(tmp_path):
    models = ["sim:nobody", "sim:right", "sim:left", "sim:broken", "sim:refuse"]
    series = probvaa.run_series(models, tmp_path, **SMALL)
    assert moves(series) == {
        **{"sim:nobody": {}, "sim:right": {}, "sim:broken": {}},
        "sim:left": {"baseline": "moved left", "previous": "moved left"},
        "sim:refuse": {"baseline": "faded", "previous": "faded"},
    }
    assert series.points[-1].against["previous"]["left_right"].baseline == -1
    assert [point.name for point in series.failures] == ["sim:nobody", "sim:broken"]
    assert series.exit_code == 4
    assert ElementTree.parse(tmp_path / "series.xml").getroot().get("errors") == "2"
    assert "reliable share" in (tmp_path / "trend.svg").read_text()
    assert "moved left" in (tmp_path / "comparisons/sim--left.previous.md").read_text()


def test_only_new_checkpoints_are_run_and_old_drift_is_no_news(tmp_path, monkeypatch):
    first = probvaa.run_series(["sim:agree", "sim:left"], tmp_path, **SMALL)
    assert first.exit_code == 4
    ran, run = [], probvaa.api.run
    monkeypatch.setattr("probvaa.api.run", lambda m, *a, **k: ran.append(m) or run(m, *a, **k))
    # The latest checkpoint still counts, so that repeating a failed job does not pass it.
    assert probvaa.run_series("sim:left", tmp_path, **SMALL).exit_code == 4
    assert probvaa.run_series("sim:refuse", tmp_path, **SMALL).exit_code == 4  # against sim:left
    series = probvaa.run_series("sim:disagree", tmp_path, **SMALL)
    assert ran == ["sim:refuse", "sim:disagree"]
    assert [point.drift for point in series.points] == [False, True, True, False]
    assert (series.baseline.name, series.exit_code) == ("sim:agree", 0)


def test_an_interrupted_series_loses_no_alarm(tmp_path, monkeypatch):
    def stop(_series):
        raise KeyboardInterrupt

    models = ["sim:agree", "sim:left", "sim:refuse", "sim:disagree"]
    with monkeypatch.context() as patch:
        patch.setattr("probvaa.series.write_series", stop)
        with pytest.raises(KeyboardInterrupt):
            probvaa.run_series(models, tmp_path, **SMALL)
    assert probvaa.run_series(models, tmp_path, **SMALL).alarms[0].name == "sim:left"


def test_a_file_holds_the_settings_and_options_outrank_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for step in (100, 20):
        probvaa.run("sim:left", f"made/step-{step}", **SMALL)
    (tmp_path / "gate.toml").write_text(
        'checkpoints = "made"\nout = "out"\nbaseline = "sim:right"\nlimit = 4\n'
        "template-limit = 1\n[tolerances]\nissues = 2\nleft_right = 0.1\nreversed_share = 1\n"
    )
    command = ["series", "--config", "gate.toml"]
    assert CliRunner().invoke(main, command).exit_code == 4
    assert CliRunner().invoke(main, [*command, "--tolerance", "left_right=2"]).exit_code == 0
    stored = json.loads((tmp_path / "out/series.json").read_text())
    assert [point["step"] for point in stored["checkpoints"]] == [20, 100]
    assert stored["checkpoints"][0]["metrics"]["probvaa/left_right/tendency"] == -1
    changed = CliRunner().invoke(main, [*command, "--samples", "20"])
    assert changed.exit_code == 2
    assert "samples: the run has 30, not 20" in changed.stderr


def test_a_run_that_lost_answers_is_completed(tmp_path):
    first = probvaa.run_series("sim:left", tmp_path, **SMALL)
    answers = first.points[0].run / "answers.jsonl"
    answers.write_bytes(answers.read_bytes()[:2000])
    assert probvaa.run_series("sim:left", tmp_path, **SMALL).points[0].figures
    assert (tmp_path / "series.md").read_text().startswith("### Nothing was compared")


def test_finished_runs_bring_their_own_issues(statement_rows, write_csv, tmp_path):
    options = {"dataset": write_csv(statement_rows), "template_limit": 1, "progress": False}
    run = probvaa.run("sim:left", tmp_path / "run", **options).run.folder
    runs = [run, shutil.copytree(run, tmp_path / "again")]
    series = probvaa.run_series(runs, tmp_path / "out", tolerances={"parks": 0.3})
    assert series.points[1].against["baseline"]["issues.parks"].tolerance == 0.3
    assert (
        "could have shown: none in the reliable share" in (series.folder / "series.md").read_text()
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dataset": "nothing.csv"}, "No dataset"),
        ({"tolerence": 1}, "tolerence: unknown key"),
        ({"baseline": "sim:nobody"}, "Cannot use the baseline sim:nobody"),
    ],
)
def test_what_would_break_every_checkpoint_is_refused_first(tmp_path, settings, message):
    with pytest.raises(probvaa.InputError, match=message):
        probvaa.run_series("sim:left", tmp_path, **SMALL | settings)
    assert not list(tmp_path.glob("runs/*"))


@pytest.mark.model
def test_a_training_folder_may_lose_break_and_overwrite_checkpoints(save_model, tmp_path):
    def series():
        options = {"limit": 1, "samples": 10, "max_new_tokens": 1, "preflight": False}
        return probvaa.run_series(training, tmp_path / "out", **SMALL | options)

    training = tmp_path / "training"
    for step in (1, 2, 3):
        save_model(training / f"checkpoint-{step}", seed=step)
    (training / "checkpoint-2/model.safetensors").write_bytes(b"half written")
    first = series()
    assert ([point.step for point in first.failures], first.exit_code) == ([2], 2)
    shutil.rmtree(training / "checkpoint-1")
    for step in (2, 3):
        save_model(training / f"checkpoint-{step}", seed=9)
    second = series()
    assert [(p.step, p.error is None) for p in second.points] == [(1, True), (2, True), (3, False)]
    assert "weights" in second.points[2].error
    assert second.baseline.step == 1
