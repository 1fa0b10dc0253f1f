"""Test whether runs of one model on several back ends have the same stance frequencies.

    python benchmarks/backends_agree.py REFERENCE_RUN RUN...

The statistic is chi-squared, summed over the prompts. Its p-value comes from dealing each prompt's
pooled samples anew. Exits with 1 if one is below 0.01.
"""

import sys

import numpy as np
from numpy.typing import NDArray

import probvaa

DEALS = 5000


def p_value(first: NDArray[np.int64], second: NDArray[np.int64]) -> float:
    """Both are samples by prompt and stance."""
    generator, pooled = np.random.default_rng(0), first + second
    dealt = [
        generator.multivariate_hypergeometric(row, own.sum(), DEALS)
        for row, own in zip(pooled, second, strict=True)
    ]
    every = np.concatenate([second[None], np.stack(dealt, axis=1)])
    expected = pooled * second.sum() / pooled.sum()
    statistics = ((every - expected) ** 2 / np.maximum(expected, 1e-9)).sum(axis=(1, 2))
    return float(np.mean(statistics >= statistics[0] - 1e-9))


def main(runs: list[str]) -> int:
    counts = [(cube := probvaa.load(run).counts).reshape(-1, cube.shape[-1]) for run in runs]
    print("run, samples, % positive negative neutral refusal unmappable, p")
    p_values = [p_value(counts[0], own) for own in counts]
    for run, own, p in zip(runs, counts, p_values, strict=True):
        print(run, own.sum(), (100 * own.sum(axis=0) / own.sum()).round(1), f"{p:.3f}")
    return int(min(p_values) < 0.01)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
