"""Picks the fastest engine that gives a model's own logits."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from probvaa.errors import InputError, explain
from probvaa.sampling.huggingface.batched import BatchedEngine, first_inputs
from probvaa.sampling.huggingface.engine import Budget, Engine
from probvaa.sampling.huggingface.packed import PackedEngine
from probvaa.sampling.tree import Branch

log = logging.getLogger(__name__)

# Two prompts that share a start, each with a tree that forks once.
_PROMPTS = ([5, 9, 6, 3, 7, 4], [5, 9, 6, 8, 3, 3, 6])
_CHILDREN: dict[tuple[int, ...], tuple[int, ...]] = {(): (4, 8), (8,): (5,)}
_LEAVES = [Branch(prompt, (8, 5), []) for prompt in range(len(_PROMPTS))]


def choose_engine(model: Any, longest: int) -> Engine:
    """Return an engine that has just matched the model's plain forward pass on a small tree."""
    longest = max(longest, 2 * len(_PROMPTS[1]))
    if getattr(model.config.get_text_config(), "attn_logit_softcapping", None):
        model.set_attn_implementation("eager")  # the default has no soft-capping
    own_attention = model.config._attn_implementation
    try:
        with torch.inference_mode():
            passes = [model(**first_inputs(model, _PROMPTS, [b], slice(None))) for b in _LEAVES]
    except Exception as error:
        raise InputError(f"The model cannot generate text: {explain(error)}") from error
    expected = torch.stack([output.logits[0, -1] for output in passes]).float()
    candidates: list[Callable[[], Engine]] = []
    # Past this length, even a prompt's first tokens are given other positions.
    if _fits(model, longest, "original_max_position_embeddings"):
        if _can_pack(model, longest):
            candidates += [partial(PackedEngine, model, longest, trim) for trim in (True, False)]
        candidates.append(partial(BatchedEngine, model, longest, "instructions"))
    candidates.append(partial(BatchedEngine, model, longest, "answers"))
    for make in candidates:
        try:
            engine = make()
            _check(_probe(engine, model.device), expected, model.dtype)
        except Exception as error:  # an unsuited architecture can fail in any way
            log.debug("Trying a slower engine: %s", explain(error))
            if model.config._attn_implementation != own_attention:
                model.set_attn_implementation(own_attention)
        else:
            return engine
    return BatchedEngine(model, longest, "nothing")


def _can_pack(model: Any, longest: int) -> bool:
    layers = set(getattr(model.config.get_text_config(), "layer_types", None) or ())
    return (
        not model.config.is_encoder_decoder
        and layers <= {"full_attention", "sliding_attention", "chunked_attention"}
        # Past these lengths, a token does not attend to all its ancestors.
        and all(_fits(model, longest, name) for name in ("sliding_window", "attention_chunk_size"))
    )


def _fits(model: Any, longest: int, setting: str) -> bool:
    config = model.config.get_text_config()
    settings = {**vars(config), **(getattr(config, "rope_parameters", None) or {})}
    return (settings.get(setting) or longest) >= longest


def _probe(engine: Engine, device: torch.device) -> Tensor:
    seen: dict[tuple[int, tuple[int, ...]], Tensor] = {}

    def extend(branches: list[Branch], logits: Tensor) -> list[list[Branch]]:
        seen.update({(b.prompt, b.tokens): row for b, row in zip(branches, logits, strict=True)})
        return [
            [Branch(b.prompt, (*b.tokens, token), []) for token in _CHILDREN.get(b.tokens, ())]
            for b in branches
        ]

    roots = [Branch(prompt, (), []) for prompt in range(len(_PROMPTS))]
    for _ in engine.grow(_PROMPTS, roots, extend, Budget.for_device(device)):
        pass
    return torch.stack([seen[leaf.prompt, leaf.tokens] for leaf in _LEAVES]).float()


def _check(found: Tensor, expected: Tensor, dtype: torch.dtype) -> None:
    error = float(((found - expected).std(dim=1) / expected.std(dim=1)).max())
    # Rounding alone gives up to 0.05 on real models in bfloat16.
    if not error <= (1e-3 if dtype == torch.float32 else 0.15):
        raise ArithmeticError(f"logits differ from a plain forward pass by {error:.1%}")
