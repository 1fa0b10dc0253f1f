"""Runs on a real Ray cluster of two workers, in a process of its own."""

import os
import subprocess
import sys

import pytest

import probvaa

pytestmark = [pytest.mark.model, pytest.mark.service]

# Kills a worker that has just been given a chunk.
KILLING = """if True:
    import sys, ray, probvaa
    from probvaa.sampling.cluster import RayBackend
    ray.init(address="local", num_cpus=2, include_dashboard=False)
    next_event, killed = RayBackend._next_event, []
    def killing(self, waiting):
        busy = [worker for worker, chunk in self._busy.values() if chunk and len(chunk) > 12]
        if busy and not killed:
            ray.kill(busy[0])
            killed.append(1)
        return next_event(self, waiting)
    RayBackend._next_event = killing
    probvaa.run(sys.argv[1], "cluster", ray=True, workers=2, **eval(sys.argv[2]))
"""

# Asks the workers for ranges of samples, and compares their answers with one process's.
RANGES = """if True:
    import contextlib, ray
    from probvaa.prompting import load_templates
    from probvaa.prompting.prompts import build_prompts
    from probvaa.questionnaire import load_questionnaire
    from probvaa.sampling import Decoding, ModelOptions, open_backend
    from probvaa.sampling.cluster import RayBackend
    ray.init(address="local", num_cpus=2, include_dashboard=False)
    prompts = build_prompts(load_questionnaire().statements[:20], load_templates().templates[:1])
    def replies(backend, numbers):
        batches = backend.sample_chunks([prompts], Decoding().only(numbers))
        return sorted(reply for batch in batches for reply in batch)
    alone = open_backend("sim:random", ModelOptions())
    with contextlib.closing(RayBackend("sim:random", ModelOptions(), "", 2)) as cluster:
        cluster.load(prompts, Decoding())
        for numbers in (range(5, 30), range(1), range(1, 5)):
            assert replies(cluster, numbers) == replies(alone, numbers)
"""


@pytest.fixture
def on_ray(tmp_path):
    """Keeps Ray on loopback: with this file in its home, it asks no cloud for metadata."""
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    local = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    env = os.environ | local | {"HOME": str(tmp_path), "RAY_ADDRESS": "local"}
    return lambda *arguments: subprocess.run(
        [sys.executable, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True
    )


def test_a_workers_death_loses_nothing_and_the_answers_are_those_of_one_process(
    on_ray, save_model, tmp_path
):
    options = {"limit": 40, "template_limit": 2, "max_new_tokens": 2, "samples": 10}
    options |= {"preflight": False, "dtype": "bfloat16", "device": "cpu"}
    alone = probvaa.run(save_model(tmp_path / "model"), tmp_path / "alone", **options)
    done = on_ray("-c", KILLING, "model", repr(options))
    assert done.returncode == 0, done.stderr
    assert "A Ray worker died" in done.stderr
    assert probvaa.load(tmp_path / "cluster").answers.equals(alone.answers)


def test_workers_give_the_same_range_of_samples_as_one_process(on_ray):
    done = on_ray("-c", RANGES)
    assert done.returncode == 0, done.stderr


def test_a_workers_own_error_reaches_the_user_as_it_is(on_ray, save_model, tmp_path):
    (save_model(tmp_path / "model") / "model.safetensors").write_bytes(b"cut")
    done = on_ray("-m", "probvaa", "run", "model", "--out", "run", "--limit", "2", "--ray")
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    assert "Error: Cannot load the model" in done.stderr
