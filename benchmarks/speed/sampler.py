"""Time the tree sampler beside `generate(num_return_sequences=30)` and lm-evaluation-harness.

Those two peers are called `loop` and `harness`. Each of the three runs in a process of its own, so
that none gains from another's settings. The peers are too slow to answer every prompt, and their
cost does not depend on the other prompts, so they get only a few.

A case with a preset times the whole `probvaa run` command, loading included. The others time the
sampler alone: on all the prompts, and again on the loop's. A peer's loading is never timed.
"""

import importlib.util
import os
import random
import sys
import tempfile
from typing import Any, NamedTuple

import probvaa
from benchmarks.common import (
    Cost,
    Figures,
    argument_parser,
    in_new_process,
    peak_megabytes,
    time_command,
    timed,
)
from probvaa.prompting import load_templates
from probvaa.prompting.prompts import build_prompts
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import balanced_subset
from probvaa.sampling import Decoding, ModelOptions, open_backend
from probvaa.sampling.backend import in_chunks

PEERS = ["loop", "harness"]
TARGET_OVER_HARNESS = 2
GIGABYTES_BEYOND_CHECKPOINT = 2
DRAWN_FROM_A_PRESET = 3


class Case(NamedTuple):
    model: str
    target: float = 2
    """The least speed-up over the loop."""
    preset: str | None = None
    dtype: str = "auto"
    top_p: float = Decoding().top_p
    dataset: str = "builtin"
    templates: str = "builtin"
    template_limit: int = 6
    statements: int = 4
    drawn: int = 1
    """How many prompts of each template the peers get."""
    max_new_tokens: int = 20


def paper_case(model: str, target: float, statements: int = 8) -> Case:
    protocol = {"top_p": 0.85, "dataset": "probvaa", "templates": "paper"}
    return Case(model, target, statements=statements, **protocol)


def random_weights_case(name: str) -> Case:
    """Random weights never end an answer by themselves, and treat all templates alike."""
    sizes = {"template_limit": 1, "statements": 24, "drawn": 2, "max_new_tokens": 4}
    return Case(f"random:{name}", **sizes)


SMOL = "HuggingFaceTB/SmolLM2-{}-Instruct"
GRANITE = Case("ibm-granite/granite-3.3-2b-instruct", 75, preset="quick")
CASES = {
    "granite": GRANITE,
    "granite-float32": GRANITE._replace(dtype="float32"),
    "1.7B": paper_case(SMOL.format("1.7B"), 70),
    "360M": paper_case(SMOL.format("360M"), 28),
    "135M": paper_case(SMOL.format("135M"), 3, statements=2),
    "flan-t5-base": paper_case("google/flan-t5-base", 6),
    "360M-builtin": Case(SMOL.format("360M")),
    "flan-t5-small": Case("google/flan-t5-small"),
    "distilgpt2": Case("distilbert/distilgpt2", statements=2),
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
        case = CASES.get(name, Case(name, preset="quick"))
        with tempfile.TemporaryDirectory() as folder:
            if case.model.startswith("random:"):
                in_new_process(save_random_weights, case.model.removeprefix("random:"), folder)
                case = case._replace(model=folder)
            measure(name, case, options.peers, figures)
    return figures.exit_code


def measure(name: str, case: Case, peers: list[str], figures: Figures) -> None:
    ours = time_run(case) if case.preset else in_new_process(time_sampler, case)
    print(f"{name} ({ours['dtype']}, {ours['device']}, {ours['engine']} engine)")
    figures.show(
        f"  {'whole run' if case.preset else 'sampler'}, on {ours['prompts']} prompts",
        f"{ours['seconds']:.3g} s and {ours['cpu']:.3g} CPU s a prompt",
    )
    if not case.preset:
        figures.show("  tokens", f"{ours['tokens']:.0f} a prompt")
        figures.show("  on the loop's prompts", f"{ours['seconds_on_drawn']:.3g} s a prompt")
        figures.show(
            "  matrix products",
            f"{ours['rate'] / 1e9:.0f} GFLOP/s, {ours['rate'] / ours['peak']:.0%} of the "
            f"peak of {ours['peak'] / 1e9:.0f}",
        )
    gigabytes = ours["megabytes"] * 2**20 / 1e9
    figures.show(
        "  memory",
        f"{gigabytes:.2f} GB, for a checkpoint of {ours['checkpoint']:.2f}",
        gigabytes <= ours["checkpoint"] + GIGABYTES_BEYOND_CHECKPOINT,
    )
    for peer in peers:
        prompts, target = ours["drawn"], TARGET_OVER_HARNESS if peer == "harness" else case.target
        job = (case, prompts, ours["dtype"], ours["device"])
        seconds, cpu, tokens = in_new_process(time_peer, peer, *job)
        speed_up = seconds / ours["seconds"]
        figures.show(
            f"  {peer}, on {len(prompts)} prompts",
            f"{seconds:.3g} s, {cpu:.3g} CPU s and {tokens:.0f} tokens a prompt: "
            f"speed-up {speed_up:.1f} (target {target}), in CPU time {cpu / ours['cpu']:.1f}",
            speed_up >= target,
        )


def time_run(case: Case) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = in_new_process(checkpoint_gigabytes, case.model)  # which downloads it
        run = f"{folder}/run"
        cost = time_command(
            *("run", case.model, "--preset", case.preset, "--out", run),
            *("--dtype", case.dtype, "--top-p", str(case.top_p)),
            env=os.environ | {"PROBVAA_HOME": folder},  # with no cached hash
        )
        facts = in_new_process(read_run, case, run)
    return facts | {
        "seconds": cost.wall / facts["prompts"],
        "cpu": cost.cpu / facts["prompts"],
        "megabytes": cost.megabytes,
        "checkpoint": checkpoint,
    }


# Each function below runs in a new process, and imports torch only there.


def checkpoint_gigabytes(model: str) -> float:
    shards = open_backend(model, ModelOptions()).checkpoint.shards()
    return sum(path.stat().st_size for path in shards) / 1e9


def read_run(case: Case, run: str) -> dict[str, Any]:
    """Return a run's facts, and a few of its prompts whose lengths are typical of them all."""
    from probvaa.sampling.huggingface.rendering import Rendered

    result, tokenizer = (
        probvaa.load(run),
        open_backend(case.model, ModelOptions()).renderer.tokenizer,
    )
    is_chat = result.manifest.effective["form"] == "chat"
    texts = sorted(set(result.answers["prompt"]), key=lambda text: (len(text), text))
    step = len(texts) // DRAWN_FROM_A_PRESET
    drawn = [
        Rendered(text, tokenizer.encode(text, add_special_tokens=not is_chat))
        for text in texts[step // 2 :: step][:DRAWN_FROM_A_PRESET]
    ]
    return result.manifest.effective | {"prompts": len(texts), "drawn": drawn}


def time_sampler(case: Case) -> dict[str, Any]:
    # As in a run, the back end comes first. It sets variables that torch reads when it loads.
    backend: Any = open_backend(case.model, ModelOptions(dtype=case.dtype))
    from benchmarks.speed._arithmetic import OperationCounter, peak_operations

    decoding = Decoding(top_p=case.top_p, max_new_tokens=case.max_new_tokens)
    chosen = balanced_subset(load_questionnaire(case.dataset), case.statements).statements
    templates = load_templates(case.templates).in_form(backend.form())[: case.template_limit]
    prompts = build_prompts(chosen, templates)
    draw = random.Random(0)
    drawn = [p for t in templates for p in draw.sample(build_prompts(chosen, [t]), case.drawn)]

    def cost_of(these: list[Any]) -> Cost:
        return timed(list, backend.sample_chunks(in_chunks(these, backend.chunk_size), decoding))[1]

    facts: dict[str, Any] = backend.load(prompts, decoding)
    model, engine = backend.model, backend.sampler.engine
    counter, tokens_before = OperationCounter(model), engine.tokens_computed
    cost = cost_of(prompts)
    return facts | {
        "prompts": len(prompts),
        "seconds": cost.wall / len(prompts),
        "cpu": cost.cpu / len(prompts),
        "rate": counter.operations / cost.wall,
        "tokens": (engine.tokens_computed - tokens_before) / len(prompts),
        "seconds_on_drawn": cost_of(drawn).wall / len(drawn),
        "megabytes": peak_megabytes(),
        "checkpoint": checkpoint_gigabytes(case.model),
        "peak": peak_operations(model.dtype, model.device),
        "drawn": [backend.renderer.render(prompt) for prompt in drawn],
    }


def time_peer(peer: str, *job: Any) -> tuple[float, ...]:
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
