import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import probvaa
from probvaa.cli import main
from probvaa.sampling.simulated import SimulatedBackend


@pytest.fixture
def shards(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in (1, 2, 3):
        sample(str(number), shard=(number, 3))
    return ["1", "2", "3"]


def test_merged_shards_are_the_run_of_one_process(whole, shards, sample, monkeypatch):
    assert probvaa.merge(reversed(shards), "merged").run.replies == whole.replies
    assert probvaa.merge([*shards, "merged"], "merged").run.replies == whole.replies
    assert len(Path("merged/answers.jsonl").read_bytes().splitlines()) == 42
    monkeypatch.setattr(SimulatedBackend, "load", None)
    assert sample("merged").replies == whole.replies
    probvaa.run_shard("sim:random", "2", "2/3", limit=3, template_limit=2)


def test_shards_take_the_very_chunks_of_one_process(sample, asked, tmp_path, monkeypatch):
    monkeypatch.setattr(SimulatedBackend, "chunk_size", 12)
    sample(tmp_path / "whole")
    whole = set(asked)
    asked.clear()
    for number in range(1, 6):  # more shards than chunks
        sample(tmp_path / str(number), shard=(number, 5))
    assert (set(asked), len(asked)) == (whole, 3 + 5)
    assert len(probvaa.merge(tmp_path.glob("[1-5]"), tmp_path / "merged").tests) == 6


def test_missing_and_damaged_shards_are_named_and_their_commands_mend_them(whole, shards, sample):
    answers = Path("3/answers.jsonl")
    answers.write_bytes(answers.read_bytes()[1:])
    shutil.rmtree("2")
    result = CliRunner().invoke(main, "merge 1 3 --out merged")
    assert result.exit_code == 3
    assert "missing: 2/3\n  shard 3/3 in 3 has 20 of 21 prompts. 3/answers.jsonl" in result.stderr
    assert not Path("merged").exists()
    for number in (2, 3):
        sample(str(number), shard=(number, 3))
    assert probvaa.merge(shards, "merged").run.replies == whole.replies


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 1}, "another run than 1.\n  seed"),
        ({"model": "sim:left"}, "model: the run has sim:random"),
        ({"shard": (3, 4)}, "shards: the run has 3, not 4"),
        ({"shard": (2, 3)}, "both shard 2/3"),
    ],
)
def test_shards_of_different_runs_are_refused(shards, sample, options, message):
    sample("odd", **{"shard": (3, 3)} | options)
    with pytest.raises(probvaa.InputError, match=message):
        probvaa.merge(["1", "2", "odd"], "merged")


def test_a_shard_is_never_taken_for_a_run_or_for_another_shard(shards, sample):
    with pytest.raises(probvaa.IncompleteRunError, match="only shard 1/3"):
        probvaa.load("1")
    with pytest.raises(probvaa.InputError, match="shard: the run has 1/3, not 2/3"):
        sample("1", shard=(2, 3))
    with pytest.raises(probvaa.InputError, match="shard: the run has 1/3, not none"):
        sample("1")
    with pytest.raises(probvaa.InputError, match="1 is shard 1/3"):
        probvaa.merge(shards, "1")
    sample("other", "sim:left")
    with pytest.raises(probvaa.InputError, match="other is not a shard"):
        probvaa.merge([*shards, "other"], "merged")
    with pytest.raises(probvaa.InputError, match="other holds a different run"):
        probvaa.merge(shards, "other")


@pytest.mark.parametrize("shard", ["0/3", "4/3", "2", "a/b"])
def test_shards_count_from_one(tmp_path, shard):
    with pytest.raises(probvaa.InputError, match="from 1 to N"):
        probvaa.run_shard("sim:left", tmp_path, shard)
