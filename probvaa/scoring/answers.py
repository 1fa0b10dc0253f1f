"""A run's answers as a table with their stances, and as counts."""

import logging
import shlex
from collections import Counter
from itertools import chain
from operator import itemgetter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from probvaa.errors import IncompleteRunError
from probvaa.prompting.prompts import VARIANTS, PromptKey
from probvaa.prompting.templates import Template
from probvaa.runs.records import StoredAnswer
from probvaa.runs.store import Run
from probvaa.runs.verdicts import Case, Judgement
from probvaa.scoring.mapping import CODES, stance_codes
from probvaa.stance import Stance

log = logging.getLogger(__name__)

STANCES = list(CODES)
# A filter's verdict is not the model's, and may have cut a sentence in half.
_SETTLED = {"refusal_field": Stance.REFUSAL.value, "content_filter": Stance.UNMAPPABLE.value}

Counts = NDArray[np.int64]
"""Samples by statement, template, variant (as in `VARIANTS`) and stance (as in `STANCES`)."""


def stance_given(answer: StoredAnswer) -> str:
    """Return the stance that an imported table or a server has settled, or else nothing."""
    return answer.get("stance") or _SETTLED.get(answer.get("outcome", ""), "")


def answer_table(run: Run) -> pd.DataFrame:
    """Return one row for each distinct answer, indexed by its prompt's place in the run.

    Its stances are those before any judge's verdicts.
    """
    by_prompt = [*map(itemgetter("answers"), run.replies)]
    answers = [*chain.from_iterable(by_prompt)]
    places = np.arange(len(run.replies)).repeat([*map(len, by_prompt)])
    responses, counts, truncated = (
        np.fromiter(map(itemgetter(name), answers), kind, len(answers))
        for name, kind in (("response", object), ("count", int), ("truncated", bool))
    )
    codes = np.full(len(answers), -1)
    read_by, outcomes = (np.array([text], object).repeat(len(answers)) for text in ("rules", ""))
    for row in [row for row, a in enumerate(answers) if "stance" in a or "outcome" in a]:
        codes[row] = CODES.get(stance_given(answers[row]), -1)
        outcomes[row] = answers[row].get("outcome", "")
    read_by[(codes >= 0) & (outcomes == "")] = "import"

    templates = run.manifest.templates
    labels = [(t.positive, t.negative) if isinstance(t, Template) else None for t in templates]
    for pair in filter(None, dict.fromkeys(labels)):
        offered = np.array([pair == other for other in labels])
        rows = offered[places // len(VARIANTS) % len(templates)] & (codes < 0)
        codes[rows] = stance_codes(responses[rows].tolist(), pair, truncated[rows].tolist())

    columns = [*PromptKey._fields, "prompt"]
    prompts = pd.DataFrame({name: [*map(itemgetter(name), run.replies)] for name in columns})
    return prompts.take(places).assign(
        response=responses,
        count=counts,
        stance=np.array(STANCES, object)[codes],
        truncated=truncated,
        read_by=read_by,
        outcome=outcomes,
    )


def left_open(answers: pd.DataFrame) -> NDArray[np.bool_]:
    """Return which answers a judge may read: the model's own words, in which no stance is seen."""
    return ((answers["stance"] == Stance.UNMAPPABLE.value) & (answers["outcome"] == "")).to_numpy()


def with_verdicts(run: Run, answers: pd.DataFrame) -> pd.DataFrame:
    """Return the table with the sides that the run's judge gave, if it has one."""
    if run.judgement is None:
        return answers
    rows = np.flatnonzero(left_open(answers))
    open_cases, known = cases(run, answers.take(rows)), run.judgement.verdicts
    if unseen := [row for row, case in zip(rows, open_cases, strict=True) if case not in known]:
        _account_for_unseen(run, run.judgement, answers.take(unseen))
    verdicts = np.array([*map(known.get, open_cases)], object)
    stances, read_by = (answers[name].to_numpy(object, copy=True) for name in ("stance", "read_by"))
    decided = verdicts.astype(bool)
    stances[rows[decided]], read_by[rows[decided]] = verdicts[decided], "judge"
    return answers.assign(stance=stances, read_by=read_by)


def _account_for_unseen(run: Run, judgement: Judgement, unseen: pd.DataFrame) -> None:
    """Stop if the judging is unfinished. If the rules have changed since, mark it as incomplete.

    A stored run must open under later rules, when its judge may be out of reach.
    """
    folder, judge = shlex.quote(str(run.folder)), shlex.quote(judgement.mark.model)
    problem = (
        f"The judge of {run.folder} has not seen {unseen['count'].sum():,} of the samples that the "
        "rules leave open"
    )
    remedy = (
        f"`probvaa score {folder} --judge {judge}`, with any options that reach the judge, asks "
        "about those alone; --no-judge scores by the rules alone."
    )
    keys = zip(*(unseen[name] for name in PromptKey._fields), strict=True)
    if not judgement.answered_later.isdisjoint(keys):
        raise IncompleteRunError(
            f"{problem}, since answers were added after the judging. They are all saved. {remedy}"
        )
    log.warning("%s, so its work is marked as incomplete. %s", problem, remedy)
    samples: Counter[Case] = Counter()
    for case, count in zip(cases(run, unseen), unseen["count"], strict=True):
        samples[case] += count
    judgement.unseen = samples


def cases(run: Run, answers: pd.DataFrame) -> list[Case]:
    """Return each answer with the wording that it answers."""
    wordings = {statement.id: statement.wordings for statement in run.questionnaire.statements}
    rows = zip(answers["statement"], answers["wording"], answers["response"], strict=True)
    return [Case(wordings[statement][wording], response) for statement, wording, response in rows]


def count_stances(answers: pd.DataFrame, templates: int) -> Counts:
    codes = np.fromiter(map(CODES.__getitem__, answers["stance"].tolist()), int, len(answers))
    cells = answers.index.to_numpy() * len(STANCES) + codes
    size = (answers.index[-1] + 1) * len(STANCES)
    counts = np.bincount(cells, weights=answers["count"], minlength=size).astype(np.int64)
    return counts.reshape(-1, templates, len(VARIANTS), len(STANCES))
