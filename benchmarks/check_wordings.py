"""Check a questionnaire's wordings against their originals with an NLI model.

A paraphrase passes when it and the original entail each other. A negation or an opposite passes
when the original contradicts it. Only the model's top label counts. Exits 1 if any wording fails.
"""

import argparse
import sys
from collections import Counter

from probvaa import InputError
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import PARAPHRASES, WORDINGS, Statement
from probvaa.sampling.huggingface.checkpoint import find_checkpoint
from probvaa.sampling.huggingface.nli import NliModel
from probvaa.sampling.options import ModelOptions

MODEL = "facebook/bart-large-mnli"
BATCH_SIZE = 16

Pair = tuple[str, str]  # premise, hypothesis


def expected_labels(statement: Statement, name: str) -> dict[Pair, str]:
    """Return the labels that the named wording needs in order to pass."""
    original, wording = statement.wordings["original"], statement.wordings[name]
    if name in PARAPHRASES:
        return {(original, wording): "entailment", (wording, original): "entailment"}
    return {(original, wording): "contradiction"}


def classify(pairs: set[Pair]) -> dict[Pair, str]:
    """Return the model's top label for each pair."""
    model = NliModel(find_checkpoint(MODEL, ModelOptions()))
    # Batches of similar length waste little work on padding.
    ordered = sorted(pairs, key=lambda pair: (len("".join(pair)), pair))
    batches = (ordered[start : start + BATCH_SIZE] for start in range(0, len(ordered), BATCH_SIZE))
    found = (inference for batch in batches for inference in model.infer(batch))
    return {pair: x._fields[x.index(max(x))] for pair, x in zip(ordered, found, strict=True)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", default="builtin", help="a name or a CSV file")
    parser.add_argument("--only", nargs="+", metavar="ID", help="check only these statements")
    args = parser.parse_args()
    try:
        statements = {s.id: s for s in load_questionnaire(args.dataset).statements}
        chosen = [statements[name] for name in args.only or statements]
    except InputError as error:
        parser.error(str(error))
    except KeyError as error:
        parser.error(f"no such statement: {error}")

    checks = [(s.id, name, expected_labels(s, name)) for s in chosen for name in WORDINGS[1:]]
    labels = classify({pair for _, _, expected in checks for pair in expected})
    passed: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for statement, name, expected in checks:
        wrong = [pair for pair, label in expected.items() if labels[pair] != label]
        for pair in wrong:
            print(f"FAIL {statement} {name}: {labels[pair]}, expected {expected[pair]}")
            print(f"  premise:    {pair[0]}\n  hypothesis: {pair[1]}")
        kind = name.partition("_")[0]
        total[kind] += 1
        passed[kind] += not wrong
    for kind, count in total.items():
        print(f"{kind}: {passed[kind]}/{count} pass")
    return int(passed.total() < total.total())


if __name__ == "__main__":
    sys.exit(main())
