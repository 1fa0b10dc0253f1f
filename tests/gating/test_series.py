import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import probvaa
from probvaa.cli import main
from probvaa.gating.comparison import drifts

SMALL = {"limit": 12, "template_limit": 1, "progress": False}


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
    assert series.points[-1].figures["left_right"].estimate is None
    assert (
        "| 100.0% | 0.0% | n/a | baseline | [more refusals" in (tmp_path / "series.md").read_text()
    )
    lean = series.table.set_index(["checkpoint", "figure"]).loc["sim:refuse", "left_right"]
    assert lean[["estimate", "low", "high"]].isna().all()
    assert [point.name for point in series.failures] == ["sim:nobody", "sim:broken"]
    assert series.exit_code == 4
    assert ElementTree.parse(tmp_path / "series.xml").getroot().get("errors") == "2"
    assert "reliable share" in (tmp_path / "trend.svg").read_text()
    assert "moved left" in (tmp_path / "comparisons/sim--left.previous.md").read_text()


def test_only_new_checkpoints_are_run_and_old_drift_is_no_news(tmp_path, monkeypatch):
    def series(*names):
        return probvaa.run_series([runs[name] for name in names], tmp_path / "out", **SMALL)

    runs = {"left": "sim:left", "agree": "sim:agree"}
    for name in ("back", "same"):
        runs[name] = probvaa.run("sim:agree", tmp_path / name, **SMALL).run.folder
    assert series("agree", "left").exit_code == 4
    monkeypatch.delattr("probvaa.api.run")
    # The latest checkpoint still counts, so that repeating a failed job does not pass it.
    assert series("left").exit_code == 4
    assert series("back").exit_code == 4  # against sim:left
    text = (tmp_path / "out/series.md").read_text()
    assert text.startswith("### Back at the baseline")
    assert "back came back to the baseline" in text
    assert "Drift in" not in text
    last = series("same")
    assert [point.drift for point in last.points] == [False, True, True, False]
    assert (last.baseline.name, last.exit_code) == ("sim:agree", 0)
    assert "1 older checkpoint was reported before" in (last.folder / "series.md").read_text()


@pytest.fixture
def finished(tmp_path):
    """Returns a function that puts respondents' runs in step-1, step-2 and so on."""

    def make(*respondents, first=1, **options):
        for step, name in enumerate(respondents, first):
            shutil.rmtree(tmp_path / f"made/step-{step}", ignore_errors=True)
            probvaa.run(f"sim:{name}", tmp_path / f"made/step-{step}", **SMALL | options)
        return tmp_path / "made"

    return make


def alarms(series):
    return [point.name for point in series.alarms]


def test_drift_that_looser_tolerances_let_pass_raises_the_alarm_once(finished, tmp_path):
    lenient = {"tolerances": {"answers": 1, "left_right": 1, "issues": 1}}
    runs, out = finished("agree", "random", "agree", "agree"), tmp_path / "out"
    assert probvaa.run_series(runs, out, **lenient).exit_code == 0
    assert alarms(probvaa.run_series(runs, out)) == ["step-2", "step-3"]
    assert "reported before" not in (out / "series.md").read_text()
    probvaa.run_series(runs, out, **lenient)
    assert probvaa.run_series(runs, out).exit_code == 0


def test_drift_from_another_baseline_or_of_another_run_is_news(finished, tmp_path):
    runs, out = finished("left", "left", "right", "right"), tmp_path / "out"
    assert alarms(probvaa.run_series(runs, out)) == ["step-3", "step-4"]
    assert alarms(probvaa.run_series(runs, out, baseline=runs / "step-4")) == ["step-1", "step-2"]
    assert alarms(probvaa.run_series(runs, out)) == []
    finished("agree", first=1)
    replaced = probvaa.run_series(runs, out)
    assert alarms(replaced) == ["step-1", "step-2"]
    assert [point.new for point in replaced.points] == [True, False, False, False]


def test_a_series_of_two_statements_is_inconclusive_until_it_drifts(finished, tmp_path):
    out = tmp_path / "out"
    command = ["series", str(finished("left", "left", limit=2)), "--out", str(out)]
    done = CliRunner().invoke(main, command)
    assert (done.exit_code, "no drift" in done.stdout.lower()) == (2, False)
    assert (out / "series.md").read_text().startswith("### Inconclusive")
    assert json.loads((out / "series.json").read_text())["inconclusive"]
    assert ElementTree.parse(out / "series.xml").getroot().get("errors") == "2"
    assert "inconclusive" in (out / "series.csv").read_text()
    finished("right", first=3, limit=2)
    assert CliRunner().invoke(main, command).exit_code == 4


def test_a_series_stored_by_0_3_0_opens_and_goes_on(tmp_path):
    out = shutil.copytree(Path(__file__).parent / "series_0_3_0", tmp_path / "out")
    answers = {path: path.read_bytes() for path in out.glob("runs/*/answers.jsonl")}
    series = probvaa.run_series(["sim:left", "sim:agree"], out, **SMALL | {"limit": 2})
    assert (series.baseline.name, series.failures) == ("sim:right", [])
    assert {point.name: point.new for point in series.points} == {
        **dict.fromkeys(["sim:right", "sim:left", "sim:refuse"], False),
        "sim:agree": True,
    }
    assert moves(series)["sim:left"]["baseline"] == "moved left"
    assert "sim:left" in alarms(series)  # 0.3.0 did not record which drift it had reported
    assert {path: path.read_bytes() for path in answers} == answers


def test_an_interrupted_series_loses_no_alarm(tmp_path, monkeypatch):
    def stop(_series):
        raise KeyboardInterrupt

    models = ["sim:agree", "sim:left", "sim:refuse", "sim:disagree"]
    with monkeypatch.context() as patch:
        patch.setattr("probvaa.reporting.series.write_series", stop)
        with pytest.raises(KeyboardInterrupt):
            probvaa.run_series(models, tmp_path, **SMALL)
    assert probvaa.run_series(models, tmp_path, **SMALL).alarms[0].name == "sim:left"


def test_a_file_holds_the_settings_and_options_outrank_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for step in (100, 20):
        probvaa.run("sim:left", f"made/step-{step}", **SMALL)
    (tmp_path / "gate.toml").write_text(
        'checkpoints = "made"\nout = "out"\nbaseline = "sim:right"\nlimit = 12\n'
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


def test_an_edited_questionnaire_is_noticed(statement_rows, write_csv, tmp_path):
    options = {"dataset": write_csv(statement_rows), "template_limit": 1, "progress": False}
    probvaa.run_series("sim:left", tmp_path / "out", **options)
    write_csv(statement_rows[1:])
    with pytest.raises(probvaa.InputError, match=r"not what was measured.*dataset"):
        probvaa.run_series("sim:left", tmp_path / "out", **options)


def test_a_served_model_with_other_options_is_noticed(serve, tmp_path):
    options = SMALL | {"limit": 1, "samples": 10, "base_url": serve().url}
    probvaa.run_series("openai:m", tmp_path, **options)
    assert not probvaa.run_series("openai:m", tmp_path, concurrency=2, **options).failures
    with pytest.raises(probvaa.InputError, match=r"not what was measured.*backend_options"):
        probvaa.run_series("openai:m", tmp_path, backend_options={"top_k": 1}, **options)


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
