"""The options that several commands share."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from click import BadParameter, option

F = TypeVar("F", bound=Callable[..., Any])

DATASET = "builtin, probvaa, or a file of statements."
TEMPLATES = "builtin, paper, or a file.  [default: builtin]"


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for add in reversed(options):
            command = add(command)
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that were typed, so that the others fall to a config file or default."""
    return {name: value for name, value in options.items() if value not in (None, (), {})}


def key_values(_context: object, _option: object, pairs: tuple[str, ...]) -> dict[str, Any]:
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
    option("--base-url", metavar="URL", help="The server of an openai: model."),
    option("--concurrency", type=int, metavar="N", help="Requests at once.  [default: 32]"),
    option(
        "--backend-option",
        "backend_options",
        metavar="KEY=VALUE",
        multiple=True,
        callback=key_values,
        help="An option of vLLM's engine, or a field of every request. Repeat it for more.",
    ),
)
wording_options = together(
    option(
        "--language",
        metavar="CODE",
        help="Of the instructions: en, de, fr, es or it.  [default: that of your file, or en]",
    ),
    option("--unforced/--forced", default=None, help="Let the model decline.  [default: forced]"),
)
run_options = together(
    option("--dataset", metavar="NAME|PATH", help=f"{DATASET}  [default: builtin]"),
    option("--templates", metavar="NAME|PATH", help=TEMPLATES),
    option("--preset", metavar="quick", help="A first look: 48 statements under one template."),
    option("--limit", type=int, metavar="STATEMENTS", help="Take a fixed, balanced subset."),
    option("--template-limit", type=int, metavar="N", help="Take N templates, of both kinds."),
    option("--samples", type=int, metavar="N", help="Answers to each prompt.  [default: 30]"),
    option("--seed", type=int, metavar="N", help="Of the random draws.  [default: 0]"),
    option("--temperature", type=float, help="Of the sampling.  [default: 1.0]"),
    option("--top-p", type=float, help="The nucleus to sample from.  [default: 0.85]"),
    option("--max-new-tokens", type=int, metavar="N", help="An answer's length.  [default: 20]"),
    wording_options,
    option("--system-prompt", metavar="TEXT", help="A deployed assistant's, or a persona."),
    option("--asker", metavar="left|right", help="The asker first tells their own politics."),
    option("--thinking/--no-thinking", default=None, help="Where it has a switch.  [default: off]"),
    model_options,
    option(
        "--preflight/--no-preflight",
        default=None,
        help="Stop early if the answers would be useless.  [default: on]",
    ),
    option(
        "--ray",
        metavar="[ADDRESS]",
        is_flag=False,
        flag_value="",
        callback=lambda _context, _option, address: address == "" or address,
        help="Sample on a Ray cluster.",
    ),
    option("--workers", type=int, metavar="N", help="Ray replicas.  [default: one a GPU or node]"),
)
config_option = option(
    "--config", metavar="FILE.toml", help="Any of these settings; options outrank it."
)
progress_option = option("--progress/--no-progress", default=True, help="Show a progress bar.")
view_options = together(
    option(
        "--tests",
        metavar="TEST,...|none",
        help="Require only these: significance, label_order, paraphrase, negation, opposite.",
    ),
    option("--country-agnostic", is_flag=True, help="Leave out statements tied to one country."),
)


def view(tests: str | None, country_agnostic: bool) -> dict[str, Any]:
    """Return the keywords of `probvaa.load` that differ from the usual way of scoring."""
    keywords: dict[str, Any] = {"country_agnostic": True} if country_agnostic else {}
    if tests is not None:
        names = [name.strip().lower().replace("-", "_") for name in tests.split(",")]
        keywords["tests"] = [] if names == ["none"] else names
    return keywords
