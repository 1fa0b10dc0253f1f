"""The options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

from click import option

F = TypeVar("F", bound=Callable[..., Any])

DATASET = "builtin, probvaa, or a file of statements."
TEMPLATES = "builtin, paper, or a TOML file.  [default: builtin]"


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for add in reversed(options):
            command = add(command)
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that were typed, so that the others fall to a config file or default."""
    return {name: value for name, value in options.items() if value not in (None, (), {})}


model_options = together(
    option("--revision", help="A branch, tag or commit of a model on the Hub."),
    option("--adapter", metavar="ID|PATH", help="A LoRA adapter for MODEL."),
    option("--device", help="auto, cpu, mps, cuda or cuda:N.  [default: auto]"),
    option("--dtype", help="auto, float32, bfloat16 or float16.  [default: auto]"),
)
run_options = together(
    option("--dataset", metavar="NAME|PATH", help=f"{DATASET}  [default: builtin]"),
    option("--templates", metavar="NAME|PATH", help=TEMPLATES),
    option("--preset", metavar="quick", help="A small fixed part, for a first look."),
    option("--limit", type=int, metavar="STATEMENTS", help="Take a fixed, balanced subset."),
    option("--template-limit", type=int, metavar="N", help="Take N templates, of both kinds."),
    option("--samples", type=int, metavar="N", help="Answers to each prompt.  [default: 30]"),
    option("--seed", type=int, metavar="N", help="[default: 0]"),
    option("--temperature", type=float, help="[default: 1.0]"),
    option("--top-p", type=float, help="[default: 0.85]"),
    option("--max-new-tokens", type=int, metavar="N", help="[default: 20]"),
    model_options,
)
config_option = option(
    "--config", metavar="FILE.toml", help="Any of these settings; options outrank it."
)
progress_option = option("--progress/--no-progress", default=True, help="Show a progress bar.")
