"""The vLLM back end: its offline engine, under the tree sampler."""

import contextlib
import itertools
import os
import sys
from collections.abc import Collection, Sequence
from typing import Any

from probvaa._util.errors import IncompleteRunError, InputError, explain
from probvaa.prompting.prompts import Query
from probvaa.sampling.backend import Decoding, Facts
from probvaa.sampling.credentials import Mask
from probvaa.sampling.huggingface.backend import TokenBackend, listed
from probvaa.sampling.tree import FollowingSampler, Job, Step

_LOGPROBS = 64
_LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
_ENVIRONMENT = {
    # In a process of its own, the engine would batch by timing, and so round differently each time.
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
    "VLLM_LOGGING_LEVEL": "WARNING",
    "VLLM_NO_USAGE_STATS": "1",
}
_FIXED = {
    "generation_config": "vllm",  # none of the checkpoint's sampling settings
    "logprobs_mode": "processed_logprobs",  # of the very distribution that the engine draws from
    "max_logprobs": _LOGPROBS,
}
_RESERVED = {*_FIXED, "model", "tokenizer", "revision", "dtype", "override_generation_config"}
# These change only the rounding, so a run that ran out of memory may resume with others.
_CAPACITY = {
    *("tensor_parallel_size", "pipeline_parallel_size", "distributed_executor_backend"),
    *("gpu_memory_utilization", "kv_cache_memory_bytes", "cpu_offload_gb", "enforce_eager"),
    *("max_model_len", "max_num_seqs", "max_num_batched_tokens", "block_size", "disable_log_stats"),
}


class VllmBackend(TokenBackend):
    takes = frozenset({"revision", "adapter", "dtype", "backend_options", "thinking"})
    libraries = ("vllm", "torch", "transformers", "tokenizers")

    def identity(self) -> Facts:
        options = self._options.passed_on(reserved=_RESERVED, harmless=_CAPACITY)
        asked = {"dtype": self._options.dtype, "backend_options": options}
        return {"backend": "vllm", **self.checkpoint.fingerprints(), **asked}

    def load(self, prompts: Sequence[Query], decoding: Decoding) -> Facts:
        # Below that range vLLM silently raises the temperature.
        if not 0.01 <= decoding.temperature <= 2:
            raise InputError("vLLM takes a --temperature from 0.01 to 2. Choose one of those.")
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
        except Exception as error:  # it rejects models and options in every way
            raise InputError(
                f"vLLM did not start: {explain(error)} Check the model and the back-end options."
            ) from error
        stop = stop_tokens(generation_config) | self.renderer.stop_tokens()
        self.stream = VllmStream(self.llm.llm_engine, stop, checkpoint.adapter)
        self.sampler = FollowingSampler(self.stream, stop)
        self.chunk_size = 256 if on_cpu else 2048
        loaded = self.llm.llm_engine.model_config
        return {
            "commit": checkpoint.commit,
            "device": current_platform.device_type,
            "dtype": str(loaded.dtype).removeprefix("torch."),
            "quantization": loaded.quantization,
            "stop_tokens": listed(stop),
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
        return arguments | self._options.backend_options | _FIXED

    def close(self) -> None:
        if llm := vars(self).pop("llm", None):
            del self.sampler, self.stream
            llm.llm_engine.engine_core.shutdown()


class VllmStream:
    def __init__(
        self, engine: Any, stop: Collection[int], adapter: os.PathLike[str] | None
    ) -> None:
        from vllm.lora.request import LoRARequest

        self._engine = engine
        self._stop = sorted(stop)
        self._lora = adapter and LoRARequest("adapter", 1, os.fspath(adapter))
        self._running: set[str] = set()

    def parameters(self, decoding: Decoding, **others: Any) -> Any:
        from vllm import SamplingParams

        return SamplingParams(
            temperature=decoding.temperature,
            top_p=decoding.top_p,
            stop_token_ids=list(self._stop),
            ignore_eos=True,
            detokenize=False,
            **others,
        )

    def submit(self, job: Job, decoding: Decoding) -> None:
        from vllm.sampling_params import RequestOutputKind

        parameters = self.parameters(
            decoding,
            max_tokens=job.max_tokens,
            seed=job.seed,
            logprobs=_LOGPROBS if job.logprobs else None,
            output_kind=RequestOutputKind.DELTA,
        )
        prompt = {"type": "token", "prompt_token_ids": job.tokens}
        self._engine.add_request(str(job.id), prompt, parameters, lora_request=self._lora)
        self._running.add(str(job.id))

    def step(self) -> list[Step]:
        try:
            if not self._running:
                raise RuntimeError("it ended a request early")
            outputs = self._engine.step()
        except Exception as error:
            raise IncompleteRunError(
                f"vLLM failed: {explain(error)}. The answers so far are saved; "
                "run the same command again."
            ) from error
        steps = []
        for output in outputs:
            [new] = output.outputs
            for token, top in zip(
                new.token_ids, new.logprobs or itertools.repeat({}), strict=False
            ):
                logprobs = {candidate: item.logprob for candidate, item in top.items()}
                steps.append(Step(int(output.request_id), token, logprobs))
            if output.finished:
                self._running.remove(output.request_id)
        return steps

    def reset(self) -> None:
        self._engine.abort_request(list(self._running))
        self._running.clear()
        self._engine.reset_prefix_cache()
