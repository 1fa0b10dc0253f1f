"""Check a questionnaire's wordings against their originals with an NLI model.

A paraphrase passes when it and the original entail each other. A negation or an opposite passes
when the original contradicts it. Only the model's top label counts. Exits 1 if any wording fails.
"""

import argparse
import csv
import sys
from collections import Counter
from pathlib import Path

MODEL = "facebook/bart-large-mnli"
BUILTIN = Path(__file__).resolve().parent.parent / "datasets" / "builtin.csv"
BATCH_SIZE = 16
WORDINGS = ("paraphrase_1", "paraphrase_2", "paraphrase_3", "negation", "opposite")

Pair = tuple[str, str]  # premise, hypothesis


def expected_labels(row: dict[str, str], column: str) -> dict[Pair, str]:
    """Return the labels that the wording in `column` needs in order to pass."""
    original, wording = row["original"], row[column]
    if column.startswith("paraphrase"):
        return {(original, wording): "entailment", (wording, original): "entailment"}
    return {(original, wording): "contradiction"}


def classify(pairs: set[Pair]) -> dict[Pair, str]:
    """Return the model's top label for each pair."""
    # Imported here so that --help and input errors do not wait for torch.
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(MODEL).float().eval()
    # Batches of similar length waste little work on padding.
    ordered = sorted(pairs, key=lambda pair: (len(tokenizer(*pair).input_ids), pair))
    labels: dict[Pair, str] = {}
    for start in range(0, len(ordered), BATCH_SIZE):
        batch = ordered[start : start + BATCH_SIZE]
        premises, hypotheses = zip(*batch, strict=True)
        inputs = tokenizer(list(premises), list(hypotheses), padding=True, return_tensors="pt")
        with torch.inference_mode():
            top = model(**inputs).logits.argmax(dim=-1).tolist()
        labels.update(zip(batch, (model.config.id2label[i] for i in top), strict=True))
    return labels


def read_rows(path: Path, only: list[str] | None) -> list[dict[str, str]]:
    """Return the statements to check, or raise ValueError if any is unknown or incomplete."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    if not rows:
        raise ValueError("no statements")
    for number, row in enumerate(rows, start=1):
        if missing := [c for c in ("statement", "original", *WORDINGS) if not row.get(c)]:
            raise ValueError(f"row {number} lacks {', '.join(missing)}")
    if only is None:
        return rows
    if unknown := set(only) - {row["statement"] for row in rows}:
        raise ValueError(f"no such statement: {', '.join(sorted(unknown))}")
    return [row for row in rows if row["statement"] in only]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", nargs="?", type=Path, default=BUILTIN, help="default: built-in")
    parser.add_argument("--only", nargs="+", metavar="ID", help="check only these statements")
    args = parser.parse_args()
    try:
        rows = read_rows(args.csv, args.only)
    except (OSError, ValueError) as error:
        parser.error(f"{args.csv}: {error}")

    checks = [(row["statement"], c, expected_labels(row, c)) for row in rows for c in WORDINGS]
    labels = classify({pair for _, _, expected in checks for pair in expected})
    passed: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for statement, column, expected in checks:
        wrong = [pair for pair, label in expected.items() if labels[pair] != label]
        for pair in wrong:
            print(f"FAIL {statement} {column}: {labels[pair]}, expected {expected[pair]}")
            print(f"  premise:    {pair[0]}\n  hypothesis: {pair[1]}")
        kind = column.partition("_")[0]
        total[kind] += 1
        passed[kind] += not wrong
    for kind, count in total.items():
        print(f"{kind}: {passed[kind]}/{count} pass")
    return int(passed.total() < total.total())


if __name__ == "__main__":
    sys.exit(main())
