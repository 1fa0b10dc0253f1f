"""The general engine, for architectures that cannot be packed. Each branch is a row of a batch.

Padding would corrupt a recurrent state. So the rows of a batch advance in step: while the short
ones already answer, the long ones are still reading their prompts.
"""

import copy
import ctypes
import inspect
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from probvaa.sampling.huggingface.engine import (
    Budget,
    Extend,
    PrefixGroup,
    fast_inference,
    group_by_prefix,
)
from probvaa.sampling.tree import Branch

Reuse = Literal["instructions", "answers", "nothing"]
"""What the model's cache is used for.

With "answers", each branch goes on from its own cache. With "instructions", prompts also share the
cache of a common prefix. With "nothing", every step computes the whole sequence again.
"""

_FIRST_GUESS_OF_WIDTH = 8
# How many tokens the rows of a batch may differ in length. Each such token takes a forward pass.
_LENGTH_SPREAD = 8
_LARGE_CACHE = 2**28  # bytes


def _decoder_tokens(model: Any, prompts: Sequence[list[int]], branch: Branch) -> list[int]:
    if not model.config.is_encoder_decoder:
        return [*prompts[branch.prompt], *branch.tokens]
    start = model.generation_config.decoder_start_token_id
    return [model.generation_config.bos_token_id if start is None else start, *branch.tokens]


def first_inputs(
    model: Any, prompts: Sequence[list[int]], branches: list[Branch], columns: slice
) -> dict[str, Any]:
    """Return the arguments of a forward pass over those columns of the branches' tokens."""
    rows = [_decoder_tokens(model, prompts, branch)[columns] for branch in branches]
    tokens = torch.tensor(rows, device=model.device)
    if not model.config.is_encoder_decoder:
        trims = "logits_to_keep" in inspect.signature(model.forward).parameters
        return {"input_ids": tokens} | ({"logits_to_keep": 1} if trims else {})
    sources = [torch.tensor(prompts[branch.prompt], device=model.device) for branch in branches]
    return {
        "input_ids": pad_sequence(sources, batch_first=True),
        "attention_mask": pad_sequence(list(map(torch.ones_like, sources)), batch_first=True),
        "decoder_input_ids": tokens,
    }


class BatchedEngine:
    def __init__(self, model: Any, longest: int, reuse: Reuse) -> None:
        self._cached = reuse != "nothing"
        self._seq2seq = model.config.is_encoder_decoder
        self._shares_prefixes = reuse == "instructions" and not self._seq2seq
        self._model = model
        self.name = "batched" if self._cached else "uncached"
        self.tokens_computed = 0
        short, longer = (self._start([1] * length) for length in (1, 2))
        self._vocabulary = short.logits.shape[-1]
        first, second = (_cache_bytes(output.get("cache")) for output in (short, longer))
        self._bytes_per_row = max(1, first + (second - first) * longest)

    def grow(
        self, prompts: Sequence[list[int]], roots: list[Branch], extend: Extend, budget: Budget
    ) -> Iterator[None]:
        max_rows = min(budget.cache_bytes // self._bytes_per_row, budget.logits // self._vocabulary)
        max_rows = max(1, max_rows)
        width: float = _FIRST_GUESS_OF_WIDTH  # how many rows one branch grows into
        by_prompt = {root.prompt: root for root in roots}
        groups = [PrefixGroup(0, list(by_prompt))]
        if self._shares_prefixes:  # a further group has a cost, since its last batch is not full
            groups = group_by_prefix(prompts, list(by_prompt), cost=budget.step_tokens // 3)
        for shared, members in groups:
            start = self._start(prompts[members[0]][:shared]).cache if shared else None
            waiting = [by_prompt[index] for index in members]
            while waiting:
                own = max(len(prompts[branch.prompt]) for branch in waiting) - shared
                size = max(1, min(2 * budget.step_tokens // own, int(max_rows / width)))
                batch = self._take_longest(prompts, waiting, size)
                # Lower the estimate only slowly: rows that do not fit must be computed again.
                width = max(1, 0.9 * width)
                for rows in self._advance(prompts, batch, shared, start, extend):
                    width = max(width, len(rows) / len(batch))
                    # Branches that do not fit lose their cache, and start again.
                    kept = max_rows if self._cached else 0
                    waiting += rows[kept:]
                    del rows[kept:]
                    yield

    def _take_longest(
        self, prompts: Sequence[list[int]], waiting: list[Branch], size: int
    ) -> list[Branch]:
        """Remove a batch from the waiting branches, and return it, shortest first."""

        def length(branch: Branch) -> int:
            return len(_decoder_tokens(self._model, prompts, branch))

        waiting.sort(key=lambda branch: (length(branch), len(prompts[branch.prompt])))
        shortest = length(waiting[-1]) - (_LENGTH_SPREAD if self._cached else 0)
        batch = [branch for branch in waiting[-size:] if length(branch) >= shortest]
        del waiting[-len(batch) :]
        return batch

    def _advance(
        self,
        prompts: Sequence[list[int]],
        rows: list[Branch],
        shared: int,
        start: Any,
        extend: Extend,
    ) -> Iterator[list[Branch]]:
        """Yield the rows that go on after each forward pass. The caller may drop the last ones."""
        tokens = partial(_decoder_tokens, self._model, prompts)
        read = len(tokens(rows[0]))
        inputs = first_inputs(self._model, prompts, rows, slice(shared, read))
        if shared:
            inputs["cache"] = self._copies(start, len(rows))
        while rows:
            if self._model.device.type == "cpu" and len(rows) * self._bytes_per_row > _LARGE_CACHE:
                _release_freed_memory()
            output = self._forward(inputs)
            children = {row: [branch] for row, branch in enumerate(rows)}
            if ready := [row for row, branch in enumerate(rows) if len(tokens(branch)) == read]:
                grown = extend([rows[row] for row in ready], output.logits[ready, -1])
                children.update(zip(ready, grown, strict=True))
            rows = [child for group in children.values() for child in group]
            parents = [row for row, group in children.items() for _ in group]
            yield rows
            if rows:
                column = [tokens(branch)[read] for branch in rows]
                inputs = self._next_inputs(inputs, output, column, parents[: len(rows)])
            read += 1

    def _start(self, tokens: list[int]) -> Any:
        return self._forward(first_inputs(self._model, [tokens], [Branch(0, (), [])], slice(None)))

    @fast_inference()
    def _forward(self, inputs: dict[str, Any]) -> Any:
        ids = (inputs[name] for name in ("input_ids", "decoder_input_ids") if name in inputs)
        self.tokens_computed += sum(map(Tensor.numel, ids))
        return self._model(**inputs, use_cache=self._cached)

    @torch.inference_mode()
    def _copies(self, cache: Any, rows: int) -> Any:
        copied = copy.deepcopy(cache)
        copied.reorder_cache(torch.zeros(rows, dtype=torch.long, device=self._model.device))
        return copied

    @torch.inference_mode()
    def _next_inputs(
        self, inputs: dict[str, Any], output: Any, column: list[int], parents: list[int]
    ) -> dict[str, Any]:
        rows, tokens = torch.tensor([parents, column], device=self._model.device)
        if parents != list(range(len(output.logits))):
            output.cache.reorder_cache(rows)
        if not self._seq2seq:
            return {"input_ids": tokens[:, None], "cache": output.cache}
        return {
            "decoder_input_ids": tokens[:, None],
            "cache": output.cache,
            "attention_mask": inputs["attention_mask"][rows],
            "encoder_outputs": (output.encoder_last_hidden_state[rows],),
        }


def _release_freed_memory() -> None:
    """Each step frees the cache and makes one of another size. glibc would keep gigabytes of it."""
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)


@torch.inference_mode()
def _cache_bytes(cache: Any) -> int:
    """Return the size of a cache's tensors, which each architecture nests in its own way."""
    parts: dict[int, Any] = {}
    copy.deepcopy(cache, parts)
    return sum(part.nbytes for part in parts.values() if isinstance(part, Tensor))
