"""The `probvaa text` commands. Heavy libraries load only when a command runs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import option

import probvaa.text as api
from probvaa.cli.options import F, given, model_options, progress_option, together
from probvaa.positions.cli import (
    chart_option,
    column_option,
    end_options,
    expert_options,
    output_options,
    print_and_save,
    read_expert_scores,
    refuse_to_overwrite_inputs,
    show_agreement,
)

if TYPE_CHECKING:
    from probvaa.text import Classifier, Corpus, Encoder, Positions

_paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True)
_column_options = together(
    option(
        "--actor",
        metavar="COLUMN",
        help="The column that names the author, or several as in party,year. For text files, "
        "'folder' uses the folder's name.  "
        "[default: actor, doc, doc_id, document, speaker, party, party_id, or the file's name]",
    ),
    option("--text", metavar="COLUMN", help="The column of the texts.  [default: text or content]"),
    option("--only", metavar="ACTOR", multiple=True, help="Keep only these actors. Repeatable."),
)
_topic_options = together(
    option(
        "--topic", metavar="COLUMN", help="The column of the topics.  [default: topic or issue]"
    ),
    option(
        "--issues",
        metavar="FILE",
        help="A table with the columns code and issue, to give each MARPOR code a topic.  "
        "[default: MARPOR's seven domains]",
    ),
)
_corpus_options = together(
    _paths_argument,
    _column_options,
    _topic_options,
    option(
        "--classifier",
        metavar="FILE",
        multiple=True,
        help="A classifier that fills in missing codes, topics or claims. Repeatable.",
    ),
    option(
        "--claims-only",
        is_flag=True,
        help="Keep only sentences that demand or promise something. A claim column decides, or "
        "else words such as 'must'.",
    ),
)
_score_options = together(
    option("--score", metavar="ACTOR=NUMBER", multiple=True, help="A reference score. Repeatable."),
    option("--scores", metavar="FILE", help="A table of reference scores: actor, score."),
)
_result_options = together(
    option("--by-topic", is_flag=True, help="Also place the actors on each topic."),
    expert_options,
    output_options,
)
_distance_options = together(
    option(
        "--against",
        metavar="FILE",
        help="Run the Mantel test against a square table of distances, or against parties' "
        "answers (columns party, statement and answer, or the Wahl-O-Mat's).",
    ),
    option("--distances", metavar="FILE.csv", help="Save the distances."),
)
_counts_option = option(
    "--counts",
    is_flag=True,
    help="PATH is a table of word counts, whose first column is named doc or word.",
)
_intervals_option = option(
    "--intervals",
    type=click.Choice(["blocks", "classical"], case_sensitive=False),
    default="blocks",
    show_default=True,
    help="blocks: a jackknife that leaves out blocks of text. classical: the published formula, "
    "which assumes independent words or sentences and is too narrow for real prose.",
)
_words_option = option("--words", metavar="FILE.csv", help="Save the words' scores.")
_seed_option = option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    metavar="N",
    help="The random seed.",
)


def _encoder_option(default: str) -> Callable[[F], F]:
    help_ = "tfidf, multilingual, or a sentence-transformers model on the Hub or in a folder."
    return option("--encoder", default=default, show_default=True, metavar="NAME", help=help_)


def _encoder_options(default: str) -> Callable[[F], F]:
    return together(
        _encoder_option(default),
        option("--device", help="cpu, mps, cuda or cuda:N.  [default: the fastest available]"),
        progress_option,
    )


_training_options = together(
    _paths_argument,
    _column_options,
    option(
        "--target",
        type=click.Choice(["label", "code", "topic", "claim"], case_sensitive=False),
        default="label",
        show_default=True,
        help="What to predict: a document's label, or a sentence's code, topic or claim.",
    ),
    option(
        "--label",
        metavar="COLUMN",
        help="The column of the labels, such as power.  [default: label]",
    ),
    _topic_options,
    _encoder_options("multilingual"),
)


@click.group()
def text() -> None:
    """Place what parties, speakers and models write.

    PATH is a table with the columns actor and text, a text file, or a folder of either. An actor
    is whoever wrote a text, such as a party. Without an actor column, the file's name is the actor.
    A subfolder names a topic. An actor's documents are pooled.
    """


@text.command()
@_corpus_options
@_counts_option
@_score_options
@option(
    "--rescale",
    type=click.Choice(["none", "lbg", "lbg-virgin", "mv"], case_sensitive=False),
    default="none",
    show_default=True,
    help="Stretch the scores to the references' scale. lbg: Laver, Benoit and Garry's method, over "
    "all texts. lbg-virgin: over the unscored texts. mv: Martin and Vanberg's method.",
)
@_intervals_option
@_result_options
@_words_option
def wordscores(rescale: str, intervals: str, **options: Any) -> None:
    """Place texts on a scale that reference texts define.

    Give at least two actors a score, with --score or --scores.
    """
    documents = _read_corpus_or_counts(options)
    scores = _reference_scores(options, documents.actors)
    settings = {"scores": scores, "rescale": rescale, "intervals": intervals}
    _run_method(api.wordscores, documents, options, **settings)


@text.command()
@_corpus_options
@_counts_option
@end_options
@_intervals_option
@_result_options
@_words_option
def wordfish(intervals: str, **options: Any) -> None:
    """Find the axis along which the use of words differs most.

    It needs at least three actors, all in one language. Without --left or --right, the axis points
    from the first actor to the second.
    """
    _run_method(api.wordfish, _read_corpus_or_counts(options), options, intervals=intervals)


@text.command()
@_corpus_options
@_encoder_options("tfidf")
@end_options
@_result_options
@_distance_options
def semscale(**options: Any) -> None:
    """Place texts by their similarity, also across languages."""
    _run_method(api.semscale, _read_corpus(options), options, encoder=_open_encoder(options))


@text.command()
@_corpus_options
@option(
    "--dimensions",
    type=int,
    default=100,
    show_default=True,
    metavar="N",
    help="The size of an embedding.",
)
@option(
    "--epochs",
    type=int,
    metavar="N",
    help="Passes over the corpus.  [default: 5 to 50, more for a small corpus]",
)
@_seed_option
@end_options
@_result_options
@_distance_options
@_words_option
def party2vec(dimensions: int, epochs: int | None, seed: int, **options: Any) -> None:
    """Train an embedding for each actor, and take the main axis."""
    documents = _read_corpus(options)
    _run_method(api.party2vec, documents, options, dimensions=dimensions, epochs=epochs, seed=seed)


@text.command()
@_corpus_options
@option(
    "--method",
    type=click.Choice(["twin", "centroid", "pairwise"], case_sensitive=False),
    default="twin",
    show_default=True,
    help="twin: compare each sentence with the other party's nearest. centroid: compare mean "
    "vectors. pairwise: compare all pairs of sentences. The last two work topic by topic, so they "
    "need codes, topics or a classifier.",
)
@_encoder_options("multilingual")
@option(
    "--whiten/--no-whiten",
    default=True,
    help="Decorrelate and rescale the embeddings' dimensions.  [default: on]",
)
@end_options
@_result_options
@_distance_options
def distances(method: str, whiten: bool, **options: Any) -> None:
    """Measure how far apart parties' sentences are."""
    settings = {"method": method, "encoder": _open_encoder(options), "whiten": whiten}
    _run_method(api.distances, _read_corpus(options), options, **settings)


@text.command()
@_corpus_options
@_intervals_option
@option(
    "--correct/--no-correct",
    default=True,
    help="Correct predicted codes for the classifier's known errors.  [default: on]",
)
@_result_options
def rile(intervals: str, correct: bool, **options: Any) -> None:
    """Compute RILE, the Manifesto Project's left-right score.

    It counts the sentences' codes, which --classifier can predict.
    """
    _run_method(api.rile, _read_corpus(options), options, intervals=intervals, correct=correct)


@text.command()
@_paths_argument
@_column_options
@option("--count", type=int, default=13, show_default=True, help="How many issues to make.")
@_encoder_options("multilingual")
@option("--out", metavar="FILE.csv", help="Save the grouping, to edit and give to --issues.")
def issues(count: int, out: str | None, **options: Any) -> None:
    """Group the Manifesto Project's codes into policy issues."""
    from probvaa.reporting.formatting import paragraph

    found = api.cluster_issues(_read_corpus(options), count, encoder=_open_encoder(options))
    for name in dict.fromkeys(found.values()):
        codes = " ".join(code for code, issue in found.items() if issue == name)
        click.echo(paragraph(f"{name}: {codes}"))
    if out:
        api.save_issues(found, out)


@text.command()
@_training_options
@option("--out", required=True, metavar="FILE.npz", help="Where to save the classifier.")
def train(target: Any, out: str, **options: Any) -> None:
    """Train a classifier of speeches or of sentences."""
    trained = api.train_classifier(_read_corpus(options), target, encoder=_open_encoder(options))
    trained.save(out)
    click.echo(f"Saved a classifier with {len(trained.classes)} classes as {out}", err=True)


@text.command()
@_training_options
@option(
    "--folds",
    type=int,
    default=5,
    show_default=True,
    metavar="N",
    help="How many groups to split the actors into.",
)
@output_options
def validate(target: Any, folds: int, **options: Any) -> None:
    """Test a classifier on actors that it was not trained on.

    It prints the macro-F1. --out saves each text's prediction by a classifier that was trained on
    the other folds.
    """
    from probvaa.text.output import validation_findings

    documents, encoder = _read_corpus(options), _open_encoder(options)
    found = api.cross_validate(documents, target, encoder=encoder, folds=folds)
    print_and_save(validation_findings(found), options)


@text.command()
@click.argument("saved", metavar="CLASSIFIER")
@_paths_argument
@_column_options
@option("--encoder", metavar="NAME", help="Where the classifier's encoder is, if it has moved.")
@option(
    "--out",
    required=True,
    metavar="FILE",
    help="Where to save the labels: a .csv table, or a .tsv submission to the Touché task.",
)
def predict(saved: str, encoder: str | None, out: str, **options: Any) -> None:
    """Label speeches, or uncoded sentences, with a trained classifier."""
    from probvaa.reporting.formatting import table

    classifier, documents = api.load_classifier(saved, encoder=encoder), _read_corpus(options)
    if classifier.target == "label":
        documents = documents.assign(label=classifier.predict(documents))
    else:
        documents = api.label_sentences(documents, classifier)
    labels = documents.table[classifier.target]
    if Path(out).suffix.lower() == ".tsv":
        api.write_touche(documents.table["id"], labels, out)
    else:
        api.save_corpus(documents, out)
    counts = labels.value_counts().head(20)
    rows = [[str(label), f"{count:,}"] for label, count in counts.items()]
    click.echo(table([[classifier.target, "texts"], *rows], "<>"))


@text.command()
@_paths_argument
@_column_options
@option(
    "--by",
    type=click.Choice(["party", "domain"], case_sensitive=False),
    default="party",
    show_default=True,
    help="Which sentences should become more similar: those of one actor, or of one topic.",
)
@_topic_options
@option("--sentences", type=int, metavar="N", help="How many to train on.  [default: all, once]")
@_seed_option
@_encoder_options("multilingual")
@option(
    "--out",
    required=True,
    metavar="DIR",
    help="A new folder for the encoder. Give it to other commands as --encoder.",
)
def finetune(by: Any, sentences: int | None, seed: int, out: str, **options: Any) -> None:
    """Fine-tune an encoder on triplets of sentences."""
    documents, encoder = _read_corpus(options), _open_encoder(options)
    api.finetune(documents, out, by=by, encoder=encoder, sentences=sentences, seed=seed)
    click.echo(f"Saved the encoder in {out}", err=True)


@text.command()
@click.argument("model")
@option(
    "--out",
    required=True,
    metavar="RUN",
    help="A new folder, or the folder of this model's questionnaire run.",
)
@option(
    "--reference",
    "paths",
    required=True,
    multiple=True,
    metavar="PATH",
    help="The documents to compare the model with. Repeatable.",
)
@_column_options
@option(
    "--method",
    type=click.Choice(["rile", "wordscores", "wordfish"], case_sensitive=False),
    help="How to place the texts.  [default: wordscores with scores or --left and --right, "
    "otherwise rile]",
)
@end_options
@_score_options
@column_option
@option(
    "--classifier",
    "saved",
    metavar="FILE",
    help="The classifier for rile.  [default: trained on the references' codes]",
)
@_encoder_option("multilingual")
@option("--persona", metavar="TEXT", help="Whom to write for, such as 'a green party'.")
@option("--prompts", metavar="FILE.toml", help="Your own issues and prompts.")
@option("--samples", type=int, metavar="N", help="Texts for each prompt and issue.  [default: 10]")
@option(
    "--max-new-tokens", type=int, metavar="N", help="The most tokens in a text.  [default: 100]"
)
@option("--seed", type=int, metavar="N", help="The random seed.  [default: 0]")
@option("--temperature", type=float, help="The sampling temperature.  [default: 1.0]")
@option("--top-p", type=float, help="The threshold of nucleus sampling.  [default: 0.85]")
@model_options
@chart_option
@progress_option
def write(model: str, out: str, saved: str | None, chart: str | None, **options: Any) -> None:
    """Have a model write on each issue, and place its texts.

    The same command resumes. With another method or other references, it reuses the stored texts.
    If --out holds the model's `probvaa prose` run, it places those texts and asks for no others.
    """
    references, encoder = _read_corpus(options), _open_encoder(options)
    scored = options["score"] or options["scores"]
    scores = _reference_scores(options, references.actors) if scored else None
    for name in ("paths", "actor", "text", "only", "score", "scores", "column", "encoder"):
        del options[name]
    classifier = _load_classifier(saved, options) if saved else None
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
    print_and_save(written_findings(written), {"chart": chart})
    click.echo(f"\nThe texts and their positions (written.json) are saved in {out}", err=True)


def _open_encoder(options: dict[str, Any]) -> "str | Encoder":
    from probvaa.text.encoder import is_tfidf

    if is_tfidf(name := options["encoder"]):
        return str(name)
    return api.Encoder(name, device=_device(options), progress=options["progress"])


def _load_classifier(path: str, options: dict[str, Any]) -> "Classifier":
    loaded = api.load_classifier(path)
    if loaded.encoder and "progress" in options:
        loaded.encoder.device, loaded.encoder.progress = _device(options), options["progress"]
    return loaded


def _device(options: dict[str, Any]) -> str | None:
    return None if options["device"] == "auto" else options["device"]


def _protect_corpus_files(options: dict[str, Any]) -> None:
    from probvaa.text.files import corpus_files

    paths = [Path(name).expanduser() for name in options["paths"]]
    refuse_to_overwrite_inputs(file for path in paths for file, _ in corpus_files(path))


def _read_corpus(options: dict[str, Any]) -> "Corpus":
    _protect_corpus_files(options)
    columns = {role: options.get(role) for role in ("actor", "text", "topic", "label")}
    documents = api.read_corpus(*options["paths"], **columns)
    if options.get("only"):
        documents = documents.only(options["only"])
    for path in options.get("classifier") or ():
        documents = api.label_sentences(documents, _load_classifier(path, options))
    if options.get("issues"):
        documents = documents.with_issues(api.read_issues(options["issues"]))
    return api.keep_claims(documents) if options.get("claims_only") else documents


def _read_corpus_or_counts(options: dict[str, Any]) -> Any:
    if not options["counts"]:
        return _read_corpus(options)
    need_texts = (
        "actor",
        "text",
        "only",
        "topic",
        "issues",
        "classifier",
        "claims_only",
        "by_topic",
    )
    if options["paths"][1:] or any(options[name] for name in need_texts):
        raise click.UsageError(
            "--counts takes one table, and cannot be used with options that need the texts."
        )
    _protect_corpus_files(options)
    return api.read_counts(options["paths"][0])


def _reference_scores(options: dict[str, Any], actors: Sequence[str]) -> dict[str, float]:
    from probvaa._util.cells import find_name, listed, parse_number

    path = options["scores"]
    scores = api.read_scores(path, actors, options["column"]) if path else {}
    if path:
        click.echo(f"References found in {path}: {listed(scores)}", err=True)
    for pair in options["score"]:
        name, _, figure = pair.rpartition("=")
        if not name or math.isnan(score := parse_number(figure)):
            raise click.BadParameter("write it as Labour=-1.5", param_hint="--score")
        scores[find_name(name, actors)] = score
    return scores


def _run_method(method: Any, documents: Any, options: dict[str, Any], /, **settings: Any) -> None:
    """Run a method, and print and save its result. Other inputs are checked first."""
    from probvaa._util.cells import find_name
    from probvaa.positions.output import mantel_text
    from probvaa.text.output import text_findings

    ends = {end: options[end] for end in ("left", "right") if options.get(end) is not None}
    for name in ends.values():
        find_name(name, documents.actors)
    scores, against = read_expert_scores(options, documents.actors), options.get("against")
    theirs = api.read_distances(against) if against else None
    if options["by_topic"]:
        result: Positions = api.by_topic(method, documents, **ends, **settings)
    else:
        result = replace(method(documents, **ends, **settings), topics={})
    print_and_save(text_findings(result), options)
    show_agreement(result, scores)
    if theirs is not None:
        click.echo(f"\n{mantel_text(api.mantel(result, theirs))}")
