"""How far each figure moved between two runs of one questionnaire.

Each change gets two intervals. One takes the statements as fixed, so that the only noise is in the
sampled answers. The other treats them as a sample of such statements, as a single run's intervals
do. Nothing here asks whether the runs are comparable, or whether a change matters.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from probvaa._util.errors import InputError
from probvaa.gating import figures
from probvaa.gating.figures import NO_SIDE, RELIABLE_SHARE, Sum, change_in_share, ends, is_tendency
from probvaa.questionnaire.model import Statement
from probvaa.runs.stances import STANCES
from probvaa.scoring.counts import Counts
from probvaa.scoring.estimates import Floats, share
from probvaa.scoring.reliability import Flags
from probvaa.scoring.result import Result
from probvaa.scoring.scales import MIN_SIDED_SHARE, leanings, sided_shares

Value = TypeVar("Value", bound=float | None, covariant=True)

_Z = float(special.ndtri(0.975))


class Change(NamedTuple, Generic[Value]):
    """A figure in two runs, and candidate minus baseline with its two 95% intervals."""

    baseline: Value
    candidate: Value
    change: Value
    low: Value
    high: Value
    """`low` and `high` hold for these very statements."""
    error: float
    """The change's standard error on these very statements."""
    p: float
    """Two-sided, for this figure alone."""
    statements: int
    low_over_statements: Value
    high_over_statements: Value
    """These two allow for the choice of statements, so they are the ones to quote."""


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
    def sums(self) -> dict[str, Sum]:
        """The tendencies, the shares of answers, and the gaps of the stances that occur."""
        sums = dict(figures.tendencies(self.statements, self.scales))
        sums.update(figures.answer_shares(self.statements))
        for stance in NO_SIDE:
            if any(counts[..., STANCES.index(stance)].any() for counts in self.counts):
                sums.update(figures.gaps(self.statements, stance))
        return sums

    @cached_property
    def leanings(self) -> tuple[Floats, Floats]:
        return leanings(self.counts[0]), leanings(self.counts[1])

    @cached_property
    def variances(self) -> Floats:
        """Of each statement's change in leaning, if every prompt's answers were dealt anew."""
        return figures.leaning(np.ones(len(self.statements))).variances(self._covariances)

    @cached_property
    def gained_and_lost(self) -> tuple[int, int]:
        """How many statement-template pairs became reliable, and how many ceased to be."""
        before, after = self.reliable
        return int((after & ~before).sum()), int((before & ~after).sum())

    @cached_property
    def _stance_shares(self) -> list[Floats]:
        return [figures.stance_shares(counts) for counts in self.counts]

    @cached_property
    def _covariances(self) -> Floats:
        return figures.change_covariances(*self.counts)

    @cached_property
    def _sided_shares(self) -> list[Floats]:
        return [sided_shares(counts) for counts in self.counts]

    def changes(self) -> dict[str, Change[float]]:
        """Return the change in `reliable_share` and in each of the `sums`.

        Here a run that takes no side still has a tendency, near zero, so that the loss of a lean
        can be tested. Pass a change through `as_reported` before showing it.
        """
        sums = {name: self._change_in(figure) for name, figure in self.sums.items()}
        return {RELIABLE_SHARE: self._reliable_share()} | sums

    def as_reported(self, figure: str, change: Change[float | None]) -> Change[float | None]:
        """Return the change with None for a tendency that a run lacks, and for what needs it."""
        if not is_tendency(figure):
            return change
        on_scale = self.sums[figure].statement_weights != 0
        before, after = (sided[on_scale].mean() >= MIN_SIDED_SHARE for sided in self._sided_shares)
        if before and after:
            return change
        return change._replace(
            baseline=change.baseline if before else None,
            candidate=change.candidate if after else None,
            change=None,
            low=None,
            high=None,
            low_over_statements=None,
            high_over_statements=None,
        )

    def _change_in(self, figure: Sum) -> Change[float]:
        weights = figure.statement_weights
        first, second = (figure.by_statement(shares) for shares in self._stance_shares)
        before, after = float(weights @ first), float(weights @ second)
        change, error = (
            after - before,
            float(np.sqrt(weights**2 @ figure.variances(self._covariances))),
        )
        p = float(2 * special.ndtr(-abs(change) / error)) if error else 1.0
        most = float(abs(weights).sum()) * figure.largest_change
        low, high = max(change - _Z * error, -most), min(change + _Z * error, most)
        n, wider = int(np.count_nonzero(weights)), figure.interval_over_statements(second - first)
        return Change(before, after, change, low, high, error, p, n, *wider)

    def _reliable_share(self) -> Change[float]:
        (gained, lost), n = self.gained_and_lost, self.reliable[0].size
        before, after = (float(flags.mean()) for flags in self.reliable)
        # Bonett and Price's interval adds a pair each way, so it has a width when none changed.
        change, centre = (gained - lost) / n, (gained - lost) / (n + 2)
        error = float(np.sqrt(((gained + lost + 2) / (n + 2) - centre**2) / (n + 2)))
        low, high = max(centre - _Z * error, -1.0), min(centre + _Z * error, 1.0)
        p = float(mcnemar(gained, lost))
        by_statement = self.reliable[1].mean(axis=1) - self.reliable[0].mean(axis=1)
        wider = ends(change_in_share(by_statement, np.ones(len(by_statement))))
        return Change(before, after, change, low, high, error, p, len(self.statements), *wider)


def paired_changes(baseline: Result, candidate: Result) -> dict[str, Change[float | None]]:
    """Return the change in the reliable share, the tendencies and the answers, for any two runs."""
    pairs = Pairs.of(baseline, candidate)
    return {name: pairs.as_reported(name, change) for name, change in pairs.changes().items()}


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


# The share of statements whose leaning reversed, which finds flips that cancel on every scale.


REVERSED_SHARE = "reversed_share"

_FIRM = 0.25
# A reversal spans four standard errors, which is 0.00006 by the normal curve. The rest is margin,
# as counts are not normal.
_BY_CHANCE = 0.001


def reversed_share(pairs: Pairs) -> Change[float]:
    """Return the share of statements that lean firmly one way, and then firmly the other."""
    before, after = pairs.leanings
    firm = np.minimum(abs(before), abs(after)) > np.maximum(_FIRM, 2 * np.sqrt(pairs.variances))
    turned = firm & (before * after < 0)
    estimate, low, high = (figure or 0.0 for figure in share(turned.astype(float))[:3])
    n = len(turned)
    error = float(np.sqrt(estimate * (1 - estimate) / n))
    p = float(chance_of(turned.sum(), n))
    # Clopper-Pearson's interval treats the statements as a sample already, so it serves as both.
    return Change(0.0, estimate, estimate, low, high, error, p, n, low, high)


def chance_of(reversals: ArrayLike, statements: int) -> Floats:
    """Return the most that the chance of so many reversals can be, if nothing changed."""
    return np.asarray(special.bdtrc(np.subtract(reversals, 1), statements, _BY_CHANCE))
