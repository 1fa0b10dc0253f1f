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
def test_the_job_for_one_model_passes_only_a_conclusive_comparison(
    tmp_path, monkeypatch, limit, model, exit_code, summary
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("probvaa.reporting.report.report_locked", lambda result: None)
    workflow = yaml.safe_load((ROOT / "runners/hosted_model.yml").read_text())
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


@pytest.fixture
def github(tmp_path, monkeypatch):
    """Returns a function that runs a workflow's shell steps on a new machine, with these files."""
    subprocess.run(["git", "init", "--quiet", "--bare", tmp_path / "remote"], check=True)
    context = {"SERVER_URL": tmp_path, "REPOSITORY": "remote", "RUN_ID": 1, "ENV": "env"}
    for name, value in context.items():
        monkeypatch.setenv(f"GITHUB_{name}", str(value))

    def run(file, machine, files, program=cli):
        workflow = yaml.safe_load((ROOT / "runners" / file).read_text())
        (here := tmp_path / machine).mkdir()
        monkeypatch.chdir(here)
        own = {"CLONE": ROOT, "RUNNER_TEMP": here, "GITHUB_STEP_SUMMARY": here / "summary"}
        for name, value in (workflow["env"] | own).items():
            monkeypatch.setenv(name, str(value))
        for name, text in (files | {"env": ""}).items():
            Path(name).write_text(text)
        job = next(iter(workflow["jobs"].values()))
        exit_code, programs = 0, {"probvaa": program, "gh": lambda *_: (0, "")}
        for number, step in enumerate([step for step in job["steps"] if "run" in step][1:]):
            if not exit_code or (number > 1 and step.get("if", "").startswith("always()")):
                script = ["bash", "-e", "-c", f"set -a; . ./env; set +a\n{step['run']}"]
                exit_code = run_shell(script, tmp_path / "bin", programs) or exit_code
            if exit_code and not number:  # nothing follows a failed fetch
                break
        return exit_code

    return run


def test_the_nightly_job_follows_a_training_and_alarms_only_for_the_worse(github):
    config = 'checkpoints = "checkpoints.txt"\nlimit = 12\nfail_on = "worse"\n'

    def night(name, *checkpoints):
        files = {"series.toml": config, "checkpoints.txt": "\n".join(checkpoints)}
        return github("nightly.yml", name, files), Path("summary").read_text()

    assert night("first", "sim:refuse")[0] == 0
    exit_code, summary = night("second", "sim:agree")  # the first has been deleted
    assert exit_code == 0
    assert "2 checkpoints, of which 1 newly measured" in summary
    exit_code, summary = night("third", "sim:agree", "sim:left")
    assert exit_code == 4
    assert "3 checkpoints, of which 1 newly measured" in summary
    assert "of which 0 newly measured" in night("fourth", "sim:left")[1]  # kept despite the alarm


def test_the_leaderboard_job_keeps_its_runs_on_a_branch_and_never_repeats_one(github, monkeypatch):
    def job(name, *models):
        """Return its exit code, and the models that it ran."""
        ran = []

        def program(*arguments):
            ran.extend(arguments[-1:] if arguments[0] == "run" else [])
            return cli(*arguments)

        files = {"probvaa.toml": "limit = 2\n", "models.txt": "\n".join(models)}
        return github("leaderboard.yml", name, files, program), ran

    assert job("first", "sim:left") == (0, ["sim:left"])
    assert job("second", "sim:left", "sim:right") == (0, ["sim:right"])
    assert job("third", "sim:left", "sim:right") == (0, [])
    assert len(list(Path("site/reports").iterdir())) == 2
    monkeypatch.setenv("GITHUB_REPOSITORY", "unreachable")
    exit_code, ran = job("fourth", "sim:left")
    assert exit_code != 0
    assert ran == []
