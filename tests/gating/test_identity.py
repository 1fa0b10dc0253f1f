"""A series notices other weights or options under a name that it has measured."""

import shutil
from pathlib import Path

import pytest

import probvaa
from probvaa.sampling.simulated import SimulatedBackend

SMALL = {"limit": 1, "template_limit": 1, "preflight": False, "progress": False}


def save(folder, weights, adapter=False):
    """Save what tells one model from another. These files are never loaded."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ("adapter_config.json" if adapter else "config.json")).write_text("{}")
    (folder / "model.safetensors").write_text(weights)
    return folder


@pytest.fixture(autouse=True)
def _no_engine(monkeypatch):
    """The real back ends find and hash the files, and a simulated respondent answers."""
    respondent = SimulatedBackend("left", None)
    monkeypatch.setattr("probvaa.reporting.report.report_locked", lambda result: None)
    monkeypatch.setattr("probvaa.sampling.prepare_extra", lambda *_: None)
    for backend in ("huggingface.backend.TransformersBackend", "vllm.VllmBackend"):
        for name, stand_in in {
            "libraries": (),
            "form": lambda self: "chat",
            "load": lambda self, *_: {"commit": self.checkpoint.commit},
            "sample": lambda self, *arguments: respondent.sample(*arguments),
        }.items():
            monkeypatch.setattr(f"probvaa.sampling.{backend}.{name}", stand_in)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A Hub whose `branches` point to commits. `fetched` lists each download of weights."""

    class Hub:
        branches, fetched = {None: "first", "v2": "second"}, []

    def download(name, revision, allow_patterns, **_):
        if name != "org/model":
            raise OSError("not found")
        commit = Hub.branches[revision]
        Hub.fetched += [commit] * ("*.safetensors" in allow_patterns)
        return save(tmp_path / "snapshots" / commit, commit.removesuffix("-readme"))

    monkeypatch.setattr("probvaa.sampling.huggingface.checkpoint.snapshot_download", download)
    return Hub


@pytest.fixture
def error_of(tmp_path):
    """Returns a function that runs the series, and gives the model's error or an empty text."""

    def run(model, **options):
        probvaa.run_series("sim:left", tmp_path / "out", **SMALL)  # the baseline takes no options
        return (
            probvaa.run_series(str(model), tmp_path / "out", **SMALL | options).points[-1].error
            or ""
        )

    return run


@pytest.mark.parametrize("name", ["{}", "vllm:{}", "vllm:model"])
def test_new_weights_in_a_folder_are_noticed_and_a_deleted_folder_stays(
    error_of, hub, tmp_path, monkeypatch, name
):
    monkeypatch.chdir(tmp_path)
    folder = save(tmp_path / "model", "old")
    model = name.format(folder)
    assert error_of(model) == error_of(model) == ""
    save(folder, "new")
    assert "weights: the run has" in error_of(model)
    shutil.rmtree(folder)
    assert error_of(model) == ""


@pytest.mark.parametrize("model", ["org/model", "vllm:org/model"])
def test_another_adapter_is_noticed(error_of, hub, tmp_path, model):
    first, second = (save(tmp_path / name, name, adapter=True) for name in ("a", "b"))
    assert error_of(model, adapter=first) == error_of(model, adapter=first) == ""
    assert "adapter: the run has" in error_of(model, adapter=second)
    assert "adapter: the run has" in error_of(model)
    save(first, "trained further", adapter=True)
    assert "adapter: the run has" in error_of(model, adapter=first)


@pytest.mark.parametrize("model", ["org/model", "vllm:org/model"])
def test_a_hub_model_is_checked_without_fetching_unchanged_weights(error_of, hub, model):
    assert error_of(model) == ""
    hub.fetched.clear()
    assert (error_of(model), hub.fetched) == ("", [])
    assert "weights: the run has" in error_of(model, revision="v2")
    assert "dtype: the run has" in error_of(model, dtype="float16")
    hub.branches[None] = "first-readme"
    assert error_of(model) == ""
    hub.branches[None] = "second"
    assert "weights: the run has" in error_of(model)


def test_deleting_the_run_as_the_message_says_measures_the_new_weights(error_of, tmp_path):
    assert error_of(save(tmp_path / "model", "old")) == ""
    message = error_of(save(tmp_path / "model", "new"))
    shutil.rmtree(Path(message.rpartition("delete ")[2].removesuffix(".")))
    assert error_of(tmp_path / "model") == ""
