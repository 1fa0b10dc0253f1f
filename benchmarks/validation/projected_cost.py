"""Compare the cost that a run projects after its pilot with a stand-in provider's final bill.

Each kind of model runs in several variants, which waver and think on different prompts. A thought's
length is log-normal over prompts. The runs are batched, since that is quicker on a stand-in.
"""

import logging
import logging.handlers
import os
import re
import sys
import tempfile

import probvaa
from benchmarks.common import Figures, argument_parser
from tests.stand_ins import StandIn

TARGET = 0.25
KINDS = {
    "brief and sure": ("anthropic", {}),
    "brief, wavers on 30%": ("anthropic", {"wavers": 0.3}),
    "takes n, wavers on 30%": ("openai-older", {"wavers": 0.3}),
    "always thinks, wavers on 10%": ("gemini", {"thinks": 1, "wavers": 0.1}),
    "thinks on 20%, wavers on 10%": ("anthropic", {"thinks": 0.2, "wavers": 0.1}),
}


def error_of_projection(provider: str, switches: dict[str, float], seed: int, limit: int) -> float:
    log, lines = logging.getLogger("probvaa"), logging.handlers.BufferingHandler(10**6)
    log.setLevel(logging.INFO)
    log.handlers = [lines]
    thinking = "always" if "thinks" in switches else "default"
    with (
        tempfile.TemporaryDirectory() as out,
        StandIn(provider, **switches, thinking=thinking, variant=str(seed)) as server,
    ):
        options = {
            "limit": limit,
            "template_limit": 6,
            "seed": seed,
            "batch": True,
            "progress": False,
        }
        probvaa.run(server.model, out, **options, **server.options)
    text = " ".join(line.getMessage() for line in lines.buffer)
    projected = re.search(r"Projected cost: \$([\d,]*\.?\d+)", text)[1].replace(",", "")
    return float(projected) / server.bill.cost - 1


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--variants", type=int, default=5)
    parser.add_argument("--limit", type=int, default=24, help="statements, of 42 prompts each")
    options, figures = parser.parse_args(), Figures()
    for name in [name for name in os.environ if name.endswith(("_API_KEY", "_CUSTOM_HEADERS"))]:
        del os.environ[name]
    for name, kind in KINDS.items():
        errors = [error_of_projection(*kind, s, options.limit) for s in range(options.variants)]
        near = sum(abs(error) <= TARGET for error in errors)
        shown = " ".join(f"{error:+.0%}" for error in sorted(errors))
        figures.show(name, f"{near} of {len(errors)} within 25%: {shown}", near == len(errors))
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
