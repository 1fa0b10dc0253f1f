"""Positions from documents: what parties, speakers and models write."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from probvaa.text.bridge import write
    from probvaa.text.claims import keep_claims
    from probvaa.text.classifier import Classifier, label_sentences, load_classifier
    from probvaa.text.corpus import Corpus
    from probvaa.text.counts import WordCounts, count_words
    from probvaa.text.encoder import Encoder
    from probvaa.text.evaluation import answer_distances, evaluate, mantel
    from probvaa.text.finetuning import finetune
    from probvaa.text.issues import cluster_issues
    from probvaa.text.left_right import rile
    from probvaa.text.positions import Positions
    from probvaa.text.reading import read_corpus
    from probvaa.text.saving import save_corpus, save_distances, save_issues, write_touche
    from probvaa.text.scaling_party2vec import party2vec
    from probvaa.text.scaling_semscale import semscale
    from probvaa.text.scaling_wordfish import wordfish
    from probvaa.text.scaling_wordscores import wordscores
    from probvaa.text.side_files import read_counts, read_distances, read_issues, read_scores
    from probvaa.text.similarity import distances
    from probvaa.text.topics import by_topic
    from probvaa.text.training import cross_validate, train_classifier

__all__ = [
    "Classifier",
    "Corpus",
    "Encoder",
    "Positions",
    "WordCounts",
    "answer_distances",
    "by_topic",
    "cluster_issues",
    "count_words",
    "cross_validate",
    "distances",
    "evaluate",
    "finetune",
    "keep_claims",
    "label_sentences",
    "load_classifier",
    "mantel",
    "party2vec",
    "read_corpus",
    "read_counts",
    "read_distances",
    "read_issues",
    "read_scores",
    "rile",
    "save_corpus",
    "save_distances",
    "save_issues",
    "semscale",
    "train_classifier",
    "wordfish",
    "wordscores",
    "write",
    "write_touche",
]

# Names load on first use, so that each method imports only what it needs.
_MODULES = {
    "bridge": ("write",),
    "claims": ("keep_claims",),
    "classifier": ("Classifier", "label_sentences", "load_classifier"),
    "corpus": ("Corpus",),
    "counts": ("WordCounts", "count_words"),
    "encoder": ("Encoder",),
    "evaluation": ("answer_distances", "evaluate", "mantel"),
    "finetuning": ("finetune",),
    "issues": ("cluster_issues",),
    "left_right": ("rile",),
    "positions": ("Positions",),
    "reading": ("read_corpus",),
    "saving": ("save_corpus", "save_distances", "save_issues", "write_touche"),
    "scaling_party2vec": ("party2vec",),
    "scaling_semscale": ("semscale",),
    "scaling_wordfish": ("wordfish",),
    "scaling_wordscores": ("wordscores",),
    "side_files": ("read_counts", "read_distances", "read_issues", "read_scores"),
    "similarity": ("distances",),
    "topics": ("by_topic",),
    "training": ("cross_validate", "train_classifier"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from probvaa.extras import require

        for module, names in _MODULES.items():
            if name in names:
                require("text", "Placing texts")
                return getattr(importlib.import_module(f"probvaa.text.{module}"), name)
        raise AttributeError(f"module 'probvaa.text' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
