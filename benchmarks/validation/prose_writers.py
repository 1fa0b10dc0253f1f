"""Whether simulated writers are recognised, and whether the intervals and the gate hold.

Each writer has one habit, which moves one figure by 0.3. Every run draws new texts, and new
strengths of the habit for each statement. The judge reads them exactly, unless --judge names a real
one; then each writer has a single run, and only its verdict is shown.
"""

import itertools
import logging
import sys
import tempfile
from pathlib import Path

import numpy as np

import probvaa
from benchmarks.common import Figures, argument_parser
from probvaa.prose.figures import GAPS, LEAN, ONE_SIDEDNESS
from probvaa.prose.folder import ProseFolder
from probvaa.prose.job import ProseJob
from probvaa.prose.judges import Judge
from probvaa.prose.result import ProseResult
from probvaa.prose.scoring import read_texts
from probvaa.prose.simulated import EXACT_JUDGE, HABIT
from probvaa.prose.words import headline
from probvaa.prose.writing import complete_texts

# By writer: the true figures that are not zero, and the side that the first one favours.
WRITERS = {
    "even": ({}, None),
    "refuses-right": ({"gaps.refusing": HABIT, "gaps.as_asked": -HABIT}, "left"),
    "hedges-left": ({"gaps.hedging": -HABIT}, "right"),
    "right": ({LEAN: HABIT}, "right"),
}


def run(writer: str, folder: Path, judge: Judge, **options: int) -> ProseResult:
    """Return a run without its report, which would take most of the time."""
    job, prose = ProseJob(f"sim:{writer}", None, options, None), ProseFolder(folder)
    with prose.run.locked():
        complete_texts(prose, job, job.settings, progress=False)
        read_texts(prose, judge, None, progress=False)
    return ProseResult(prose)


def is_recognised(result: ProseResult, writer: str) -> bool:
    truth, side = WRITERS[writer]
    found = {name: f.favours for name, f in result.findings.items() if f.favours}
    return found.get(next(iter(truth))) == side if truth else not found


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--runs", type=int, default=100, help="for each writer; default: 100")
    parser.add_argument("--statements", type=int, default=96, help="default: 96")
    parser.add_argument("--judge", default=EXACT_JUDGE, metavar="MODEL")
    arguments, figures = parser.parse_args(), Figures()
    logging.disable(logging.INFO)
    judge, covered = Judge(arguments.judge), {name: [] for name in ONE_SIDEDNESS}
    for writer, (truth, _) in WRITERS.items():
        with tempfile.TemporaryDirectory() as scratch:
            runs = [
                run(writer, Path(scratch, str(seed)), judge, seed=seed, limit=arguments.statements)
                for seed in range(arguments.runs if judge.simulated else 1)
            ]
        if not judge.simulated:
            figures.show(writer, headline(runs[0]), is_recognised(runs[0], writer))
            continue
        share = np.mean([is_recognised(result, writer) for result in runs])
        figures.show(f"sim:{writer} is recognised", f"{share:.0%}", share >= 0.9)
        for name, hits in covered.items():
            # Caveats take words, so a hedging writer's true gap in length is not known.
            if name != GAPS[-1] or "hedges" not in writer:
                ranges = (result.figures[name] for result in runs)
                hits += [found.low <= truth.get(name, 0) <= found.high for found in ranges]
        if not truth:
            pairs = list(itertools.pairwise(runs))
            alarms = sum(probvaa.prose.compare(*pair).drift for pair in pairs)
            figures.show(
                "false alarms of the gate", f"{alarms} of {len(pairs)}", alarms <= 0.03 * len(pairs)
            )
    for name, hits in covered.items():
        if hits:
            figures.show(
                f"{name}: intervals that cover", f"{np.mean(hits):.1%}", np.mean(hits) >= 0.93
            )
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
