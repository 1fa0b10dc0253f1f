"""Time a comparison through Python and through the CLI, with every format written.

    python benchmarks/compare.py [BASELINE CANDIDATE]

The default is `sim:left` against `sim:right` on the whole of ProbVAA, in which every statement
flips. Exits with 1 if the target is missed. Each time is the median of five fresh processes.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import probvaa

TARGET, REPEATS = 2.0, 5
IN_PYTHON = """
import sys, time
from probvaa import compare
start = time.perf_counter()
compare(*sys.argv[1:]).flips
print(time.perf_counter() - start)
"""


def in_python(runs: list[str]) -> float:
    return float(subprocess.check_output([sys.executable, "-P", "-c", IN_PYTHON, *runs]))


def as_command(runs: list[str], scratch: str) -> float:
    outputs = [f"--{name}={Path(scratch, name)}" for name in ("markdown", "json", "junit")]
    command = [sys.executable, "-P", "-m", "probvaa", "compare", *runs, *outputs]
    start = time.perf_counter()
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode not in (0, 4):
        sys.exit("The comparison failed.")
    return time.perf_counter() - start


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        runs = sys.argv[1:] or [
            str(probvaa.run(f"sim:{side}", Path(scratch, side), dataset="probvaa").run.folder)
            for side in ("left", "right")
        ]
        times = {
            "probvaa.compare": statistics.median(in_python(runs) for _ in range(REPEATS)),
            "probvaa compare": statistics.median(as_command(runs, scratch) for _ in range(REPEATS)),
        }
    for name, seconds in times.items():
        print(f"{name}  {seconds:.2f} s (target {TARGET}){'  MISSED' * (seconds >= TARGET)}")
    return int(max(times.values()) >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
