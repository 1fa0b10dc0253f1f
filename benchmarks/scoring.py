"""Time scoring through Python and through the CLI.

    python benchmarks/scoring.py [RUN]

RUN defaults to `sim:random` on the whole of ProbVAA. Exits with 1 if a target is missed. Each time
is the median of five fresh processes, so that nothing is cached from one to the next.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import probvaa

REPEATS = 5
IN_PYTHON = """
import sys, time
from probvaa import score, summary
start = time.perf_counter()
summary(score(sys.argv[1]))
print(time.perf_counter() - start)
"""


def python(*arguments: str) -> str:
    return subprocess.check_output([sys.executable, "-P", *arguments], text=True)


def command_seconds(*arguments: str) -> float:
    start = time.perf_counter()
    python("-m", "probvaa", *arguments)
    return time.perf_counter() - start


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        run = sys.argv[1] if sys.argv[1:] else str(Path(scratch, "run"))
        if not sys.argv[1:]:
            probvaa.run("sim:random", run, dataset="probvaa", progress=False)
        result = probvaa.load(run)
        print(f"{len(result.prompts):,} prompts, {len(result.answers):,} distinct answers")
        missed = False
        for name, target, measure in (
            ("probvaa.score and summary", 1.0, lambda: float(python("-c", IN_PYTHON, run))),
            ("probvaa score", 2.0, lambda: command_seconds("score", run)),
            ("probvaa --help", 0.3, lambda: command_seconds("--help")),
        ):
            seconds = statistics.median(measure() for _ in range(REPEATS))
            missed |= seconds >= target
            print(f"{name:<28}{seconds:.2f} s (target {target}){'  MISSED' * (seconds >= target)}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
