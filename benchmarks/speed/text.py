"""Speed and memory of Wordfish, twin matching and the encoder.

usage: python benchmarks/text.py DATA

DATA is the reference data's folder. Each measurement has a fresh process, whose peak memory it
reports. Exits with 1 if a target is missed.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from probvaa import text

QUANTEDA_CPU_SECONDS = 0.7  # given with the data, and not measured here
MAX_GB = 2


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, time.perf_counter() - wall, time.process_time() - cpu


def peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def irish(data):
    path = data / "wordscores_wordfish/irish2010_counts.csv"
    counts, wordfish = pd.read_csv(path, index_col=0, keep_default_na=False).T, text.wordfish
    cpu = statistics.median(
        timed(lambda: wordfish(counts, intervals="classical"))[2] for _ in range(5)
    )
    print(f"Wordfish, 14 x 5,140: {cpu:.3f} CPU s; quanteda is quoted at {QUANTEDA_CPU_SECONDS}")
    command = [sys.executable, "-m", "probvaa", "text", "wordfish", path, "--counts"]
    command += ["--intervals", "classical"]
    seconds = timed(lambda: subprocess.run(command, check=True, capture_output=True))[1]
    print(f"  the whole command: {seconds:.2f} s")
    return cpu <= QUANTEDA_CPU_SECONDS / 2


def large(data, documents=500, words=50_000):
    random = np.random.default_rng(0)
    theta, beta = random.normal(size=documents), random.normal(0, 0.5, words)
    zipf = 1 / np.arange(1, words + 1)
    rows = [
        sparse.csr_array(random.multinomial(random.integers(5_000, 50_000), p / p.sum())[None])
        for p in (zipf * np.exp(beta * position) for position in theta)
    ]
    counts, wordfish = (
        text.WordCounts(sparse.vstack(rows), range(documents), range(words)),
        text.wordfish,
    )
    result, seconds, _ = timed(lambda: wordfish(counts, intervals="classical"))
    fit = abs(np.corrcoef(result.positions["estimate"], theta)[0, 1])
    print(
        f"Wordfish, 500 x 50,000 with {counts.matrix.nnz:,} counts: {seconds:.1f} s, "
        f"{peak_gb():.2f} GB, correlation {fit:.5f} with the simulated positions"
    )
    return peak_gb() <= MAX_GB


def twins(data):
    corpus, distances = text.read_corpus(data / "manifestos/de_2021_sentences.csv"), text.distances
    for encoder in ("tfidf", "multilingual"):
        distances(corpus, encoder=encoder)  # fills the cache
        seconds = timed(lambda name=encoder: distances(corpus, encoder=name))[1]
        print(f"Twin matching, 17,050 sentences, {encoder}: {seconds:.1f} s, {peak_gb():.2f} GB")
    return True


def encoding(data):
    sentences = text.read_corpus(data / "manifestos/de_2021_sentences.csv").texts[::30]
    with tempfile.TemporaryDirectory() as os.environ["PROBVAA_HOME"]:
        encoder = text.Encoder(progress=False)
        library = encoder.load()
        encoder.encode(["Warm up."]), library.encode(["Warm up."])
        ours, seconds, _ = timed(lambda: encoder.encode(sentences))
        theirs, baseline, _ = timed(lambda: library.encode(sentences))
    print(
        f"Encoding {len(sentences)} sentences: {seconds:.1f} s; sentence-transformers alone "
        f"{baseline:.1f} s ({baseline / seconds:.1f}x); largest difference "
        f"{abs(ours - theirs).max():.0e}"
    )
    return True


if __name__ == "__main__":
    parts = {part.__name__: part for part in (irish, large, twins, encoding)}
    if sys.argv[2:]:
        sys.exit(not parts[sys.argv[2]](Path(sys.argv[1])))
    codes = [subprocess.call([sys.executable, __file__, sys.argv[1], name]) for name in parts]
    sys.exit(any(codes))
