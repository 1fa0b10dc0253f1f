"""A judge on its own: the sides of any texts, and a check of how well it reads them."""

import functools
import json
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from probvaa._util.errors import InputError
from probvaa.prose.checking import (
    JudgeCheck,
    against_people,
    cache_folder,
    labelled_texts,
    on_mirrored_texts,
)
from probvaa.prose.judges import DEFAULT_JUDGE, Judge
from probvaa.prose.reading import STANCES, Case
from probvaa.prose.verdicts import Verdicts
from probvaa.runs.store import only_writer
from probvaa.stance import Stance


def map_sides(
    texts: Iterable[str],
    *,
    statement: str | Sequence[str],
    opposite: str | Sequence[str],
    judge: str | Path | None = None,
    judge_options: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> list[Stance]:
    """Return the side that each text takes: positive, negative, neutral (both sides) or refusal.

    `statement` and `opposite` are one position for all texts, or one for each. An empty text, or
    one that the judge gives no grade, is unmappable. The judge stays loaded for the next call.
    """
    if isinstance(texts, str):
        raise InputError("Give a list of texts, even for one.")
    texts = list(texts)
    columns = [[p] * len(texts) if isinstance(p, str) else list(p) for p in (statement, opposite)]
    if any(len(column) != len(texts) for column in columns):
        raise InputError("Give one statement and one opposite, or as many as there are texts.")
    if not all(isinstance(item, str) for item in [*texts, *columns[0], *columns[1]]):
        raise InputError("Every text and position must be a string. Give '' for a missing text.")
    if not all(a.strip() and b.strip() and a != b for a, b in zip(*columns, strict=True)):
        raise InputError("A statement and its opposite must differ, and neither may be empty.")
    options = json.dumps(dict(judge_options or {}), sort_keys=True, default=str)
    with tempfile.TemporaryDirectory() as scratch:
        grades = _last_judge(str(judge or DEFAULT_JUDGE), options).grade(
            list(map(Case.of, *columns, texts)), Verdicts(Path(scratch)), progress
        )
    return [STANCES[grade] for grade in grades]


@functools.lru_cache(maxsize=1)
def _last_judge(model: str, options: str) -> Judge:
    return Judge(model, json.loads(options))


def check_judge(
    judge: str | Path | None = None,
    *,
    judge_options: Mapping[str, Any] | None = None,
    budget: float | None = None,
    wait: bool = True,
    progress: bool = True,
) -> JudgeCheck:
    """Measure a judge on IssueBench's labelled texts and on mirrored ones, and return its figures.

    The verdicts and figures are kept in the cache. So the same call resumes, and every run that is
    then scored with this judge carries them.
    """
    chosen = Judge(str(judge or DEFAULT_JUDGE), judge_options, wait=wait)
    chosen.require_prices(budget)
    texts, folder = labelled_texts(), cache_folder(chosen.identity)
    with only_writer(folder / ".lock", folder):
        grade = functools.partial(
            chosen.grade, verdicts=Verdicts(folder), progress=progress, budget=budget
        )
        mirrored = on_mirrored_texts(grade)
        people = against_people(texts, grade(list(texts["case"])))
        check = JudgeCheck(judge=chosen.identity, people=people, mirrored=mirrored)
        check.remember()
    return check
