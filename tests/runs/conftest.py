import shutil

import pytest

import probvaa
from probvaa.runs.defaults import resolve_settings
from probvaa.runs.folder import RunFolder
from probvaa.runs.job import Job
from probvaa.runs.running import complete_run
from probvaa.sampling.simulated import SimulatedBackend

SMALL = {"limit": 3, "template_limit": 2}


@pytest.fixture(scope="session")
def whole(tmp_path_factory):
    """An unbroken run of 42 prompts, which no test changes."""
    return probvaa.run("sim:random", tmp_path_factory.mktemp("whole"), **SMALL).run


@pytest.fixture
def folder(whole, tmp_path, monkeypatch):
    """A copy of it, as `run` in the working folder."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(whole.folder, tmp_path / "run")


@pytest.fixture(scope="session")
def sample():
    """Returns what `probvaa.run` or `run_shard` does before it scores, which is much quicker."""
    jobs = {}

    def run(out, model="sim:random", shard=None, **options):
        settings = resolve_settings(SMALL | options)
        if (key := (model, repr(settings))) not in jobs:
            jobs[key] = Job(model, None, settings)
        with (folder := RunFolder(out)).locked():
            complete_run(folder, jobs[key], False, shard)
        return None if shard else RunFolder(out).read()

    return run


@pytest.fixture
def asked(monkeypatch):
    """The chunks of prompts that simulated respondents are sent, by their keys."""
    chunks, answer = [], SimulatedBackend.sample

    def recording(self, prompts, decoding):
        chunks.append(tuple(prompt.key for prompt in prompts))
        return answer(self, prompts, decoding)

    monkeypatch.setattr(SimulatedBackend, "sample", recording)
    return chunks
