"""Macro-F1 on the Commons speeches, beside the two baselines on the same speaker-disjoint folds.

usage: python benchmarks/text_speeches.py DATA
"""

import sys
import time
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

from probvaa import text

TARGET = 0.66
BASELINES = {
    "the organisers' baseline": make_pipeline(
        TfidfVectorizer(analyzer="char", ngram_range=(1, 3), sublinear_tf=True),
        LogisticRegression(max_iter=500),
    ),
    "word n-grams": make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        LogisticRegression(C=10, class_weight="balanced"),
    ),
}


def interval(rows):
    """Return the 95% interval of macro-F1, from resampling the speakers."""
    cell = 2 * rows["truth"].astype(int) + rows["predicted"].astype(int)
    tables = cell.groupby(rows["actor"]).value_counts().unstack(fill_value=0).to_numpy()
    drawn = np.random.default_rng(0).integers(len(tables), size=(2000, len(tables)))
    left, as_right, as_left, right = tables[drawn].sum(axis=1).T
    f1 = sum(hits / (2 * hits + as_right + as_left) for hits in (left, right))
    return np.quantile(f1, [0.025, 0.975])


def main():
    corpus = text.read_corpus(Path(sys.argv[1]) / "touche/orientation-gb-handeset.tsv")
    start = time.perf_counter()
    found = text.cross_validate(corpus)
    seconds, rows = time.perf_counter() - start, found.predictions
    low, high = interval(rows)
    print(f"the vote: {found.macro_f1:.4f} ({low:.3f} to {high:.3f}), {seconds:.1f} s")
    for name, f1 in found.members.items():
        print(f"{name} alone: {f1:.4f}")
    for name, model in BASELINES.items():
        start, folds = time.perf_counter(), PredefinedSplit(rows["fold"])
        guess = cross_val_predict(model, corpus.texts, rows["truth"], cv=folds)
        f1 = f1_score(rows["truth"], guess, average="macro")
        print(f"{name}: {f1:.4f}, {time.perf_counter() - start:.1f} s")
    print(f"target {TARGET}: {'met' if found.macro_f1 >= TARGET else 'MISSED'}")
    return found.macro_f1 < TARGET


if __name__ == "__main__":
    sys.exit(main())
