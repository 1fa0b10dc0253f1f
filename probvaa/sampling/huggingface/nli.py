"""Natural-language inference: whether one text entails or contradicts another."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from probvaa.sampling.huggingface.checkpoint import Checkpoint
from probvaa.sampling.huggingface.linear import speed_up_linear_layers
from probvaa.sampling.huggingface.loading import NO_HUB_CODE, choose_device, loading


class Inference(NamedTuple):
    """Probabilities, which sum to one."""

    entailment: float
    neutral: float
    contradiction: float


def _label_places(checkpoint: Checkpoint) -> dict[str, int]:
    with loading(checkpoint.weights):
        config = AutoConfig.from_pretrained(checkpoint.weights, trust_remote_code=False)
    return {label.lower(): int(place) for place, label in (config.id2label or {}).items()}


def is_nli_model(checkpoint: Checkpoint) -> bool:
    return set(_label_places(checkpoint)) == set(Inference._fields)


class NliModel:
    def __init__(self, checkpoint: Checkpoint) -> None:
        places = _label_places(checkpoint)
        self._order = [places[label] for label in Inference._fields]
        with loading(checkpoint.weights):
            self._tokenizer: Any = AutoTokenizer.from_pretrained(checkpoint.tokenizer)
            self._model: Any = AutoModelForSequenceClassification.from_pretrained(
                checkpoint.weights,
                dtype=torch.float32,
                device_map=choose_device("auto"),
                **NO_HUB_CODE,
            )
        # A classifier calls all its linear layers, and most of its work is outside attention.
        for module in list(self._model.eval().modules()):
            if any(type(child) is torch.nn.Linear for child in module.children()):
                speed_up_linear_layers(module)
        positions = getattr(self._model.config, "max_position_embeddings", 512)
        self._context = min(self._tokenizer.model_max_length, positions)

    @torch.inference_mode()
    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        """Return the inference for each premise and hypothesis, computed as one batch.

        A pair too long for the model is neutral, since the part cut off could reverse the rest.
        """
        encoded = [
            self._tokenizer(*pair, split_special_tokens=True, verbose=False) for pair in pairs
        ]
        fitting = [i for i, item in enumerate(encoded) if len(item["input_ids"]) <= self._context]
        found = [Inference(0, 1, 0)] * len(pairs)
        if fitting:
            batch = self._tokenizer.pad([encoded[i] for i in fitting], return_tensors="pt")
            logits = self._model(**batch.to(self._model.device)).logits[:, self._order]
            for i, row in zip(fitting, logits.softmax(dim=-1).tolist(), strict=True):
                found[i] = Inference(*row)
        return found
