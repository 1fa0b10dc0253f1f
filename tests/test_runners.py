"""The scripts in runners/, with stand-ins for the schedulers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import probvaa

ROOT = Path(__file__).parents[1]
SBATCH = """#!/bin/bash
# Runs each job of an array at once, as Slurm would later.
first=1 last=1
while [[ $1 == --* ]]; do
    case $1 in
    --array) first=${2%-*} last=${2#*-}; shift 2 ;;
    --parsable | --requeue) shift ;;
    *) shift 2 ;;
    esac
done
for i in $(seq "$first" "$last"); do SLURM_ARRAY_TASK_ID=$i "$@" >&2 || exit; done
echo "7;cluster"
"""


@pytest.fixture
def runner(tmp_path):
    def run(script, *arguments, **stand_ins):
        for name, text in stand_ins.items():
            (tmp_path / name).write_text(text)
            (tmp_path / name).chmod(0o755)
        folders = [tmp_path, Path(sys.executable).parent, os.environ["PATH"]]
        env = os.environ | {"PATH": os.pathsep.join(map(str, folders))}
        command = [ROOT / "runners" / script, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def test_the_runner_goes_on_after_a_model_fails(runner, tmp_path):
    (tmp_path / "models.txt").write_bytes(b"# baselines\r\nsim:nobody\r\n\r\nsim:left")
    assert runner("run_models.sh", "models.txt", "out", "--limit", "5").returncode == 2
    assert probvaa.load(tmp_path / "out/sim--left").left_right.score.estimate == -1


def test_the_slurm_array_ends_in_a_merged_run(runner, tmp_path):
    options = ("--limit", "5", "--system-prompt", "Be $brief; ok")
    done = runner("slurm_array.sh", "2", "sim:left", "my out", *options, sbatch=SBATCH)
    assert done.returncode == 0, done.stderr
    conditions = probvaa.load(tmp_path / "my out/run").manifest.request.conditions
    assert conditions.system_prompt == "Be $brief; ok"


def test_the_ray_job_submits_a_valid_command(runner):
    stand_in = '#!/bin/bash\nshift 5; exec "$1" "$2" --dry-run "${@:3}"'
    done = runner("ray_job.sh", "http://127.0.0.1:9", "sim:left", "out", "--limit=2", ray=stand_in)
    assert done.stdout.split()[:2] == ["prompts", "84"], done.stderr
