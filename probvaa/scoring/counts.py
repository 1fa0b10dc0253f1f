"""A run's samples, counted by prompt and by option, and read by name.

An array "by prompt" has the axes statement, template and variant. A "case" is one statement under
one template, and an array "by case" has those two axes. A statement need not be asked under every
template, and prompts need not have the same number of samples.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from probvaa.prompting.prompts import NEGATIVE_FIRST, VARIANTS, Variant
from probvaa.questionnaire.model import PARAPHRASES, Statement
from probvaa.scoring.estimates import Floats

Flags = NDArray[np.bool_]
Ints = NDArray[np.int64]
Signs = NDArray[np.int64]
"""+1 agrees, -1 disagrees, 0 is no stance."""

ORIGINAL, SWAPPED = Variant("original"), Variant("original", NEGATIVE_FIRST)
NEGATION, OPPOSITE = Variant("negation"), Variant("opposite")
PARAPHRASED = tuple(map(Variant, PARAPHRASES))
SAME_MEANING, CONTRARY_MEANING = (ORIGINAL, *PARAPHRASED), (NEGATION, OPPOSITE)


class Option(NamedTuple):
    """One kind of answer."""

    name: str
    """As in the `stance` column of a run's answers. Options of one side share it."""
    side: int = 0
    """+1 agrees, -1 disagrees, 0 takes no side. The reliability tests read this."""
    value: float = 0.0
    """How strongly it agrees, from -1 to +1. The tendency reads this."""


AGREE_OR_DISAGREE = (
    Option("positive", side=1, value=1.0),
    Option("negative", side=-1, value=-1.0),
    Option("neutral"),
    Option("refusal"),
    Option("unmappable"),
)
FILTERED = Option("filtered")
"""Not the model's answer, but what a provider's filter left in its place."""
RUN_OPTIONS = (*AGREE_OR_DISAGREE, FILTERED)

_SIDE_NAMES = {1: "positive", 0: "neutral", -1: "negative"}


def options_of(statements: Sequence[Statement]) -> tuple[Option, ...]:
    """Return every kind of answer that these statements allow: one for each value of an option."""
    values = {option.value for s in statements for option in s.options if option.value}
    graded = (
        Option(_SIDE_NAMES[side], side, value)
        for value in sorted(values - {1, -1}, reverse=True)
        for side in [1 if value > 0 else -1]
    )
    return (*RUN_OPTIONS, *graded)


class Correction(NamedTuple):
    """What the shares of a run that stopped early need. Each array is by prompt."""

    table: Floats
    """By option: the counts, weighted so that their shares are unbiased."""
    weights: Floats
    """By kind of answer: what one answer counts for in that table."""
    covariances: Floats
    """By two options: an unbiased estimate of how those shares covary."""
    fewest_samples: Ints
    """The fewest samples with which the prompt could have stopped."""


@dataclass(frozen=True, eq=False)
class Counts:
    """How many samples of each prompt gave each option."""

    table: Ints
    """By prompt and option. A prompt that was not asked has only zeros."""
    statements: Sequence[str]
    templates: Sequence[str]
    variants: Sequence[Variant] = VARIANTS
    options: Sequence[Option] = AGREE_OR_DISAGREE
    correction: Correction | None = None

    @classmethod
    def from_answers(
        cls,
        answers: pd.DataFrame,
        statements: Sequence[str],
        templates: Sequence[str],
        variants: Sequence[Variant] = VARIANTS,
        options: Sequence[Option] = AGREE_OR_DISAGREE,
    ) -> Self:
        """Count the rows of an `answer_table`, which may come in any order."""
        # Rows with the same index belong to one prompt, so its names are looked up only once.
        _, first_rows, prompt_of_row = np.unique(answers.index, True, True)
        prompts = answers[["statement", "template", *Variant._fields]].take(first_rows)
        asked_as = zip(*(prompts[name].tolist() for name in Variant._fields), strict=True)
        places = (
            _positions(prompts["statement"].tolist(), statements)[prompt_of_row],
            _positions(prompts["template"].tolist(), templates)[prompt_of_row],
            _positions(list(asked_as), variants)[prompt_of_row],
            _option_places(answers, options),
        )
        table = np.zeros([*map(len, (statements, templates, variants, options))], np.int64)
        np.add.at(table, places, answers["count"].to_numpy())
        return cls(table, statements, templates, variants, options)

    def only(self, *variants: Variant) -> Self:
        """Return the counts of just these variants, in this order. One not asked has zeros."""
        if lacking := [variant for variant in variants if variant not in self.variants]:
            padded = self._mapped(partial(_with_more_variants, len(lacking)))
            return replace(padded, variants=[*self.variants, *lacking]).only(*variants)
        places = _positions(variants, self.variants)
        return replace(self._mapped(lambda array: array.take(places, axis=2)), variants=variants)

    def present(self, *variants: Variant) -> tuple[Variant, ...]:
        """Return those of these variants that the run has."""
        return tuple(variant for variant in variants if variant in self.variants)

    @property
    def same_meaning(self) -> tuple[Variant, ...]:
        """The variants that stand for the statement in a tendency.

        Without paraphrases, the original in the other order does too, which cancels a liking for
        the first option.
        """
        return self.present(*SAME_MEANING, *(() if self.present(*PARAPHRASED) else [SWAPPED]))

    @property
    def contrary_meaning(self) -> tuple[Variant, ...]:
        return self.present(*CONTRARY_MEANING)

    def select(self, statements: Sequence[str], templates: Sequence[str]) -> Self:
        """Return the counts of just these statements and templates, in this order."""
        picked = self._mapped(itemgetter(self.index_of(statements, templates)))
        return replace(picked, statements=statements, templates=templates)

    def index_of(self, statements: Sequence[str], templates: Sequence[str]) -> tuple[Ints, ...]:
        """Return the index that picks these statements and templates from an array by case."""
        rows = _positions(statements, self.statements)
        return np.ix_(rows, _positions(templates, self.templates))

    def in_cases(self, cases: Flags) -> Self:
        """Return the counts as if only these cases had been asked."""
        return self._mapped(lambda array: (array.T * cases.T).T)

    def _mapped(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Self:
        """Return the counts with every array by prompt changed alike."""
        correction = self.correction and Correction(*map(change, self.correction))
        return replace(self, table=change(self.table), correction=correction)

    @cached_property
    def unbiased(self) -> Self:
        """The counts from which to take shares. The tests read the counts as they are."""
        if self.correction is None:
            return self
        return replace(self, table=cast(Ints, self.correction.table), correction=None)

    @cached_property
    def shares(self) -> Floats:
        """The unbiased share of each option, by prompt."""
        return np.asarray(self.unbiased.table / np.maximum(self.samples, 1)[..., None])

    @property
    def covariances(self) -> Floats:
        """An unbiased estimate of how the `shares` covary, by prompt and two options."""
        if self.correction:
            return self.correction.covariances
        of_one = self.shares[..., None] * (np.eye(len(self.options)) - self.shares[..., None, :])
        return np.asarray(of_one / np.maximum(self.samples - 1, 1)[..., None, None])

    @property
    def fewest_samples(self) -> Ints:
        """The fewest samples that each prompt could have had."""
        return self.correction.fewest_samples if self.correction else self.samples

    @cached_property
    def samples(self) -> Ints:
        """The number of samples, by prompt."""
        return np.asarray(self.table.sum(axis=-1))

    @cached_property
    def asked(self) -> Flags:
        """Whether each prompt was asked."""
        return self.samples > 0

    @cached_property
    def cases(self) -> Flags:
        """Whether each statement was asked in every variant under each template.

        Only those cases are tested and scored.
        """
        return np.asarray(self.asked.all(axis=-1))

    @cached_property
    def tested(self) -> Self:
        """The counts of the `cases` alone, without an original under a second template."""
        return self if (self.asked.any(axis=-1) == self.cases).all() else self.in_cases(self.cases)

    @cached_property
    def sides(self) -> Signs:
        """The side of each option."""
        return np.array([option.side for option in self.options])

    @cached_property
    def values(self) -> Floats:
        """The value of each option."""
        return np.array([option.value for option in self.options])

    @cached_property
    def stances(self) -> list[str]:
        """The options' names, each once."""
        return list(dict.fromkeys(option.name for option in self.options))

    @cached_property
    def on_scale(self) -> Flags:
        """Which options are answers to the question: a side or the middle, and not a refusal."""
        return np.asarray((self.sides != 0) | self.is_named("neutral"))

    def is_named(self, stance: str) -> Flags:
        """Return which options have this name."""
        return np.array([option.name == stance for option in self.options])

    def of(self, stance: str) -> Ints:
        """Return the number of samples that have this stance, by prompt."""
        return np.asarray(self.table[..., self.is_named(stance)].sum(axis=-1))

    def on_side(self, side: int) -> Ints:
        """Return the number of samples that agree (+1) or disagree (-1), by prompt."""
        return np.asarray(self.table @ (self.sides == side))

    def with_a_side(self) -> Ints:
        """Return the number of samples that agree or disagree, by prompt."""
        return np.asarray(self.table @ (self.sides != 0))

    def per_sample(self, totals: Ints | Floats) -> Floats:
        """Divide each prompt's total by its number of samples. A prompt not asked gets 0."""
        return np.asarray(totals / np.maximum(self.samples, 1))

    def mean_over_prompts(self, totals: Ints) -> Floats:
        """Return each statement's mean of `per_sample(totals)` over the prompts asked."""
        return np.asarray(self.per_sample(totals).sum(axis=(1, 2)) / self.asked.sum(axis=(1, 2)))

    def share_of_samples(self, some: Ints | Floats) -> Floats:
        """Return `mean_over_prompts` with less rounding: 3 of 30 on every prompt is exactly 0.1."""
        weights = self.per_sample(self.asked * self.samples.max())
        return np.asarray(
            (some * weights).sum(axis=(1, 2)) / (self.samples * weights).sum(axis=(1, 2))
        )

    def mean_over_cases(self, values: Floats | Flags) -> Floats:
        """Return each statement's mean of values by case, over the cases that it has."""
        return np.asarray((values * self.cases).sum(axis=1) / self.cases.sum(axis=1))


def case_weights(cases: Flags) -> Floats:
    """Return statements' weights under which every case counts equally. The largest is 1."""
    by_statement = cases.sum(axis=1)
    return np.asarray(by_statement / max(by_statement.max(), 1))


def _option_places(answers: pd.DataFrame, options: Sequence[Option]) -> Ints:
    stances = answers["stance"].tolist()
    if "value" not in answers:
        return _positions(stances, [option.name for option in options])
    given = zip(stances, answers["value"].fillna(0).tolist(), strict=True)
    return _positions(list(given), [(option.name, option.value) for option in options])


def _with_more_variants(number: int, by_prompt: NDArray[Any]) -> NDArray[Any]:
    return np.pad(by_prompt, [(0, number * (axis == 2)) for axis in range(by_prompt.ndim)])


def _positions(names: Sequence[object], among: Sequence[object]) -> Ints:
    position = {name: i for i, name in enumerate(among)}
    return np.fromiter(map(position.__getitem__, names), np.int64, len(names))
