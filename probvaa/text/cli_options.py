"""What the text commands share: how they read a corpus, and how they give a result."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import option

import probvaa.text as api
from probvaa.cli.options import F, progress_option, together
from probvaa.positions.cli import (
    expert_options,
    experts,
    give,
    output_options,
    show_agreement,
    spare_the_inputs,
)

if TYPE_CHECKING:
    from probvaa.text import Classifier, Corpus, Encoder, Positions

paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True)
column_options = together(
    option(
        "--actor",
        metavar="COLUMN",
        help="Whose text it is: a column, several as in party,year, or for text files: folder.  "
        "[default: actor, doc, doc_id, document, speaker, party, party_id, or the file's name]",
    ),
    option("--text", metavar="COLUMN", help="The texts.  [default: text or content]"),
    option("--only", metavar="ACTOR", multiple=True, help="Keep just these actors. Repeatable."),
)
issues_option = option(
    "--issues",
    metavar="FILE",
    help="A table of code and issue, which gives each MARPOR code its topic.  "
    "[default: MARPOR's seven domains]",
)
topic_options = together(
    option("--topic", metavar="COLUMN", help="The topics.  [default: topic or issue]"),
    issues_option,
)
corpus_options = together(
    paths_argument,
    column_options,
    topic_options,
    option(
        "--classifier",
        metavar="FILE",
        multiple=True,
        help="Fill the sentences' empty codes, topics or claims with it. Repeatable.",
    ),
    option(
        "--claims-only",
        is_flag=True,
        help="Keep only sentences that demand or promise: by a claim column, or else by words "
        "such as 'must'.",
    ),
)
score_options = together(
    option("--score", metavar="ACTOR=NUMBER", multiple=True, help="A reference score. Repeatable."),
    option("--scores", metavar="FILE", help="A table of reference scores: actor, score."),
)
result_options = together(
    option("--by-topic", is_flag=True, help="Also place the actors on each topic."),
    expert_options,
    output_options,
)
distance_options = together(
    option(
        "--against",
        metavar="FILE",
        help="The Mantel test against a square table of distances, or against parties' answers "
        "(party, statement, answer; or the Wahl-O-Mat's columns).",
    ),
    option("--distances", metavar="FILE.csv", help="Save the distances."),
)
counts_option = option(
    "--counts",
    is_flag=True,
    help="PATH is a table of word counts, whose first column is named doc or word.",
)
intervals_option = option(
    "--intervals",
    type=click.Choice(["blocks", "classical"], case_sensitive=False),
    default="blocks",
    show_default=True,
    help="From leaving out blocks of text. Or the published formula, which takes words or "
    "sentences as independent and is too narrow for real prose.",
)
words_option = option("--words", metavar="FILE.csv", help="Save the words' scores.")
seed_option = option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    metavar="N",
    help="Of the random draws.",
)


def encoder_option(default: str) -> Callable[[F], F]:
    help_ = "tfidf, multilingual, or a sentence-transformers model on the Hub or in a folder."
    return option("--encoder", default=default, show_default=True, metavar="NAME", help=help_)


def encoder_options(default: str) -> Callable[[F], F]:
    return together(
        encoder_option(default),
        option("--device", help="cpu, mps, cuda or cuda:N.  [default: the best there is]"),
        progress_option,
    )


def encoder(options: dict[str, Any]) -> "str | Encoder":
    from probvaa.text.encoder import is_tfidf

    if is_tfidf(name := options["encoder"]):
        return str(name)
    return api.Encoder(name, device=_device(options), progress=options["progress"])


def classifier(path: str, options: dict[str, Any]) -> "Classifier":
    loaded = api.load_classifier(path)
    if loaded.encoder and "progress" in options:
        loaded.encoder.device, loaded.encoder.progress = _device(options), options["progress"]
    return loaded


def _device(options: dict[str, Any]) -> str | None:
    return None if options["device"] == "auto" else options["device"]


def _spare_the_inputs(options: dict[str, Any]) -> None:
    from probvaa.text.files import corpus_files

    paths = [Path(name).expanduser() for name in options["paths"]]
    spare_the_inputs(file for path in paths for file, _ in corpus_files(path))


def corpus(options: dict[str, Any]) -> "Corpus":
    _spare_the_inputs(options)
    columns = {role: options.get(role) for role in ("actor", "text", "topic", "label")}
    documents = api.read_corpus(*options["paths"], **columns)
    if options.get("only"):
        documents = documents.only(options["only"])
    for path in options.get("classifier") or ():
        documents = api.label_sentences(documents, classifier(path, options))
    if options.get("issues"):
        documents = documents.with_issues(api.read_issues(options["issues"]))
    return api.keep_claims(documents) if options.get("claims_only") else documents


def corpus_or_counts(options: dict[str, Any]) -> Any:
    if not options["counts"]:
        return corpus(options)
    for_texts = "actor text only topic issues classifier claims_only by_topic"
    if options["paths"][1:] or any(options[name] for name in for_texts.split()):
        raise click.UsageError("--counts takes one table, and no option that needs the texts.")
    _spare_the_inputs(options)
    return api.read_counts(options["paths"][0])


def reference_scores(options: dict[str, Any], actors: Sequence[str]) -> dict[str, float]:
    from probvaa._util.cells import find, listed, number

    path = options["scores"]
    scores = api.read_scores(path, actors, options["column"]) if path else {}
    if path:
        click.echo(f"References found in {path}: {listed(scores)}", err=True)
    for pair in options["score"]:
        name, _, figure = pair.rpartition("=")
        if not name or math.isnan(score := number(figure)):
            raise click.BadParameter("write it as Labour=-1.5", param_hint="--score")
        scores[find(name, actors)] = score
    return scores


def place(method: Any, documents: Any, options: dict[str, Any], /, **settings: Any) -> None:
    """Run a method and give its result. Other files are read first, so that they fail early."""
    from probvaa._util.cells import find
    from probvaa.positions.output import mantel_text
    from probvaa.text.output import text_findings

    ends = {end: options[end] for end in ("left", "right") if options.get(end) is not None}
    for name in ends.values():
        find(name, documents.actors)
    scores, against = experts(options, documents.actors), options.get("against")
    theirs = api.read_distances(against) if against else None
    if options["by_topic"]:
        result: Positions = api.by_topic(method, documents, **ends, **settings)
    else:
        result = replace(method(documents, **ends, **settings), topics={})
    give(text_findings(result), options)
    show_agreement(result, scores)
    if theirs is not None:
        click.echo(f"\n{mantel_text(api.mantel(result, theirs))}")
