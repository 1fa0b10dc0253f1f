import json
import shutil

import huggingface_hub
import peft
import pytest
import torch
import transformers

import probvaa
from probvaa.runs.answers import AnswerStore
from probvaa.sampling.huggingface import checkpoint, loading
from probvaa.sampling.huggingface.backend import TransformersBackend
from probvaa.sampling.huggingface.checkpoint import Checkpoint
from probvaa.sampling.tree import Leaf

pytestmark = pytest.mark.model

SMALL = {"limit": 2, "template_limit": 1, "max_new_tokens": 3, "device": "cpu", "preflight": False}


@pytest.fixture
def model(save_model, tmp_path):
    return save_model(tmp_path / "model")


def answers(model, out, **options):
    return probvaa.run(model, out, **SMALL | options).answers.to_dict("records")


def test_a_run_records_what_took_effect_and_the_text_sent(model, tmp_path):
    result = probvaa.run(model, tmp_path / "run", **SMALL)
    assert result.manifest.effective.items() >= (
        {"form": "chat", "dtype": "float32", "engine": "packed", "stop_tokens": "2 3"}.items()
    )
    assert torch.__version__.startswith(result.manifest.libraries[0]["torch"])
    assert result.answers["prompt"].str.startswith("<s>system: You are").all()
    assert result.answers["count"].sum() == 2 * 7 * 30


def test_a_checkpoints_generation_settings_never_leak_in(model, tmp_path):
    expected = answers(model, tmp_path / "a")
    leaky = {"top_k": 1, "temperature": 0.1, "repetition_penalty": 5.0, "min_new_tokens": 3}
    transformers.GenerationConfig(do_sample=True, eos_token_id=2, **leaky).save_pretrained(model)
    assert answers(model, tmp_path / "b") == expected
    assert answers(model, tmp_path / "c", seed=1) != expected


def test_a_sharded_checkpoint_gives_the_same_answers(model, save_model, tmp_path):
    sharded = save_model(tmp_path / "sharded", max_shard_size="8KB")
    assert len(list(sharded.glob("*.safetensors"))) > 1
    assert answers(sharded, tmp_path / "a") == answers(model, tmp_path / "b")


def test_a_run_stopped_inside_a_chunk_ends_with_the_same_answers(model, tmp_path, monkeypatch):
    # bfloat16, where any change in what is computed together would show.
    options = {"limit": 6, "dtype": "bfloat16", "max_new_tokens": 6}
    expected, save = answers(model, tmp_path / "a", **options), AnswerStore.add

    def save_and_stop(folder, replies):
        save(folder, replies)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(AnswerStore, "add", save_and_stop)
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                answers(model, tmp_path / "b", **options)
    assert answers(model, tmp_path / "b", **options) == expected


def test_a_finished_run_loads_no_model_even_from_another_path(model, tmp_path, monkeypatch):
    expected = answers(model, tmp_path / "run")
    monkeypatch.setattr(TransformersBackend, "renderer", None)
    assert answers(model.rename(tmp_path / "moved"), tmp_path / "run") == expected


def test_new_weights_a_new_chat_template_or_dtype_are_refused(model, save_model, tmp_path):
    answers(model, tmp_path / "run")
    with pytest.raises(probvaa.InputError, match="dtype: the run has auto, not bfloat16"):
        answers(model, tmp_path / "run", dtype="bfloat16")
    (model / "chat_template.jinja").write_text("{{ messages[-1].content }}")
    with pytest.raises(probvaa.InputError, match="chat_template: the run has"):
        answers(model, tmp_path / "run")
    with pytest.raises(probvaa.InputError, match="weights: the run has"):
        answers(save_model(model, seed=1), tmp_path / "run")


def test_a_large_file_is_hashed_again_if_rewritten_with_its_old_date(model, tmp_path):
    big, draft = model / "extra.safetensors", tmp_path / "draft"
    big.write_bytes(bytes(2**24))
    answers(model, tmp_path / "run")
    draft.write_bytes(bytes(2**23) + b"x" + bytes(2**23 - 1))
    shutil.copystat(big, draft)
    shutil.copy2(draft, big)
    with pytest.raises(probvaa.InputError, match="weights: the run has"):
        answers(model, tmp_path / "run")


def test_a_file_in_the_hubs_cache_is_read_for_its_hash_only_if_it_has_changed(
    model, tmp_path, monkeypatch
):
    big = model / "extra.safetensors"
    big.write_bytes(bytes(2**24))
    expected = Checkpoint(model, None).fingerprints()
    (tmp_path / "blobs").mkdir()
    blob = big.rename(tmp_path / "blobs" / checkpoint.sha256(big))
    big.symlink_to(blob)
    read, sha256 = [], checkpoint.sha256
    monkeypatch.setattr(checkpoint, "sha256", lambda path: read.append(path) or sha256(path))
    assert Checkpoint(model, None).fingerprints() == expected
    assert big not in read
    while blob.stat().st_ctime_ns <= big.lstat().st_ctime_ns:  # the file system's clock is coarse
        big.write_bytes(b"x" * 2**24)
    assert Checkpoint(model, None).fingerprints() != expected


def test_a_lora_adapter_answers_as_the_merged_model_does(model, tmp_path):
    base = transformers.AutoModelForCausalLM.from_pretrained(model)
    lora = peft.LoraConfig(
        task_type="CAUSAL_LM", target_modules=["q_proj", "down_proj"], init_lora_weights=False
    )
    tuned = peft.get_peft_model(base, lora)
    tuned.save_pretrained(tmp_path / "adapter")
    shutil.copytree(model, tmp_path / "merged")
    tuned.merge_and_unload().save_pretrained(tmp_path / "merged")
    merged = answers(tmp_path / "merged", tmp_path / "a")
    assert answers(model, tmp_path / "b", adapter=tmp_path / "adapter") == merged
    assert answers(tmp_path / "adapter", tmp_path / "c") == merged
    assert answers(model, tmp_path / "d") != merged
    unmerged = answers(tmp_path / "adapter", tmp_path / "e", dtype="bfloat16")
    assert unmerged != answers(model, tmp_path / "f", dtype="bfloat16")
    with pytest.raises(probvaa.InputError, match="adapter: the run has none"):
        answers(model, tmp_path / "d", adapter=tmp_path / "adapter")


def test_an_adapter_that_does_not_fit_is_refused(model, tmp_path):
    base = transformers.AutoModel.from_pretrained(model)  # its layers have other names
    peft.get_peft_model(base, peft.LoraConfig(target_modules=["q_proj"])).save_pretrained(
        tmp_path / "a"
    )
    with pytest.raises(probvaa.InputError, match="missing adapter keys"):
        answers(model, tmp_path / "run", adapter=tmp_path / "a")


def test_a_revision_picks_its_own_weights(save_model, tmp_path, monkeypatch):
    repository = tmp_path / "hub/models--lab--tiny"
    (repository / "refs").mkdir(parents=True)
    for seed, name in enumerate(["main", "step1"]):
        save_model(repository / "snapshots" / (str(seed) * 40), seed)
        (repository / "refs" / name).write_text(str(seed) * 40)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    result = probvaa.run("lab/tiny", tmp_path / "run", revision="step1", **SMALL)
    assert result.manifest.effective["commit"] == "1" * 40
    with pytest.raises(probvaa.InputError, match="weights: the run has"):
        answers("lab/tiny", tmp_path / "run")


def test_token_paths_that_spell_one_text_are_added_up(model):
    backend = TransformersBackend(str(model), probvaa.sampling.ModelOptions())
    leaves = [Leaf((70,), 3, False), Leaf((0, 70), 4, False), Leaf((70,), 5, True)]
    assert [answer[:3] for answer in backend._answers(leaves)] == [("a", 7, False), ("a", 5, True)]


def edit_config(model, **changes):
    config = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(config | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "is not a folder"),
        (lambda model: (model / "model.safetensors").unlink(), "holds no weights"),
        (lambda model: (model / "model.safetensors").write_bytes(b"cut"), "Cannot load"),
        (lambda model: (model / "config.json").unlink(), "no config.json"),
        (lambda model: [path.unlink() for path in model.glob("tokenizer*")], "tokenizer"),
        (lambda model: edit_config(model, model_type="bert"), "does not generate text"),
        (lambda model: edit_config(model, num_hidden_layers=2), "would be random"),
        (lambda model: edit_config(model, max_position_embeddings=64), "the model takes 64"),
    ],
)
def test_a_bad_checkpoint_is_explained_and_leaves_no_run(model, tmp_path, damage, message):
    damage(model)
    with pytest.raises(probvaa.InputError, match=message):
        answers(model, tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("device", "fast_bfloat16", "stored", "expected"),
    [
        ("cpu", False, torch.bfloat16, torch.float32),
        ("cpu", True, torch.bfloat16, torch.bfloat16),
        ("cpu", True, torch.float16, torch.float32),
        ("cpu", True, None, torch.float32),
        ("cuda", True, torch.float32, torch.float32),
        ("cuda", False, torch.bfloat16, torch.float32),
        ("cuda", True, torch.bfloat16, torch.bfloat16),
        ("mps", False, torch.float16, torch.float16),
    ],
)
def test_the_dtype_is_the_fastest_that_keeps_the_weights(
    monkeypatch, device, fast_bfloat16, stored, expected
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": fast_bfloat16})
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: fast_bfloat16)
    assert loading.choose_dtype("auto", stored, torch.device(device)) == expected


def test_an_absent_device_is_refused():
    with pytest.raises(probvaa.InputError, match="no device cuda:99"):
        loading.choose_device("cuda:99")
