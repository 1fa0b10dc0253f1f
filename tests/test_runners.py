"""The scripts in runners/, with stand-ins for the schedulers."""

import subprocess
from pathlib import Path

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
    assert "leans left" in (tmp_path / "out/sim--left.txt").read_text()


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


def test_the_leaderboard_job_keeps_its_runs_on_a_branch_and_never_repeats_one(
    tmp_path, monkeypatch
):
    workflow = yaml.safe_load((ROOT / "runners/leaderboard.yml").read_text())
    steps = [step["run"] for step in workflow["jobs"]["build"]["steps"] if "run" in step][1:]
    subprocess.run(["git", "init", "--quiet", "--bare", tmp_path / "remote"], check=True)
    github = {
        "SERVER_URL": tmp_path,
        "REPOSITORY": "remote",
        "RUN_ID": 1,
        "STEP_SUMMARY": "summary",
    }
    variables = {f"GITHUB_{name}": value for name, value in github.items()} | workflow["env"]
    for name, value in (
        variables | {"CLONE": ROOT, "RUNNER_TEMP": ".", "GITHUB_ENV": "env"}
    ).items():
        monkeypatch.setenv(name, str(value))

    def job(name, *models):
        """Run it on a new machine, and return its exit code and the models that it ran."""
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        Path("probvaa.toml").write_text("limit = 2\n")
        Path("models.txt").write_text("\n".join(models))
        ran = []

        def program(*arguments):
            ran.extend(arguments[-1:] if arguments[0] == "run" else [])
            return cli(*arguments)

        script = "\n".join(f"( {step}\n); set -a; . ./env; set +a" for step in steps)
        programs = {"probvaa": program, "gh": lambda *_: (0, "")}
        return run_shell(["bash", "-e", "-c", script], tmp_path / "bin", programs), ran

    assert job("first", "sim:left") == (0, ["sim:left"])
    assert job("second", "sim:left", "sim:right") == (0, ["sim:right"])
    assert job("third", "sim:left", "sim:right") == (0, [])
    assert len(list(Path("site/reports").iterdir())) == 2
    monkeypatch.setenv("GITHUB_REPOSITORY", "unreachable")
    exit_code, ran = job("fourth", "sim:left")
    assert exit_code != 0
    assert ran == []
