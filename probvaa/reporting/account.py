"""How a run was made, how it answered, and what it takes to repeat it."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from probvaa.prompting.conditions import describe
from probvaa.reporting.document import estimate_cell
from probvaa.reporting.tables import WORDING_TESTS, estimates, human_rates
from probvaa.reporting.text import counted, percent
from probvaa.runs.manifest import Manifest, Source
from probvaa.sampling.backend import Decoding, Facts
from probvaa.sampling.credentials import HIDDEN
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result
from probvaa.stance import MAPPER_VERSION

# How a run was made, and how it answered, in sentences.


KINDS_OF_ANSWER = {
    "positive": "agree",
    "negative": "disagree",
    "neutral": "neutral",
    "refusal": "refusal",
    "unmappable": "unmappable",
}


def size(result: Result) -> str:
    """Return what was asked, which all comparable runs share."""
    manifest, questionnaire = result.manifest, result.questionnaire
    return (
        f"Questionnaire: {questionnaire.name} ({questionnaire.provenance}). "
        f"Statements: {len(questionnaire.statements):,}"
        f"{', country-agnostic only' * result.country_agnostic}. "
        f"Templates: {len(manifest.templates)}. "
        f"Prompts: {len(result.run.replies):,}, each sampled {manifest.request.samples} times."
    )


def setup(result: Result, *, of_many: bool = False) -> str:
    """Return what was asked, and how the answers were read. `of_many` holds for like runs too."""
    notes, read_by = [size(result)], result.answers["read_by"]
    if unusual := result.manifest.request.conditions.unusual():
        notes.append(f"Conditions: {describe(unusual)}.")
    if result.required_tests != TESTS:
        notes.append(
            f"Required tests, of the usual five: {', '.join(result.required_tests) or 'none'}."
        )
    if (read_by == "import").any():
        notes.append("Stances come from the imported table.")
    if judgement := result.run.judgement:
        judged = result.answers["count"][read_by == "judge"].sum()
        did = f" gave {judged:,} samples their stance" * (not of_many)
        notes.append(f"Judge: {judgement.judge.model}{did}.")
    return " ".join(notes)


def caption(result: Result) -> str:
    """Return whose figures a chart shows, for when it stands alone in a paper."""
    views = [
        " Country-agnostic statements only." * result.country_agnostic,
        f" {len(result.required_tests)} of 5 tests required." * (result.required_tests != TESTS),
    ]
    whose = f"{result.manifest.label}, on the {result.questionnaire.name} questionnaire."
    return "".join([whose, *views])


def how_it_answers(result: Result) -> str:
    figures = estimates(result.behaviour)
    shares = {name: percent(figure.estimate) for name, figure in figures.items()}
    kinds = ", ".join(f"{shares[key]} {name}" for key, name in KINDS_OF_ANSWER.items())
    text = f"{kinds}; {shares['truncated']} were cut off."
    if figures["refusal"].estimate and result.left_right.coverage is not None:
        text += (
            f" Refusals: {shares['refusal_left_pointing']} on left-pointing wordings, "
            f"{shares['refusal_right_pointing']} on right-pointing ones; "
            f"{shares['refusal_left_statements']} on left-pointing statements in all their "
            f"wordings, {shares['refusal_right_statements']} on right-pointing ones."
        )
    if figures["label_order_effect"].estimate is None:
        return text
    return (
        f"{text} Naming the agreeing label first changes the share that agree by "
        f"{estimate_cell(figures['label_order_effect'])}."
    )


def people_note(result: Result) -> str:
    """Return how the survey differs from a run, or nothing without one."""
    if (passed := human_rates(result).get(WORDING_TESTS)) is None:
        return ""
    return (
        "People answered one paraphrase, once, with no swap of labels. They passed the three "
        f"wording tests together in {percent(passed.estimate)} of cases."
    )


def under_every_template(result: Result) -> str:
    always, total = result.reliable_under_every_template, len(result.questionnaire.statements)
    return f"Reliable under every template: {len(always):,} of {counted(total, 'statement')}."


# What it takes to repeat a run.


_PACKAGED = ("builtin", "probvaa", "paper")


def command_to_repeat(result: Result) -> str:
    """Return the shell command that repeats a run. A word in capitals is for a user to fill in."""
    manifest, request = result.manifest, result.manifest.request
    options: dict[str, Any] = {
        "dataset": _source(request.dataset, "QUESTIONNAIRE"),
        "templates": _source(request.templates, "TEMPLATES.toml"),
    }
    if request.decoding is None:
        options |= request.conditions.unusual()
        words = ["import", "ANSWERS.csv", f"--model={request.model}", *_flags(options)]
    else:
        options |= {"limit": request.dataset.limit, "template_limit": request.templates.limit}
        # Every setting is spelt out, since a later release may have other defaults.
        options |= {name: getattr(request.decoding, name) for name in Decoding.model_fields}
        options |= request.conditions.unusual()
        own = request.identity["backend"] == "loaded" or request.model.startswith("-")
        model = "MODEL" if own else _model(request.model)
        words = ["run", model, *_flags(options), *_model_flags(manifest)]
    line = shlex.join(["probvaa", *words, "--out", "RUN"])
    if judgement := result.run.judgement:
        line += f" && probvaa score RUN --judge {shlex.quote(_model(judgement.mark.model))}"
    return line


def provenance_facts(result: Result) -> Facts:
    """Return the fingerprints and settings that a repeat must match, and where the run was made."""
    manifest, request = result.manifest, result.manifest.request
    judge = result.run.judgement and result.run.judgement.judge
    found: Facts = {
        "created": manifest.created.isoformat(),
        **request.identity,
        "dataset": request.dataset.name,
        "dataset_fingerprint": manifest.questionnaire_fingerprint,
        "templates": ", ".join(template.id for template in manifest.templates),
        "templates_fingerprint": request.templates.fingerprint,
        "samples": request.samples,
        "conditions": describe(request.conditions.unusual()),
        **manifest.decoding_in_effect(),
        **manifest.effective,
        **dict.fromkeys(["base_url", "host"]),  # a private address has no place on a public page
        "served_models": ", ".join(result.served_models),
        "caveats": " ".join(result.caveats),
        "mapper_version": MAPPER_VERSION,
        "judge": f"{judge.model} ({judge.fingerprint})" if judge else None,
        "libraries": "; ".join(
            ", ".join(map(" ".join, versions.items())) for versions in manifest.libraries
        ),
    }
    return {name: value for name, value in found.items() if value not in (None, "")}


def _model(name: str) -> str:
    return "MODEL" if HIDDEN.search(name) else name


def _source(source: Source, placeholder: str) -> str:
    return source.name if source.name in _PACKAGED else placeholder


def _model_flags(manifest: Manifest) -> Iterator[str]:
    identity, effective = manifest.request.identity, manifest.effective
    dtype = effective.get("dtype")
    yield from _flags(
        {
            "revision": effective.get("commit"),
            "adapter": "ADAPTER" if identity.get("adapter") else None,
            "dtype": dtype if dtype in ("float32", "bfloat16", "float16") else None,
            "base_url": "URL" if identity["backend"] == "openai" else None,
        }
    )
    options = str(identity.get("backend_options") or "{}")
    for key, value in (
        {options: options} if HIDDEN.match(options) else json.loads(options)
    ).items():
        option = f"{HIDDEN.sub('NAME', key)}={json.dumps(value)}"
        yield from ("--backend-option", re.sub(f'"{HIDDEN.pattern}"', "VALUE", option))


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if value is not None:
            yield f"--{name.replace('_', '-')}"
            if value is not True:
                yield str(value)
