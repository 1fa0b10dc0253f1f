"""A masked language model, which says how unexpected each token of a sentence is."""

from typing import Any

import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from probvaa.errors import InputError
from probvaa.sampling.huggingface.checkpoint import Checkpoint
from probvaa.sampling.huggingface.linear import speed_up_linear_layers
from probvaa.sampling.huggingface.loading import NO_HUB_CODE, choose_device, loading

_PASSES = 5  # each masks every fifth token, which is far cheaper than one pass a token


class MaskedModel:
    def __init__(self, name: str, checkpoint: Checkpoint) -> None:
        with loading(checkpoint.weights):
            self._tokenizer: Any = AutoTokenizer.from_pretrained(checkpoint.tokenizer)
            model, report = AutoModelForMaskedLM.from_pretrained(
                checkpoint.weights,
                dtype=torch.float32,
                device_map=choose_device("auto"),
                output_loading_info=True,
                **NO_HUB_CODE,
            )
        # A classifier loads too, with a random layer in the place of the one that it lacks.
        if report["missing_keys"] or self._tokenizer.mask_token_id is None:
            raise InputError(
                f"{name} is not a masked language model. Give --grammar-checker one, or none."
            )
        self._model: Any = model.eval()
        for module in list(model.base_model.modules()):
            if any(type(child) is torch.nn.Linear for child in module.children()):
                speed_up_linear_layers(module)
        positions = getattr(model.config, "max_position_embeddings", 512)
        self._context = min(self._tokenizer.model_max_length, positions)

    @torch.inference_mode()
    def surprises(self, text: str) -> list[tuple[int, float]]:
        """Return each token, with the log of how much likelier the model finds its own choice."""
        encoded = self._tokenizer(
            text,
            split_special_tokens=True,
            truncation=True,
            max_length=self._context,
            return_special_tokens_mask=True,
            return_tensors="pt",
        ).to(self._model.device)
        tokens = encoded["input_ids"][0]
        places = (encoded["special_tokens_mask"][0] == 0).nonzero()[:, 0]
        masked = tokens.repeat(_PASSES, 1)
        masked[places % _PASSES, places] = self._tokenizer.mask_token_id
        # The output layer is larger than all the rest, so it gets only the masked places.
        with self._model.get_output_embeddings().register_forward_pre_hook(
            lambda _, inputs: inputs[0][places % _PASSES, places]
        ):
            logits = self._model(input_ids=masked).logits
        gaps = logits.max(dim=1).values - logits.gather(1, tokens[places, None])[:, 0]
        return list(zip(tokens[places].tolist(), gaps.tolist(), strict=True))
