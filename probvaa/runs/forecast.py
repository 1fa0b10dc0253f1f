"""What a run will cost, projected from what its first prompts have used."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from probvaa._util.errors import BudgetError
from probvaa.runs import stopping
from probvaa.runs.answers import StoredReply, samples_in, usage_of
from probvaa.runs.rounds import PILOT_PROMPTS, Answered, kinds
from probvaa.runs.settings import Settings
from probvaa.runs.stopping import PILOT_SAMPLES, Effort, Rule
from probvaa.sampling.backend import Backend, Notes
from probvaa.sampling.billing import Meter, Prices, Usage, dollars

log = logging.getLogger(__name__)

_LARGEST_PILOT = 384
# A run is stopped only if its projected cost is this many times the budget, since a projection
# can be wrong. The early margin is for the rougher projection that is made before the pilot.
_MARGIN, _EARLY_MARGIN = 1.25, 3
_HAS_STOPPED = "stopped for its projected cost"


@dataclass(frozen=True)
class Forecast:
    meter: Meter
    prices: Prices
    notes: Notes
    prompts: int
    statements: int
    settings: Settings

    @classmethod
    def of(cls, backend: Backend, prompts: int, statements: int, settings: Settings) -> Self | None:
        """Return the forecast for a run of this size, or None if its model has no price."""
        if not (backend.meter and backend.meter.prices and backend.notes):
            return None
        return cls(
            backend.meter, backend.meter.prices, backend.notes, prompts, statements, settings
        )

    @property
    def pilot_size(self) -> int:
        """Thought varies much from prompt to prompt, so a large run is projected from more."""
        return min(max(self.prompts // 4, PILOT_PROMPTS), _LARGEST_PILOT)

    def stop_if_hopeless(self, first: Answered, rule: Rule) -> None:
        """Raise if a few prompts already show that the run is far over its budget."""
        if (projected := self._projected(first, rule)) > _EARLY_MARGIN * self.meter.budget:
            self._stop_once(projected)

    def announce(self, pilot: Answered, rule: Rule) -> None:
        self.announce_cost(self._projected(pilot, rule))

    def announce_cost(self, projected: float) -> None:
        """Log the projected cost. Raise if it is well over the budget."""
        spent = self.meter.usage.cost
        if projected > _MARGIN * self.meter.budget:
            self._stop_once(projected)
        log.info("Projected cost: %s, of which %s is spent.", dollars(projected), dollars(spent))
        if projected > self.meter.budget:
            log.warning("%s Going on until it is reached.", self._what_would_fit(projected))

    def announce_extension(self, replies: Iterable[StoredReply]) -> None:
        """Log what it will cost to draw the other samples of a run that stopped early."""
        left = ((reply, self.settings.samples - samples_in(reply)) for reply in replies)
        more = sum(self._cost(reply, Effort(samples, 1)) for reply, samples in left if samples)
        log.info("Projected cost of the other samples: %s.", dollars(more))

    def _stop_once(self, projected: float) -> None:
        if not self.notes.get(_HAS_STOPPED):
            self.notes.set(_HAS_STOPPED, True)
            raise BudgetError(
                f"Projected cost: {dollars(projected)}. {self._what_would_fit(projected)} The "
                "answers so far are saved. Run the same command with a higher --budget to finish, "
                "or as it is to spend this one."
            )

    def _what_would_fit(self, projected: float) -> str:
        left = self.meter.budget - self.meter.usage.cost
        fitting = int(self.statements * left / projected / _MARGIN)
        cheaper = [f"--limit {fitting}"] if fitting > 0 else []
        if not self.settings.batch and projected * self.prices.batch_share <= left:
            cheaper.append("--batch")
        text = f"That is over the budget of {dollars(self.meter.budget)}."
        if cheaper:
            text += f" What is left would pay for a run with {' or '.join(cheaper)}."
        return text

    def _projected(self, pilot: Answered, rule: Rule) -> float:
        """Return the run's cost. Prompts are projected singly: an unsure one may think longer."""
        pilot = [(prompt, reply) for prompt, reply in pilot if samples_in(reply) == PILOT_SAMPLES]
        counts = kinds(pilot)
        a, in_all, so_far = stopping.wavering(counts), 0.0, 0.0
        for (_, reply), differing in zip(pilot, stopping.differing(counts).tolist(), strict=True):
            effort = stopping.expected_effort(rule, a, (PILOT_SAMPLES - differing, differing))
            in_all += self._cost(reply, effort)
            so_far += (usage_of(reply) or Usage()).cost
        return self.prompts * in_all / max(len(pilot), 1) + self.meter.usage.cost - so_far

    def _cost(self, reply: StoredReply, effort: Effort) -> float:
        """Return what samples like those of a reply cost."""
        used, drawn = usage_of(reply) or Usage(), samples_in(reply)
        growth = effort.samples / drawn
        # Where one request gives several samples, the prompt is sent only once a round.
        sendings = effort.rounds if 0 < used.requests < drawn else growth
        tokens = used.input_tokens * sendings, used.output_tokens * growth
        return self.prices.cost(*tokens, batch=self.settings.batch)
