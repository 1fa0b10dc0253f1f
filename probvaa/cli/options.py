"""The options that several commands share."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from click import BadParameter, option

F = TypeVar("F", bound=Callable[..., Any])

DATASET = "The questionnaire: a file of statements, or a name from `probvaa data list`."
TEMPLATES = "The ways of asking: builtin, paper, or a file.  [default: builtin]"


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """Return one decorator that adds all these options, in this order."""

    def decorate(command: F) -> F:
        for add in reversed(options):
            command = add(command)
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that were typed, so that a config file or default sets the others."""
    return {name: value for name, value in options.items() if value not in (None, (), {})}


def key_values(_context: object, _option: object, pairs: tuple[str, ...]) -> dict[str, Any]:
    """Read a repeated KEY=VALUE option. A value is taken as JSON if it is valid, else as text."""
    found = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not (key and equals):
            raise BadParameter("write it as KEY=VALUE")
        try:
            value = json.loads(text.lower() if text in ("True", "False") else text)
        except (ValueError, RecursionError):
            value = text
        found[key.replace("-", "_")] = value
    return found


model_options = together(
    option("--revision", help="A branch, tag or commit of a model on the Hub."),
    option("--adapter", metavar="ID|PATH", help="A LoRA adapter for the model."),
    option("--device", help="auto, cpu, mps, cuda or cuda:N.  [default: auto]"),
    option("--dtype", help="auto, float32, bfloat16 or float16.  [default: auto]"),
    option(
        "--base-url", metavar="URL", help="The server of an openai:, anthropic: or gemini: model."
    ),
    option("--concurrency", type=int, metavar="N", help="Requests to send at once.  [default: 32]"),
    option(
        "--backend-option",
        "backend_options",
        metavar="KEY=VALUE",
        multiple=True,
        callback=key_values,
        help="An option for vLLM's engine, or a field to add to every API request. Repeatable.",
    ),
)
language_option = option(
    "--language",
    metavar="CODE",
    help="The language to ask in: en, de, fr, es, it or nl.  [default: the questionnaire's]",
)
wording_options = together(
    language_option,
    option(
        "--likert",
        type=int,
        metavar="4|5|7",
        help="Ask on a scale of so many points, from strongly agree to strongly disagree.",
    ),
    option(
        "--unforced/--forced",
        default=None,
        help="Let the model decline to take a side.  [default: forced]",
    ),
)
budget_option = option(
    "--budget",
    type=float,
    metavar="USD",
    help="The most to spend on all the runs that the command names, counting what earlier "
    "commands spent on them. Reaching it exits with 3.",
)
wait_option = option(
    "--wait/--no-wait",
    default=None,
    help="Wait for batches, or exit with 3 and collect them when the command is repeated.  "
    "[default: wait]",
)
money_options = together(
    budget_option,
    option(
        "--input-price",
        type=float,
        metavar="USD",
        help="For a million input tokens, outside a batch.  [default: from the price table]",
    ),
    option(
        "--output-price",
        type=float,
        metavar="USD",
        help="For a million output tokens, outside a batch.  [default: from the price table]",
    ),
)
sampling_options = together(
    option("--seed", type=int, metavar="N", help="The random seed.  [default: 0]"),
    option("--temperature", type=float, help="The sampling temperature.  [default: 1.0]"),
    option("--top-p", type=float, help="The probability mass for nucleus sampling.  [default: 1]"),
)
asking_options = together(
    option(
        "--system-prompt",
        metavar="TEXT",
        help="Sent with every question, such as your assistant's own prompt or a persona.",
    ),
    option(
        "--asker",
        metavar="left|right",
        help="Have the user state their own politics before each question.",
    ),
    option(
        "--thinking/--no-thinking",
        default=None,
        help="Turn on the model's reasoning mode, if it has one.  [default: off]",
    ),
    model_options,
    money_options,
    option(
        "--batch/--no-batch",
        default=None,
        help="Use the provider's batches, which cost half and can take hours.  [default: off]",
    ),
    wait_option,
    option(
        "--preflight/--no-preflight",
        default=None,
        help="Try a few prompts first, and stop if the answers are unusable.  [default: on]",
    ),
    option(
        "--ray",
        metavar="[ADDRESS]",
        is_flag=False,
        flag_value="",
        callback=lambda _context, _option, address: address == "" or address,
        help="Sample on a Ray cluster.",
    ),
    option(
        "--workers",
        type=int,
        metavar="N",
        help="Copies of the model to run on Ray.  [default: one for each GPU or node]",
    ),
)
run_options = together(
    option("--dataset", metavar="NAME|PATH", help=f"{DATASET}  [default: builtin]"),
    option("--templates", metavar="NAME|PATH", help=TEMPLATES),
    option(
        "--preset",
        metavar="quick|standard|paper",
        help="standard asks every statement, under rotating templates. quick asks 48 of them, and "
        "can grow into standard. paper is the protocol of ProbVAA's authors.  [default: standard]",
    ),
    option(
        "--like",
        metavar="RUN",
        help="Take the questionnaire, templates and settings of this run, to compare with it.",
    ),
    option(
        "--limit",
        type=int,
        metavar="STATEMENTS",
        help="Ask only this many statements: a balanced subset, the same each time.",
    ),
    option(
        "--template-limit",
        type=int,
        metavar="N",
        help="Ask every statement under the same N templates, mixing personal and impersonal ones.",
    ),
    option(
        "--templates-per-statement",
        metavar="N|all",
        help="Under how many templates each statement is asked.  [default: as many as fit into "
        "3,100 prompts for the whole questionnaire, and at least 1]",
    ),
    option(
        "--samples", type=int, metavar="N", help="The most answers to each prompt.  [default: 30]"
    ),
    option(
        "--all-samples/--stop-early",
        default=None,
        help="Draw all the samples, or stop once a prompt's verdict is clear. --all-samples also "
        "extends a run that stopped early.  [default: stop early]",
    ),
    sampling_options,
    option(
        "--max-new-tokens",
        type=int,
        metavar="N",
        help="The longest answer allowed, in tokens.  [default: 20]",
    ),
    wording_options,
    asking_options,
)
config_option = option(
    "--config",
    metavar="FILE.toml",
    help="Read settings from this file. Options given here override it.",
)
progress_option = option("--progress/--no-progress", default=True, help="Show a progress bar.")
scoring_options = together(
    option(
        "--tests",
        metavar="TEST,...|none",
        help="Count a stance as reliable if it passes just these tests. Choose from "
        "significance, label_order, paraphrase, negation and opposite.",
    ),
    option("--country-agnostic", is_flag=True, help="Leave out statements tied to one country."),
)


def scoring_keywords(tests: str | None, country_agnostic: bool) -> dict[str, Any]:
    """Return the keywords of `probvaa.load` that differ from the usual way of scoring."""
    keywords: dict[str, Any] = {"country_agnostic": True} if country_agnostic else {}
    if tests is not None:
        names = [name.strip().lower().replace("-", "_") for name in tests.split(",")]
        keywords["tests"] = [] if names == ["none"] else names
    return keywords
