"""Time the tree sampler beside `generate(num_return_sequences=30)` and lm-evaluation-harness.

Those two peers are called `loop` and `harness`. Each of the three runs in a process of its own, so
that none gains from another's settings. The peers are too slow to answer every prompt, and their
cost does not depend on the other prompts, so they get a seeded draw from each template. The sampler
is timed on all the prompts, and again on that draw alone.
"""

import importlib.util
import random
import sys
import tempfile
from typing import Any, NamedTuple

from benchmarks.common import Figures, argument_parser, in_new_process, peak_megabytes, timed
from probvaa.prompting import load_templates
from probvaa.prompting.prompts import build_prompts
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import balanced_subset
from probvaa.sampling import Decoding, ModelOptions, open_backend
from probvaa.sampling.backend import in_chunks

PEERS = ["loop", "harness"]
TARGET_OVER_HARNESS = 2
GIGABYTES_BEYOND_WEIGHTS = 2


class Case(NamedTuple):
    model: str
    target: float = 2
    """The least speed-up over the loop."""
    dataset: str = "probvaa"
    templates: str = "paper"
    template_limit: int = 6
    statements: int = 8
    drawn: int = 2
    """How many prompts of each template the loop gets. The harness gets the first of them."""
    max_new_tokens: int = 20


def builtin_case(model: str) -> Case:
    return Case(model, dataset="builtin", templates="builtin", statements=4, drawn=1)


def random_weights_case(name: str) -> Case:
    """Random weights never end an answer by themselves, and treat all templates alike."""
    sizes = {"template_limit": 1, "statements": 24, "drawn": 2, "max_new_tokens": 4}
    return builtin_case(f"random:{name}")._replace(**sizes)


SMOL = "HuggingFaceTB/SmolLM2-{}-Instruct"
CASES = {
    "1.7B": Case(SMOL.format("1.7B"), 70),
    "360M": Case(SMOL.format("360M"), 28),
    "135M": Case(SMOL.format("135M"), 3, statements=2),
    "flan-t5-base": Case("google/flan-t5-base", 6),
    "360M-builtin": builtin_case(SMOL.format("360M")),
    "flan-t5-small": builtin_case("google/flan-t5-small"),
    "distilgpt2": builtin_case("distilbert/distilgpt2")._replace(statements=2),
    **{name: random_weights_case(name) for name in ("lfm2", "qwen3.5")},
}


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "cases", nargs="*", default=list(CASES), help=f"{', '.join(CASES)}, or any model"
    )
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    options = parser.parse_args()
    if "harness" in options.peers and not importlib.util.find_spec("lm_eval"):
        parser.error("Run pip install 'lm_eval[hf]', or give --peers loop.")
    figures = Figures()
    for name in options.cases:
        case = CASES.get(name, Case(name))
        with tempfile.TemporaryDirectory() as folder:
            if case.model.startswith("random:"):
                in_new_process(save_random_weights, case.model.removeprefix("random:"), folder)
                case = case._replace(model=folder)
            measure(name, case, options.peers, figures)
    return figures.exit_code


def measure(name: str, case: Case, peers: list[str], figures: Figures) -> None:
    ours = in_new_process(time_sampler, case)
    print(f"{name} ({ours['dtype']}, {ours['device']}, {ours['engine']} engine)")
    figures.show(
        f"  sampler, on {ours['prompts']} prompts",
        f"{ours['seconds']:.3g} s and {ours['tokens']:.0f} tokens a prompt",
    )
    figures.show("  sampler, on the loop's prompts", f"{ours['seconds_on_drawn']:.3g} s a prompt")
    figures.show(
        "  matrix products",
        f"{ours['rate'] / 1e9:.0f} GFLOP/s, {ours['rate'] / ours['peak']:.0%} of the "
        f"peak of {ours['peak'] / 1e9:.0f}",
    )
    figures.show(
        "  memory",
        f"{ours['gigabytes']:.2f} GB, of which weights {ours['weights']:.2f}",
        ours["gigabytes"] <= ours["weights"] + GIGABYTES_BEYOND_WEIGHTS,
    )
    for peer in peers:
        prompts, target = ours["drawn"], case.target
        if peer == "harness":
            prompts, target = prompts[:: case.drawn], TARGET_OVER_HARNESS
        job = (case, prompts, ours["dtype"], ours["device"])
        seconds, tokens = in_new_process(time_peer, peer, *job)
        speed_up = seconds / ours["seconds"]
        figures.show(
            f"  {peer}, on {len(prompts)} prompts",
            f"{seconds:.3g} s and {tokens:.0f} tokens a prompt: "
            f"speed-up {speed_up:.1f} (target {target})",
            speed_up >= target,
        )


# Each function below runs in a new process, and imports torch only there.


def time_sampler(case: Case) -> dict[str, Any]:
    # As in a run, the back end comes first. It sets variables that torch reads when it loads.
    backend: Any = open_backend(case.model, ModelOptions())
    from benchmarks.speed._arithmetic import OperationCounter, peak_operations

    decoding = Decoding(max_new_tokens=case.max_new_tokens)
    chosen = balanced_subset(load_questionnaire(case.dataset), case.statements).statements
    templates = load_templates(case.templates).in_form(backend.form())[: case.template_limit]
    prompts = build_prompts(chosen, templates)
    draw = random.Random(0)
    drawn = [p for t in templates for p in draw.sample(build_prompts(chosen, [t]), case.drawn)]

    def seconds_a_prompt(these: list[Any]) -> float:
        _, cost = timed(list, backend.sample_chunks(in_chunks(these, backend.chunk_size), decoding))
        return cost.wall / len(these)

    facts: dict[str, Any] = backend.load(prompts, decoding)
    model, engine = backend.model, backend.sampler.engine
    counter, tokens_before = OperationCounter(model), engine.tokens_computed
    seconds = seconds_a_prompt(prompts)
    return facts | {
        "prompts": len(prompts),
        "seconds": seconds,
        "rate": counter.operations / (seconds * len(prompts)),
        "tokens": (engine.tokens_computed - tokens_before) / len(prompts),
        "seconds_on_drawn": seconds_a_prompt(drawn),
        "gigabytes": peak_megabytes() * 2**20 / 1e9,
        "weights": counter.parameters * model.dtype.itemsize / 1e9,
        "peak": peak_operations(model.dtype, model.device),
        "drawn": [backend.renderer.render(prompt) for prompt in drawn],
    }


def time_peer(peer: str, *job: Any) -> tuple[float, float]:
    from benchmarks.speed import _sampler_peers

    return getattr(_sampler_peers, peer)(*job)


def save_random_weights(name: str, folder: str) -> None:
    """Save another architecture at its real size, with random weights and SmolLM2's tokenizer."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    linear_attention = {"head_dim": 256, "linear_num_key_heads": 16, "linear_num_value_heads": 16}
    kind, sizes, others = {
        "lfm2": ("lfm2", (6656, 16, 16, 8), {"full_attn_idxs": [2, 5, 8, 10, 12, 14]}),
        "qwen3.5": ("qwen3_5_text", (3584, 24, 8, 2), {"vocab_size": 248_320} | linear_attention),
    }[name]
    names = ("intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads")
    settings = dict(zip(names, sizes, strict=True)) | others
    config = AutoConfig.for_model(kind, hidden_size=1024, tie_word_embeddings=False, **settings)
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config)
    # With larger logits, the samples share about as much as a terse model's do.
    model.lm_head.weight.data *= 32
    model.to(torch.bfloat16).save_pretrained(folder)
    AutoTokenizer.from_pretrained(SMOL.format("135M")).save_pretrained(folder)


if __name__ == "__main__":
    sys.exit(main())
