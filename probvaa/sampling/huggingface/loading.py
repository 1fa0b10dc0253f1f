"""Loads a checkpoint on the best device, in the fastest type that keeps its weights intact."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import safe_open
from torch import Tensor, nn
from transformers import (
    CONFIG_MAPPING,
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    GenerationConfig,
    PreTrainedConfig,
)
from transformers.integrations.mistral.tokenizer import convert_tekken_tokenizer

from probvaa._util.errors import InputError, explain
from probvaa._util.files import read_text
from probvaa.sampling.backend import ModelOptions
from probvaa.sampling.huggingface.checkpoint import Checkpoint
from probvaa.sampling.huggingface.rendering import Renderer
from probvaa.sampling.huggingface.widening import WideningEmbedding, WideningLinear, building_with

NO_HUB_CODE: dict[str, Any] = {"use_kernels": False}
"""Arguments for `from_pretrained`. Without them, a model on a GPU runs kernels from the Hub."""
# These quantised formats fetch kernels regardless. Most can be unpacked to plain weights instead.
_UNPACKED_FORMATS = {"mxfp4", "fp8", "mxfp8", "metal"}
_FORMATS_THAT_NEED_HUB_CODE = {"nvfp4", "eetq"}
_TYPICAL_ROWS = 256  # tokens in a forward pass, for which oneDNN lays out the weights
_16_BIT_TYPES = {"BF16": torch.bfloat16, "F16": torch.float16}  # by their names in safetensors


@contextlib.contextmanager
def loading(folder: Path) -> Iterator[None]:
    """Silence transformers while it loads from a folder, and turn any error into an InputError."""
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot load the model in {folder}: {explain(error)}") from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def load_renderer(checkpoint: Checkpoint, thinking: bool = False) -> Renderer:
    with loading(checkpoint.tokenizer):
        config = _known_config(checkpoint.weights)  # None for a type that only vLLM knows
        tokenizer = _load_tokenizer(checkpoint.tokenizer, checkpoint.trusted)
        return Renderer(tokenizer, config is not None and config.is_encoder_decoder, thinking)


def _load_tokenizer(folder: Path, trusted: bool) -> Any:
    tekken = folder / "tekken.json"  # Mistral's own format
    if tekken.exists() and not (folder / "tokenizer.json").exists():
        tokenizer: Any = convert_tekken_tokenizer(str(tekken))
        if not tokenizer.chat_template:
            raise InputError(
                f"{folder} has Mistral's tekken.json, but no chat template. To have one made from "
                "it, run: pip install --upgrade mistral-common"
            )
        return tokenizer
    # Where mistral_common is installed, the default is a tokenizer that has no chat template.
    mistral = {"mistral_format": False, "fix_mistral_regex": True} if tekken.exists() else {}
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=trusted, **mistral)
    except ValueError as error:
        if "trust_remote_code" not in str(error):
            raise
        raise InputError(
            f"The tokenizer in {folder} is Python code that comes with the model. If you trust it, "
            "put `vllm:` before the model's name and give --backend-option trust_remote_code=true."
        ) from error
    # Without its files a tokenizer still loads, and knows only its special tokens.
    if len(tokenizer) <= len(tokenizer.added_tokens_decoder) + 1:
        raise InputError(f"{folder} has no tokenizer. Save the model's tokenizer there.")
    # A model that also reads images may keep its chat template where only its processor looks.
    if not tokenizer.chat_template and (template := folder / "chat_template.json").exists():
        tokenizer.chat_template = json.loads(read_text(template))["chat_template"]
    return tokenizer


def load_generation_config(checkpoint: Checkpoint, config: Any) -> Any:
    """Return the generation settings, for an engine that loads the model itself."""
    if (checkpoint.weights / "generation_config.json").exists():
        return GenerationConfig.from_pretrained(checkpoint.weights)
    return GenerationConfig.from_model_config(config)


def load_model(checkpoint: Checkpoint, options: ModelOptions, longest: int) -> Any:
    """Return a model that can take sequences of `longest` tokens, ready for inference."""
    device = choose_device(options.device)
    with loading(checkpoint.weights):
        config = _known_config(checkpoint.weights)
        if config is None:
            raise InputError(
                f"transformers does not know the type of the model in {checkpoint.weights}. "
                "Upgrade transformers, or put `vllm:` before the model's name."
            )
        _avoid_hub_kernels(config)
        check_context(config, longest)
        dtype = choose_dtype(options.dtype, config.dtype, device)
        model, report = _from_files(checkpoint, config, dtype, device)
        if missing := sorted(report["missing_keys"]):
            raise InputError(
                f"{checkpoint.weights} lacks weights such as {missing[0]}, which would be random. "
                "Give a whole checkpoint of a model that generates text."
            )
    if checkpoint.adapter:
        with loading(checkpoint.adapter):
            model = _with_adapter(model, checkpoint.adapter)
    speed_up_linear_layers(model.eval())
    return model


def check_context(config: Any, longest: int) -> None:
    """Raise if the model's context is shorter than `longest` tokens."""
    context = getattr(config.get_text_config(), "max_position_embeddings", None) or longest
    if longest > context:
        raise InputError(
            f"A prompt and its answer need {longest} tokens, but the model takes {context}. "
            "Shorten the longest statement or template, or lower --max-new-tokens."
        )


def _known_config(folder: Path) -> Any:
    """Return a model's configuration, or None if transformers does not know its type."""
    settings, _ = PreTrainedConfig.get_config_dict(folder)
    if settings.get("model_type") not in CONFIG_MAPPING:
        return None
    return AutoConfig.from_pretrained(folder, trust_remote_code=False)


def _avoid_hub_kernels(config: Any) -> None:
    """Change whatever in a configuration would make transformers fetch code from the Hub."""
    if config._attn_implementation not in ("eager", "sdpa"):
        config._attn_implementation = None
    config._experts_implementation = None
    for part in (config, config.get_text_config()):
        quantisation = getattr(part, "quantization_config", None) or {}
        method = quantisation.get("quant_method")
        if method in _UNPACKED_FORMATS:
            quantisation["dequantize"] = True
        elif method in _FORMATS_THAT_NEED_HUB_CODE:
            raise InputError(
                f"transformers runs {method} weights only with code that it fetches from the Hub. "
                "Put `vllm:` before the model's name, or give a checkpoint in another format."
            )


def _auto_class(config: Any) -> Any:
    """Return the class that loads a model of this type for generating text."""
    kind = type(config)
    if config.is_encoder_decoder:
        if kind in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
            return AutoModelForSeq2SeqLM
    elif kind in MODEL_FOR_CAUSAL_LM_MAPPING:
        if kind not in MODEL_FOR_MASKED_LM_MAPPING or getattr(config, "is_decoder", False):
            return AutoModelForCausalLM
    elif kind in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return AutoModelForImageTextToText
    raise InputError(f"A {config.model_type} model does not generate text. Give one that does.")


def _from_files(
    checkpoint: Checkpoint, config: Any, dtype: torch.dtype, device: torch.device
) -> tuple[Any, dict[str, Any]]:
    options: dict[str, Any] = {"dtype": dtype, "device_map": device, "output_loading_info": True}
    options |= NO_HUB_CODE | {"config": config}
    auto, shards = _auto_class(config), checkpoint.shards()
    text_only = config.get_text_config() is config or config.is_encoder_decoder
    quantised = hasattr(config, "quantization_config")
    if device.type != "cpu" or not shards or not text_only or quantised:
        model, report = auto.from_pretrained(checkpoint.weights, trust_remote_code=False, **options)
        return model, report
    stored = _shared_16_bit_type(shards)
    # An adapter is merged into the weights, which then need all 32 bits.
    can_widen = stored and not checkpoint.adapter and torch.backends.mkldnn.is_available()
    widens = can_widen and dtype == torch.float32
    # Weights that are kept as they are need no copy. The others are read tensor by tensor, since
    # a memory-mapped file would stay in memory beside the converted copy.
    backend = "mmap" if widens or stored == dtype else "pread"
    # Memory that a loading thread has allocated stays with that thread once it is freed. Packing
    # the weights could not reuse it, and a model of small matrices would take twice its size.
    os.environ.setdefault("HF_DEACTIVATE_ASYNC_LOAD", "1")
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(safe_open(path, "pt", backend=backend)) for path in shards]
        tensors = {name: file.get_slice(name) for file in files for name in file.offset_keys()}
        kind = auto._model_mapping[type(config)]
        if stored and widens:
            stack.enter_context(building_with(stored))
        model, report = kind.from_pretrained(None, state_dict=tensors, **options)
    if widens:
        _widen(model)
    if (checkpoint.weights / "generation_config.json").exists():
        model.generation_config = GenerationConfig.from_pretrained(checkpoint.weights)
    return model, report


def _shared_16_bit_type(shards: list[Path]) -> torch.dtype | None:
    """Return the 16-bit type that all the matrices in the files have, whatever config.json says."""
    types = set()
    for path in shards:
        with safe_open(path, "pt") as file:
            tensors = map(file.get_slice, file.offset_keys())
            types |= {tensor.get_dtype() for tensor in tensors if len(tensor.get_shape()) == 2}
    return _16_BIT_TYPES.get(types.pop()) if len(types) == 1 else None


def _widen(model: Any) -> None:
    """Make a model compute in float32, with as many 16-bit weights as possible left as they are."""
    embedding = model.get_input_embeddings()
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            # An encoder and a decoder each have a module for the same table.
            if type(child) is nn.Embedding and child.weight is embedding.weight:
                setattr(parent, name, WideningEmbedding(child))
    for parent, name in _replaceable_linear_layers(model):
        if (linear := getattr(parent, name)).weight.dtype != torch.float32:
            setattr(parent, name, WideningLinear(linear))
    model.float()  # the other weights


def _with_adapter(model: Any, adapter: Path) -> Any:
    from peft import PeftModel

    # By default peft only warns when an adapter does not fit, and the base model then answers.
    tuned = PeftModel.from_pretrained(model, adapter, strict_adapter_check="error")
    if tuned.active_peft_config.is_prompt_learning:
        raise InputError(f"{adapter} is a prompt-tuning adapter. Give a LoRA adapter.")
    # Merged into 16-bit weights, a small update would be rounded away.
    return tuned.merge_and_unload() if model.dtype == torch.float32 else tuned.get_base_model()


def choose_device(name: str) -> torch.device:
    available = {"cuda": torch.cuda.device_count(), "mps": int(torch.mps.is_available()), "cpu": 1}
    device = torch.device(next(filter(available.get, available)) if name == "auto" else name)
    if (device.index or 0) >= available[device.type]:
        raise InputError(f"This machine has no device {name}. Use --device auto.")
    return device


def choose_dtype(name: str, stored: torch.dtype | None, device: torch.device) -> torch.dtype:
    """Return the checkpoint's own 16-bit type if the device is fast in it, or else float32."""
    if name != "auto":
        named = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
        return named[name]
    if device.type == "cpu":
        features = torch.cpu.get_capabilities()
        native = any(features.get(flag) for flag in ("avx512_bf16", "amx_bf16", "bf16"))
        fast = {torch.bfloat16: native}
    else:
        native = device.type == "mps" or torch.cuda.is_bf16_supported(including_emulation=False)
        fast = {torch.bfloat16: native, torch.float16: True}
    return stored if stored is not None and fast.get(stored) else torch.float32


def stop_tokens(generation_config: Any) -> set[int]:
    """Return the model's end-of-text tokens: the one thing taken from its generation settings."""
    stop = generation_config.eos_token_id
    return {stop} if isinstance(stop, int) else set(stop or ())


class OneDnnLinear(nn.Module):
    """A linear layer with a faster float32 matrix product on a CPU.

    torch's default product rearranges ("packs") the weights on every call, which costs as much as
    the product itself when there are few rows. oneDNN, which torch bundles, can keep them packed.
    """

    def __init__(self, linear: nn.Linear, pack: bool) -> None:
        super().__init__()
        weight = linear.weight.detach()
        self.weight = (
            torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS) if pack else weight
        )
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self.weight, self.bias, "none", [], ""
        )
        return product


def speed_up_linear_layers(model: nn.Module) -> None:
    """Swap the model's plain linear layers in place, if it computes in float32 on a CPU."""
    first = next(model.parameters())
    if not (first.is_cpu and first.dtype == torch.float32 and torch.backends.mkldnn.is_available()):
        return
    # oneDNN caches compiled code for each input shape. Forward passes vary in size, so by default
    # that cache grows to half a gigabyte, though only the current step's code is ever reused.
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "64")
    embeddings = {id(m.weight) for m in model.modules() if isinstance(m, nn.Embedding)}
    for parent, name in _replaceable_linear_layers(model):
        linear = getattr(parent, name)
        # Packing a head that is tied to the embeddings would copy it.
        setattr(parent, name, OneDnnLinear(linear, pack=id(linear.weight) not in embeddings))


def _replaceable_linear_layers(model: nn.Module) -> list[tuple[nn.Module, str]]:
    """Return the parent and the name of each plain linear layer that is only ever called."""
    # Recurrent layers and expert routers use their children's weights directly.
    parents = [m for m in model.modules() if m is model or _calls_its_children(m)]
    return [
        (parent, name)
        for parent in parents
        for name, child in parent.named_children()
        if type(child) is nn.Linear
    ]


def _calls_its_children(module: nn.Module) -> bool:
    return type(module).__name__.endswith(("Attention", "MLP", "ActDense", "DeltaNet", "ShortConv"))
