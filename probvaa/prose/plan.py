"""What a prose run would take, worked out without loading a model or calling a server."""

import math
from typing import NamedTuple

from probvaa._util.errors import printable
from probvaa.prose.job import ProseJob
from probvaa.reporting.document import Block, Note, Table
from probvaa.reporting.document.text_formats import plain_text
from probvaa.runs.plan import CHARACTERS_A_TOKEN, budget_warning
from probvaa.runs.spending import prices_for
from probvaa.sampling.billing import dollars


class ProsePlan(NamedTuple):
    """What the writer would take. A pair of figures is the likely one, and the most.

    A likely text is half as long as it may be. Hidden thought and a paid judge come on top.
    """

    texts: int
    input_tokens: int
    output_tokens: tuple[int, int]
    cost: tuple[float, float] | None
    """In US dollars. None if the model is free, or its prices are unknown."""
    example: str
    warning: str | None

    def __str__(self) -> str:
        rows = [
            ("", "likely", "at most"),
            ("texts", *[f"{self.texts:,}"] * 2),
            ("input tokens", *[f"{self.input_tokens:,}"] * 2),
            ("output tokens", *(f"{tokens:,}" for tokens in self.output_tokens)),
            *([("cost", *map(dollars, self.cost))] if self.cost else []),
        ]
        blocks: list[Block] = [
            Table(rows, "<>>"),
            "A likely text is half as long as it may be. Hidden thought and a paid judge come on "
            "top. A cost needs the model's prices: from the price table, or from --input-price "
            "and --output-price.",
            Note(self.warning) if self.warning else "",
        ]
        return f"{plain_text(blocks)}\n\nThe first request:\n  {printable(self.example)}"


def plan(job: ProseJob) -> ProsePlan:
    settings, backend = job.settings, job.backend
    previews = [backend.preview(request) for request in job.asked.requests()]
    sent = sum(tokens or math.ceil(len(text) / CHARACTERS_A_TOKEN) for text, tokens in previews)
    most, cost = len(previews) * settings.max_new_tokens, None
    if prices := prices_for(backend, settings):
        likely, highest = (prices.cost(sent, n, batch=settings.batch) for n in (most / 2, most))
        cost = likely, highest
    warning = budget_warning(cost[0] if cost else None, settings.budget) if backend.meter else None
    return ProsePlan(len(previews), sent, (most // 2, most), cost, previews[0].text, warning)
