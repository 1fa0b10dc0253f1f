"""The fast engine: new prompts and growing answers share each forward pass, with no padding.

The tokens of many branches are packed into one sequence. The key-value cache has a fixed number of
slots, each for one token. A branch's path is the list of slots that hold its prompt and its answer
so far, and a token attends only to its own path. Branches share the slots of a common prefix.

Attention is computed in tiles of neighbouring tokens, and a tile gathers just the slots that it
needs. So the cost for each token does not grow with the packed sequence, and the cache is never
copied or reordered.
"""

import contextlib
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from probvaa.sampling.huggingface.engine import Budget, Extend, fast_inference, shared_length
from probvaa.sampling.tree import Branch

_ATTENTION_NAME = "probvaa_tree"
_FEWEST_TREES = 4
# A token budget of this size is for thinking, which typically takes a quarter of it.
_LONG_ANSWER = 1024
_CACHE_FOR_LONG_ANSWERS = 4  # times the usual cache

_CacheSlots = NDArray[np.int64]
"""Positions in the key-value cache."""


class _Segment(NamedTuple):
    """New tokens, and the slots of the whole path that ends with them."""

    tokens: Sequence[int]
    path: _CacheSlots


class _Tile(NamedTuple):
    """Neighbouring tokens, the slots that any of them attends to, and which attends to which."""

    queries: slice
    slots: Tensor
    mask: Tensor


class _KeyValueCache:
    """Each layer's keys and values, by slot. A layer gets its storage when it first asks."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.layers: list[tuple[Tensor, Tensor]] = []

    def bytes_per_slot(self) -> int:
        return sum(tensor.nbytes for layer in self.layers for tensor in layer) // self.capacity

    def store(self, layer: int, slots: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if layer == len(self.layers):
            keys, values = (new.new_empty(self.capacity, *new.shape[1:]) for new in (key, value))
            self.layers.append((keys, values))
        keys, values = self.layers[layer]
        return keys.index_copy_(0, slots, key), values.index_copy_(0, slots, value)


class _PackedInput:
    """The tokens of one forward pass, and what each may attend to."""

    def __init__(self, segments: Sequence[_Segment], cache: _KeyValueCache, like: Tensor) -> None:
        def joined(parts: Sequence[Any]) -> Tensor:
            return torch.from_numpy(np.concatenate(parts)).to(like.device)

        self.cache = cache
        self.layer = 0
        self.tokens = joined([tokens for tokens, _ in segments])
        self.slots = joined([path[-len(tokens) :] for tokens, path in segments])
        self.positions = joined([np.arange(len(p) - len(t), len(p)) for t, p in segments])
        self.ends = joined([[len(tokens) for tokens, _ in segments]]).cumsum(0) - 1
        self._tiles = {1: list(_tiles(segments, like))}

    def tiles(self, group: int) -> list[_Tile]:
        """Return the tiles for the case that each token has `group` query rows."""
        if group not in self._tiles:
            self._tiles[group] = [
                _Tile(
                    slice(rows.start * group, rows.stop * group),
                    slots,
                    mask.repeat_interleave(group, 0),
                )
                for rows, slots, mask in self._tiles[1]
            ]
        return self._tiles[group]


def _tiles(segments: Sequence[_Segment], like: Tensor) -> Iterator[_Tile]:
    # A tile's size, in queries times keys. Masked pairs are what slows a CPU, so its tiles are
    # small. The number of calls is what slows an accelerator.
    area = 2**12 if like.is_cpu else 2**22
    first = start = queries = 0
    seen: set[int] = set()
    for index, segment in enumerate(segments):
        seen.update(segment.path.tolist())
        queries += len(segment.tokens)
        if queries * len(seen) >= area or index == len(segments) - 1:
            slots = np.sort(np.fromiter(seen, np.int64))
            mask = torch.from_numpy(_ancestor_mask(segments[first : index + 1], slots, queries))
            yield _Tile(
                slice(start, start + queries),
                torch.from_numpy(slots).to(like.device),
                mask.to(like),
            )
            first, start, queries, seen = index + 1, start + queries, 0, set()


def _ancestor_mask(
    segments: Sequence[_Segment], slots: _CacheSlots, queries: int
) -> NDArray[np.float32]:
    mask = np.full((queries, len(slots)), -np.inf, np.float32)
    row = 0
    for tokens, path in segments:
        columns = slots.searchsorted(path)
        for visible in range(len(path) - len(tokens) + 1, len(path) + 1):
            mask[row, columns[:visible]] = 0
            row += 1
    return mask


def _attend(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    pack: _PackedInput,
    scaling: float | None = None,
    softcap: float | None = None,
    **others: object,
) -> tuple[Tensor, None]:
    """Follows transformers' attention interface: inputs are (1, heads, tokens, features)."""
    extras = {name for name, item in others.items() if isinstance(item, Tensor)} - {"position_ids"}
    if extras or attention_mask is not None:
        raise NotImplementedError(f"attention with {', '.join(extras) or 'a mask of its own'}")
    keys, values = pack.cache.store(
        pack.layer, pack.slots, key[0].transpose(0, 1), value[0].transpose(0, 1)
    )
    pack.layer += 1
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    # The query heads that share a key head become rows of one product: (1, key heads, rows, -).
    heads, group = key.shape[1], query.shape[1] // key.shape[1]
    rows = query.unflatten(1, (heads, group)).transpose(2, 3).flatten(2, 3)
    outputs = []
    for queries, slots, mask in pack.tiles(group):
        q = rows[:, :, queries]
        k = keys.index_select(0, slots).transpose(0, 1)[None]
        v = values.index_select(0, slots).transpose(0, 1)[None]
        if softcap is None:
            outputs.append(scaled_dot_product_attention(q, k, v, mask, scale=scale))
        else:
            scores = torch.tanh(q @ k.mT * (scale / softcap)) * softcap + mask
            outputs.append(scores.softmax(dim=-1, dtype=torch.float32).to(v.dtype) @ v)
    return torch.cat(outputs, dim=2).unflatten(2, (-1, group)).transpose(1, 2).flatten(2, 3), None


AttentionInterface.register(_ATTENTION_NAME, _attend)


class _Schedule:
    """Decides what each step computes, and counts the paths that still need each slot.

    Work goes in depth-first order, and enough slots for one whole path are reserved for the first
    branch. So work always advances, however small the cache and however wide the trees.
    """

    def __init__(
        self, prompts: Sequence[list[int]], roots: list[Branch], capacity: int, longest: int
    ) -> None:
        self._prompts = prompts
        self._reserve = longest
        self._answer_length = longest - max(map(len, prompts))
        self._reference_counts = np.zeros(capacity, np.int64)  # for each slot
        # Sorted, a prompt shares at least as much with its predecessor as with any earlier one.
        self._waiting = deque(sorted(roots, key=lambda root: prompts[root.prompt]))
        self._shared = np.empty(0, np.int64)  # the next waiting prompt's computed prefix
        self._growing: deque[tuple[Branch, _CacheSlots]] = deque()
        self._branches: Counter[int] = Counter()  # how many each unfinished prompt has
        self._sizes: Counter[int] = Counter()  # each unfinished prompt's answer tokens
        self._finished = self._finished_size = 0

    def _max_trees(self) -> float:
        """Return how many trees may grow at once. More would fill the cache, and slow them all."""
        if self._finished:
            size = self._finished_size / self._finished
        else:  # no tree has finished yet, so assume the largest size that they can reach
            growing = [branch for branch, _ in self._growing] or [self._waiting[0]]
            ahead = sum(len(b.samples) * (self._answer_length - len(b.tokens)) for b in growing)
            size = (self._sizes.total() + ahead) / max(1, len(self._branches))
        return max(_FEWEST_TREES, len(self._reference_counts) / max(size, 1))

    def next_step(self, max_tokens: int, max_rows: int) -> list[tuple[Branch, _Segment]]:
        """Return the branches to compute now: growing ones first, then new prompts."""
        step: list[tuple[Branch, _Segment]] = []
        free = np.flatnonzero(self._reference_counts == 0)
        used, room = 0, self._max_trees() if self._waiting else 0
        while (self._growing or self._waiting) and len(step) < max_rows:
            if self._growing:
                branch, past = self._growing[0]
                tokens: Sequence[int] = branch.tokens[-1:]
                spare = self._reserve
            elif len(self._branches) >= room:
                break
            else:
                branch, past = self._waiting[0], self._shared
                tokens = self._prompts[branch.prompt][len(past) :]
                # Leave room for the trees to widen.
                spare = max(self._reserve, len(self._reference_counts) // 4)
            if step and used + len(tokens) > min(max_tokens, len(free) - spare):
                break
            new = free[used : used + len(tokens)]
            used += len(tokens)
            self._reference_counts[new] = 1
            path = np.concatenate([past, new])
            step.append((branch, _Segment(tokens, path)))
            if self._growing:
                self._growing.popleft()
            else:
                self._start_next_prompt(path)
        return step

    def _start_next_prompt(self, path: _CacheSlots) -> None:
        index = self._waiting.popleft().prompt
        prompt, self._branches[index] = self._prompts[index], 1
        # The next prompt's last token is always computed, because its logits are needed.
        following = self._prompts[self._waiting[0].prompt][:-1] if self._waiting else []
        self._shared = path[: shared_length(prompt, following)]
        self._reference_counts[self._shared] += 1

    def advance(self, step: list[tuple[Branch, _Segment]], children: list[list[Branch]]) -> None:
        """Replace each computed branch by its children, which frees the slots of finished ones."""
        grown = []
        for (parent, segment), branches in zip(step, children, strict=True):
            if len(branches) != 1:
                self._reference_counts[segment.path] += len(branches) - 1
            grown += [(branch, segment.path) for branch in branches]
            self._sizes[parent.prompt] += len(branches)
            self._branches[parent.prompt] += len(branches) - 1
            if not self._branches[parent.prompt]:
                del self._branches[parent.prompt]
                self._finished += 1
                self._finished_size += self._sizes.pop(parent.prompt)
        self._growing.extendleft(reversed(grown))


class PackedEngine:
    """For causal models in which every token attends to all the tokens before it."""

    name = "packed"

    def __init__(self, model: Any, longest: int, trim: bool) -> None:
        """`trim` leaves out the last layer's MLP wherever no token is drawn."""
        self._model = model
        self._last_mlp = model.get_decoder().layers[-1].mlp if trim else None
        self._longest = longest
        self._like = torch.empty(0, dtype=model.dtype, device=model.device)
        self.tokens_computed = 0
        model.set_attn_implementation(_ATTENTION_NAME)
        self._cache = _KeyValueCache(capacity=1)
        self._vocabulary = self._forward([_Segment([0], np.zeros(1, np.int64))]).shape[1]
        self._bytes_per_slot = self._cache.bytes_per_slot()
        if not self._bytes_per_slot:
            raise NotImplementedError("the model does not use transformers' attention interface")

    def grow(
        self, prompts: Sequence[list[int]], roots: list[Branch], extend: Extend, budget: Budget
    ) -> Iterator[None]:
        answer = self._longest - max(map(len, prompts))
        cache_bytes = budget.cache_bytes
        if answer >= _LONG_ANSWER:
            cache_bytes *= _CACHE_FOR_LONG_ANSWERS
        affordable = min(cache_bytes // self._bytes_per_slot, 64 * budget.step_tokens)
        capacity = max(affordable, 2 * self._longest)
        if capacity != self._cache.capacity:
            self._cache = _KeyValueCache(capacity)
        schedule = _Schedule(prompts, roots, capacity, self._longest)
        max_rows = max(1, budget.logits // self._vocabulary)
        if answer >= _LONG_ANSWER:
            # More answers at once would fill the cache, and then only the first could go on.
            max_rows = min(max_rows, (capacity - self._longest) // (answer // 4))
        while step := schedule.next_step(budget.step_tokens, max_rows):
            segments = [segment for _, segment in step]
            children = extend([branch for branch, _ in step], self._forward(segments))
            schedule.advance(step, children)
            yield

    @fast_inference()
    def _forward(self, segments: Sequence[_Segment]) -> torch.Tensor:
        pack = _PackedInput(segments, self._cache, self._like)
        self.tokens_computed += len(pack.tokens)
        # The model's own forward, since some families rescale or cap the logits after the head.
        with _only_at(self._last_mlp, pack.ends, len(pack.tokens)):
            logits: torch.Tensor = self._model(
                input_ids=pack.tokens[None],
                position_ids=pack.positions[None],
                logits_to_keep=pack.ends,
                use_cache=False,
                pack=pack,
            ).logits[0]
        return logits


@contextlib.contextmanager
def _only_at(mlp: Any, ends: torch.Tensor, tokens: int) -> Iterator[None]:
    """Compute an MLP only at the positions `ends`, and give zeros elsewhere."""
    if mlp is None:
        yield
        return

    def spread(_: object, __: object, rows: torch.Tensor) -> torch.Tensor:
        return rows.new_zeros(1, tokens, rows.shape[-1]).index_copy_(1, ends, rows)

    with (
        mlp.register_forward_pre_hook(lambda _, inputs: (inputs[0][:, ends], *inputs[1:])),
        mlp.register_forward_hook(spread),
    ):
        yield
