"""What the text commands share: how they read a corpus, and how they give a result."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import option

import probvaa.text as api
from probvaa.cli.options import F, progress_option, together

if TYPE_CHECKING:
    from probvaa.text import Classifier, Corpus, Encoder, Positions

paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True)
column_options = together(
    option(
        "--actor", metavar="COLUMN", help="Whose text it is: as in party, party,year or folder."
    ),
    option("--text", metavar="COLUMN", help="[default: text]"),
    option("--only", metavar="ACTOR", multiple=True, help="Keep just these actors. Repeatable."),
)
corpus_options = together(
    paths_argument,
    column_options,
    option("--topic", metavar="COLUMN", help="[default: topic or issue]"),
    option("--issues", metavar="FILE", help="A table that gives each MARPOR code its topic."),
    option(
        "--classifier",
        metavar="FILE",
        multiple=True,
        help="Fill in the sentences' codes, topics or claims with it. Repeatable.",
    ),
    option("--claims-only", is_flag=True, help="Keep only sentences that demand or promise."),
)
end_options = together(
    option("--left", metavar="ACTOR", help="An actor to put at the low end."),
    option("--right", metavar="ACTOR", help="An actor to put at the high end."),
)
score_options = together(
    option("--score", metavar="ACTOR=NUMBER", multiple=True, help="A reference score. Repeatable."),
    option("--scores", metavar="FILE", help="A table of reference scores: actor, score."),
)
file_options = together(
    option("--out", metavar="FILE.csv", help="Save the positions."),
    option("--chart", metavar="FILE", help="Save a chart, as .svg, .pdf or .png."),
)
result_options = together(
    option("--by-topic", is_flag=True, help="Also place the actors on each topic."),
    option("--experts", metavar="FILE", help="Evaluate against a table: actor, score."),
    option("--column", help="The column of scores in --experts or --scores."),
    file_options,
)
distance_options = together(
    option("--against", metavar="FILE", help="Mantel test against parties' answers or distances."),
    option("--distances", metavar="FILE.csv", help="Save the distances."),
)
counts_option = option("--counts", is_flag=True, help="PATH is a table of word counts.")
words_option = option("--words", metavar="FILE.csv", help="Save the words' scores.")


def encoder_option(default: str) -> Callable[[F], F]:
    help_ = "tfidf, multilingual, or a sentence-transformers model."
    return option("--encoder", default=default, show_default=True, metavar="NAME", help=help_)


def encoder_options(default: str) -> Callable[[F], F]:
    return together(
        encoder_option(default),
        option("--device", help="cpu, mps, cuda or cuda:N.  [default: the best there is]"),
        progress_option,
    )


def encoder(options: dict[str, Any]) -> "str | Encoder":
    from probvaa.text.vectors import is_tfidf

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


def _spare_the_inputs() -> None:
    typed = click.get_current_context().params
    inputs = [*typed["paths"], *typed.get("classifier", ())]
    inputs += [typed.get(name) for name in ("issues", "scores", "experts", "against", "saved")]
    read = {Path(path).expanduser().resolve() for path in inputs if path}
    for name in ("out", "words", "distances"):
        if typed.get(name) and Path(typed[name]).expanduser().resolve() in read:
            raise click.UsageError(f"--{name} would overwrite an input. Choose another name.")


def corpus(options: dict[str, Any]) -> "Corpus":
    _spare_the_inputs()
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
    for_texts = (
        "actor",
        "text",
        "only",
        "topic",
        "issues",
        "classifier",
        "claims_only",
        "by_topic",
    )
    if options["paths"][1:] or any(options[name] for name in for_texts):
        raise click.UsageError("--counts takes one table, and no option that needs the texts.")
    _spare_the_inputs()
    return api.read_counts(options["paths"][0])


def reference_scores(options: dict[str, Any], actors: Sequence[str]) -> dict[str, float]:
    from probvaa.text.names import find_actor, listed

    path = options["scores"]
    scores = api.read_scores(path, actors, options["column"]) if path else {}
    if path:
        click.echo(f"References found in {path}: {listed(scores)}", err=True)
    for pair in options["score"]:
        name, _, number = pair.rpartition("=")
        try:
            score = float(number if name else "")
        except ValueError:
            raise click.BadParameter("write it as Labour=-1.5", param_hint="--score") from None
        scores[find_actor(name, actors)] = score
    return scores


def place(method: Any, documents: Any, options: dict[str, Any], /, **settings: Any) -> None:
    """Run a method and give its result. Other files are read first, so that they fail early."""
    from probvaa.cli import text_output

    ends = {end: options[end] for end in ("left", "right") if options.get(end) is not None}
    experts, against = options["experts"], options.get("against")
    scores = api.read_scores(experts, documents.actors, options["column"]) if experts else None
    theirs = api.read_distances(against) if against else None
    if options["by_topic"]:
        result: Positions = api.by_topic(method, documents, **ends, **settings)
    else:
        result = text_output.overall(method(documents, **ends, **settings))
    text_output.show(result, oriented=bool(ends))
    text_output.save(result, options)
    if scores is not None:
        text_output.show_agreement(api.evaluate(result, scores))
    if theirs is not None:
        text_output.show_mantel(api.mantel(result, theirs))
