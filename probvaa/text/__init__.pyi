# isort: skip_file
from .classifier import (
    Classifier as Classifier,
    label_sentences as label_sentences,
    load_classifier as load_classifier,
)
from .training import (
    cross_validate as cross_validate,
    train_classifier as train_classifier,
)
from .corpus import Corpus as Corpus, keep_claims as keep_claims
from .counts import WordCounts as WordCounts, count_words as count_words
from .files import (
    read_corpus as read_corpus,
    read_counts as read_counts,
    read_issues as read_issues,
    save_corpus as save_corpus,
    save_issues as save_issues,
    write_touche as write_touche,
)
from .encoder import Encoder as Encoder
from .finetuning import finetune as finetune
from .scaling.distances import cluster_issues as cluster_issues, distances as distances
from .scaling.rile import rile as rile
from .scaling.embeddings import party2vec as party2vec, semscale as semscale
from .scaling.topics import by_topic as by_topic
from .scaling.wordfish import wordfish as wordfish
from .scaling.wordscores import wordscores as wordscores
from .shared import (
    Positions as Positions,
    answer_distances as answer_distances,
    evaluate as evaluate,
    mantel as mantel,
    read_distances as read_distances,
    read_scores as read_scores,
)
from .bridge import write as write
