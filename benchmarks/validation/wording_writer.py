"""Expand seeded ProbVAA statements from their originals alone, and count the full sets.

The table stays in OUT, to be read. The same command resumes.
"""

import argparse
import random
import time
from collections import Counter
from pathlib import Path

import probvaa
from probvaa._util.table_files import write_table
from probvaa.questionnaire import load_questionnaire


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, metavar="OUT", help="a folder")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--statements", type=int, default=30)
    parser.add_argument("--attempts", type=int, default=3)
    args = parser.parse_args()
    chosen = random.Random(1).sample(load_questionnaire("probvaa").statements, args.statements)
    originals = args.out / "originals.csv"
    write_table(originals, ["id", "original"], [(s.id, s.wordings["original"]) for s in chosen])
    start = time.perf_counter()
    done = probvaa.expand(originals, args.model, args.out / "expanded.csv", attempts=args.attempts)
    flagged = Counter(name.partition("_")[0] for names in done.flagged.values() for name in names)
    print(f"{done.complete} of {done.statements} statements have a full set.")
    print(f"Flagged: {dict(flagged)}. Time: {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
