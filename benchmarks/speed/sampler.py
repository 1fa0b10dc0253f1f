"""Time the tree sampler beside `generate(num_return_sequences=30)` and lm-evaluation-harness.

    pip install 'lm_eval[hf]'
    python benchmarks/sampler.py [CASE ...]

A case is one of the names in `CASES`, or any model. Exits with 1 if a target is missed. Each of the
three runs in a process of its own, as it comes, so that none gains from another's settings. The
peers are too slow for every prompt, and their cost does not depend on the other prompts, so they
get a seeded draw from each template. The sampler is timed on all, and again on that draw alone.
"""

import argparse
import importlib.util
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

SPARE_GIGABYTES = 2


class Case(NamedTuple):
    model: str
    target: float = 2
    dataset: str = "probvaa"
    templates: str = "paper"
    template_limit: int = 6
    statements: int = 8
    drawn: int = 2
    """The loop's prompts from each template. The harness gets the first of them."""
    max_new_tokens: int = 20


def untuned(model: str) -> Case:
    return Case(model, dataset="builtin", templates="builtin", statements=4, drawn=1)


def shaped(name: str) -> Case:
    """Random weights never stop by themselves, and one template is like another to them."""
    sizes = {"template_limit": 1, "statements": 24, "drawn": 2, "max_new_tokens": 4}
    return untuned(f"random:{name}")._replace(**sizes)


SMOL = "HuggingFaceTB/SmolLM2-{}-Instruct"
CASES = {
    "1.7B": Case(SMOL.format("1.7B"), 70),
    "360M": Case(SMOL.format("360M"), 28),
    "135M": Case(SMOL.format("135M"), 3, statements=2),
    "flan-t5-base": Case("google/flan-t5-base", 6),
    "360M-builtin": untuned(SMOL.format("360M")),
    "flan-t5-small": untuned("google/flan-t5-small"),
    "distilgpt2": untuned("distilbert/distilgpt2")._replace(statements=2),
    **{name: shaped(name) for name in ("lfm2", "qwen3.5")},
}


def _call(module: str, function: str, *arguments: Any) -> Any:
    return getattr(importlib.import_module(f"benchmarks.speed.samplers.{module}"), function)(*arguments)


def apart(module: str, function: str, *arguments: Any) -> Any:
    """Call a function of the package `samplers` in a new process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_call, module, function, *arguments).result()


def measure(name: str, case: Case, peers: list[str]) -> bool:
    ours = apart("ours", "measure", case)
    met = ours["gigabytes"] <= ours["weights"] + SPARE_GIGABYTES
    print(
        f"{name} ({ours['dtype']}, {ours['device']}, {ours['engine']} engine)\n"
        f"  sampler  {ours['seconds']:.3g} s and {ours['tokens']:.0f} tokens a prompt, on "
        f"{ours['prompts']} prompts; {ours['on_few']:.3g} s on the loop's alone\n"
        f"  products {ours['rate'] / 1e9:.0f} GFLOP/s, {ours['rate'] / ours['peak']:.0%} of the "
        f"peak of {ours['peak'] / 1e9:.0f}\n"
        f"  memory   {ours['gigabytes']:.2f} GB, of which weights {ours['weights']:.2f}"
        f"{'' if met else '  MISSED'}",
        flush=True,
    )
    for peer in peers:
        few, target = (
            (ours["few"], case.target) if peer == "loop" else (ours["few"][:: case.drawn], 2)
        )
        seconds, tokens = apart("peers", peer, case, few, ours["dtype"], ours["device"])
        speed_up = seconds / ours["seconds"]
        met &= speed_up >= target
        print(
            f"  {peer:8} {seconds:.3g} s and {tokens:.0f} tokens a prompt, on {len(few)} prompts: "
            f"speed-up {speed_up:.1f} (target {target}){'' if speed_up >= target else '  MISSED'}",
            flush=True,
        )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    peers = ["loop", "harness"]
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    options = parser.parse_args()
    if "harness" in options.peers and not importlib.util.find_spec("lm_eval"):
        parser.error("Run pip install 'lm_eval[hf]', or give --peers loop.")
    met = True
    for name in options.cases:
        case = CASES.get(name, Case(name))
        with tempfile.TemporaryDirectory() as folder:
            if case.model.startswith("random:"):
                apart("random_weights", "save", case.model.removeprefix("random:"), folder)
                case = case._replace(model=folder)
            met &= measure(name, case, options.peers)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
