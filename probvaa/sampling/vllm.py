"""The vLLM back end: tree sampling on vLLM's offline engine."""

import contextlib
import itertools
import math
import os
import sys
from collections.abc import Collection, Sequence
from typing import Any

from probvaa._util.errors import IncompleteRunError, InputError, explain
from probvaa.prompting.prompts import Query
from probvaa.sampling.backend import Decoding, Facts
from probvaa.sampling.credentials import Mask
from probvaa.sampling.huggingface.backend import TokenBackend, format_tokens
from probvaa.sampling.tree import DrawnToken, EngineRequest, LogprobSampler

_LOGPROBS = 64
_LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
_ENVIRONMENT = {
    # In a separate process, the batches would depend on timing, and so would the rounding.
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
    "VLLM_LOGGING_LEVEL": "WARNING",
    "VLLM_NO_USAGE_STATS": "1",
}
_FIXED_OPTIONS = {
    "generation_config": "vllm",  # ignore the checkpoint's sampling settings
    "logprobs_mode": "processed_logprobs",  # after temperature and top-p
    "max_logprobs": _LOGPROBS,
}
_RESERVED_OPTIONS = {
    *_FIXED_OPTIONS,
    *("model", "tokenizer", "revision", "dtype", "override_generation_config"),
}
# These options change only the rounding, so a run may resume with other values of them, for
# example after it ran out of memory.
_CAPACITY_OPTIONS = {
    *("tensor_parallel_size", "pipeline_parallel_size", "distributed_executor_backend"),
    *("gpu_memory_utilization", "kv_cache_memory_bytes", "cpu_offload_gb", "enforce_eager"),
    *("max_model_len", "max_num_seqs", "max_num_batched_tokens", "block_size", "disable_log_stats"),
}


class VllmBackend(TokenBackend):
    """Samples with vLLM, in this process.

    The engine draws the tokens of each branch's first sample, and which samples come first depends
    on the range that is asked for. So samples 0-5 and 5-30 together need not be the very answers
    of 0-30. They have the same distribution, and no seed is used twice.
    """

    takes = frozenset({"revision", "adapter", "dtype", "backend_options", "thinking"})
    libraries = ("vllm", "torch", "transformers", "tokenizers")

    def identity(self) -> Facts:
        options = self._options.options_affecting_answers(
            reserved=_RESERVED_OPTIONS, harmless=_CAPACITY_OPTIONS
        )
        asked = {"dtype": self._options.dtype, "backend_options": options}
        return {"backend": "vllm", **self.checkpoint.fingerprints(), **asked}

    def load(self, prompts: Sequence[Query], decoding: Decoding) -> Facts:
        # Below that range vLLM silently raises the temperature.
        if not 0.01 <= decoding.temperature <= 2:
            raise InputError("vLLM takes a --temperature from 0.01 to 2. Choose one in that range.")
        return super().load(prompts, decoding)

    def _start(self, longest: int) -> Facts:
        for variable, value in _ENVIRONMENT.items():
            os.environ.setdefault(variable, value)
        from vllm import LLM
        from vllm.platforms import current_platform
        from vllm.transformers_utils.config import get_config

        from probvaa.sampling.huggingface.loading import (
            check_context,
            load_generation_config,
            loading,
            stop_tokens,
        )

        checkpoint, on_cpu = self.checkpoint, current_platform.is_cpu()
        with loading(checkpoint.weights):
            # vLLM's reader knows types of model that transformers does not.
            config: Any = get_config(
                str(checkpoint.weights), checkpoint.trusted, config_format="hf"
            )
            generation_config = load_generation_config(checkpoint, config)
        check_context(config, longest)
        if config.is_encoder_decoder:
            raise InputError("vLLM does not run encoder-decoder models. Leave out `vllm:`.")
        arguments = self._arguments(config, longest, on_cpu)
        try:
            with contextlib.redirect_stdout(sys.stderr), Mask(self._model, self._options).errors():
                self.llm = LLM(
                    str(checkpoint.weights), tokenizer=str(checkpoint.tokenizer), **arguments
                )
        except Exception as error:  # vLLM rejects models and options with many kinds of error
            raise InputError(
                f"vLLM did not start: {explain(error)} Check the model and the back-end options."
            ) from error
        stop = stop_tokens(generation_config) | self.renderer.stop_tokens()
        self.stream = _VllmEngine(self.llm.llm_engine, stop, checkpoint.adapter)
        self.sampler = LogprobSampler(self.stream, stop)
        self.chunk_size = 256 if on_cpu else 2048
        loaded = self.llm.llm_engine.model_config
        return {
            "commit": checkpoint.commit,
            "device": current_platform.device_type,
            "dtype": str(loaded.dtype).removeprefix("torch."),
            "quantization": loaded.quantization,
            "stop_tokens": format_tokens(stop),
        }

    def _arguments(self, config: Any, longest: int, on_cpu: bool) -> dict[str, Any]:
        import torch

        from probvaa.sampling.huggingface.loading import choose_dtype

        arguments: dict[str, Any] = {"dtype": self._options.dtype, "max_model_len": longest}
        arguments["language_model_only"] = True  # no image is ever sent
        if on_cpu:
            arguments["dtype"] = choose_dtype(arguments["dtype"], config.dtype, torch.device("cpu"))
            # Only whole blocks are cached, and the default of 128 tokens is more than a prompt.
            arguments["block_size"] = 32
            # vLLM 0.29 crashes on a CPU when it splits the prompt of a seeded request.
            arguments["enable_chunked_prefill"] = False
        if rank := self.checkpoint.lora_rank:
            fitting = next((size for size in _LORA_RANKS if size >= rank), rank)
            arguments |= {"enable_lora": True, "max_lora_rank": fitting}
        return arguments | self._options.backend_options | _FIXED_OPTIONS

    def close(self) -> None:
        if llm := vars(self).pop("llm", None):
            del self.sampler, self.stream
            llm.llm_engine.engine_core.shutdown()


class _VllmEngine:
    """vLLM's engine as a `LogprobEngine`."""

    def __init__(
        self, engine: Any, stop: Collection[int], adapter: os.PathLike[str] | None
    ) -> None:
        from vllm.lora.request import LoRARequest

        self._engine = engine
        self._stop = sorted(stop)
        self._lora = adapter and LoRARequest("adapter", 1, os.fspath(adapter))
        self._running: set[str] = set()
        # With speculative decoding, vLLM refuses a logit bias.
        self.can_exclude = engine.vllm_config.speculative_config is None

    def parameters(self, decoding: Decoding, **others: Any) -> Any:
        """Return the settings as vLLM's `SamplingParams`."""
        from vllm import SamplingParams

        return SamplingParams(
            temperature=decoding.temperature,
            top_p=decoding.top_p,
            stop_token_ids=list(self._stop),
            ignore_eos=True,
            detokenize=False,
            **others,
        )

    def submit(self, request: EngineRequest, decoding: Decoding) -> None:
        from vllm.sampling_params import RequestOutputKind

        parameters = self.parameters(
            decoding,
            max_tokens=request.max_tokens,
            seed=request.seed,
            logprobs=_LOGPROBS if request.logprobs else None,
            logit_bias=dict.fromkeys(request.excluded, -math.inf) or None,
            output_kind=RequestOutputKind.DELTA,
        )
        prompt = {"type": "token", "prompt_token_ids": request.tokens}
        self._engine.add_request(str(request.id), prompt, parameters, lora_request=self._lora)
        self._running.add(str(request.id))

    def step(self) -> list[DrawnToken]:
        try:
            if not self._running:
                raise RuntimeError("it ended a request early")
            outputs = self._engine.step()
        except Exception as error:
            raise IncompleteRunError(
                f"vLLM failed: {explain(error)}. The answers so far are saved; "
                "run the same command again."
            ) from error
        drawn = []
        for output in outputs:
            [new] = output.outputs
            for token, top in zip(
                new.token_ids, new.logprobs or itertools.repeat({}), strict=False
            ):
                logprobs = {candidate: item.logprob for candidate, item in top.items()}
                drawn.append(DrawnToken(int(output.request_id), token, logprobs))
            if output.finished:
                self._running.remove(output.request_id)
        return drawn

    def reset(self) -> None:
        self._engine.abort_request(list(self._running))
        self._running.clear()
        self._engine.reset_prefix_cache()
