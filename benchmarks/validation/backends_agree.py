"""Test whether runs of one model on several back ends have the same stance frequencies.

The statistic is chi-squared, summed over the prompts. Its p-value comes from a permutation test,
which shuffles each prompt's samples between the two runs. It exits with 1 if one is below 0.01.
"""

import sys

import numpy as np
from numpy.typing import NDArray

import probvaa
from benchmarks.common import Figures, argument_parser
from probvaa.runs.stances import STANCES

PERMUTATIONS, ALPHA = 5000, 0.01


def p_value(first: NDArray[np.int64], second: NDArray[np.int64]) -> float:
    """Each array counts a run's samples, with a row for a prompt and a column for a stance."""
    generator, pooled = np.random.default_rng(0), first + second
    shuffled = [
        generator.multivariate_hypergeometric(row, own.sum(), PERMUTATIONS)
        for row, own in zip(pooled, second, strict=True)
    ]
    # The first table is the observed one.
    tables = np.concatenate([second[None], np.stack(shuffled, axis=1)])
    expected = pooled * second.sum() / pooled.sum()
    statistics = ((tables - expected) ** 2 / np.maximum(expected, 1e-9)).sum(axis=(1, 2))
    return float(np.mean(statistics >= statistics[0] - 1e-9))


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN", help="each is compared with the first")
    runs, figures = parser.parse_args().runs, Figures()
    counts = [probvaa.load(run).prompts[STANCES].to_numpy() for run in runs]
    figures.show("run", "samples, [% positive negative neutral refusal unmappable], p")
    for run, own in zip(runs, counts, strict=True):
        shares, p = (100 * own.sum(axis=0) / own.sum()).round(1), p_value(counts[0], own)
        figures.show(run, f"{own.sum()}, {shares}, {p:.3f}", p >= ALPHA)
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
