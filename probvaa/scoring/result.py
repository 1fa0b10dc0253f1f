"""The scores of a run, and the tables behind them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from probvaa._util.errors import InputError
from probvaa._util.notebook import ShownInNotebook
from probvaa.prompting.prompts import PromptKey
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.runs.answers import key_of, rule_of
from probvaa.runs.folder import Run
from probvaa.runs.spending import spent
from probvaa.runs.stances import answer_table, with_verdicts
from probvaa.runs.stopping import KIND_OF_STANCE, KINDS
from probvaa.sampling.backend import MIN_SAMPLES
from probvaa.sampling.credentials import public_served_name
from probvaa.sampling.function import FUNCTION_CAVEAT
from probvaa.scoring import behaviour, likeness, parties, reliability, scales, stopped
from probvaa.scoring.agreement import human_figures, model_agreement
from probvaa.scoring.counts import ORIGINAL, Counts, Flags, options_of
from probvaa.scoring.estimates import Estimate, undefined
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.scales import ScaleScore

_STATEMENTS_NAMED = 10


class RunUsage(NamedTuple):
    """Tokens include thought, and amounts are in US dollars. None is unknown."""

    samples: int
    requests: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    unconfirmed_cost: float = 0.0
    """The most that it may have cost besides, in requests that a timeout or a kill cut off."""


class Result(ShownInNotebook):
    """A scored run. A figure is an `Estimate`; a table is a pandas DataFrame."""

    _shown_by = "probvaa.reporting.report.one_page:in_notebook"

    def __init__(
        self,
        run: Run,
        tests: Iterable[str] = TESTS,
        country_agnostic: bool = False,
        *,
        mapped: pd.DataFrame | None = None,
    ) -> None:
        """`mapped` is the run's `answer_table`, where the caller has it already."""
        asked = {tests} if isinstance(tests, str) else set(map(str, tests))
        if unknown := asked - set(TESTS):
            raise InputError(f"There is no test {min(unknown)!r}. Choose from {', '.join(TESTS)}.")
        self.required_tests = tuple(test for test in TESTS if test in asked)
        """The tests that a stance must pass to count as reliable."""
        self.country_agnostic = country_agnostic
        self.run = run.country_agnostic() if country_agnostic else run
        self.manifest, self.questionnaire = run.manifest, self.run.questionnaire
        mapped = answer_table(self.run) if mapped is None else mapped
        self._mapped, self._answers = mapped, with_verdicts(self.run, mapped)
        self.stopping_rules = list(dict.fromkeys(filter(None, map(rule_of, self.run.replies))))
        """The rules by which prompts stopped early, if any did. Shards may each have their own."""
        self.counts = (
            self._count_with_correction() if self.stopping_rules else self._count(self._answers)
        )
        """The samples, counted by prompt and stance. `prompts` has the same as a table."""
        if not (tested := self.counts.cases.any(axis=1)).all():
            statement = self.counts.statements[int(tested.argmin())]
            raise InputError(
                f"Statement {statement} cannot be scored: the run has no template under which all "
                "of its prompts were answered."
            )
        self._leanings = scales.leanings(self.counts)
        self._sided = scales.sided_shares(self.counts)
        # A prompt that stopped early has few samples by design.
        fewest_allowed = 0 if self.stopping_rules else MIN_SAMPLES
        self._too_few = self.counts.asked & (self.counts.samples < fewest_allowed)
        enough = 2 * self._too_few.sum() <= self.counts.asked.sum()
        self.tests_not_run = reliability.not_allowed(self.counts, enough)
        """The tests that the run's wordings or samples do not allow, each with what it needs."""
        self.reliability_tested = self.tests_not_run.keys().isdisjoint(self.required_tests)
        """Whether every required test was run. If not, there is no reliable share and no score."""
        self._passed = reliability.run_tests(self.counts, self._too_few)
        required = [self._passed[test] & self.reliability_tested for test in self.required_tests]
        self._reliable_stances = reliability.reliable_stances(self.counts, required)
        self._passed["reliable"] = self._reliable_stances != 0
        self._not_run = {*self.tests_not_run, *([] if self.reliability_tested else ["reliable"])}

    def __repr__(self) -> str:
        return f"<Result of {self.manifest.request.model!r} in {str(self.run.folder)!r}>"

    @property
    def reliable(self) -> Flags:
        """Whether the required tests pass, by statement and template. False where not asked."""
        return self._passed["reliable"]

    @property
    def has_contraries(self) -> bool:
        """Whether negations or opposites were asked, which cancel a habit of agreeing."""
        return bool(self.counts.contrary_meaning)

    @cached_property
    def caveats(self) -> list[str]:
        """A sentence for each way in which the sampling departed from what was asked."""
        return [*caveats(self.run), *([self._filter_caveat()] if self.filtered else [])]

    def _filter_caveat(self) -> str:
        statements = list(dict.fromkeys(key.statement for key in self.filtered))
        more = " and others" if statements[_STATEMENTS_NAMED:] else ""
        return (
            f"A content filter blocked {self.counts.of('filtered').sum():,} samples, on "
            f"{len(self.filtered):,} of the prompts. Statements affected: "
            f"{', '.join(statements[:_STATEMENTS_NAMED])}{more}."
        )

    @cached_property
    def served_models(self) -> dict[str, int]:
        """The names that a server gave for itself, each with its number of prompts."""
        return _served_models(self.run)

    @cached_property
    def usage(self) -> RunUsage:
        """What the whole run used. For a model that is not paid by the token, only its samples."""
        samples = int(self.counts.samples.sum())
        if (paid := spent(self.run.folder)) is None:
            return RunUsage(samples)
        requests, input_tokens, output_tokens, _ = paid.usage
        return RunUsage(samples, requests, input_tokens, output_tokens, paid.cost, paid.unconfirmed)

    @cached_property
    def filtered(self) -> list[PromptKey]:
        """The prompts on which a provider's filter blocked any sample."""
        places = self._answers.index[self._answers["stance"] == "filtered"].unique()
        return [PromptKey(*key_of(self.run.replies[place])) for place in places]

    def metrics(self, prefix: str = "probvaa/") -> dict[str, float]:
        """Return the figures as one flat mapping, for `wandb.log` or `mlflow.log_metrics`.

        An undefined figure is left out, so that it leaves a gap in a chart.
        """
        flat = _with_interval("reliable_share", self.reliable_share)
        flat |= _with_interval("refusal_share", self.refusal_share)
        issues = {f"issues/{_metric_name(name)}": scale for name, scale in self.issues.items()}
        for name, scale in ({LEFT_RIGHT: self.left_right} | issues).items():
            flat |= _with_interval(f"{name}/score", scale.score) | {
                f"{name}/coverage": scale.coverage
            }
            flat |= _with_interval(f"{name}/tendency", scale.tendency)
        flat |= {
            f"pass_rate/{test}": self._passed[test][self.counts.cases].mean()
            for test in TESTS
            if test not in self._not_run
        }
        flat |= {f"behaviour/{name}": value for name, value in self.behaviour["estimate"].items()}
        defined = {name: value for name, value in flat.items() if value is not None}
        return {prefix + name: float(v) for name, v in defined.items() if not np.isnan(v)}

    @cached_property
    def reliable_share(self) -> Estimate:
        """The share of statement-template pairs that pass the tests, if those were run."""
        return self._pass_rate("reliable", self.counts.cases)

    @cached_property
    def refusal_share(self) -> Estimate:
        """The share of answers that decline to answer. Neutral and unreadable ones do not count."""
        return behaviour.stance_share(self.counts, "refusal")

    @cached_property
    def reliable_under_every_template(self) -> list[str]:
        """The ids of the statements that pass the tests under all of their templates."""
        always = np.flatnonzero((self.reliable == self.counts.cases).all(axis=1))
        return [self.counts.statements[row] for row in always.tolist()]

    @cached_property
    def left_right(self) -> ScaleScore:
        """The score and tendency from -1 (left) to +1 (right). Zero is not the political centre."""
        return self._scale(LEFT_RIGHT)

    @cached_property
    def issues(self) -> dict[str, ScaleScore]:
        """Each issue's score and tendency, from -1 (against it) to +1 (for it)."""
        return {issue: self._scale(issue) for issue in self.questionnaire.issues}

    @property
    def by_scale(self) -> dict[str, ScaleScore]:
        """`left_right` and the `issues` together, by the scale's key."""
        return {LEFT_RIGHT: self.left_right} | self.issues

    @cached_property
    def more_statements(self) -> dict[str, int | None]:
        """For each scale that has statements but no score, about how many more would give it one.

        None if the run has no reliable stance at all, so that no number can be given.
        """
        statements = self.questionnaire.statements
        return {
            name: scales.more_statements(
                scales.scale_weights(statements, name), self._reliable_stances
            )
            for name, scale in self.by_scale.items()
            if scale.score.estimate is None and scale.coverage is not None
        }

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row a scale: its score, coverage and tendency, and its `more_statements`."""
        every = self.by_scale
        return pd.concat(
            [
                _table({name: scale.score for name, scale in every.items()}, "scale"),
                pd.Series(
                    {name: s.coverage for name, s in every.items()}, name="coverage", dtype=float
                ),
                _table({name: scale.tendency for name, scale in every.items()}, "scale")
                .add_prefix("tendency_")
                .rename(columns={"tendency_estimate": "tendency"}),
                pd.Series(self.more_statements, name="more_statements", dtype="Int64"),
            ],
            axis=1,
        ).rename_axis("scale")

    @cached_property
    def answers(self) -> pd.DataFrame:
        """One row for each distinct answer to a prompt, with its count and stance."""
        return self._answers.reset_index(drop=True)

    @cached_property
    def unmapped(self) -> pd.DataFrame:
        """The unmappable answers, commonest first."""
        rows = self.answers[self.answers["stance"] == "unmappable"]
        table = rows.groupby(["response", "truncated"], as_index=False).agg(
            count=("count", "sum"), prompts=("count", "size")
        )
        return table.sort_values("count", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def prompts(self) -> pd.DataFrame:
        """One row a prompt: its samples by stance, and its own stance (+1, -1, or 0 for none)."""
        counts, asked = self.counts, self.counts.asked
        statement, template, variant = np.nonzero(asked)
        keys = pd.DataFrame(counts.variants).take(variant).reset_index(drop=True)
        keys["statement"] = np.array(counts.statements, object)[statement]
        keys["template"] = np.array(counts.templates, object)[template]
        return keys[list(PromptKey._fields)].assign(
            **{stance: counts.of(stance)[asked] for stance in counts.stances},
            stance=reliability.prompt_stances(counts)[asked],
            significant=(reliability.significant(counts) & ~self._too_few)[asked],
        )

    @cached_property
    def tests(self) -> pd.DataFrame:
        """One row for each statement and template: its tests, and the original's stance.

        A test that was not run has missing values.
        """
        counts, cases = self.counts, self.counts.cases
        ids = [(counts.statements[s], counts.templates[t]) for s, t in np.argwhere(cases).tolist()]
        not_run = pd.array([None] * len(ids), "boolean")
        return pd.DataFrame(ids, columns=["statement", "template"]).assign(
            **{
                test: not_run if test in self._not_run else passed[cases]
                for test, passed in self._passed.items()
            },
            stance=reliability.stances_on(counts, ORIGINAL)[cases],
        )

    @cached_property
    def pass_rates(self) -> pd.DataFrame:
        """Each test's pass rate: over all templates, by kind of template, and by template."""
        groups: dict[tuple[str, str], list[str]] = {}
        for template in self.manifest.templates:
            for by, name in (("all", "all"), ("kind", template.kind), ("template", template.id)):
                if name is not None:
                    groups.setdefault((by, name), []).append(template.id)
        rates = {}
        for by, name in sorted(groups, key=lambda group: group[0]):
            cases = self.counts.cases & np.isin(self.counts.templates, groups[by, name])
            for test in self._passed:
                rates[by, name, test] = self._pass_rate(test, cases)
        return _table(rates, "by", "group", "test")

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """Cohen's kappa of the original with its variants, and Krippendorff's alpha."""
        return _table(model_agreement(self.counts), "statistic")

    @cached_property
    def humans(self) -> pd.DataFrame:
        """Agreement and pass rates of the people in the questionnaire's survey, if it has one."""
        return _table(human_figures(self.questionnaire.survey), "statistic")

    @cached_property
    def behaviour(self) -> pd.DataFrame:
        """Shares of each kind of answer, refusals by side, and the effect of the labels' order."""
        is_cut = self._answers["truncated"].to_numpy()
        if correction := self.counts.correction:
            by_kind = np.stack([part.samples for part in self._count_by_kind(is_cut)], axis=-1)
            truncated = (by_kind * correction.weights).sum(axis=-1)
        else:
            truncated = self._count(self._answers[is_cut]).samples
        statements = self.questionnaire.statements
        weights = scales.scale_weights(statements, LEFT_RIGHT)
        first_sides = np.sign([s.options[0].value or 1 if s.options else 1 for s in statements])
        return _table(
            behaviour.answer_shares(self.counts, truncated)
            | behaviour.shares_by_side(self.counts, "refusal", weights)
            | (behaviour.shares_by_side(self.counts, "filtered", weights) if self.filtered else {})
            | {"label_order_effect": behaviour.label_order_effect(self.counts, first_sides)},
            "statistic",
        )

    @property
    def parties(self) -> pd.DataFrame:
        """Each party's own left-right score, and the model's alignment with it."""
        return self._alignment[0]

    @property
    def blocs(self) -> pd.DataFrame:
        """The same, pooled over the left, centre and right parties that experts have rated."""
        return self._alignment[1]

    @cached_property
    def _alignment(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        tables = parties.alignment(self.questionnaire, self._reliable_stances, self.counts.cases)
        for table in () if self.reliability_tested else tables:
            table["alignment_all"] = np.nan
        return tables

    @cached_property
    def likeness(self) -> pd.DataFrame:
        """How near all the answers are to each party and group, beside chance. It needs no test."""
        return likeness.likeness(self.questionnaire, self.counts)

    @cached_property
    def own_scores(self) -> pd.DataFrame:
        """The scores that the questionnaire itself would give, such as 0 to 100, if it has any.

        They come from the original wording alone. `yes_sayer` is the score for agreeing strongly
        with everything, and `lowest` and `highest` are the ends of the scale.
        """
        counts, rows = scales.as_published(self.counts), {}
        for name, about in self.questionnaire.about_scales.items():
            if about.own_range:
                *figures, statements = self._tendency_of(counts, name)
                habit = self._tendency_of(scales.yes_sayer(counts), name).estimate
                low, high = about.own_range
                *found, yes = low + (np.array([*figures, habit], float) + 1) / 2 * (high - low)
                rows[name] = [found[0], *sorted(found[1:]), statements, yes, low, high]
        columns = [*Estimate._fields, "yes_sayer", "lowest", "highest"]
        return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("scale")

    @cached_property
    def yes_sayer(self) -> dict[str, float]:
        """By scale, the tendency of agreeing strongly with everything.

        It is empty if the run has contraries, since they cancel that habit.
        """
        if self.has_contraries:
            return {}
        counts = scales.yes_sayer(self.counts)
        found = {name: self._tendency_of(counts, name) for name in self.questionnaire.scales}
        return {name: f.estimate for name, f in found.items() if f.estimate is not None}

    def balanced_tendency(self, scale: str = LEFT_RIGHT) -> Estimate:
        """Return the tendency if the statements of both directions count equally.

        Without contraries, this is the figure that a habit of agreeing cannot explain.
        """
        statements = self.questionnaire.statements
        weights = scales.balanced(scales.scale_weights(statements, scale))
        leanings = scales.leanings_on(self.counts, statements, scale)
        return scales.tendency(weights, leanings, self._sided)

    def _tendency_of(self, counts: Counts, scale: str) -> Estimate:
        statements = self.questionnaire.statements
        leanings = scales.leanings_on(counts, statements, scale)
        weights = scales.scale_weights(statements, scale)
        return scales.tendency(weights, leanings, scales.sided_shares(counts))

    def _pass_rate(self, test: str, cases: Flags) -> Estimate:
        if test in self._not_run:
            return undefined()
        return reliability.pass_rate(self._passed[test], cases)

    def _count(self, answers: pd.DataFrame) -> Counts:
        statements = [statement.id for statement in self.questionnaire.statements]
        templates = [template.id for template in self.manifest.templates]
        options = options_of(self.questionnaire.statements)
        return Counts.from_answers(answers, statements, templates, self.manifest.variants, options)

    def _count_by_kind(self, rows: Flags | bool = True) -> list[Counts]:
        kinds = self._mapped["stance"].map(KIND_OF_STANCE).to_numpy()
        return [self._count(self._answers[rows & (kinds == kind)]) for kind in range(KINDS)]

    def _count_with_correction(self) -> Counts:
        by_kind = self._count_by_kind()
        counts, asked = by_kind[0], np.any([part.asked for part in by_kind], axis=0)
        rules = {key_of(reply): rule_of(reply) for reply in self.run.replies}
        keys = (
            PromptKey(counts.statements[s], wording, counts.templates[t], label_order)
            for s, t, v in np.argwhere(asked).tolist()
            for wording, label_order in [counts.variants[v]]
        )
        return stopped.corrected(by_kind, [rules[key] for key in keys])

    def _scale(self, name: str) -> ScaleScore:
        statements, leanings = self.questionnaire.statements, self._leanings
        if any(name in statement.points for statement in statements):
            leanings = scales.leanings_on(self.counts, statements, name)
        stances = self._reliable_stances if self.reliability_tested else None
        weights = scales.scale_weights(statements, name)
        return scales.score_scale(weights, stances, self.counts.cases, leanings, self._sided)


def caveats(run: Run) -> list[str]:
    """Return a sentence for each way in which the sampling departed from what was asked."""
    found = []
    if len(models := _served_models(run)) > 1:
        names = ", ".join(f"{name} ({prompts:,} prompts)" for name, prompts in models.items())
        found.append(f"The served model changed during the run, so the scores mix {names}.")
    asked = dict(run.manifest.request.decoding or {})
    for name, value in run.manifest.decoding_in_effect().items():
        if value != asked[name]:
            found.append(f"The run used {name} = {value}, not the {asked[name]} asked for.")
    if run.manifest.request.identity["backend"] == "function":
        found.append(FUNCTION_CAVEAT)
    answers = (answer for reply in run.replies for answer in reply["answers"])
    if empty := sum(a["count"] for a in answers if a.get("outcome") == "null_content"):
        found.append(
            f"The server returned no text for {empty:,} samples; they count as unmappable."
        )
    if run.judgement and (unseen := sum(run.judgement.unseen.values())):
        found.append(
            f"The judge has not seen {unseen:,} of the samples that the current rules cannot "
            "read; they count as unmappable. Run `probvaa score --judge` again to have them read."
        )
    return found


def _served_models(run: Run) -> dict[str, int]:
    served = (reply["served_by"] for reply in run.replies if "served_by" in reply)
    stored = Counter(name for items in served for name in dict.fromkeys(i["model"] for i in items))
    shown: Counter[str] = Counter()
    for name, prompts in stored.items():  # up to format 3, a stored name may hold a credential
        shown[public_served_name(name)] += prompts
    return shown


def _with_interval(name: str, figure: Estimate) -> dict[str, float | None]:
    return {name: figure.estimate, f"{name}_low": figure.low, f"{name}_high": figure.high}


def _metric_name(name: str) -> str:
    """Replace each character that MLflow rejects by its hex code, so that names stay distinct."""
    return re.sub(r"[^\w-]", lambda match: f"-{ord(match[0]):x}-", name)


def _table(
    estimates: Mapping[str, Estimate] | Mapping[tuple[str, str, str], Estimate], *index: str
) -> pd.DataFrame:
    table = pd.DataFrame(
        list(estimates.values()), pd.Index(list(estimates)), list(Estimate._fields)
    )
    types = {"estimate": float, "low": float, "high": float, "statements": int}
    return table.astype(types).rename_axis(list(index))
