"""Time the tree sampler beside vLLM's own `n=30`, on one engine and the same prompts.

Both get all the prompts in one call, and start with an empty prefix cache. The decoding is the
default, which has no nucleus.
"""

import contextlib
import json
import random
import sys
from collections.abc import Callable

from benchmarks.common import Figures, argument_parser, timed
from probvaa.prompting import load_templates
from probvaa.prompting.prompts import build_prompts
from probvaa.questionnaire import load_questionnaire
from probvaa.sampling import Decoding, ModelOptions
from probvaa.sampling.vllm import VllmBackend

TARGETS = {
    "ibm-granite/granite-3.3-2b-instruct": 3,
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": 3,
    "HuggingFaceTB/SmolLM2-360M-Instruct": 2,
}
TARGET_FOR_OTHER_MODELS = 0.9
DECODING = Decoding()


def measure(backend: VllmBackend, work: Callable[[], object], prompts: int) -> list[float]:
    """Return a prompt's seconds, this process's CPU seconds, and the tokens computed."""
    before = tokens_computed(backend)
    _, cost = timed(work)
    return [total / prompts for total in (cost.wall, cost.cpu, tokens_computed(backend) - before)]


def sample_with_n(backend: VllmBackend, prompts: list[list[int]]) -> None:
    stream = backend.stream
    parameters = [
        stream.parameters(DECODING, n=DECODING.samples, max_tokens=DECODING.max_new_tokens, seed=s)
        for s in range(0, len(prompts) * DECODING.samples, DECODING.samples)
    ]
    stream.reset()
    backend.llm.generate([{"prompt_token_ids": ids} for ids in prompts], parameters, use_tqdm=False)


def tokens_computed(backend: VllmBackend) -> int:
    """Return the tokens computed so far, by the engine's own counters."""
    counts: dict[str, int] = {}
    for metric in backend.llm.get_metrics():
        counts[metric.name] = counts.get(metric.name, 0) + getattr(metric, "value", 0)
    # A request's last token is drawn, but not fed back.
    fed = counts["vllm:generation_tokens"] - counts["vllm:request_success"]
    return counts["vllm:prompt_tokens"] - counts["vllm:prompt_tokens_cached"] + fed


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("model")
    parser.add_argument("engine", nargs="*", metavar="KEY=VALUE", help="its options, in JSON")
    parser.add_argument("--drawn", type=int, default=3, help="prompts from each template")
    options = parser.parse_args()
    engine = {key: json.loads(value) for key, value in (e.split("=", 1) for e in options.engine)}
    engine["disable_log_stats"] = False
    statements, draw = load_questionnaire("probvaa").statements, random.Random(0)
    prompts = [
        prompt
        for template in load_templates("paper").in_form("chat")
        for prompt in draw.sample(build_prompts(statements, [template]), options.drawn)
    ]
    backend = VllmBackend(options.model, ModelOptions(backend_options=engine))
    with contextlib.closing(backend):
        facts = backend.load(prompts, DECODING)
        list(backend.sample(prompts[:1], Decoding(max_new_tokens=2)))
        n, batches = len(prompts), []
        tokens = [backend.renderer.render(prompt).tokens for prompt in prompts]
        ours = measure(backend, lambda: batches.extend(backend.sample(prompts, DECODING)), n)
        own = measure(backend, lambda: sample_with_n(backend, tokens), n)
    answers = sum(len(reply.answers) for batch in batches for reply in batch) / n
    print(f"{options.model} ({facts['dtype']}), {n} prompts of {answers:.1f} distinct answers")
    figures, target = Figures(), TARGETS.get(options.model, TARGET_FOR_OTHER_MODELS)
    for unit, theirs, mine in zip(("seconds", "CPU seconds", "tokens"), own, ours, strict=True):
        value = f"n=30 {theirs:.3g}, sampler {mine:.3g}; {theirs / mine:.2f}x"
        figures.show(f"  {unit} a prompt", value, unit != "seconds" or theirs / mine >= target)
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
