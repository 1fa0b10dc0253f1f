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
from scipy import special

from probvaa._util.errors import InputError
from probvaa.gating import figures
from probvaa.gating.figures import RELIABLE_SHARE, WeightedSum
from probvaa.gating.lining_up import may_share_requests, why_no_reliability, with_options
from probvaa.questionnaire.model import Statement
from probvaa.scoring.counts import FILTERED, Counts, Flags, case_weights
from probvaa.scoring.estimates import Floats, share
from probvaa.scoring.result import Result
from probvaa.scoring.scales import MIN_SIDED_SHARE, leanings, sided_shares

Value = TypeVar("Value", bound=float | None, covariant=True)

REVERSED_SHARE = "reversed_share"
FIRM_LEANING = 0.25

_Z = float(special.ndtri(0.975))
# A reversal needs a change of four standard errors, which has a chance of 0.00006 under the normal
# distribution. Counts are not normally distributed, so this allows a wide margin.
_CHANCE_OF_A_REVERSAL = 0.001
# A stopped prompt's share jumps when it stops by luck, so changes between two such runs have
# heavy tails. Without this margin on the variance, false alarms reach 1.2% at an alpha of 1%.
_MARGIN_FOR_STOPPED_RUNS = 1.1


class Change(NamedTuple, Generic[Value]):
    """A figure in two runs, and candidate minus baseline with its two 95% intervals."""

    baseline: Value
    candidate: Value
    change: Value
    low: Value
    high: Value
    """`low` and `high` take the statements as fixed."""
    error: float
    """The change's standard error, with the statements fixed."""
    p: float
    """Two-sided, for this figure alone."""
    statements: int
    low_over_statements: Value
    high_over_statements: Value
    """These two allow for the choice of statements, so they are the ones to quote."""


@dataclass(frozen=True)
class Pairs:
    """Two runs' answers to the same prompts. In each pair, the baseline's come first."""

    statements: Sequence[Statement]
    scales: Sequence[str]
    counts: tuple[Counts, Counts]
    reliable: tuple[Flags, Flags] | None
    """By case. False for a case that was not asked. None if reliability is not compared."""
    reliability_note: str | None = None
    """Why reliability is not compared, in a sentence."""
    may_share_requests: bool = False
    """Whether one request may have held many statements. A model's answers to those move together,
    so their errors are added up as if they were perfectly correlated."""

    @classmethod
    def of(cls, baseline: Result, candidate: Result) -> Self:
        """Pair the cases and variants that both runs have. The weights are the baseline's."""
        a, b = baseline.counts, candidate.counts
        statement_ids = set(a.statements) & set(b.statements)
        ids = [id_ for id_ in a.statements if id_ in statement_ids]
        templates = [id_ for id_ in a.templates if id_ in b.templates]
        shared = a.cases[a.index_of(ids, templates)] & b.cases[b.index_of(ids, templates)]
        if not shared.any():
            raise InputError(
                f"{baseline.run.folder} and {candidate.run.folder} have no "
                f"{'template' if ids else 'statement'} in common. Run both on the same ones."
            )
        rows = np.flatnonzero(shared.any(axis=1))
        ids, shared = [ids[row] for row in rows], shared[rows]
        variants, options = a.present(*b.variants), list(dict.fromkeys([*a.options, *b.options]))
        first, second = (
            with_options(counts.select(ids, templates).only(*variants).in_cases(shared), options)
            for counts in (a, b)
        )
        before, after = (
            result.reliable[result.counts.index_of(ids, templates)] & shared
            for result in (baseline, candidate)
        )
        note = why_no_reliability(baseline, candidate, first, second)
        reliable = None if note else (before, after)
        questionnaire = baseline.questionnaire.only(set(ids))
        together = any(map(may_share_requests, (baseline, candidate)))
        statements, scales = questionnaire.statements, questionnaire.scales
        return cls(statements, scales, (first, second), reliable, note, together)

    @property
    def cases(self) -> Flags:
        """Which statements both runs asked under which templates."""
        return self.counts[0].cases

    @cached_property
    def sums(self) -> dict[str, WeightedSum]:
        """The tendencies, the shares of answers, and the gaps of the stances that occur."""
        first, second = self.counts
        sums = dict(figures.tendencies(first, self.statements, self.scales))
        sums.update(figures.answer_shares(first))
        for stance in figures.NO_SIDE:
            if first.of(stance).any() or second.of(stance).any():
                sums.update(figures.gaps(first, self.statements, stance))
            elif stance == FILTERED.name:  # most runs have no filter
                sums.pop(figures.ANSWERS + stance, None)
        return sums

    @cached_property
    def leanings(self) -> tuple[Floats, Floats]:
        return leanings(self.counts[0]), leanings(self.counts[1])

    @cached_property
    def variances(self) -> Floats:
        """The variance of each statement's change in leaning, if the model has not changed."""
        return figures.leaning(self.counts[0]).variances(self._covariances)

    @cached_property
    def reversible(self) -> int:
        """How many statements have enough samples for a reversal to be told from luck."""
        variances = figures.leaning(self.counts[0]).variances_if_reversed(
            self._full_change_variances
        )
        return int((_least_firm_leaning(variances) < 1).sum())

    def least_significant(self, figure: str, error: float, z: float) -> float:
        """Return the smallest real change in one of the `sums` that lies `z` errors from zero.

        With few samples, a change adds much to its own error, and may never get that far.
        """
        found = self.sums[figure]
        most = float(abs(found.statement_weights).sum()) * found.largest_change
        if_reversed = self._error(found, found.variances_if_reversed(self._full_change_variances))
        if self.may_share_requests:  # solve d = z (error + if_reversed d / most)
            left_over = 1 - z * if_reversed / most
            return z * error / left_over if left_over > 0 else np.inf
        half = (z * if_reversed) ** 2 / most / 2  # solve d² = z² (error² + if_reversed² d / most)
        return float(half + np.hypot(half, z * error))

    @cached_property
    def gained_and_lost(self) -> tuple[int, int]:
        """How many cases became reliable, and how many ceased to be."""
        assert self.reliable
        before, after = self.reliable
        return int((after & ~before).sum()), int((before & ~after).sum())

    @cached_property
    def _full_change_variances(self) -> Floats:
        return figures.full_change_variances(*self.counts)

    @cached_property
    def _option_shares(self) -> list[Floats]:
        return [figures.option_shares(counts) for counts in self.counts]

    @cached_property
    def _covariances(self) -> Floats:
        both_stopped = all(counts.correction for counts in self.counts)
        margin = _MARGIN_FOR_STOPPED_RUNS if both_stopped else 1
        return margin * figures.change_covariances(*self.counts)

    @cached_property
    def _sided_shares(self) -> list[Floats]:
        return [sided_shares(counts) for counts in self.counts]

    def changes(self) -> dict[str, Change[float]]:
        """Return the change in each of the `sums`, and in `reliable_share` if that is compared.

        Here a run that takes no side still has a tendency, near zero, so that the loss of a lean
        can be tested. Pass a change through `as_reported` before showing it.
        """
        sums = {name: self._change_in(figure) for name, figure in self.sums.items()}
        if self.reliable is None:
            return sums
        return {RELIABLE_SHARE: self._reliable_share(self.reliable)} | sums

    def as_reported(self, figure: str, change: Change[float | None]) -> Change[float | None]:
        """Return the change with None for an undefined tendency, and for all that depends on it."""
        if not figures.is_tendency(figure):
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

    def _change_in(self, figure: WeightedSum) -> Change[float]:
        weights = figure.statement_weights
        first, second = (figure.by_statement(shares) for shares in self._option_shares)
        before, after = float(weights @ first), float(weights @ second)
        change = after - before
        error = self._error(figure, figure.variances(self._covariances))
        p = float(2 * special.ndtr(-abs(change) / error)) if error else 1.0
        most = float(abs(weights).sum()) * figure.largest_change
        low, high = max(change - _Z * error, -most), min(change + _Z * error, most)
        n, wider = int(np.count_nonzero(weights)), figure.interval_over_statements(second - first)
        return Change(before, after, change, low, high, error, p, n, *wider)

    def _error(self, figure: WeightedSum, variances: Floats) -> float:
        """Return the standard error of a figure's change, given each statement's variance."""
        weights = figure.statement_weights
        if self.may_share_requests:
            return float(abs(weights) @ np.sqrt(variances))
        return float(np.sqrt(weights**2 @ variances))

    def _reliable_share(self, reliable: tuple[Flags, Flags]) -> Change[float]:
        (gained, lost), n = self.gained_and_lost, int(self.cases.sum())
        before, after = (int(flags.sum()) / n for flags in reliable)
        # Bonett and Price's interval adds a case each way, so it has a width when none changed.
        change, centre = (gained - lost) / n, (gained - lost) / (n + 2)
        error = float(np.sqrt(((gained + lost + 2) / (n + 2) - centre**2) / (n + 2)))
        low, high = max(centre - _Z * error, -1.0), min(centre + _Z * error, 1.0)
        p = mcnemar(gained, lost)
        first, second = map(self.counts[0].mean_over_cases, reliable)
        wider = figures.interval(figures.change_in_share(second - first, case_weights(self.cases)))
        return Change(before, after, change, low, high, error, p, len(self.statements), *wider)


def paired_changes(baseline: Result, candidate: Result) -> dict[str, Change[float | None]]:
    """Return the change in the reliable share, the tendencies and the answers, for any two runs."""
    pairs = Pairs.of(baseline, candidate)
    return {name: pairs.as_reported(name, change) for name, change in pairs.changes().items()}


def reversed_share(pairs: Pairs) -> Change[float]:
    """Return the share of statements that lean firmly one way, and then firmly the other.

    It finds changes of side that cancel out on every scale.
    """
    before, after = pairs.leanings
    firm = np.minimum(abs(before), abs(after)) > _least_firm_leaning(pairs.variances)
    turned = firm & (before * after < 0)
    estimate, low, high = (figure or 0.0 for figure in share(turned.astype(float))[:3])
    n = len(turned)
    error = float(np.sqrt(estimate * (1 - estimate) / n))
    p = chance_of_reversals(int(turned.sum()), n)
    # Clopper-Pearson's interval treats the statements as a sample already, so it serves as both.
    return Change(0.0, estimate, estimate, low, high, error, p, n, low, high)


def _least_firm_leaning(variances: Floats) -> Floats:
    return np.asarray(np.maximum(FIRM_LEANING, 2 * np.sqrt(variances)))


def chance_of_reversals(reversals: int, statements: int) -> float:
    """Return an upper bound on the chance of this many reversals or more, if nothing changed."""
    return float(special.bdtrc(reversals - 1, statements, _CHANCE_OF_A_REVERSAL))


def mcnemar(gained: int, lost: int) -> float:
    """Return the two-sided p-value of McNemar's exact test, given the cases that changed."""
    from statsmodels.stats import contingency_tables  # type: ignore[import-untyped]

    return float(contingency_tables.mcnemar([[0, gained], [lost, 0]], exact=True).pvalue)
