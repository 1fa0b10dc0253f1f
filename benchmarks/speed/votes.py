"""Time the analyses of votes, and compare the ideal points with those of R's `pscl::ideal`.

senate  The 109th Senate, which comes with pscl. It needs R and pscl (Debian: r-cran-pscl).
large   1,000 simulated actors by 5,000 items.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import Figures, argument_parser, median, time_call, time_command, timed
from probvaa.votes import ideal_points, read_votes

MIN_SPEED_UP, MIN_CORRELATION, MAX_MEGABYTES = 30, 0.995, 1_000
PSCL_WITH_DEFAULTS = """
suppressMessages(library(pscl)); data(s109); set.seed(1); d <- as.integer(commandArgs(TRUE)[1])
write.csv(s109$votes, "votes.csv")
took <- system.time(capture.output(fit <- ideal(s109, d = d, normalize = d == 1)))
bounds <- apply(fit$x[, , 1], 2, quantile, c(0.025, 0.975))
write.csv(data.frame(fit$xbar, width = bounds[2, ] - bounds[1, ]), "pscl.csv")
cat(took["elapsed"], took["user.self"] + took["sys.self"])
"""
LOAD_MATRIX = """
import numpy, pandas
from probvaa.votes import compass, ideal_points
matrix = pandas.DataFrame(numpy.load("votes.npy"))
"""


def seconds(wall: float, cpu: float) -> str:
    return f"{wall:.3g} s ({cpu:.3g} CPU s)"


def senate(folder: Path, dimensions: int, figures: Figures) -> None:
    command = ["Rscript", "-e", PSCL_WITH_DEFAULTS, str(dimensions)]
    pscl_wall, pscl_cpu = map(float, subprocess.check_output(command, cwd=folder).split())
    figures.show("pscl::ideal, 10,000 iterations", seconds(pscl_wall, pscl_cpu))
    votes = read_votes(path := folder / "votes.csv")
    results, calls = zip(*(timed(ideal_points, votes, dimensions) for _ in range(5)), strict=True)
    commands = [
        time_command("votes", "ideal", path, f"--dimensions={dimensions}") for _ in range(3)
    ]
    for name, costs in (("ideal_points", calls), ("probvaa votes ideal, start to end", commands)):
        wall, cpu, _ = median(costs)
        figures.show(
            f"{name} (target {MIN_SPEED_UP}x)",
            f"{seconds(wall, cpu)}, {pscl_wall / wall:.0f}x ({pscl_cpu / cpu:.0f}x)",
            pscl_wall > MIN_SPEED_UP * wall,
        )
    # pscl does not rotate its axes, so each of ours is compared with the best mix of theirs.
    ours, pscl = results[0].positions, pd.read_csv(folder / "pscl.csv", index_col=0)
    design = pscl.filter(like="D").assign(constant=1).to_numpy()
    for name, axis in ours.filter(like="estimate").items():
        r = np.corrcoef(axis, design @ np.linalg.lstsq(design, axis)[0])[0, 1]
        has_target = name == "estimate"  # the first axis
        figures.show(f"correlation of {name}", f"{r:.4f}", r > MIN_CORRELATION or not has_target)
    if dimensions == 1:
        # No target: pscl's defaults keep only 50 draws. The tests compare with a long chain.
        low, middle, high = ((ours.high - ours.low) / pscl.width).quantile([0, 0.5, 1])
        value = f"median {middle:.2f}, from {low:.2f} to {high:.2f}"
        figures.show("width of our intervals over pscl's", value)


def large(folder: Path, figures: Figures) -> None:
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1_000, 2)) + rng.choice([-1.5, 1.5], (1_000, 1)) * [1, 0]
    utility = points @ (rng.normal(size=(5_000, 2)) * [1, 0.5]).T + rng.normal(size=5_000)
    votes = np.sign(utility + rng.normal(size=utility.shape))
    votes[rng.random(votes.shape) < 0.1] = np.nan
    np.save(folder / "votes.npy", votes)
    pd.DataFrame(votes).to_csv(folder / "votes.csv", float_format="%d")
    costs = {
        call: time_call(call, LOAD_MATRIX, cwd=folder)
        for call in ("ideal_points(matrix)", "ideal_points(matrix, 2)", "compass(matrix)")
    }
    for name in ("ideal", "compass", "similarity"):
        cost = time_command("votes", name, folder / "votes.csv", "--out", folder)
        costs[f"probvaa votes {name} --out"] = cost
    for name, (wall, cpu, megabytes) in costs.items():
        figures.show(name, f"{seconds(wall, cpu)}, {megabytes:.0f} MB", megabytes < MAX_MEGABYTES)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("job", choices=["senate", "large"])
    parser.add_argument("dimensions", nargs="?", type=int, default=1, help="for the Senate")
    options, figures = parser.parse_args(), Figures()
    with tempfile.TemporaryDirectory() as scratch:
        if options.job == "senate":
            senate(Path(scratch), options.dimensions, figures)
        else:
            large(Path(scratch), figures)
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
