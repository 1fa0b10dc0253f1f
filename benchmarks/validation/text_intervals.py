"""Count how often the intervals separate the two halves of one text, and how often two parties.

Each text's first half is compared with its second, and its odd passages with its even ones. Two
positions count as separated if they differ by more than the root of the sum of their squared
margins, which is a test at the 5% level. The number of blocks was chosen on the Irish debate alone.
At the end it prints the time that each kind of interval takes.
"""

import itertools
import logging

import numpy as np
import pandas as pd

from benchmarks.common import argument_parser, reference_data, timed
from probvaa import text

PASSAGE = 10  # sentences
IRISH_GOVERNMENT = ("(FF)", "(Green)")
BRITISH_IN_EUROPE = ("1101", "1102", "1104")
CLEARLY_APART = 20  # points of coded RILE


def corpora(data):
    """Yield each corpus's name, its sentences, its two anchor texts and the pairs that differ."""
    irish = text.read_corpus(data / "wordscores_wordfish/irish2010_texts.csv")
    yield "Irish debate", irish, ("Kenny", "Cowen"), pairs_across(irish, IRISH_GOVERNMENT)
    for name, path, anchors in (
        ("UK manifestos", "uk", ("51320_201505", "51620_201505")),
        ("German manifestos, 2013", "de_2013", ("linke", "cdu")),
        ("German manifestos, 2017", "de_2017", ("linke", "afd")),
        ("German manifestos, 2021", "de_2021_sentences.csv", ("linke", "afd")),
    ):
        corpus = text.read_corpus(data / "manifestos" / path)
        rile = text.rile(corpus).positions["estimate"]
        pairs = itertools.combinations(corpus.actors, 2)
        apart = [(a, b) for a, b in pairs if abs(rile[a] - rile[b]) > CLEARLY_APART]
        yield name, corpus, anchors, apart
    europe = text.read_corpus(data / "semscale/ep5_en")
    yield "European Parliament", europe, ("501", "1101"), pairs_across(europe, BRITISH_IN_EUROPE)


def pairs_across(corpus, endings):
    """Pair each actor whose name has one of these endings with each of the others."""
    inside = [actor for actor in corpus.actors if actor.endswith(endings)]
    return [(a, b) for a in inside for b in corpus.actors if b not in inside]


def separated(positions, pairs):
    one, other = (positions.loc[list(side)] for side in zip(*pairs, strict=True))
    margin = np.hypot(*((p["high"] - p["estimate"]).to_numpy() for p in (one, other)))
    return (abs(one["estimate"].to_numpy() - other["estimate"].to_numpy()) > margin).sum()


def measure(corpus, anchors, apart):
    """Yield rows of the method, the intervals, what was compared, the pairs separated and all."""
    sentences = corpus.sentences()
    anchors = sentences.only(anchors).actors
    scores = dict(zip(anchors, (-1, 1), strict=True))
    methods = {
        "Wordfish": (text.wordfish, []),
        "Wordscores": (lambda c, **how: text.wordscores(c, scores, **how), anchors),
    }
    if sentences.codes().any():
        methods["RILE"] = (text.rile, [])
    actor = sentences.table["actor"]
    place, size = actor.groupby(actor).cumcount(), actor.groupby(actor).transform("size")
    splits = {"first and second half": 2 * place // size, "odd and even": place // PASSAGE % 2}
    for (name, (method, unsplit)), intervals in itertools.product(
        methods.items(), ("classical", "blocks")
    ):
        pairs = [(f"{a} 0", f"{a} 1") for a in sentences.actors if a not in unsplit]
        for split, half in splits.items():
            halves = sentences.assign(
                actor=actor.where(actor.isin(unsplit), actor + " " + half.map(str))
            )
            found = method(halves, intervals=intervals).positions
            yield name, intervals, split, separated(found, pairs), len(pairs)
        found = method(sentences, intervals=intervals).positions
        yield name, intervals, "parties that differ", separated(found, apart), len(apart)


def print_times(name, corpus, anchors):
    scores = dict(zip(anchors, (-1, 1), strict=True))
    for method, arguments in ((text.wordfish, []), (text.wordscores, [scores])):
        for intervals in ("classical", "blocks"):
            _, cost = timed(method, corpus, *arguments, intervals=intervals)
            print(f"{name}, {method.__name__}, {intervals}: {cost.cpu:.2f} CPU s")


def main():
    argument_parser(__doc__).parse_args()
    logging.disable(logging.WARNING)
    every = list(corpora(reference_data()))
    rows = [(name, *row) for name, *corpus in every for row in measure(*corpus)]
    columns = ["corpus", "method", "intervals", "of", "separated", "pairs"]
    table = pd.DataFrame(rows, columns=columns)
    table = pd.concat([table, table.query("corpus != 'Irish debate'").assign(corpus="the others")])
    sums = table.groupby(["method", "corpus", "of", "intervals"]).sum().map(str)
    print((sums["separated"] + " of " + sums["pairs"]).unstack(["of", "intervals"]).to_string())
    for name, corpus, anchors, _ in every:
        print_times(name, corpus, anchors)


if __name__ == "__main__":
    main()
