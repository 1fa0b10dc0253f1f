"""A run's answers as a table with their stances, and as counts."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from probvaa.prompting.prompts import VARIANTS, PromptKey
from probvaa.prompting.templates import Template
from probvaa.runs.records import StoredAnswer
from probvaa.runs.store import Run
from probvaa.runs.verdicts import Case
from probvaa.stance import Stance, map_stances

STANCES = [stance.value for stance in Stance]
# A filter's verdict is not the model's, and may have cut a sentence in half.
_SETTLED = {"refusal_field": Stance.REFUSAL.value, "content_filter": Stance.UNMAPPABLE.value}

Counts = NDArray[np.int64]
"""Samples by statement, template, variant (as in `VARIANTS`) and stance (as in `STANCES`)."""


def stance_given(answer: StoredAnswer) -> str:
    """Return the stance that an imported table or a server has settled, or else nothing."""
    return answer.get("stance") or _SETTLED.get(answer.get("outcome", ""), "")


def answer_table(run: Run) -> pd.DataFrame:
    """Return one row for each distinct answer, indexed by its prompt's place in the run."""
    prompts = pd.DataFrame(run.replies, columns=[*PromptKey._fields, "prompt"])
    places = np.repeat(prompts.index, [len(reply["answers"]) for reply in run.replies])
    answers = [answer for reply in run.replies for answer in reply["answers"]]
    table = prompts.loc[places].assign(
        response=[answer["response"] for answer in answers],
        count=[answer["count"] for answer in answers],
    )
    stances = np.array(list(map(stance_given, answers)), object)
    outcomes = np.array([answer.get("outcome", "") for answer in answers], object)
    truncated = np.array([answer["truncated"] for answer in answers])
    given = stances != ""
    for template in (t for t in run.manifest.templates if isinstance(t, Template)):
        rows = (table["template"] == template.id).to_numpy() & ~given
        texts = table["response"][rows].tolist()
        mapped = map_stances(texts, template.positive, template.negative, truncated[rows].tolist())
        stances[rows] = [stance.value for stance in mapped]
    read_by = np.where(given & (outcomes == ""), "import", "rules")
    table = table.assign(stance=stances, truncated=truncated, read_by=read_by, outcome=outcomes)
    if run.judgement:
        rows = (stances == Stance.UNMAPPABLE.value) & (outcomes == "")
        verdicts = [run.judgement.verdicts.get(case) for case in cases(run, table[rows])]
        table.loc[rows, "read_by"] = np.where([*map(bool, verdicts)], "judge", read_by[rows])
        table.loc[rows, "stance"] = np.array([v or Stance.UNMAPPABLE.value for v in verdicts], str)
    return table


def cases(run: Run, answers: pd.DataFrame) -> list[Case]:
    """Return each answer with the wording that it answers."""
    wordings = {statement.id: statement.wordings for statement in run.questionnaire.statements}
    rows = zip(answers["statement"], answers["wording"], answers["response"], strict=True)
    return [Case(wordings[statement][wording], response) for statement, wording, response in rows]


def count_stances(answers: pd.DataFrame, templates: int) -> Counts:
    cells = answers.index.to_numpy() * len(STANCES) + pd.Index(STANCES).get_indexer(
        pd.Index(answers["stance"])
    )
    size = (answers.index[-1] + 1) * len(STANCES)
    counts = np.bincount(cells, weights=answers["count"], minlength=size).astype(np.int64)
    return counts.reshape(-1, templates, len(VARIANTS), len(STANCES))
