"""Small models that check text: an inference model for meaning, and a masked one for grammar."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from transformers import (
    AutoConfig,
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

from probvaa._util.errors import InputError
from probvaa.sampling.backend import in_chunks
from probvaa.sampling.huggingface.checkpoint import Checkpoint
from probvaa.sampling.huggingface.loading import (
    NO_HUB_CODE,
    choose_device,
    loading,
    speed_up_linear_layers,
)

_PASSES = 5  # each masks every fifth token, which is far cheaper than one pass for each token


class Inference(NamedTuple):
    """How one text bears on another, as probabilities that sum to one."""

    entailment: float
    neutral: float
    contradiction: float


def is_nli_model(checkpoint: Checkpoint) -> bool:
    return set(_label_indices(checkpoint)) == set(Inference._fields)


def tells_entailment(checkpoint: Checkpoint) -> bool:
    """Return whether it is an NLI model, or a zero-shot classifier, which has just two labels."""
    return "entailment" in _label_indices(checkpoint)


class NliModel:
    """Natural-language inference (NLI): whether one text entails or contradicts another."""

    def __init__(self, checkpoint: Checkpoint, device: str = "auto") -> None:
        self._indices = _label_indices(checkpoint)
        with loading(checkpoint.weights):
            self._tokenizer: Any = AutoTokenizer.from_pretrained(checkpoint.tokenizer)
            self._model: Any = AutoModelForSequenceClassification.from_pretrained(
                checkpoint.weights,
                dtype=torch.float32,
                device_map=choose_device(device),
                **NO_HUB_CODE,
            )
        _speed_up_all_linear_layers(self._model.eval())
        self._context = _context_length(self._model, self._tokenizer)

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
            logits = self._model(**batch.to(self._model.device)).logits
            logits = logits[:, [self._indices[label] for label in Inference._fields]]
            for i, row in zip(fitting, logits.softmax(dim=-1).tolist(), strict=True):
                found[i] = Inference(*row)
        return found

    @torch.inference_mode()
    def log_odds(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return the log-odds that each premise entails its hypothesis. A long pair is cut."""
        limits = {"truncation": True, "max_length": self._context}
        encoded = [self._tokenizer(*pair, split_special_tokens=True, **limits) for pair in pairs]
        by_length = sorted(range(len(pairs)), key=lambda i: len(encoded[i]["input_ids"]))
        own, found = self._indices["entailment"], [0.0] * len(pairs)
        others = [index for index in self._indices.values() if index != own]
        for some in in_chunks(by_length, 8 if self._model.device.type == "cpu" else 64):
            batch = self._tokenizer.pad([encoded[i] for i in some], return_tensors="pt")
            logits = self._model(**batch.to(self._model.device)).logits
            odds = logits[:, own] - logits[:, others].logsumexp(dim=1)
            for i, value in zip(some, odds.tolist(), strict=True):
                found[i] = value
        return found


class MaskedModel:
    """A masked language model, which says how unexpected each token of a sentence is."""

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
        # A classifier loads too, with random weights for the output layer that it lacks.
        if report["missing_keys"] or self._tokenizer.mask_token_id is None:
            raise InputError(
                f"{name} is not a masked language model. Give --grammar-checker one, or none."
            )
        self._model: Any = model.eval()
        _speed_up_all_linear_layers(model.base_model)
        self._context = _context_length(model, self._tokenizer)

    @torch.inference_mode()
    def surprises(self, text: str) -> list[tuple[int, float]]:
        """Return each token with its surprise: log(p of the likeliest token / p of this one)."""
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


def _label_indices(checkpoint: Checkpoint) -> dict[str, int]:
    with loading(checkpoint.weights):
        config = AutoConfig.from_pretrained(checkpoint.weights, trust_remote_code=False)
    return {label.lower(): int(index) for index, label in (config.id2label or {}).items()}


def _speed_up_all_linear_layers(model: torch.nn.Module) -> None:
    """These models call all their linear layers, and most of their work is outside attention."""
    for module in list(model.modules()):
        if any(type(child) is torch.nn.Linear for child in module.children()):
            speed_up_linear_layers(module)


def _context_length(model: Any, tokenizer: Any) -> int:
    positions = getattr(model.config, "max_position_embeddings", 512)
    return int(min(tokenizer.model_max_length, positions))
