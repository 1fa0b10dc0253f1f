"""Measure the classifier's macro-F1 on House of Commons speeches, beside two baselines.

All three use the same folds, and no speaker is in two folds.
"""

import sys

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

from benchmarks.common import Figures, argument_parser, reference_data, timed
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
    argument_parser(__doc__).parse_args()
    corpus = text.read_corpus(reference_data() / "touche/orientation-gb-handeset.tsv")
    found, cost = timed(text.cross_validate, corpus)
    rows, figures = found.predictions, Figures()
    low, high = interval(rows)
    value = f"{found.macro_f1:.4f} ({low:.3f} to {high:.3f}), {cost.wall:.1f} s"
    figures.show(f"the vote of all members (target {TARGET})", value, found.macro_f1 >= TARGET)
    for name, f1 in found.members.items():
        figures.show(f"{name} alone", f"{f1:.4f}")
    folds = PredefinedSplit(rows["fold"])
    for name, model in BASELINES.items():
        predicted, cost = timed(cross_val_predict, model, corpus.texts, rows["truth"], cv=folds)
        f1 = f1_score(rows["truth"], predicted, average="macro")
        figures.show(name, f"{f1:.4f}, {cost.wall:.1f} s")
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
