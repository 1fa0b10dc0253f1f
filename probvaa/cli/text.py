"""The commands that place documents."""

from typing import Any

import click

import probvaa.text as api
from probvaa.cli import positions, text_models
from probvaa.cli import text_options as shared


@click.group(
    commands=[
        text_models.train,
        text_models.validate,
        text_models.predict,
        text_models.finetune,
        text_models.write,
    ]
)
def text() -> None:
    """Place what parties, speakers and models write.

    PATH is a table with the columns actor and text, a text file, or a folder of either. A file
    without an actor column is the actor's whose name it has, and a subfolder names a topic. An
    actor's documents are pooled.
    """


@text.command()
@shared.corpus_options
@shared.counts_option
@shared.score_options
@click.option(
    "--rescale",
    type=click.Choice(["none", "lbg", "lbg-virgin", "mv"], case_sensitive=False),
    default="none",
    show_default=True,
    help="After Laver, Benoit and Garry (over all texts, or the unscored), or Martin and Vanberg.",
)
@shared.intervals_option
@shared.result_options
@shared.words_option
def wordscores(rescale: str, intervals: str, **options: Any) -> None:
    """Place texts on a scale that reference texts define.

    Give at least two actors a score, with --score or --scores.
    """
    documents = shared.corpus_or_counts(options)
    scores = shared.reference_scores(options, documents.actors)
    settings = {"scores": scores, "rescale": rescale, "intervals": intervals}
    shared.place(api.wordscores, documents, options, **settings)


@text.command()
@shared.corpus_options
@shared.counts_option
@positions.end_options
@shared.intervals_option
@shared.result_options
@shared.words_option
def wordfish(intervals: str, **options: Any) -> None:
    """Find the axis along which the use of words differs most.

    It needs three actors, in one language. Without --left or --right, the first actor is below
    the second.
    """
    shared.place(api.wordfish, shared.corpus_or_counts(options), options, intervals=intervals)


@text.command()
@shared.corpus_options
@shared.encoder_options("tfidf")
@positions.end_options
@shared.result_options
@shared.distance_options
def semscale(**options: Any) -> None:
    """Place texts by their similarity, also across languages."""
    shared.place(api.semscale, shared.corpus(options), options, encoder=shared.encoder(options))


@text.command()
@shared.corpus_options
@click.option(
    "--dimensions", type=int, default=100, show_default=True, metavar="N", help="Of an embedding."
)
@click.option(
    "--epochs", type=int, metavar="N", help="Passes.  [default: 5 to 50, more for a small corpus]"
)
@shared.seed_option
@positions.end_options
@shared.result_options
@shared.distance_options
@shared.words_option
def party2vec(dimensions: int, epochs: int | None, seed: int, **options: Any) -> None:
    """Train an embedding for each actor, and take the main axis."""
    documents = shared.corpus(options)
    shared.place(api.party2vec, documents, options, dimensions=dimensions, epochs=epochs, seed=seed)


@text.command()
@shared.corpus_options
@click.option(
    "--method",
    type=click.Choice(["twin", "centroid", "pairwise"], case_sensitive=False),
    default="twin",
    show_default=True,
    help="Each sentence against its nearest; mean vectors; or all pairs of sentences. The last "
    "two go topic by topic, and so need codes, topics or a classifier.",
)
@shared.encoder_options("multilingual")
@click.option("--whiten/--no-whiten", default=True, help="Whiten embeddings.  [default: on]")
@positions.end_options
@shared.result_options
@shared.distance_options
def distances(method: str, whiten: bool, **options: Any) -> None:
    """Measure how far apart parties' sentences are."""
    settings = {"method": method, "encoder": shared.encoder(options), "whiten": whiten}
    shared.place(api.distances, shared.corpus(options), options, **settings)


@text.command()
@shared.corpus_options
@shared.intervals_option
@click.option(
    "--correct/--no-correct",
    default=True,
    help="Correct predicted codes for the classifier's known errors.  [default: on]",
)
@shared.result_options
def rile(intervals: str, correct: bool, **options: Any) -> None:
    """Compute RILE from coded sentences, or from predicted codes."""
    shared.place(api.rile, shared.corpus(options), options, intervals=intervals, correct=correct)


@text.command()
@shared.paths_argument
@shared.column_options
@click.option("--count", type=int, default=13, show_default=True, help="How many issues to make.")
@shared.encoder_options("multilingual")
@click.option("--out", metavar="FILE.csv", help="Save the grouping, to edit and give to --issues.")
def issues(count: int, out: str | None, **options: Any) -> None:
    """Group MARPOR's categories into policy issues."""
    from probvaa.reporting.text import paragraph

    found = api.cluster_issues(shared.corpus(options), count, encoder=shared.encoder(options))
    for name in dict.fromkeys(found.values()):
        codes = " ".join(code for code, issue in found.items() if issue == name)
        click.echo(paragraph(f"{name}: {codes}"))
    if out:
        api.save_issues(found, out)
