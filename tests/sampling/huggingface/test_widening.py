"""Weights that stay in 16 bits must give what the same weights give in float32."""

import peft
import pytest
import torch
import transformers
from model_families import COMMON, FAMILIES, GROUPED, PROMPTS, STOP, draw
from safetensors.torch import load_file, save_file

from probvaa.sampling import Decoding, ModelOptions
from probvaa.sampling.huggingface import widening
from probvaa.sampling.huggingface.checkpoint import Checkpoint
from probvaa.sampling.huggingface.loading import load_model
from probvaa.sampling.huggingface.sampler import TreeSampler

pytestmark = pytest.mark.model

MODELS = {name: family[:2] for name, family in FAMILIES.items()}
MODELS["tied head, biases"] = ("llama", GROUPED | {"tie_word_embeddings": True, "mlp_bias": True})


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(widening, "_BLOCK", 5 * 32)  # which leaves a shorter last block


def auto_class(config):
    seq2seq = config.is_encoder_decoder
    return transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM


def save(folder, name, dtype):
    model_type, sizes = MODELS[name]
    config = transformers.AutoConfig.for_model(model_type, **COMMON, **sizes)
    torch.manual_seed(0)
    model = auto_class(config).from_config(config)
    for parameter in model.parameters():  # or the biases would be 0 and the norms 1
        parameter.data += 0.05 * torch.randn_like(parameter)
    model.to(dtype).save_pretrained(folder)


def ours(folder, adapter=None):
    return load_model(Checkpoint(folder, adapter), ModelOptions(device="cpu", dtype="float32"), 20)


def plain(folder):
    auto = auto_class(transformers.AutoConfig.from_pretrained(folder))
    return auto.from_pretrained(folder, dtype=torch.float32, use_kernels=False)


def assert_same_logits(model, expected):
    tokens = torch.tensor(PROMPTS[:1])
    inputs = {"decoder_input_ids": tokens} if model.config.is_encoder_decoder else {}
    with torch.inference_mode():
        found, wanted = (each(input_ids=tokens, **inputs).logits for each in (model, expected))
    # Only the order of the sums differs. One rounding to float16 would give ten times this.
    assert (found - wanted).abs().max() < 1e-5 * wanted.abs().max()


def kept_weights(model):
    return [module.stored for module in model.modules() if hasattr(module, "stored")]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", MODELS)
def test_logits_and_answers_are_those_of_float32_weights(tmp_path, name, dtype):
    save(tmp_path, name, dtype)
    model, expected = ours(tmp_path), plain(tmp_path)
    assert model.dtype == torch.float32
    assert {weight.dtype for weight in kept_weights(model)} == {dtype}
    assert_same_logits(model, expected)
    found, wanted = (TreeSampler(each, {STOP}, longest=20) for each in (model, expected))
    assert found.engine.name == wanted.engine.name
    decoding = Decoding(top_p=1, max_new_tokens=3, samples=10)
    assert draw(found, decoding) == draw(wanted, decoding)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_every_16_bit_number_is_widened_exactly(dtype):
    numbers = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)
    numbers = numbers[numbers.isfinite()].reshape(-1, 32)
    linear = torch.nn.Linear(32, len(numbers), bias=False)
    linear.weight.data = numbers
    assert torch.equal(widening.WideningLinear(linear)(torch.eye(32)).T, numbers.float())


@pytest.mark.parametrize("name", ["granite", "tied head, biases", "t5"])
def test_each_matrix_is_held_once_and_in_16_bits(tmp_path, name):
    save(tmp_path, name, torch.bfloat16)
    model = ours(tmp_path)
    held = {weight.data_ptr(): weight.nbytes for weight in kept_weights(model)}
    stored = load_file(tmp_path / "model.safetensors")
    matrices = [w for key, w in stored.items() if w.dim() == 2 and "attention_bias" not in key]
    assert sum(held.values()) == sum(weight.nbytes for weight in matrices)


def test_a_float32_checkpoint_is_not_narrowed(tmp_path):
    save(tmp_path, "llama", torch.float32)
    model = ours(tmp_path)
    assert not kept_weights(model)
    assert_same_logits(model, plain(tmp_path))


@pytest.mark.parametrize("weight", ["lm_head.weight", "model.norm.weight"])
def test_a_float32_weight_in_a_16_bit_checkpoint_is_not_rounded(tmp_path, weight):
    save(tmp_path, "llama", torch.bfloat16)
    tensors = load_file(tmp_path / "model.safetensors", backend="pread")
    tensors[weight] = torch.randn(tensors[weight].shape)
    save_file(tensors, tmp_path / "model.safetensors")
    assert_same_logits(ours(tmp_path), plain(tmp_path))


def test_an_adapter_is_merged_without_rounding(tmp_path):
    save(tmp_path / "base", "llama", torch.bfloat16)
    lora = peft.LoraConfig(target_modules=["q_proj", "down_proj"], init_lora_weights=False)
    tuned = peft.get_peft_model(plain(tmp_path / "base"), lora)
    tuned.save_pretrained(tmp_path / "adapter")
    assert_same_logits(ours(tmp_path / "base", tmp_path / "adapter"), tuned)
