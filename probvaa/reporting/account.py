"""How a run was made, and what it takes to repeat it."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from probvaa.prompting.conditions import Conditions, describe
from probvaa.questionnaire.names import own_language
from probvaa.runs.like import asked_settings
from probvaa.runs.manifest import UNKNOWN, Manifest
from probvaa.runs.stopping import Rule
from probvaa.sampling.backend import Facts
from probvaa.sampling.billing import dollars
from probvaa.sampling.credentials import API_SCHEMES, HIDDEN
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result
from probvaa.stance import MAPPER_VERSION


def what_was_asked(result: Result) -> str:
    """Return the questionnaire and the size of the run. Comparable runs share both."""
    manifest, questionnaire = result.manifest, result.questionnaire
    only = ", country-agnostic only" if result.country_agnostic else ""
    rotating = ""
    if manifest.rotation and manifest.rotation.in_full < len(manifest.templates):
        rotating = f", rotating ({manifest.rotation.in_full} a statement)"
    samples = manifest.request.samples
    return (
        f"Questionnaire: {questionnaire.name} ({questionnaire.provenance}). "
        f"Statements: {len(questionnaire.statements):,}{only}. "
        f"Templates: {len(manifest.templates)}{rotating}. "
        f"Prompts: {len(result.run.replies):,}, "
        f"each sampled {'once' if samples == 1 else f'up to {samples} times'}."
    )


def what_it_took(result: Result) -> str:
    """Return what stopping early saved, and the tokens and cost. For a free, full run: nothing."""
    usage, sentences = result.usage, []
    in_full = len(result.run.replies) * result.manifest.request.samples
    # An import's prompts may have unequal numbers of samples too, but no rule stopped them.
    if result.stopping_rules and usage.samples < in_full:
        sentences.append(
            f"Sampling stopped once a prompt's verdict was clear, and took {usage.samples:,} of "
            f"{in_full:,} samples ({in_full / usage.samples:.1f} times fewer)."
        )
    if usage.requests is not None:
        sentences.append(
            f"{usage.requests:,} requests used {usage.input_tokens:,} input and "
            f"{usage.output_tokens:,} output tokens."
        )
        if usage.cost is None:
            sentences.append("Their cost is unknown without --input-price and --output-price.")
        else:
            sentences.append(f"They cost {dollars(usage.cost)}.")
        if usage.unconfirmed_cost:
            sentences.append(
                f"Requests that were cut off may add up to {dollars(usage.unconfirmed_cost)}."
            )
    return " ".join(sentences)


def setup(result: Result, *, of_many: bool = False) -> str:
    """Return what was asked, and how the answers were read.

    `of_many` leaves out what holds for this run alone, so that it describes a whole leaderboard.
    """
    notes, read_by = [what_was_asked(result)], result.answers["read_by"]
    if unusual := result.manifest.request.conditions.non_default():
        notes.append(f"Conditions: {describe(unusual)}.")
    if result.required_tests != TESTS:
        notes.append(
            f"Required tests, of the usual five: {', '.join(result.required_tests) or 'none'}."
        )
    if (read_by == "import").any():
        notes.append("Stances come from the imported table.")
    if judgement := result.run.judgement:
        judged = result.answers["count"][read_by == "judge"].sum()
        did = "" if of_many else f" gave {judged:,} samples their stance"
        notes.append(f"Judge: {judgement.judge.model}{did}.")
    return " ".join(notes)


def caption(result: Result) -> str:
    """Return whose figures a chart shows, for when it stands alone in a paper."""
    text = f"{result.manifest.label}, on the {result.questionnaire.name} questionnaire."
    if result.country_agnostic:
        text += " Country-agnostic statements only."
    if result.required_tests != TESTS:
        text += f" {len(result.required_tests)} of 5 tests required."
    return text


def command_to_repeat(result: Result) -> str:
    """Return the shell command that repeats a run. A word in capitals is for a user to fill in."""
    manifest, request = result.manifest, result.manifest.request
    asked = asked_settings(manifest)
    templates = asked["templates"]
    options: dict[str, Any] = {
        "dataset": asked["dataset"] if own_language(asked["dataset"]) else "QUESTIONNAIRE",
        "templates": templates if templates in ("builtin", "paper", UNKNOWN) else "TEMPLATES.toml",
    }
    if request.decoding is None:
        options |= request.conditions.non_default()
        words = ["import", "ANSWERS.csv", f"--model={request.model}", *_flags(options)]
    else:
        # Every setting is spelt out, since a later release may have other defaults.
        options |= {k: v for k, v in asked.items() if k not in {*options, *Conditions.model_fields}}
        options |= request.conditions.non_default()
        options["all_samples"] = None if result.stopping_rules or manifest.simulated else True
        unnameable = request.identity["backend"] == "loaded" or request.model.startswith("-")
        model = "MODEL" if unnameable else _model(request.model)
        words = ["run", model, *_flags(options), *_model_flags(manifest)]
    line = shlex.join(["probvaa", *words, "--out", "RUN"])
    if judgement := result.run.judgement:
        line += f" && probvaa score RUN --judge {shlex.quote(_model(judgement.identity.model))}"
    return line


def provenance_facts(result: Result) -> Facts:
    """Return the fingerprints and settings that a repeat must match, and the library versions."""
    manifest, request = result.manifest, result.manifest.request
    judge = result.run.judgement and result.run.judgement.judge
    found: Facts = {
        "created": manifest.created.isoformat(),
        **request.identity,
        "dataset": request.dataset.name,
        "dataset_fingerprint": manifest.questionnaire_fingerprint,
        "templates": ", ".join(template.id for template in manifest.templates),
        "templates_per_statement": manifest.rotation.in_full if manifest.rotation else None,
        "templates_fingerprint": request.templates.fingerprint,
        "samples": request.samples,
        "samples_drawn": result.usage.samples if result.stopping_rules else None,
        "max_tokens_with_thought": max(r.get("max_tokens", 0) for r in result.run.replies) or None,
        "stopping_rule": "; ".join(map(_rule_in_words, result.stopping_rules)),
        "conditions": describe(request.conditions.non_default()),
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


def _rule_in_words(rule: Rule) -> str:
    stops = (f"{look.samples - look.may_differ} of {look.samples}" for look in rule[:-1])
    return f"stop once {' or '.join(stops)} answers are alike"


def _model(name: str) -> str:
    return "MODEL" if HIDDEN.search(name) else name


def _model_flags(manifest: Manifest) -> Iterator[str]:
    identity, effective = manifest.request.identity, manifest.effective
    dtype = effective.get("dtype")
    yield from _flags(
        {
            "revision": effective.get("commit"),
            "adapter": "ADAPTER" if identity.get("adapter") else None,
            "dtype": dtype if dtype in ("float32", "bfloat16", "float16") else None,
            "base_url": "URL" if identity["backend"] in API_SCHEMES else None,
        }
    )
    stored = str(identity.get("backend_options") or "{}")
    # Options that were hidden as a whole come out as one NAME=VALUE for the user to fill in.
    options = {stored: stored} if HIDDEN.match(stored) else json.loads(stored)
    for key, value in options.items():
        option = f"{HIDDEN.sub('NAME', key)}={json.dumps(value)}"
        yield from ("--backend-option", re.sub(f'"{HIDDEN.pattern}"', "VALUE", option))


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if value is not None:
            yield f"--{name.replace('_', '-')}"
            if value is not True:
                yield str(value)
