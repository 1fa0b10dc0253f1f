"""The back end for a model that the caller has already loaded, as inside a training loop."""

import contextlib
import hashlib
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import extract_model_from_parallel
from peft import PeftModel
from transformers import AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from probvaa._util.errors import InputError
from probvaa._util.frozen import digest
from probvaa.sampling.backend import Facts, ModelOptions
from probvaa.sampling.huggingface.backend import TransformersBackend
from probvaa.sampling.huggingface.loading import check_context, loading
from probvaa.sampling.huggingface.rendering import Renderer


class LoadedBackend(TransformersBackend):
    """Samples from the caller's model. `close` undoes every change made to it."""

    def __init__(self, model: Any, tokenizer: Any, options: ModelOptions) -> None:
        options.reject_unsupported({"thinking"}, "A loaded model")
        if isinstance(model, torch.nn.Module):
            model = extract_model_from_parallel(model, keep_torch_compile=False)
        if isinstance(model, PeftModel) and not model.active_peft_config.is_prompt_learning:
            model = model.get_base_model()  # which holds the adapter's layers
        if not (isinstance(model, PreTrainedModel) and model.can_generate()):
            raise InputError(
                "Give a model's name, a function, or a transformers model that generates text."
            )
        if not isinstance(tokenizer, PreTrainedTokenizerBase):
            raise InputError("Give a loaded model's tokenizer too, as tokenizer=.")
        if type(tokenizer).__name__ == "MistralCommonBackend":  # which has no chat template
            with tempfile.TemporaryDirectory() as folder, loading(Path(folder)):
                tokenizer.save_pretrained(folder, save_format="hf")
                tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = model
        self.name = model.name_or_path or type(model).__name__
        super().__init__(self.name, options)
        self.renderer = Renderer(tokenizer, model.config.is_encoder_decoder, options.thinking)
        self._undo = contextlib.ExitStack()

    def identity(self) -> Facts:
        tensors, tokenizer = self.model.state_dict(), self.renderer.tokenizer
        with ThreadPoolExecutor(8) as pool:
            hashes = dict(zip(tensors, pool.map(_sha256, tensors.values()), strict=True))
        return {
            "backend": "loaded",
            "weights": digest(hashes),
            "config": digest(self.model.config.to_json_string()),
            "tokenizer_and_chat_template": digest([tokenizer.get_vocab(), tokenizer.chat_template]),
        }

    def _start(self, longest: int) -> Facts:
        model = self.model
        check_context(model.config, longest)
        self._undo.callback(model.set_attn_implementation, model.config._attn_implementation)
        for module in model.modules():
            self._undo.callback(setattr, module, "training", module.training)
            module.training = False  # eval() may also swap in kernels that have no backward pass
        return self._start_sampler(model, longest)

    def close(self) -> None:
        self._undo.close()
        vars(self).pop("sampler", None)  # free its cache, since training needs the memory


def _sha256(tensor: torch.Tensor) -> str:
    return hashlib.sha256(tensor.reshape(-1).view(torch.uint8).cpu().numpy().data).hexdigest()
