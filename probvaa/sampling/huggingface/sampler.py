"""Tree sampling on a loaded transformers model: chooses an engine, and draws the tokens."""

import gc
import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from probvaa._util.errors import IncompleteRunError, InputError, explain
from probvaa._util.gc_pause import gc_paused
from probvaa.sampling.backend import Decoding
from probvaa.sampling.huggingface.batched import BatchedEngine, first_inputs
from probvaa.sampling.huggingface.engine import Budget, Engine
from probvaa.sampling.huggingface.packed import PackedEngine
from probvaa.sampling.tree import Branch, Forest, Leaf

log = logging.getLogger(__name__)

# The nucleus is looked for among this many likeliest tokens, and then among ever more.
_FIRST_WIDTH = 32
_WIDENING = 16

# The test of an engine: two prompts that share a start, each with a tree that forks once.
_TEST_PROMPTS = ([5, 9, 6, 3, 7, 4], [5, 9, 6, 8, 3, 3, 6])
_TEST_CHILDREN: dict[tuple[int, ...], tuple[int, ...]] = {(): (4, 8), (8,): (5,)}
_TEST_LEAVES = [Branch(prompt, (8, 5), []) for prompt in range(len(_TEST_PROMPTS))]


class TreeSampler:
    """Samples token sequences, of up to `longest` tokens with their prompts."""

    def __init__(self, model: Any, stop: Collection[int], longest: int) -> None:
        self.engine = _choose_engine(model, longest)
        self.budget = Budget.for_device(model.device)
        # Larger chunks are faster, since each ends in small steps. But resuming repeats up to one.
        self.chunk_size = 2048 if model.device.type == "cuda" else 256
        self._stop = stop

    def sample(
        self, prompts: Sequence[list[int]], seeds: Sequence[int], decoding: Decoding
    ) -> Iterator[dict[int, list[Leaf]]]:
        """Yield the leaves of prompts, by index, as they finish."""
        unfinished = set(range(len(prompts)))
        while unfinished:
            try:
                for finished in self._grow(prompts, sorted(unfinished), seeds, decoding):
                    unfinished -= finished.keys()
                    yield finished
            except (RuntimeError, MemoryError) as error:
                if not _is_out_of_memory(error):
                    raise
                if self.budget.step_tokens == 1:
                    raise IncompleteRunError(
                        "Out of memory, even for one prompt at a time. The answers so far are "
                        "saved: free some memory and run the same command again."
                    ) from error
                self.budget = self.budget.halved()
                log.warning(
                    "Out of memory; continuing with %d tokens in each step.",
                    self.budget.step_tokens,
                )
            if unfinished:
                gc.collect()  # the exception's frames still hold the failed step's tensors

    def _grow(
        self,
        prompts: Sequence[list[int]],
        indices: list[int],
        seeds: Sequence[int],
        decoding: Decoding,
    ) -> Iterator[dict[int, list[Leaf]]]:
        forest = Forest(seeds, decoding, self._stop)

        def extend(branches: list[Branch], logits: torch.Tensor) -> list[list[Branch]]:
            drawn = draw_tokens(logits, list(map(forest.uniforms, branches)), decoding)
            return list(map(forest.advance, branches, drawn))

        roots = [forest.root(index) for index in indices]
        steps = self.engine.grow(prompts, roots, extend, self.budget)
        while True:
            with gc_paused():
                if next(steps, "done") == "done":
                    return
            if finished := forest.pop_finished():
                yield finished


def _is_out_of_memory(error: Exception) -> bool:
    # Only CUDA has an exception class for it.
    phrases = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, (torch.OutOfMemoryError, MemoryError)) or any(
        phrase in str(error) for phrase in phrases
    )


def draw_tokens(
    logits: Tensor, uniforms: Sequence[NDArray[np.float64]], decoding: Decoding
) -> list[list[int]]:
    """Return, for each row of logits, a token for each of its uniform random numbers.

    Tokens are drawn from the nucleus: the fewest likeliest tokens whose probability reaches top-p.
    The work stays on the logits' device, and usually needs no sort of the whole vocabulary.
    """
    sizes = np.array([len(row) for row in uniforms])
    padded = np.zeros((len(sizes), sizes.max()), np.float32 if logits.is_mps else np.float64)
    padded[np.arange(sizes.max()) < sizes[:, None]] = np.concatenate(uniforms)
    # Work in blocks of rows, which fit in a CPU's cache and limit the memory of a full sort.
    rows = max(1, 2 ** (20 if logits.is_cpu else 25) // logits.shape[1])
    points = torch.from_numpy(padded).to(logits.device)
    blocks = zip(logits.split(rows), points.split(rows), strict=True)
    drawn = torch.cat([_draw_block(*block, decoding) for block in blocks]).cpu().numpy()
    return [row[:size].tolist() for row, size in zip(drawn, sizes, strict=True)]


def _draw_block(logits: Tensor, uniforms: Tensor, decoding: Decoding) -> Tensor:
    scaled = logits if decoding.temperature == 1 else logits.float() / decoding.temperature
    probabilities = scaled.softmax(dim=-1, dtype=torch.float32)
    if probabilities[:, 0].isnan().any():
        raise InputError(
            "The model's output is not a number. Try --dtype float32; "
            "if that fails too, the checkpoint has diverged."
        )
    return _draw(probabilities, uniforms, decoding.top_p, _FIRST_WIDTH)


def _draw(probabilities: Tensor, uniforms: Tensor, top_p: float, width: int) -> Tensor:
    width = min(width, probabilities.shape[1])
    top = probabilities.topk(width)
    cumulative = top.values.cumsum(dim=1, dtype=uniforms.dtype)
    if top_p < 1:
        last = (cumulative < top_p).sum(dim=1, keepdim=True).clamp(max=width - 1)
        points = uniforms * cumulative.gather(1, last)
        wider = cumulative[:, -1] < top_p
    else:  # the nucleus's total needs no sort, so only a draw that falls past these needs more
        points = uniforms * probabilities.sum(dim=1, keepdim=True, dtype=uniforms.dtype)
        last = (top.values > 0).sum(dim=1, keepdim=True) - 1
        wider = cumulative[:, -1] <= points.amax(dim=1)
    drawn = top.indices.gather(1, torch.searchsorted(cumulative, points, right=True).minimum(last))
    if width < probabilities.shape[1] and wider.any():
        drawn[wider] = _draw(probabilities[wider], uniforms[wider], top_p, width * _WIDENING)
    return drawn


def _choose_engine(model: Any, longest: int) -> Engine:
    """Return the fastest engine that matches the model's plain forward pass on a small tree."""
    longest = max(longest, 2 * len(_TEST_PROMPTS[1]))
    if getattr(model.config.get_text_config(), "attn_logit_softcapping", None):
        model.set_attn_implementation("eager")  # the default has no soft-capping
    own_attention = model.config._attn_implementation
    try:
        with torch.inference_mode():
            passes = [
                model(**first_inputs(model, _TEST_PROMPTS, [b], slice(None))) for b in _TEST_LEAVES
            ]
    except Exception as error:
        raise InputError(f"The model cannot generate text: {explain(error)}") from error
    expected = torch.stack([output.logits[0, -1] for output in passes]).float()
    candidates: list[Callable[[], Engine]] = []
    # Past this length the position encoding changes, even for a prompt's first tokens.
    if _fits(model, longest, "original_max_position_embeddings"):
        if _can_pack(model, longest):
            candidates += [partial(PackedEngine, model, longest, trim) for trim in (True, False)]
        candidates.append(partial(BatchedEngine, model, longest, "instructions"))
    candidates.append(partial(BatchedEngine, model, longest, "answers"))
    for make in candidates:
        try:
            engine = make()
            _check_logits(_test_logits(engine, model.device), expected, model.dtype)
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
    """Return whether `longest` tokens are within a limit of the model's, if it has that limit."""
    config = model.config.get_text_config()
    settings = {**vars(config), **(getattr(config, "rope_parameters", None) or {})}
    return (settings.get(setting) or longest) >= longest


def _test_logits(engine: Engine, device: torch.device) -> Tensor:
    """Return the engine's logits at the leaves of the test trees."""
    seen: dict[tuple[int, tuple[int, ...]], Tensor] = {}

    def extend(branches: list[Branch], logits: Tensor) -> list[list[Branch]]:
        seen.update({(b.prompt, b.tokens): row for b, row in zip(branches, logits, strict=True)})
        return [
            [Branch(b.prompt, (*b.tokens, token), []) for token in _TEST_CHILDREN.get(b.tokens, ())]
            for b in branches
        ]

    roots = [Branch(prompt, (), []) for prompt in range(len(_TEST_PROMPTS))]
    for _ in engine.grow(_TEST_PROMPTS, roots, extend, Budget.for_device(device)):
        pass
    return torch.stack([seen[leaf.prompt, leaf.tokens] for leaf in _TEST_LEAVES]).float()


def _check_logits(found: Tensor, expected: Tensor, dtype: torch.dtype) -> None:
    error = float(((found - expected).std(dim=1) / expected.std(dim=1)).max())
    # Rounding alone gives up to 0.05 on real models in bfloat16.
    if not error <= (1e-3 if dtype == torch.float32 else 0.15):
        raise ArithmeticError(f"logits differ from a plain forward pass by {error:.1%}")
