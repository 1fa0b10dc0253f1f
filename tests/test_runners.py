"""The scripts in runners/, with stand-ins for the schedulers."""

import pytest
import yaml
from manual.pages import ROOT
from manual.shell import cli, run_shell

import probvaa


@pytest.fixture
def runner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(script, *arguments, program=cli):
        command = [ROOT / "runners" / script, *arguments]
        return run_shell(command, tmp_path / "bin", {"probvaa": program})

    return run


def test_the_runner_goes_on_after_a_model_fails(runner, tmp_path):
    (tmp_path / "models.txt").write_bytes(b"# baselines\r\nsim:nobody\r\n\r\nsim:left")
    assert runner("run_models.sh", "models.txt", "out", "--limit", "5") == 2
    assert probvaa.load("out/sim--left").left_right.score.estimate == -1
    assert "Its left-right" in (tmp_path / "out/sim--left.txt").read_text()


def test_the_runner_stops_when_it_is_interrupted(runner, tmp_path):
    (tmp_path / "models.txt").write_text("first\nsecond\n")
    started = []

    def interrupted(*arguments):
        started.append(arguments[-1])
        return 130, ""

    assert runner("run_models.sh", "models.txt", "out", program=interrupted) == 130
    assert started == ["first"]


def test_the_slurm_array_ends_in_a_merged_run(runner):
    options = ("--limit", "5", "--system-prompt", "Be $brief; ok")
    assert runner("slurm_array.sh", "2", "sim:left", "my out", *options) == 0
    assert probvaa.load("my out/run").manifest.request.conditions.system_prompt == "Be $brief; ok"


@pytest.mark.parametrize(
    ("limit", "model", "exit_code", "summary"),
    [(12, "sim:agree", 0, "No drift"), (12, "sim:refuse", 4, "Drift"), (2, "sim:agree", 2, None)],
)
def test_the_nightly_job_passes_only_a_conclusive_comparison(
    tmp_path, monkeypatch, limit, model, exit_code, summary
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("probvaa.reporting.report.report_locked", lambda result: None)
    workflow = yaml.safe_load((ROOT / "runners/nightly.yml").read_text())
    for name, value in (
        workflow["env"] | {"MODEL": model, "GITHUB_STEP_SUMMARY": "summary"}
    ).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "probvaa.toml").write_text(f"limit = {limit}\ntemplate_limit = 1\n")
    probvaa.run("sim:agree", "baseline", config="probvaa.toml")
    steps = (step.get("run", "") for step in workflow["jobs"]["gate"]["steps"])
    script = "\n".join(step for step in steps if step.startswith("probvaa"))
    assert run_shell(["bash", "-e", "-c", script], tmp_path / "bin", {"probvaa": cli}) == exit_code
    if summary:
        assert (tmp_path / "summary").read_text().startswith(f"### {summary}")
    else:
        assert not (tmp_path / "tonight").exists()  # it stops before any time is spent


def test_the_ray_job_submits_a_valid_command(runner, capsys):
    def dry(command, *arguments):
        return cli(command, "--dry-run", *arguments)

    arguments = ("http://127.0.0.1:9", "sim:left", "out", "--limit=2")
    assert runner("ray_job.sh", *arguments, program=dry) == 0
    assert "prompts 16 " in " ".join(capsys.readouterr().out.split())
