"""Measure the time and memory of Wordfish, twin matching and the sentence encoder.

Each part runs in a new process, whose peak memory it reports.
"""

import os
import sys
import tempfile

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.common import (
    Figures,
    argument_parser,
    in_new_process,
    median,
    reference_data,
    time_command,
    timed,
)
from probvaa import text

QUANTEDA_CPU_SECONDS = 0.7  # given with the data, and not measured here
MAX_GIGABYTES = 2
MANIFESTOS = "manifestos/de_2021_sentences.csv"


def irish(figures: Figures) -> None:
    path = reference_data() / "wordscores_wordfish/irish2010_counts.csv"
    counts = pd.read_csv(path, index_col=0, keep_default_na=False).T
    cpu = median(timed(text.wordfish, counts, intervals="classical")[1] for _ in range(5)).cpu
    figures.show(
        "Wordfish, 14 x 5,140",
        f"{cpu:.3f} CPU s; quanteda is quoted at {QUANTEDA_CPU_SECONDS}",
        cpu <= QUANTEDA_CPU_SECONDS / 2,
    )
    whole = time_command("text", "wordfish", path, "--counts", "--intervals", "classical")
    figures.show("  the whole command", f"{whole.wall:.2f} s")


def large(figures: Figures, documents: int = 500, words: int = 50_000) -> None:
    rng = np.random.default_rng(0)
    truth, slopes = rng.normal(size=documents), rng.normal(0, 0.5, words)
    zipf = 1 / np.arange(1, words + 1)
    rows = [
        sparse.csr_array(rng.multinomial(rng.integers(5_000, 50_000), p / p.sum())[None])
        for p in (zipf * np.exp(slopes * position) for position in truth)
    ]
    counts = text.WordCounts(sparse.vstack(rows), range(documents), range(words))
    result, cost = timed(text.wordfish, counts, intervals="classical")
    fit = abs(np.corrcoef(result.positions["estimate"], truth)[0, 1])
    figures.show(
        f"Wordfish, {documents} x {words:,} with {counts.matrix.nnz:,} counts",
        f"{cost.wall:.1f} s, {cost.megabytes / 1024:.2f} GB, correlation {fit:.5f} with the truth",
        cost.megabytes / 1024 <= MAX_GIGABYTES,
    )


def twins(figures: Figures) -> None:
    corpus = text.read_corpus(reference_data() / MANIFESTOS)
    for encoder in ("tfidf", "multilingual"):
        text.distances(corpus, encoder=encoder)  # fills the cache
        _, cost = timed(text.distances, corpus, encoder=encoder)
        figures.show(
            f"Twin matching, 17,050 sentences, {encoder}",
            f"{cost.wall:.1f} s, {cost.megabytes / 1024:.2f} GB",
        )


def encoding(figures: Figures) -> None:
    sentences = text.read_corpus(reference_data() / MANIFESTOS).texts[::30]
    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["PROBVAA_HOME"] = empty_cache
        encoder = text.Encoder(progress=False)
        library = encoder.load()
        encoder.encode(["Warm up."])
        library.encode(["Warm up."])
        ours, cost = timed(encoder.encode, sentences)
        theirs, baseline = timed(library.encode, sentences)
    figures.show(
        f"Encoding {len(sentences)} sentences",
        f"{cost.wall:.1f} s; sentence-transformers alone {baseline.wall:.1f} s "
        f"({baseline.wall / cost.wall:.1f}x); largest difference {abs(ours - theirs).max():.0e}",
    )


PARTS = {part.__name__: part for part in (irish, large, twins, encoding)}


def run_part(name: str) -> int:
    PARTS[name](figures := Figures())
    return figures.exit_code


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    return max(in_new_process(run_part, name) for name in parser.parse_args().parts)


if __name__ == "__main__":
    sys.exit(main())
