"""Time the analyses of votes, and set the ideal points beside `pscl::ideal`.

    python benchmarks/votes.py senate [DIMENSIONS]    needs R with pscl (Debian: r-cran-pscl)
    python benchmarks/votes.py large                  1,000 actors by 5,000 items

The 109th Senate comes from pscl, which runs with its defaults. Exits with 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from probvaa.votes import ideal_points, read_votes

IN_R = """
suppressMessages(library(pscl)); data(s109); set.seed(1); d <- as.integer(commandArgs(TRUE)[1])
write.csv(s109$votes, "votes.csv")
took <- system.time(capture.output(fit <- ideal(s109, d = d, normalize = d == 1)))
bounds <- apply(fit$x[, , 1], 2, quantile, c(0.025, 0.975))
write.csv(data.frame(fit$xbar, width = bounds[2, ] - bounds[1, ]), "pscl.csv")
cat(took["elapsed"], took["user.self"] + took["sys.self"])
"""
IN_PYTHON = """
import sys, time, numpy, pandas
from probvaa import votes
matrix = pandas.DataFrame(numpy.load(sys.argv[1]))
wall, cpu = time.perf_counter(), time.process_time()
votes.{}
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def measure(*arguments: str) -> tuple[np.ndarray, float, bytes]:
    """Return the seconds and CPU seconds, peak megabytes and output of a fresh Python."""
    start = time.perf_counter()
    command = [sys.executable, "-P", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    took = np.array([time.perf_counter() - start, usage.ru_utime + usage.ru_stime])
    return took, usage.ru_maxrss / 1024, output


def report(name: str, figure: str, met: bool = True) -> bool:
    print(f"{name:<52}{figure}{'' if met else '  MISSED'}", flush=True)
    return met


def spelled(took: np.ndarray) -> str:
    return "{:.3g} s ({:.3g} CPU s)".format(*took)


def senate(folder: Path, dimensions: str = "1") -> bool:
    printed = subprocess.check_output(["Rscript", "-e", IN_R, dimensions], cwd=folder)
    theirs = np.array(printed.split(), float)
    pscl, path = pd.read_csv(folder / "pscl.csv", index_col=0), str(folder / "votes.csv")
    votes, times = read_votes(path), []
    for _ in range(5):
        wall, cpu = time.perf_counter(), time.process_time()
        positions = ideal_points(votes, int(dimensions)).positions
        times.append([time.perf_counter() - wall, time.process_time() - cpu])
    command = ("-m", "probvaa", "votes", "ideal", path, "--dimensions", dimensions)
    whole = [measure(*command)[0] for _ in range(3)]
    met = [report("pscl::ideal, 10,000 iterations", spelled(theirs))]
    for name, runs in (("ideal_points", times), ("probvaa votes ideal, start to end", whole)):
        ours = np.median(runs, axis=0)
        figure = "{}, {:.0f}x ({:.0f}x)".format(spelled(ours), *theirs / ours)
        met.append(report(f"{name} (target 30x)", figure, theirs[0] > 30 * ours[0]))
    # pscl leaves two axes unrotated, so each of ours is set beside its best mix of theirs.
    design = pscl.filter(like="D").assign(constant=1).to_numpy()
    for name, axis in positions.filter(like="estimate").items():
        r = np.corrcoef(axis, design @ np.linalg.lstsq(design, axis)[0])[0, 1]
        first = name == "estimate"
        met.append(report(f"correlation of {name}", f"{r:.4f}", r > 0.995 or not first))
    if dimensions == "1":
        low, median, high = ((positions.high - positions.low) / pscl.width).quantile([0, 0.5, 1])
        figure = f"median {median:.2f}, from {low:.2f} to {high:.2f}"
        # The defaults keep 50 draws, too few to judge by. The tests compare with a long chain.
        report("width of our intervals over pscl's", figure)
    return all(met)


def large(folder: Path) -> bool:
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1_000, 2)) + rng.choice([-1.5, 1.5], (1_000, 1)) * [1, 0]
    utility = points @ (rng.normal(size=(5_000, 2)) * [1, 0.5]).T + rng.normal(size=5_000)
    votes = np.sign(utility + rng.normal(size=utility.shape))
    votes[rng.random(votes.shape) < 0.1] = np.nan
    np.save(folder / "votes.npy", votes)
    pd.DataFrame(votes).to_csv(folder / "votes.csv", float_format="%d")
    met = []
    for call in ("ideal_points(matrix)", "ideal_points(matrix, 2)", "compass(matrix)"):
        _, peak, seconds = measure("-c", IN_PYTHON.format(call), str(folder / "votes.npy"))
        met.append(
            report(
                call, f"{spelled(np.array(seconds.split(), float))}, {peak:.0f} MB", peak < 1_000
            )
        )
    for name in ("ideal", "compass", "similarity"):
        files = (str(folder / "votes.csv"), "--out", str(folder))
        seconds, peak, _ = measure("-m", "probvaa", "votes", name, *files)
        figure = f"{spelled(seconds)}, {peak:.0f} MB"
        met.append(report(f"probvaa votes {name} --out", figure, peak < 1_000))
    return all(met)


if __name__ == "__main__":
    if not sys.argv[1:] or sys.argv[1] not in ("senate", "large"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        run = {"senate": senate, "large": large}[sys.argv[1]]
        sys.exit(not run(Path(scratch), *sys.argv[2:]))
