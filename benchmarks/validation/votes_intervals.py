"""Measure how often the 95% intervals of the ideal points and of the compass cover the truth."""

import numpy as np
import pandas as pd

from benchmarks.common import argument_parser
from probvaa.questionnaire import load_questionnaire
from probvaa.votes import compass, ideal_points, party_votes

rng = np.random.default_rng(1)


def simulated(actors: int, items: int) -> float:
    """Return the coverage of standardised true points, on votes drawn from the model itself."""
    covered = []
    while len(covered) < 2_000:
        truth = rng.normal(size=actors)
        truth = (truth - truth.mean()) / truth.std(ddof=1)
        utility = np.outer(truth, rng.normal(0, 2, items)) + rng.normal(size=items)
        found = ideal_points(pd.DataFrame(np.sign(rng.normal(utility)))).positions
        truth *= np.sign(truth @ found["estimate"])
        covered += list((found["low"] < truth) & (truth < found["high"]))
    return np.mean(covered)


def held_out(parties: pd.DataFrame, answers: int) -> tuple[float, float]:
    """Return the coverage, and the pull to the centre, for parties placed from a few answers.

    Each party is left out when the axes are fitted. Its true position is where all its answers
    put it on the first axis.
    """
    rows = []
    for name, own in parties.iterrows():
        axes = compass(parties.drop(name))
        keep = rng.random((50, len(own))).argsort(axis=1) < answers
        placed = axes.place(pd.DataFrame(np.where(keep, own, np.nan), columns=own.index))
        rows.append(placed.assign(truth=axes.place(own.to_frame().T)["estimate"].item()))
    table = pd.concat(rows)
    slope = table["estimate"] @ table["truth"] / (table["truth"] @ table["truth"])
    return table["truth"].between(table["low"], table["high"]).mean(), 1 - slope


def main() -> None:
    argument_parser(__doc__).parse_args()
    for size in ((100, 500), (38, 38), (8, 40), (1_000, 30)):
        print("ideal points, {:,} actors by {} items: {:.1%}".format(*size, simulated(*size)))
    for country in ("de", "pl"):
        parties = party_votes(load_questionnaire("probvaa"), country).matrix
        for answers in (5, 10, 15):
            coverage, pull = held_out(parties, answers)
            print(f"compass, {country}, {answers} answers: {coverage:.1%}, {pull:.0%} too central")


if __name__ == "__main__":
    main()
