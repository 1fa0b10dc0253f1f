"""The general engine: one row a branch, for architectures that cannot be packed."""

import inspect
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from probvaa.sampling.huggingface.engine import Budget, Extend, computing
from probvaa.sampling.tree import Branch

_FIRST_GUESS_OF_WIDTH = 8


def whole_inputs(
    model: Any, prompts: Sequence[list[int]], branches: list[Branch]
) -> dict[str, Any]:
    """Return the arguments of a forward pass over equally long branches, from their first token."""
    if not model.config.is_encoder_decoder:
        rows = [[*prompts[branch.prompt], *branch.tokens] for branch in branches]
        inputs: dict[str, Any] = {"input_ids": torch.tensor(rows, device=model.device)}
        if "logits_to_keep" in inspect.signature(model.forward).parameters:
            inputs["logits_to_keep"] = 1
        return inputs
    sources = [torch.tensor(prompts[branch.prompt], device=model.device) for branch in branches]
    start = model.generation_config.decoder_start_token_id
    start = model.generation_config.bos_token_id if start is None else start
    answers = [[start, *branch.tokens] for branch in branches]
    return {
        "input_ids": pad_sequence(sources, batch_first=True),
        "attention_mask": pad_sequence(list(map(torch.ones_like, sources)), batch_first=True),
        "decoder_input_ids": torch.tensor(answers, device=model.device),
    }


class BatchedEngine:
    """Batches only branches of one length, because padding would corrupt a recurrent state."""

    def __init__(self, model: Any, longest: int, cached: bool) -> None:
        self.name = "batched" if cached else "uncached"
        self.tokens_computed = 0
        self._model = model
        self._cached = cached
        self._seq2seq = model.config.is_encoder_decoder
        config = model.config.get_text_config(decoder=True)
        self._vocabulary = config.vocab_size
        per_token = 2 * config.num_hidden_layers * config.hidden_size * model.dtype.itemsize
        self._bytes_per_row = 2 * per_token * longest  # reordering makes a second copy

    def grow(
        self, prompts: Sequence[list[int]], roots: list[Branch], extend: Extend, budget: Budget
    ) -> Iterator[None]:
        max_rows = min(budget.cache_bytes // self._bytes_per_row, budget.logits // self._vocabulary)
        max_rows = max(1, max_rows)
        waiting: dict[int, deque[Branch]] = defaultdict(deque)

        def postpone(branches: list[Branch]) -> None:
            for branch in branches:
                source = 0 if self._seq2seq else len(prompts[branch.prompt])
                waiting[source + len(branch.tokens)].append(branch)

        postpone(sorted(roots, key=lambda root: len(prompts[root.prompt])))
        width: float = _FIRST_GUESS_OF_WIDTH  # the rows that a starting branch comes to need
        while lengths := [length for length, queue in waiting.items() if queue]:
            queue = waiting[max(lengths)]
            fitting = 4 * budget.step_tokens // len(prompts[queue[0].prompt])
            size = max(1, min(len(queue), fitting, int(max_rows / width)))
            branches = [queue.popleft() for _ in range(size)]
            inputs = whole_inputs(self._model, prompts, branches)
            # Too many rows cost a whole prompt each, so one narrow batch lowers the guess little.
            width = max(1, 0.9 * width)
            while branches:
                output = self._forward(inputs)
                children = extend(branches, output.logits[:, -1])
                branches = [child for group in children for child in group]
                parents = [row for row, group in enumerate(children) for _ in group]
                width = max(width, len(branches) / size)
                # Branches that do not fit lose their cache, and start again from the prompt.
                kept = max_rows if self._cached else 0
                postpone(branches[kept:])
                if branches := branches[:kept]:
                    inputs = self._next_inputs(inputs, output, branches, parents[:kept])
                yield

    @computing()
    def _forward(self, inputs: dict[str, Any]) -> Any:
        ids = (inputs[name] for name in ("input_ids", "decoder_input_ids") if name in inputs)
        self.tokens_computed += sum(map(Tensor.numel, ids))
        return self._model(**inputs, use_cache=self._cached)

    @torch.inference_mode()
    def _next_inputs(
        self, inputs: dict[str, Any], output: Any, branches: list[Branch], parents: list[int]
    ) -> dict[str, Any]:
        rows = torch.tensor(parents, device=self._model.device)
        tokens = torch.tensor([branch.tokens[-1:] for branch in branches], device=rows.device)
        if parents != list(range(len(output.logits))):
            output.cache.reorder_cache(rows)
        if not self._seq2seq:
            return {"input_ids": tokens, "cache": output.cache}
        return {
            "decoder_input_ids": tokens,
            "cache": output.cache,
            "attention_mask": inputs["attention_mask"][rows],
            "encoder_outputs": (output.encoder_last_hidden_state[rows],),
        }
