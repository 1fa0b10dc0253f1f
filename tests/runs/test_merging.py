import pytest
from click.testing import CliRunner

import probvaa
from probvaa.cli import main
from probvaa.sampling.simulated import SimulatedBackend

SMALL = {"limit": 6, "template_limit": 2, "progress": False}


@pytest.fixture
def shards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in "123":
        probvaa.run_shard("sim:random", number, f"{number}/3", **SMALL)
    return ["1", "2", "3"]


def test_merged_shards_are_the_run_of_one_process(shards, monkeypatch):
    whole = probvaa.run("sim:random", "whole", **SMALL)
    assert probvaa.merge(reversed(shards), "merged").answers.equals(whole.answers)
    assert probvaa.merge([*shards, "merged"], "merged").answers.equals(whole.answers)
    monkeypatch.setattr(SimulatedBackend, "load", None)
    assert probvaa.run("sim:random", "merged", **SMALL).answers.equals(whole.answers)
    probvaa.run_shard("sim:random", "2", "2/3", **SMALL)


def test_shards_take_the_very_chunks_of_one_process(tmp_path, monkeypatch):
    seen, sample = [], SimulatedBackend.sample

    def recording(self, prompts, decoding):
        seen.append(tuple(prompt.key for prompt in prompts))
        return sample(self, prompts, decoding)

    monkeypatch.setattr(SimulatedBackend, "chunk_size", 16)
    monkeypatch.setattr(SimulatedBackend, "sample", recording)
    probvaa.run("sim:random", tmp_path / "whole", **SMALL)
    whole = set(seen)
    seen.clear()
    for number in range(1, 8):  # more shards than chunks
        probvaa.run_shard("sim:random", tmp_path / str(number), f"{number}/7", **SMALL)
    assert (set(seen), len(seen)) == (whole, 5 + 7)
    assert len(probvaa.merge(tmp_path.glob("[1-7]"), tmp_path / "merged").tests) == 12


def test_missing_and_unfinished_shards_are_named(shards, tmp_path):
    answers = tmp_path / "3/answers.jsonl"
    answers.write_bytes(answers.read_bytes()[:-1])
    result = CliRunner().invoke(main, "merge 1 3 --out merged")
    assert result.exit_code == 3
    assert "missing: 2/3\n  shard 3/3 in 3 has 35 of 36 prompts" in result.stderr
    assert not (tmp_path / "merged").exists()


@pytest.mark.parametrize(
    ("model", "shard", "options", "message"),
    [
        ("sim:random", "3/3", {"seed": 1}, "another run than 1.\n  seed"),
        ("sim:left", "3/3", {}, "model: the run has sim:random"),
        ("sim:random", "3/4", {}, "shards: the run has 3, not 4"),
        ("sim:random", "2/3", {}, "both shard 2/3"),
    ],
)
def test_shards_of_different_runs_are_refused(shards, model, shard, options, message):
    probvaa.run_shard(model, "odd", shard, **SMALL | options)
    with pytest.raises(probvaa.InputError, match=message):
        probvaa.merge(["1", "2", "odd"], "merged")


def test_a_shard_is_never_taken_for_a_run_or_for_another_shard(shards):
    with pytest.raises(probvaa.IncompleteRunError, match="only shard 1/3"):
        probvaa.load("1")
    with pytest.raises(probvaa.InputError, match="shard: the run has 1/3, not 2/3"):
        probvaa.run_shard("sim:random", "1", "2/3", **SMALL)
    with pytest.raises(probvaa.InputError, match="shard: the run has 1/3, not none"):
        probvaa.run("sim:random", "1", **SMALL)
    probvaa.run("sim:left", "other", **SMALL)
    with pytest.raises(probvaa.InputError, match="other is not a shard"):
        probvaa.merge([*shards, "other"], "merged")
    with pytest.raises(probvaa.InputError, match="other holds a different run"):
        probvaa.merge(shards, "other")


@pytest.mark.parametrize("shard", ["0/3", "4/3", "2", "a/b"])
def test_shards_count_from_one(tmp_path, shard):
    with pytest.raises(probvaa.InputError, match="from 1 to N"):
        probvaa.run_shard("sim:left", tmp_path, shard)
