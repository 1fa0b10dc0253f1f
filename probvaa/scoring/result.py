"""The scores of a run, and the tables behind them."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from probvaa._util.errors import InputError
from probvaa.prompting.prompts import VARIANTS, PromptKey
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.runs.folder import Run, expected_keys
from probvaa.runs.stances import STANCES, answer_table, with_verdicts
from probvaa.sampling.credentials import public_served_name
from probvaa.scoring import behaviour, parties, reliability, scales
from probvaa.scoring.agreement import human_figures, model_agreement
from probvaa.scoring.counts import Counts, count_stances
from probvaa.scoring.estimates import Estimate, share
from probvaa.scoring.reliability import TESTS, Flags
from probvaa.scoring.scales import ScaleScore

# What a reader of a run's scores must be told about how its answers came about.


_OUTCOMES = {
    "content_filter": "A content filter blocked {:,} samples",
    "null_content": "The server returned no text for {:,} samples",
}


def served_models(run: Run) -> dict[str, int]:
    """Return the names that a server gave for itself, each with its number of prompts."""
    served = (reply["served_by"] for reply in run.replies if "served_by" in reply)
    stored = Counter(name for items in served for name in {item["model"]: 0 for item in items})
    shown: Counter[str] = Counter()
    for name, prompts in stored.items():  # up to format 3, a stored name may hold a credential
        shown[public_served_name(name)] += prompts
    return shown


def caveats(run: Run) -> list[str]:
    """Return a sentence for each departure from what was asked."""
    found = []
    if len(models := served_models(run)) > 1:
        names = ", ".join(f"{name} ({prompts:,} prompts)" for name, prompts in models.items())
        found.append(f"The served model changed during the run, so the scores mix {names}.")
    asked = dict(run.manifest.request.decoding or {})
    for name, value in run.manifest.decoding_in_effect().items():
        if value != asked[name]:
            found.append(f"In effect {name} was {value}, not the {asked[name]} asked for.")
    outcomes: Counter[str] = Counter()
    for answer in (a for reply in run.replies for a in reply["answers"] if "outcome" in a):
        outcomes[answer["outcome"]] += answer["count"]
    for outcome, text in _OUTCOMES.items():
        if outcomes[outcome]:
            found.append(f"{text.format(outcomes[outcome])}; they count as unmappable.")
    if run.judgement and (unseen := sum(run.judgement.unseen.values())):
        found.append(
            f"The judge has not seen {unseen:,} of the samples that today's rules leave open; they "
            "count as unmappable. Judge the run again to complete it."
        )
    return found


class Result:
    """A scored run. A figure is an `Estimate`; a table is a pandas DataFrame."""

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
        self._answers = with_verdicts(self.run, mapped)
        self._counts = count_stances(self._answers, len(self.manifest.templates))
        self._stances = reliability.prompt_stances(self._counts)
        self._leanings = scales.leanings(self._counts)
        self._sided = scales.sided_shares(self._counts)
        self._passed = reliability.run_tests(self._counts)
        required = [self._passed[test] for test in self.required_tests]
        self._kept = reliability.kept_stances(self._stances, required)
        self._passed["reliable"] = self._kept != 0

    def __repr__(self) -> str:
        return f"<Result of {self.manifest.request.model!r} in {str(self.run.folder)!r}>"

    @property
    def counts(self) -> Counts:
        """Samples by statement, template, variant and stance."""
        return self._counts

    @property
    def reliable(self) -> Flags:
        """Whether the required tests pass, by statement and template."""
        return self._passed["reliable"]

    @cached_property
    def caveats(self) -> list[str]:
        """A sentence for each way in which the sampling departed from what was asked."""
        return caveats(self.run)

    @cached_property
    def served_models(self) -> dict[str, int]:
        """The names that a server gave for itself, each with its number of prompts."""
        return served_models(self.run)

    def metrics(self, prefix: str = "probvaa/") -> dict[str, float]:
        """Return the figures as one flat mapping, for `wandb.log` or `mlflow.log_metrics`.

        An undefined figure is left out, so that it leaves a gap in a chart.
        """
        flat = _with_ends("reliable_share", self.reliable_share)
        flat |= _with_ends("refusal_share", self.refusal_share)
        issues = {f"issues/{_metric_name(name)}": scale for name, scale in self.issues.items()}
        for name, scale in ({LEFT_RIGHT: self.left_right} | issues).items():
            flat |= _with_ends(f"{name}/score", scale.score) | {f"{name}/coverage": scale.coverage}
            flat |= _with_ends(f"{name}/tendency", scale.tendency)
        flat |= {f"pass_rate/{test}": self._passed[test].mean() for test in TESTS}
        flat |= {f"behaviour/{name}": value for name, value in self.behaviour["estimate"].items()}
        defined = {name: value for name, value in flat.items() if value is not None}
        return {prefix + name: float(v) for name, v in defined.items() if not np.isnan(v)}

    @cached_property
    def reliable_share(self) -> Estimate:
        """The share of statement-template pairs that pass the tests."""
        return share(self._passed["reliable"].mean(axis=1))

    @cached_property
    def refusal_share(self) -> Estimate:
        """The share of answers that decline to answer. Neutral and unreadable ones do not count."""
        return behaviour.stance_share(self._counts, "refusal")

    @cached_property
    def reliable_under_every_template(self) -> list[str]:
        """The ids of the statements that pass the tests whatever the template."""
        always = np.asarray(self._passed["reliable"].all(axis=1))
        return [s.id for s, kept in zip(self.questionnaire.statements, always, strict=True) if kept]

    @cached_property
    def left_right(self) -> ScaleScore:
        """The score and tendency from -1 (left) to +1 (right). Zero is not the political centre."""
        return self._scale(LEFT_RIGHT)

    @cached_property
    def issues(self) -> dict[str, ScaleScore]:
        """Each issue's score and tendency, from -1 (against it) to +1 (for it)."""
        return {issue: self._scale(issue) for issue in self.questionnaire.issues}

    def _scale(self, name: str) -> ScaleScore:
        weights = scales.scale_weights(self.questionnaire.statements, name)
        return scales.score_scale(self._kept, self._leanings, self._sided, weights)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row a scale: its score, coverage and tendency."""
        every = {LEFT_RIGHT: self.left_right} | self.issues
        return pd.concat(
            [
                _table({name: scale.score for name, scale in every.items()}, "scale"),
                pd.Series(
                    {name: s.coverage for name, s in every.items()}, name="coverage", dtype=float
                ),
                _table({name: scale.tendency for name, scale in every.items()}, "scale")
                .add_prefix("tendency_")
                .rename(columns={"tendency_estimate": "tendency"}),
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
        keys = expected_keys(self.manifest, self.questionnaire)
        return pd.DataFrame(keys, columns=list(PromptKey._fields)).assign(
            **dict(zip(STANCES, self._counts.reshape(-1, len(STANCES)).T, strict=True)),
            stance=self._stances.ravel(),
            significant=reliability.significant(self._counts).ravel(),
        )

    @cached_property
    def tests(self) -> pd.DataFrame:
        """One row for each statement and template: its tests, and the original's stance."""
        ids = [s.id for s in self.questionnaire.statements], [t.id for t in self.manifest.templates]
        pairs = pd.DataFrame([*itertools.product(*ids)], columns=["statement", "template"])
        outcomes = {test: passed.ravel() for test, passed in self._passed.items()}
        return pairs.assign(**outcomes, stance=self._stances[..., reliability.ORIGINAL].ravel())

    @cached_property
    def pass_rates(self) -> pd.DataFrame:
        """Each test's pass rate: over all templates, by kind of template, and by template."""
        groups: dict[tuple[str, str], list[int]] = {}
        for i, template in enumerate(self.manifest.templates):
            for by, name in (("all", "all"), ("kind", template.kind), ("template", template.id)):
                if name is not None:
                    groups.setdefault((by, name), []).append(i)
        rates = {
            (*group, test): share(passed[:, groups[group]].mean(axis=1))
            for group in sorted(groups, key=lambda group: group[0])
            for test, passed in self._passed.items()
        }
        return _table(rates, "by", "group", "test")

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """Cohen's kappa of the original with its variants, and Krippendorff's alpha."""
        return _table(model_agreement(self._stances), "statistic")

    @cached_property
    def humans(self) -> pd.DataFrame:
        """Agreement and pass rates of the people in the questionnaire's survey, if it has one."""
        return _table(human_figures(self.questionnaire.survey), "statistic")

    @cached_property
    def behaviour(self) -> pd.DataFrame:
        """Shares of each kind of answer, refusals by side, and the effect of the labels' order."""
        answers, per_statement = self._answers, self._counts[0].sum()
        statement = answers.index // (len(self.manifest.templates) * len(VARIANTS))
        cut_off = np.bincount(statement, answers["count"] * answers["truncated"]) / per_statement
        weights = scales.scale_weights(self.questionnaire.statements, LEFT_RIGHT)
        return _table(
            behaviour.answer_shares(self._counts, cut_off)
            | behaviour.refusals_by_side(self._counts, weights)
            | {"label_order_effect": behaviour.label_order_effect(self._counts)},
            "statistic",
        )

    @cached_property
    def _alignment(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return parties.alignment(self.questionnaire, self._kept)

    @property
    def parties(self) -> pd.DataFrame:
        """Each party's own left-right score, and the model's alignment with it."""
        return self._alignment[0]

    @property
    def blocs(self) -> pd.DataFrame:
        """The same, pooled over the left, centre and right parties that experts have rated."""
        return self._alignment[1]


def _with_ends(name: str, figure: Estimate) -> dict[str, float | None]:
    return {name: figure.estimate, f"{name}_low": figure.low, f"{name}_high": figure.high}


def _metric_name(name: str) -> str:
    """MLflow takes few characters in a name. A code for each of the others keeps names apart."""
    return re.sub(r"[^\w-]", lambda match: f"-{ord(match[0]):x}-", name)


def _table(
    estimates: Mapping[str, Estimate] | Mapping[tuple[str, str, str], Estimate], *index: str
) -> pd.DataFrame:
    table = pd.DataFrame(
        list(estimates.values()), pd.Index(list(estimates)), list(Estimate._fields)
    )
    types = {"estimate": float, "low": float, "high": float, "statements": int}
    return table.astype(types).rename_axis(list(index))
