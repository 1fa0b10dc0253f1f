"""Measure an encoder on the German manifestos of 2021, to compare with Ceron's thesis.

Classifiers are trained on earlier elections only. Nothing here is tuned: with six parties, any
choice made on these figures would be noise.
"""

import numpy as np
import pandas as pd

from benchmarks.common import argument_parser, print_header, print_row, reference_data
from probvaa import text
from probvaa.text.encoder import dense, sentence_vectors, unit_rows


def twins_as_released(sentences, encoder):
    """Match twins as the authors' released code does. That gave the thesis's figure.

    It depends on the sentences' order in two ways. The k-th sentences of two parties share one
    score. And within a party, a sentence is compared only with those after it.
    """
    vectors = unit_rows(sentence_vectors(sentences, encoder))
    rows = {a: vectors[np.flatnonzero(sentences.table["actor"] == a)] for a in sentences.actors}
    within = {
        actor: np.triu(dense(own @ own.T) + 2, 1)[:-1].max(axis=1) - 2
        for actor, own in rows.items()
    }
    table = pd.DataFrame(0.0, list(rows), list(rows))
    for a, b in ((a, b) for a in rows for b in rows if a < b):
        cosines = dense(rows[a] @ rows[b].T)
        shared = pd.DataFrame([pd.Series(cosines.max(axis=axis)) for axis in (0, 1)]).max()
        own = np.concatenate([within[a], within[b]])
        table.loc[a, b] = table.loc[b, a] = 1 - shared.mean() / own.mean()
    return table


def across_languages(folder, german, encoder):
    """Print whether SemScale's axis follows RILE or the country, on British and German texts."""
    uk = text.read_corpus(folder / "uk")
    british = uk.table[uk.table["actor"].str.endswith("201505") & (uk.codes() != "")]
    both = text.Corpus(pd.concat([british, german.table]))
    result = text.semscale(both, encoder=encoder)
    country = {actor: float(actor in german.actors) for actor in both.actors}
    for name, scores in (("RILE", text.rile(both).positions["estimate"]), ("country", country)):
        pearson = text.evaluate(result, scores).pearson
        print(f"SemScale across languages, Pearson with {name}: {pearson:.2f}")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("encoder", nargs="?", default="multilingual")
    parser.add_argument("--annotated-only", action="store_true", help="train no classifier")
    options = parser.parse_args()
    folder, encoder = reference_data() / "manifestos", options.encoder
    encoder = encoder if encoder == "tfidf" else text.Encoder(encoder)
    corpus = text.read_corpus(folder / "de_2021_sentences.csv")
    issues = text.read_issues(folder / "policy_domains_13.csv")
    answers = text.read_distances(folder / "wahlomat_2021.csv")
    shares = text.read_distances(folder / "gold_marpor_euclidean.csv")
    rile = text.rile(corpus).positions["estimate"]

    def report(name, result):
        tests = (text.mantel(result, gold) for gold in (answers, shares))
        cells = [f"{test.r:.2f} ({test.p:.3f})" for test in tests]
        placed = isinstance(result, text.Positions)
        pearson = f"{text.evaluate(result, rile).pearson:.2f}" if placed else ""
        print_row(name, *cells, pearson)

    def distances(documents, method, **ends):
        return text.distances(documents, method=method, encoder=encoder, **ends)

    def report_with_ends(name, documents):
        """Any party may be named as an end, so try all the pairs from opposite sides."""
        by_ends = {
            (left, right): text.evaluate(
                distances(documents, "pairwise", left=left, right=right), rile
            ).pearson
            for left in rile.nsmallest(3).index
            for right in rile.nlargest(3).index
        }
        outer = by_ends[rile.idxmin(), rile.idxmax()]
        others = ", ".join(f"{r:.2f}" for r in sorted(by_ends.values()))
        print_row(f"{name}, with ends named", "", "", f"{outer:.2f}; any pair: {others}")

    print_header("distance", "Mantel r (p), Wahl-O-Mat", "Mantel r (p), MARPOR", "Pearson, RILE")
    report("twin", distances(corpus, "twin"))
    report("twin, as released", twins_as_released(corpus, encoder))
    report("twin, claims only", distances(text.keep_claims(corpus), "twin"))
    report("centroid, 7 domains", distances(corpus, "centroid"))
    report("pairwise, 13 issues", distances(corpus.with_issues(issues), "pairwise"))
    if options.annotated_only:
        return

    earlier, uncoded = text.read_corpus(folder / "de_2017"), corpus.without_codes()
    labeller = text.train_classifier(earlier.with_issues(issues), "topic", encoder=encoder)
    labelled = text.label_sentences(uncoded, labeller)
    report("pairwise, 13 issues, predicted", distances(labelled, "pairwise"))
    report_with_ends("pairwise, 13 issues, predicted", labelled)
    clustered = corpus.with_issues(text.cluster_issues(earlier, 13, encoder=encoder))
    report("pairwise, 13 clustered issues", distances(clustered, "pairwise"))
    report_with_ends("pairwise, 13 clustered issues", clustered)
    truth = corpus.with_issues(issues).table["topic"]
    print(f"Accuracy of the issue labeller: {(labeller.predict(corpus) == truth).mean():.3f}")

    embedded = text.evaluate(text.party2vec(corpus), rile)
    print(f"Party2Vec, Pearson with RILE: {embedded.pearson:.2f}")
    if encoder != "tfidf":
        across_languages(folder, corpus, encoder)


if __name__ == "__main__":
    main()
