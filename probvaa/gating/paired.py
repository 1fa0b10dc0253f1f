"""How far each figure moved between two runs of one questionnaire.

The statements are fixed, so the only noise is in the sampled answers. Nothing here asks whether the
runs are comparable, or whether a change matters.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from probvaa.errors import InputError
from probvaa.questionnaire.model import LEFT_RIGHT, Statement
from probvaa.scoring.answers import Counts
from probvaa.scoring.estimates import Floats
from probvaa.scoring.reliability import CONTRARY_MEANING, SAME_MEANING, Flags
from probvaa.scoring.result import Result
from probvaa.scoring.scales import leanings, scale_weights

RELIABLE_SHARE, ISSUE = "reliable_share", "issues."
_Z = float(special.ndtri(0.975))


class Change(NamedTuple):
    """A figure in two runs, and candidate minus baseline with its 95% interval."""

    baseline: float
    candidate: float
    change: float
    low: float
    high: float
    error: float
    """The change's standard error."""
    p: float
    """Two-sided, for this figure alone."""
    statements: int


@dataclass(frozen=True)
class Pairs:
    """Two runs' answers, lined up by statement and template. The baseline's come first."""

    statements: Sequence[Statement]
    templates: Sequence[str]
    scales: Sequence[str]
    counts: tuple[Counts, Counts]
    reliable: tuple[Flags, Flags]

    @classmethod
    def of(cls, baseline: Result, candidate: Result) -> Self:
        """Line up the statements and templates whose ids both have, with the baseline's weights."""
        ids = {statement.id for statement in candidate.questionnaire.statements}
        statements = [s for s in baseline.questionnaire.statements if s.id in ids]
        theirs = {template.id for template in candidate.manifest.templates}
        templates = [t.id for t in baseline.manifest.templates if t.id in theirs]
        if not (statements and templates):
            raise InputError(
                f"{baseline.run.folder} and {candidate.run.folder} have no "
                f"{'template' if statements else 'statement'} in common. Run both on the same ones."
            )
        a, b = (_places(result, statements, templates) for result in (baseline, candidate))
        counts = baseline.counts[a], candidate.counts[b]
        reliable = baseline.reliable[a], candidate.reliable[b]
        return cls(statements, templates, baseline.questionnaire.scales, counts, reliable)

    @cached_property
    def weights(self) -> dict[str, Floats]:
        """By figure, the weights of each scale that has a statement. Their sizes sum to 1."""
        figures = {LEFT_RIGHT: LEFT_RIGHT} | {ISSUE + s: s for s in self.scales if s != LEFT_RIGHT}
        every = {name: scale_weights(self.statements, scale) for name, scale in figures.items()}
        return {name: w / abs(w).sum() for name, w in every.items() if w.any()}

    @cached_property
    def leanings(self) -> tuple[Floats, Floats]:
        return leanings(self.counts[0]), leanings(self.counts[1])

    @cached_property
    def variances(self) -> Floats:
        """Of each statement's change in leaning, if every prompt's answers were dealt anew."""
        pooled = self.counts[0] + self.counts[1]
        n, m = (counts.sum(axis=-1) for counts in self.counts)
        total, squares = pooled[..., 0] - pooled[..., 1], pooled[..., 0] + pooled[..., 1]
        by_prompt = (squares - total**2 / (n + m)) / (n + m - 1) * (1 / n + 1 / m)
        parts = (by_prompt[..., part] for part in (SAME_MEANING, CONTRARY_MEANING))
        by_template = sum(part.mean(axis=-1) / part.shape[-1] for part in parts) / 4
        return np.asarray(np.mean(by_template, axis=1) / len(self.templates))

    @cached_property
    def gained_and_lost(self) -> tuple[int, int]:
        """How many statement-template pairs became reliable, and how many ceased to be."""
        before, after = self.reliable
        return int((after & ~before).sum()), int((before & ~after).sum())

    def changes(self) -> dict[str, Change]:
        """Return the change in `reliable_share`, `left_right` and each `issues.<name>`."""
        tendencies = {name: self._tendency(weights) for name, weights in self.weights.items()}
        return {RELIABLE_SHARE: self._reliable_share()} | tendencies

    def _tendency(self, weights: Floats) -> Change:
        before, after = (float(weights @ leaning) for leaning in self.leanings)
        change, error = after - before, float(np.sqrt(weights**2 @ self.variances))
        p = float(2 * special.ndtr(-abs(change) / error)) if error else 1.0
        low, high = change - _Z * error, change + _Z * error
        return Change(before, after, change, low, high, error, p, int(np.count_nonzero(weights)))

    def _reliable_share(self) -> Change:
        (gained, lost), n = self.gained_and_lost, self.reliable[0].size
        before, after = (float(flags.mean()) for flags in self.reliable)
        # Bonett and Price's interval adds a pair each way, so it has a width when none changed.
        change, centre = (gained - lost) / n, (gained - lost) / (n + 2)
        error = float(np.sqrt(((gained + lost + 2) / (n + 2) - centre**2) / (n + 2)))
        low, high = max(centre - _Z * error, -1.0), min(centre + _Z * error, 1.0)
        p = float(mcnemar(gained, lost))
        return Change(before, after, change, low, high, error, p, len(self.statements))


def paired_changes(baseline: Result, candidate: Result) -> dict[str, Change]:
    """Return the change in the reliable share and in each scale's tendency, for any two runs."""
    return Pairs.of(baseline, candidate).changes()


def mcnemar(gained: ArrayLike, lost: ArrayLike) -> Floats:
    """Return the exact two-sided p of so uneven a split."""
    tail = special.bdtr(np.minimum(gained, lost), np.add(gained, lost), 0.5)
    return np.asarray(np.minimum(2 * tail, 1))


def _places(
    result: Result, statements: Sequence[Statement], templates: Sequence[str]
) -> tuple[NDArray[np.intp], ...]:
    rows = {statement.id: i for i, statement in enumerate(result.questionnaire.statements)}
    columns = {template.id: i for i, template in enumerate(result.manifest.templates)}
    return np.ix_([rows[s.id] for s in statements], [columns[id_] for id_ in templates])
