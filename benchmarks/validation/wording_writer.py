"""Measure a model as the writer of `probvaa data expand`: how many statements get every wording?

It expands a seeded draw of ProbVAA's statements from their originals alone. The table stays in OUT
for you to read. The same command resumes.
"""

import random
from collections import Counter
from pathlib import Path

import probvaa
from benchmarks.common import argument_parser, timed
from probvaa._util.table_files import write_table
from probvaa.questionnaire import load_questionnaire


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("out", type=Path, metavar="OUT", help="a folder")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--statements", type=int, default=30)
    parser.add_argument("--attempts", type=int, default=3)
    options = parser.parse_args()
    chosen = random.Random(1).sample(load_questionnaire("probvaa").statements, options.statements)
    originals = options.out / "originals.csv"
    write_table(originals, ["id", "original"], [(s.id, s.wordings["original"]) for s in chosen])
    out = options.out / "expanded.csv"
    done, cost = timed(probvaa.expand, originals, options.model, out, attempts=options.attempts)
    flagged = Counter(name.partition("_")[0] for names in done.flagged.values() for name in names)
    print(f"{done.complete} of {done.statements} statements have a full set.")
    print(f"Flagged: {dict(flagged)}. Time: {cost.wall:.0f} s.")


if __name__ == "__main__":
    main()
