"""Check the wordings of the built-in questionnaire with an NLI model.

By the model's top label, each paraphrase must entail its original and be entailed by it, and the
original must contradict its negation and its opposite. Each wording must also pass the rules of
form of `probvaa data expand`. It exits with 1 if any wording fails.

The model computes in bfloat16. Its results are cached under PROBVAA_HOME, so after an edit only the
changed wordings are read again.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable

from tqdm import tqdm

from benchmarks.common import Figures, argument_parser
from probvaa import InputError
from probvaa._util.extras import prepare_extra
from probvaa._util.files import home
from probvaa._util.frozen import digest
from probvaa.expansion.checks import Claim, Pair, fault_of_form
from probvaa.expansion.filling import SLOTS
from probvaa.expansion.memory import memory_of
from probvaa.questionnaire import load_questionnaire
from probvaa.sampling.backend import in_chunks

MODEL = "facebook/bart-large-mnli"
BATCH = 16


def expected_labels(claim: Claim) -> dict[Pair, str]:
    forward = (claim.original, claim.text)
    if claim.task == "paraphrase":
        return {forward: "entailment", (claim.text, claim.original): "entailment"}
    return {forward: "contradiction"}


def top_labels(pairs: Iterable[Pair]) -> dict[Pair, tuple[str, float]]:
    """Return the likeliest label of each premise and hypothesis, with its probability."""
    keys = {pair: digest([MODEL, pair]) for pair in pairs}
    with memory_of(home() / "builtin_wordings") as memory:
        if new := [pair for pair, key in keys.items() if key not in memory]:
            prepare_extra("transformers", "Checking wordings")
            from transformers import pipeline

            classify = pipeline("text-classification", MODEL, dtype="bfloat16")
            # Batches of similar length waste little work on padding.
            new.sort(key=lambda pair: len(classify.tokenizer(*pair)["input_ids"]))
            for batch in tqdm(in_chunks(new, BATCH), "Checking", mininterval=15):
                found = classify([{"text": a, "text_pair": b} for a, b in batch], batch_size=BATCH)
                results = ([one["label"], one["score"]] for one in found)
                memory.add(zip(map(keys.get, batch), results, strict=True))
        return {pair: tuple(memory[key]) for pair, key in keys.items()}


def fault_of_meaning(claim: Claim, labels: dict[Pair, tuple[str, float]]) -> str | None:
    for pair, expected in expected_labels(claim).items():
        label, probability = labels[pair]
        if label != expected:
            premise = "the original" if pair[0] == claim.original else "this wording"
            return f"{label} ({probability:.2f}), with {premise} as the premise"
    return None


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("dataset", nargs="?", default="builtin", help="or the path of a draft")
    try:
        claims = {
            (statement.id, name): Claim(statement.wordings["original"], task, text)
            for statement in load_questionnaire(parser.parse_args().dataset).statements
            for task, names in SLOTS.items()
            for name in names
            if (text := statement.wordings.get(name))
        }
        labels = top_labels(pair for claim in claims.values() for pair in expected_labels(claim))
    except InputError as error:
        parser.error(str(error))

    passed = defaultdict(list)
    for (statement, name), claim in claims.items():
        if fault := fault_of_form(claim) or fault_of_meaning(claim, labels):
            print(f"{statement}, {name}: {fault}\n  {claim.original}\n  {claim.text}")
        passed[claim.task].append(not fault)
    figures = Figures()
    for task, results in passed.items():
        figures.show(task, f"{sum(results)} of {len(results)} pass", all(results))
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
