# isort: skip_file
from .classifying.classifier import (
    Classifier as Classifier,
    label_sentences as label_sentences,
    load_classifier as load_classifier,
)
from .classifying.training import (
    cross_validate as cross_validate,
    train_classifier as train_classifier,
)
from .documents.claims import keep_claims as keep_claims
from .documents.corpus import Corpus as Corpus
from .documents.counts import WordCounts as WordCounts, count_words as count_words
from .documents.reading import read_corpus as read_corpus
from .documents.saving import (
    save_corpus as save_corpus,
    save_issues as save_issues,
    write_touche as write_touche,
)
from .documents.side_files import read_counts as read_counts, read_issues as read_issues
from .embedding.encoder import Encoder as Encoder
from .embedding.finetuning import finetune as finetune
from .manifestos.distances import distances as distances
from .manifestos.issues import cluster_issues as cluster_issues
from .manifestos.rile import rile as rile
from .scaling.party2vec import party2vec as party2vec
from .scaling.semscale import semscale as semscale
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
    save_distances as save_distances,
)
from .writing.bridge import write as write
