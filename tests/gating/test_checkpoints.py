from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import probvaa
from probvaa.gating.checkpoints import Checkpoint, find_sources, named
from probvaa.gating.history import in_order


def make(folder, *files):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("{}")


def test_a_trainers_folder_gives_its_checkpoints_by_step_and_then_its_final_model(tmp_path):
    make(tmp_path, "checkpoint-1000/config.json", "checkpoint-500/adapter_config.json")
    make(tmp_path, "checkpoint-750/half-written", "tmp-checkpoint-2000/config.json")
    make(tmp_path, "config.json", "logs/events", "checkpoint-1000/global_step1000/optimiser")
    (tmp_path / "latest").symlink_to("checkpoint-1000")
    names = [Path(source).name for source in find_sources([tmp_path])]
    assert names == ["checkpoint-500", "checkpoint-750", "checkpoint-1000", tmp_path.name]
    assert find_sources([tmp_path / "checkpoint-1000"]) == [str(tmp_path / "checkpoint-1000")]


def test_a_list_reads_as_people_save_it(tmp_path):
    (tmp_path / "list.txt").write_bytes(b"\xef\xbb\xbf# ours\r\n a/b@step1 \r\n\r\nsim:left\r\n")
    assert find_sources([tmp_path / "list.txt", "sim:left"]) == ["a/b@step1", "sim:left"]


@pytest.mark.parametrize("line", ["x" * 300, "~no-such-user/x"])
def test_a_line_that_can_be_no_path_is_refused(tmp_path, line):
    (tmp_path / "list.txt").write_text(line)
    with pytest.raises(probvaa.InputError, match="Cannot look for the checkpoint"):
        find_sources([tmp_path / "list.txt"])


def test_a_folder_without_checkpoints_is_refused(tmp_path):
    with pytest.raises(probvaa.InputError, match="holds no checkpoint"):
        find_sources([tmp_path])


@pytest.mark.parametrize(
    ("source", "step", "revision"),
    [
        ("org/pythia-70m@step3000", 3000, "step3000"),
        ("org/OLMo-2@stage1-step500-tokens3B", 500, "stage1-step500-tokens3B"),
        ("/runs/a@b/epoch=2-step=40", 40, None),
        ("/runs/iter_0000100", 100, None),
        ("/runs/250", 250, None),
        ("/runs/step2k", 2000, None),
        ("/runs/ckpt-1.5K", 1500, None),
        ("/runs/checkpoint_2M", 2_000_000, None),
        ("/runs/step500best", 500, None),
        ("/runs/step500-epoch2", 500, None),
        ("/runs/epoch-0.5", 0.5, None),
        ("/runs/7B-20k-steps", 20_000, None),
        ("/runs/7B-10B-tokens", 10**10, None),
        ("/runs/7B-tokens-1.2T", 12 * 10**11, None),
        ("/runs/tokenizer-2", None, None),
        ("/runs/step999999999999999T", None, None),
        ("org/model-7", None, None),
        ("openai:model@2026", None, None),
    ],
)
def test_a_name_gives_its_step_and_revision(source, step, revision):
    [checkpoint] = named([source], [])
    assert (checkpoint.step, checkpoint.model_and_revision()[1]) == (step, revision)


@pytest.mark.parametrize(
    "names",
    [
        ["step500", "step1.5k", "step2k", "step10000", "step2M"],
        ["500M-tokens", "2B_tokens", "10B tokens", "1T-tokens"],
        ["epoch-0.5", "epoch-1", "epoch-1.25", "epoch-1.5"],
        ["500", "2k", "best", "run-900", "run-1.5k"],
    ],
)
def test_checkpoints_go_by_the_size_of_their_numbers(tmp_path, names):
    make(tmp_path, *(f"{name}/config.json" for name in names))
    assert [Path(source).name for source in find_sources([tmp_path])] == names
    stepped = [c for c in named(names, []) if c.step is not None]
    assert in_order([], stepped[::-1]) == stepped


@given(st.lists(st.integers(0, 10**6), unique=True), st.sampled_from(["k", "M", "B"]))
def test_any_steps_are_in_order_however_they_are_written(tenths, suffix):
    size = {"k": 10**3, "M": 10**6, "B": 10**9}[suffix]
    names = [f"step{n / 10}{suffix}" if n % 2 else f"step{n * size // 10}" for n in tenths]
    steps = [checkpoint.step for checkpoint in in_order([], named(names, []))]
    assert steps == sorted(n * size // 10 for n in tenths)


def test_a_key_in_a_models_name_is_not_stored_and_the_checkpoint_is_known_again():
    source = "openai:model?key=hunter2hunter2"
    [first] = named([source], [])
    stored = first.model_copy(update={"reported": True}).model_dump_json()
    assert "hunter2" not in stored + first.slug
    [again] = named([source], [Checkpoint.model_validate_json(stored)])
    assert (again.source, again.name, again.reported) == (source, first.name, True)


def test_no_two_checkpoints_share_a_folder_and_a_name_is_kept():
    known = named(["/b/final"], [])
    found = named(["/a/final", "/b/final", "/c/a/Final", "..", "x/y", "x:y", "é" * 300], known)
    assert [checkpoint.name for checkpoint in found[:2]] == ["a/final", "final"]
    slugs = {checkpoint.slug.casefold() for checkpoint in found}
    assert len(slugs) == len(found)
    assert all(len(slug.encode()) < 240 and "/" not in slug and slug[0] != "." for slug in slugs)


def test_a_late_checkpoint_takes_its_place_among_the_known_ones():
    known = [Checkpoint(name=name, source=name) for name in ("base", "step10", "step30")]
    order = in_order(known, named(["step20", "final"], known))
    assert [c.name for c in order] == ["base", "step10", "step20", "step30", "final"]


def test_a_moved_checkpoint_keeps_its_name_and_a_namesake_gets_another(tmp_path):
    make(tmp_path, "a/final/config.json")
    known, other = named([str(tmp_path / "a/final")], []), [str(tmp_path / "b/final")]
    assert named(other, known)[0].name == "b/final"
    (tmp_path / "a").rename(tmp_path / "b")
    assert named(other, known)[0].name == "final"
