"""Checkpoints that are more than a causal model's plain weights and tokenizer."""

import base64
import json

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from transformers.integrations import hub_kernels, mistral

import probvaa
from probvaa.prompting import load_templates
from probvaa.prompting.prompts import Prompt
from probvaa.questionnaire import load_questionnaire
from probvaa.sampling import ModelOptions, open_backend
from probvaa.sampling.huggingface.checkpoint import find_checkpoint
from probvaa.sampling.huggingface.loading import load_model
from probvaa.sampling.vllm import VllmBackend

pytestmark = pytest.mark.model

SMALL = {"limit": 1, "template_limit": 1, "samples": 10, "max_new_tokens": 3, "progress": False}
TURNS = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"
TEXT = {"vocab_size": 300, "hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1}
TEXT |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}
TEXT |= {"initializer_range": 0.5}
VISION = {"hidden_size": 16, "intermediate_size": 16}


@pytest.fixture(autouse=True)
def _no_report(monkeypatch):
    monkeypatch.setattr("probvaa.reporting.report.report_locked", lambda result: None)


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("model_type", "vision"),
    [
        ("mistral3", {"num_hidden_layers": 1, "num_attention_heads": 2, "head_dim": 8}),
        ("qwen3_vl", {"depth": 1, "num_heads": 2, "deepstack_visual_indexes": []}),
    ],
)
def test_a_model_that_also_reads_images_answers_as_generate_does(
    make_tokenizer, tmp_path, model_type, vision
):
    torch.manual_seed(0)
    text = TEXT | {"vocab_size": 100, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(
        model_type, text_config=text, vision_config=VISION | vision
    )
    model = transformers.AutoModelForImageTextToText.from_config(config).eval()
    model.save_pretrained(tmp_path / "model")
    tokenizer = make_tokenizer()
    tokenizer.save_pretrained(tmp_path / "model")
    (tmp_path / "model/chat_template.json").write_text(json.dumps({"chat_template": TURNS}))
    greedy = SMALL | {"top_p": 0.001, "dtype": "float32"}
    result = probvaa.run(tmp_path / "model", tmp_path / "run", **greedy)
    assert result.manifest.effective["form"] == "chat"
    for prompt, response in zip(result.answers["prompt"], result.answers["response"], strict=True):
        ids = torch.tensor([tokenizer.encode(prompt, add_special_tokens=False)])
        new = model.generate(ids, max_new_tokens=3, do_sample=False)[0, ids.shape[1] :]
        assert response == tokenizer.decode(new, skip_special_tokens=True)
    tokenizer.chat_template = TURNS
    loaded = probvaa.run(model, tmp_path / "loaded", tokenizer=tokenizer, top_p=0.001, **SMALL)
    assert loaded.answers.equals(result.answers)


@pytest.fixture
def mistral_folder(tmp_path):
    """A tiny Mistral model whose only tokenizer file is a tekken.json of single bytes."""
    folder = tmp_path / "model"
    torch.manual_seed(0)
    transformers.MistralForCausalLM(transformers.MistralConfig(**TEXT)).save_pretrained(folder)
    special = ["<unk>", "<s>", "</s>", "[INST]", "[/INST]", "<pad>"]
    for name in ("SYSTEM_PROMPT", "AVAILABLE_TOOLS", "TOOL_RESULTS"):
        special += [f"[{name}]", f"[/{name}]"]
    special += ["[TOOL_CALLS]", "[TOOL_CONTENT]", "[PREFIX]", "[SUFFIX]"]
    sizes = {"num_vocab_tokens": 256, "default_vocab_size": 300, "default_num_special_tokens": 44}
    tekken = {
        "config": sizes | {"pattern": r"\S+|\s+", "version": "v7"},
        "vocab": [
            {"rank": i, "token_bytes": base64.b64encode(bytes([i])).decode(), "token_str": None}
            for i in range(256)
        ],
        "special_tokens": [
            {"rank": i, "token_str": text, "is_control": True} for i, text in enumerate(special)
        ],
    }
    (folder / "tekken.json").write_text(json.dumps(tekken))
    return folder


@pytest.mark.parametrize("both_formats", [False, True])
def test_a_tekken_tokenizer_uses_the_checkpoints_chat_template(
    mistral_folder, tmp_path, both_formats
):
    (mistral_folder / "chat_template.jinja").write_text(TURNS)
    if both_formats:
        converted = mistral.convert_tekken_tokenizer(str(mistral_folder / "tekken.json"))
        converted.save_pretrained(mistral_folder)
    result = probvaa.run(mistral_folder, tmp_path / "run", **SMALL)
    assert result.answers["prompt"].str.startswith("[system]You are").all()


def test_a_chat_model_with_only_tekken_is_not_taken_for_a_base_model(
    mistral_folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(mistral.tokenizer, "is_mistral_common_available", lambda: False)
    with pytest.raises(probvaa.InputError, match="pip install --upgrade mistral-common"):
        probvaa.run(mistral_folder, tmp_path / "run", **SMALL)


def test_a_tekken_prompt_has_the_tokens_that_mistral_common_gives(mistral_folder, tmp_path):
    pytest.importorskip("mistral_common")
    native = transformers.AutoTokenizer.from_pretrained(mistral_folder)
    assert type(native).__name__ == "MistralCommonBackend"
    statement = load_questionnaire().statements[0]
    template = load_templates().templates[0]
    prompt = Prompt(statement, "original", template, "positive_first")
    rendered = open_backend(str(mistral_folder), ModelOptions()).renderer.render(prompt)
    assert rendered.tokens == native.apply_chat_template(prompt.messages())["input_ids"]
    model = transformers.AutoModelForCausalLM.from_pretrained(mistral_folder, use_kernels=False)
    loaded = probvaa.run(model, tmp_path / "a", tokenizer=native, **SMALL)
    assert loaded.answers.equals(probvaa.run(mistral_folder, tmp_path / "b", **SMALL).answers)


def test_a_type_that_only_vllm_knows_is_rendered_for_it_and_refused_without(save_model, tmp_path):
    folder = save_model(tmp_path / "model")
    edit_json(folder / "config.json", model_type="kimi_k2", auto_map={"AutoConfig": "own.Config"})
    assert VllmBackend(str(folder), ModelOptions()).form() == "chat"
    with pytest.raises(probvaa.InputError, match="put `vllm:` before"):
        probvaa.run(folder, tmp_path / "run", **SMALL)


def test_a_tokenizers_own_code_runs_only_when_it_is_trusted(save_model, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "m"))
    folder = save_model(tmp_path / "model")
    edit_json(folder / "config.json", model_type="chatglm")
    own = {"tokenizer_class": "Own", "auto_map": {"AutoTokenizer": ["own.Own", None]}}
    edit_json(folder / "tokenizer_config.json", **own)
    code = "from transformers import TokenizersBackend\nclass Own(TokenizersBackend): ...\n"
    (folder / "own.py").write_text(code)
    with pytest.raises(probvaa.InputError, match="trust_remote_code=true"):
        VllmBackend(str(folder), ModelOptions()).form()
    backend = VllmBackend(str(folder), ModelOptions(backend_options={"trust_remote_code": True}))
    assert type(backend.renderer.tokenizer).__name__ == "Own"
    before = backend.identity()
    (folder / "own.py").write_text(code + "# changed\n")
    assert backend.identity() != before


@pytest.fixture
def fetched_kernels(monkeypatch):
    """Makes the machine look able to run Hub kernels, and lists those that are asked for."""
    asked = []

    def refuse(name, **_):
        asked.append(name)
        raise ConnectionError("no kernels in tests")

    monkeypatch.setattr(hub_kernels, "get_kernel_hub", refuse, raising=False)
    monkeypatch.setattr("transformers.quantizers.quantizer_mxfp4.is_triton_available", bool)
    monkeypatch.setattr(
        "transformers.quantizers.quantizer_finegrained_fp8.is_torch_xpu_available", lambda: True
    )
    return asked


def quantised_as_mxfp4(folder):
    experts = {"num_local_experts": 2, "num_experts_per_tok": 1}
    config = transformers.GptOssConfig(**TEXT | {"vocab_size": 100}, **experts)
    transformers.GptOssForCausalLM(config).to(torch.bfloat16).save_pretrained(folder)
    tensors = load_file(folder / "model.safetensors")
    for name in [name for name in tensors if name.endswith("_proj")]:
        count, inputs, outputs = tensors.pop(name).shape
        blocks = (count, outputs, inputs // 32)  # of 32 four-bit numbers that share a scale
        tensors[f"{name}_blocks"] = torch.randint(256, (*blocks, 16), dtype=torch.uint8)
        tensors[f"{name}_scales"] = torch.full(blocks, 124, dtype=torch.uint8)
    return tensors, {"quant_method": "mxfp4"}


def quantised_as_fp8(folder):
    config = transformers.Qwen3Config(**TEXT | {"vocab_size": 100})
    transformers.Qwen3ForCausalLM(config).to(torch.bfloat16).save_pretrained(folder)
    tensors = load_file(folder / "model.safetensors")
    for name in [name for name in tensors if name.endswith("_proj.weight")]:
        tensors[name] = tensors[name].to(torch.float8_e4m3fn)
        tensors[f"{name}_scale_inv"] = torch.ones([size // 32 for size in tensors[name].shape])
    return tensors, {"quant_method": "fp8", "weight_block_size": [32, 32]}


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("quantise", [quantised_as_mxfp4, quantised_as_fp8])
def test_quantised_weights_are_unpacked_and_fetch_no_code(
    make_tokenizer, tmp_path, fetched_kernels, quantise, dtype
):
    folder = tmp_path / "model"
    torch.manual_seed(0)
    tensors, quantisation = quantise(folder)
    save_file(tensors, folder / "model.safetensors")
    edit_json(folder / "config.json", quantization_config=quantisation)
    make_tokenizer(TURNS).save_pretrained(folder)
    result = probvaa.run(folder, tmp_path / "run", device="cpu", dtype=dtype, **SMALL)
    assert result.answers["count"].sum() == 70
    assert result.manifest.effective["dtype"] == dtype
    assert fetched_kernels == []


@pytest.mark.parametrize("attention", ["kernels-community/flash-attn2", "flash_attention_2"])
def test_a_checkpoint_cannot_choose_an_attention_from_the_hub(
    save_model, tmp_path, fetched_kernels, attention
):
    folder = save_model(tmp_path / "model")
    edit_json(folder / "config.json", attn_implementation=attention)
    load_model(find_checkpoint(str(folder), ModelOptions()), ModelOptions(), longest=10)
    assert fetched_kernels == []


def test_a_format_that_cannot_run_without_hub_code_is_refused(save_model, tmp_path):
    folder = save_model(tmp_path / "model")
    edit_json(folder / "config.json", quantization_config={"quant_method": "nvfp4"})
    with pytest.raises(probvaa.InputError, match="only with code that it fetches"):
        probvaa.run(folder, tmp_path / "run", **SMALL)
