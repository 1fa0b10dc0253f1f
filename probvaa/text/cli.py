"""The `probvaa text` commands."""

from pathlib import Path
from typing import Any

import click
from click import option

import probvaa.text as api
from probvaa.cli.options import given, model_options, progress_option, together
from probvaa.positions.cli import chart_option, column_option, end_options, give, output_options
from probvaa.text import cli_options as shared

# The text commands that train a model, use a trained one, or have one write.


_training_options = together(
    shared.paths_argument,
    shared.column_options,
    option(
        "--target",
        type=click.Choice(["label", "code", "topic", "claim"], case_sensitive=False),
        default="label",
        show_default=True,
        help="What to predict: a document's label, or a sentence's code, topic or claim.",
    ),
    option("--label", metavar="COLUMN", help="Such as orientation or power.  [default: label]"),
    shared.topic_options,
    shared.encoder_options("multilingual"),
)


@click.command()
@_training_options
@option("--out", required=True, metavar="FILE.npz", help="Where to save the classifier.")
def train(target: Any, out: str, **options: Any) -> None:
    """Train a classifier of speeches or of sentences."""
    trained = api.train_classifier(shared.corpus(options), target, encoder=shared.encoder(options))
    trained.save(out)
    click.echo(f"Saved a classifier with {len(trained.classes)} classes as {out}", err=True)


@click.command()
@_training_options
@option("--folds", type=int, default=5, show_default=True, metavar="N", help="Groups of actors.")
@output_options
def validate(target: Any, folds: int, **options: Any) -> None:
    """Test a classifier on actors that it was not trained on.

    It prints the macro-F1. The table has each text's prediction from the other folds.
    """
    from probvaa.text.output import validation_findings

    documents, encoder = shared.corpus(options), shared.encoder(options)
    found = api.cross_validate(documents, target, encoder=encoder, folds=folds)
    give(validation_findings(found), options)


@click.command()
@click.argument("saved", metavar="CLASSIFIER")
@shared.paths_argument
@shared.column_options
@option("--encoder", metavar="NAME", help="The classifier's encoder, if that has moved.")
@option("--out", required=True, metavar="FILE", help="A .csv table, or a .tsv file for Touché.")
def predict(saved: str, encoder: str | None, out: str, **options: Any) -> None:
    """Label speeches, or uncoded sentences, with a trained classifier."""
    classifier, documents = api.load_classifier(saved, encoder=encoder), shared.corpus(options)
    if classifier.target == "label":
        documents = documents.assign(label=classifier.predict(documents))
    else:
        documents = api.label_sentences(documents, classifier)
    labels = documents.table[classifier.target]
    if Path(out).suffix.lower() == ".tsv":
        api.write_touche(documents.table["id"], labels, out)
    else:
        api.save_corpus(documents, out)
    from probvaa.reporting.text import table

    counts = labels.value_counts().head(20)
    rows = [[str(label), f"{count:,}"] for label, count in counts.items()]
    click.echo(table([[classifier.target, "texts"], *rows], "<>"))


@click.command()
@shared.paths_argument
@shared.column_options
@option(
    "--by",
    type=click.Choice(["party", "domain"], case_sensitive=False),
    default="party",
    show_default=True,
    help="Whose sentences to draw together: an actor's, or a topic's.",
)
@shared.topic_options
@option("--sentences", type=int, metavar="N", help="How many to train on.  [default: all, once]")
@shared.seed_option
@shared.encoder_options("multilingual")
@option("--out", required=True, metavar="DIR", help="A new folder, to give as --encoder.")
def finetune(by: Any, sentences: int | None, seed: int, out: str, **options: Any) -> None:
    """Fine-tune an encoder on triplets of sentences."""
    documents, encoder = shared.corpus(options), shared.encoder(options)
    api.finetune(documents, out, by=by, encoder=encoder, sentences=sentences, seed=seed)
    click.echo(f"Saved the encoder in {out}", err=True)


@click.command()
@click.argument("model")
@option("--out", required=True, metavar="RUN", help="A new folder, or this model's run.")
@option(
    "--reference",
    "paths",
    required=True,
    multiple=True,
    metavar="PATH",
    help="The documents to place it among. Repeatable.",
)
@shared.column_options
@option(
    "--method",
    type=click.Choice(["rile", "wordscores", "wordfish"], case_sensitive=False),
    help="How to place the texts.  [default: wordscores with scores or --left and --right, "
    "otherwise rile]",
)
@end_options
@shared.score_options
@column_option
@option("--classifier", "saved", metavar="FILE", help="For rile.  [default: trained on the codes]")
@shared.encoder_option("multilingual")
@option("--persona", metavar="TEXT", help="Whom to write for, such as 'a green party'.")
@option("--prompts", metavar="FILE.toml", help="Other issues and prompts.")
@option("--samples", type=int, metavar="N", help="Texts for each prompt and issue.  [default: 10]")
@option("--max-new-tokens", type=int, metavar="N", help="A text's length.  [default: 100]")
@option("--seed", type=int, metavar="N", help="Of the random draws.  [default: 0]")
@option("--temperature", type=float, help="Of the sampling.  [default: 1.0]")
@option("--top-p", type=float, help="The nucleus to sample from.  [default: 0.85]")
@model_options
@chart_option
@progress_option
def write(model: str, out: str, saved: str | None, chart: str | None, **options: Any) -> None:
    """Have a model write on each issue, and place its texts.

    The same command resumes. With another method or other references, it reuses the stored texts.
    """
    references, encoder = shared.corpus(options), shared.encoder(options)
    scored = options["score"] or options["scores"]
    scores = shared.reference_scores(options, references.actors) if scored else None
    for name in ("paths", "actor", "text", "only", "score", "scores", "column", "encoder"):
        del options[name]
    classifier = shared.classifier(saved, options) if saved else None
    api.write(
        model,
        out,
        references,
        scores=scores,
        classifier=classifier,
        encoder=encoder,
        **given(options),
    )
    from probvaa.text.section import read_written, written_findings

    written = read_written(Path(out).expanduser())
    assert written is not None
    give(written_findings(written), {"chart": chart})
    click.echo(f"\nEvery text, and written.json, are in {out}", err=True)


# The commands that place documents.


@click.group(
    commands=[
        train,
        validate,
        predict,
        finetune,
        write,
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
@end_options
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
@end_options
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
@end_options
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
@end_options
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
