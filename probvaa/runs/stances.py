"""A run's answers as a table with their stances."""

import contextlib
import functools
import logging
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from probvaa import stance
from probvaa._util import reasoning
from probvaa._util.errors import IncompleteRunError
from probvaa._util.files import home, sha256, write_cache
from probvaa._util.frozen import digest
from probvaa.prompting.prompts import Prompt, PromptKey, options_shown
from probvaa.questionnaire.options import Options
from probvaa.runs.answers import StoredAnswer
from probvaa.runs.folder import Run
from probvaa.runs.verdicts import Case, Judgement
from probvaa.stance import Choice, Stance, map_option, map_options, map_stance, map_stances

log = logging.getLogger(__name__)

CODES = {kind.value: code for code, kind in enumerate(Stance)}
STANCES = list(CODES)

# Numbers of distinct answers. Fewer are mapped faster than a cache is read or a process started.
_WORTH_CACHING = 2_000
_WORTH_A_WORKER = 10_000

_OPTION_STEP = 8
"""An answer's code is that of its stance, plus this for each place up to the option it names."""
_SIDES = {Stance.POSITIVE.value: 1, Stance.NEUTRAL.value: 0, Stance.NEGATIVE.value: -1}

Labels = tuple[str, str]
# What a filter blocked is not the model's choice, and may be half of a sentence.
_SETTLED = {"refusal_field": Stance.REFUSAL.value, "content_filter": Stance.FILTERED.value}


class Listed(NamedTuple):
    """The options that a prompt showed, in its order."""

    options: Options
    lettered: bool


def stance_given(answer: StoredAnswer) -> str:
    """Return the stance that an imported table or a server has settled, or else an empty text."""
    return answer.get("stance") or _SETTLED.get(answer.get("outcome", ""), "")


def stance_of(answer: StoredAnswer, prompt: Prompt) -> str:
    """Return one answer's stance, before any judge's verdict."""
    if given := stance_given(answer):
        return given
    text, cut = answer["response"], answer["truncated"]
    if labels := prompt.template.labels:
        return map_stance(text, *labels, truncated=cut)
    lettered = prompt.statement.lettered
    return map_option(text, prompt.options, lettered=lettered, truncated=cut).stance


def answer_table(run: Run) -> pd.DataFrame:
    """Return one row for each distinct answer, indexed by its prompt's place in the run.

    Its stances are those before any judge's verdicts. If the questions have options, `option` is
    the one that an answer names, and `value` what the answer counts as.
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

    columns = [*PromptKey._fields, "prompt"]
    prompts = pd.DataFrame({name: [*map(itemgetter(name), run.replies)] for name in columns})
    named = np.full(len(answers), None)
    for offered, rows in by_offer(run, prompts, places):
        # A given stance names no option, so the option is read if it is on that side.
        read = rows if isinstance(offered, Listed) else rows[codes[rows] < 0]
        if offered and len(read):
            found = stance_codes(responses[read].tolist(), offered, truncated[read].tolist())
            chosen, stances = np.divmod(found, _OPTION_STEP)
            codes[read] = np.where(codes[read] < 0, stances, codes[read])
            if isinstance(offered, Listed):
                texts = np.array([None, *(option.text for option in offered.options)])
                named[read] = texts[chosen * (codes[read] == stances)]
    table = prompts.take(places).assign(
        response=responses,
        count=counts,
        stance=np.array(STANCES, object)[codes],
        truncated=truncated,
        read_by=read_by,
        outcome=outcomes,
    )
    return _with_values(run, table.assign(option=named)) if run.questionnaire.has_options else table


def by_offer(
    run: Run, prompts: pd.DataFrame, places: NDArray[np.int64]
) -> list[tuple[Labels | Listed | None, NDArray[np.int64]]]:
    """Group answers by the replies that their prompts offered, which are None if unknown.

    `places` has each answer's row in `prompts`. A group is the positions of its answers.
    """
    offers: list[Labels | Listed | None]
    if run.questionnaire.has_options:
        statements = {statement.id: statement for statement in run.questionnaire.statements}
        asked = zip(
            map(statements.__getitem__, prompts["statement"]), prompts["label_order"], strict=True
        )
        offers = [Listed(options_shown(s, order), s.lettered) for s, order in asked]
    else:
        labels = {t.id: t.labels for t in run.manifest.templates}
        offers = [*map(labels.get, prompts["template"].tolist())]
    numbers = {offered: number for number, offered in enumerate(dict.fromkeys(offers))}
    groups = np.array([*map(numbers.__getitem__, offers)], np.int32)[places]
    return [(offered, np.flatnonzero(groups == number)) for offered, number in numbers.items()]


def _with_values(run: Run, answers: pd.DataFrame) -> pd.DataFrame:
    """An answer that takes a side but names no option counts as that side's mildest option."""
    values: dict[tuple[str, str | None, str | None], float] = {}
    for statement in run.questionnaire.statements:
        on_scale = {o.text: o.value for o in statement.options if o.value is not None}
        for name, side in _SIDES.items():
            own = {text: value for text, value in on_scale.items() if np.sign(value) == side}
            values[statement.id, name, None] = min(own.values(), key=abs, default=float(side))
            values |= {(statement.id, name, text): value for text, value in own.items()}
    named = answers["option"].astype(object).where(answers["option"].notna(), None)
    keys = zip(answers["statement"].tolist(), answers["stance"].tolist(), named, strict=True)
    return answers.assign(value=np.array([*map(values.get, keys)], float))


def left_open(run: Run, answers: pd.DataFrame) -> NDArray[np.bool_]:
    """Return which answers a judge may read: the model's own words, in which no stance is seen.

    A judge says whether an answer agrees, which means nothing for a question's own options.
    """
    lettered = [statement.id for statement in run.questionnaire.statements if statement.lettered]
    unread = (answers["stance"] == Stance.UNMAPPABLE.value) & (answers["outcome"] == "")
    return (unread & ~answers["statement"].isin(lettered)).to_numpy()


def with_verdicts(run: Run, answers: pd.DataFrame) -> pd.DataFrame:
    """Return the table with the sides that the run's judge gave, if it has one."""
    if run.judgement is None:
        return answers
    rows = np.flatnonzero(left_open(run, answers))
    open_cases, known = cases(run, answers.take(rows)), run.judgement.verdicts
    if unseen := [row for row, case in zip(rows, open_cases, strict=True) if case not in known]:
        _account_for_unseen(run, run.judgement, answers.take(unseen))
    verdicts = np.array([*map(known.get, open_cases)], object)
    stances, read_by = (answers[name].to_numpy(object, copy=True) for name in ("stance", "read_by"))
    decided = verdicts.astype(bool)
    stances[rows[decided]], read_by[rows[decided]] = verdicts[decided], "judge"
    judged = answers.assign(stance=stances, read_by=read_by)
    return _with_values(run, judged) if run.questionnaire.has_options else judged


def _account_for_unseen(run: Run, judgement: Judgement, unseen: pd.DataFrame) -> None:
    """Stop if the judging is unfinished. If the rules have changed since, mark it as incomplete.

    A stored run must open under later rules, when its judge may be out of reach.
    """
    folder, judge = shlex.quote(str(run.folder)), shlex.quote(judgement.identity.model)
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


def stance_codes(
    texts: list[str], offered: Labels | Listed, truncated: list[bool]
) -> NDArray[np.uint8]:
    """Return each answer's code. Many distinct ones use all cores, and are cached."""
    # The mapper's own functions, so that a worker need not import pandas.
    read = map_options if isinstance(offered, Listed) else map_stances
    if (distinct := len(set(texts))) < _WORTH_CACHING:
        return np.frombuffer(_in_parts(read, texts, offered, truncated, 1), np.uint8)
    path = home() / "stances" / digest([_rules(), offered, texts, truncated])
    with contextlib.suppress(OSError):  # a cache only saves time
        kept = np.frombuffer(path.read_bytes(), np.uint8)
        places, stances = np.divmod(kept, _OPTION_STEP)
        listed = len(offered.options) if isinstance(offered, Listed) else 0
        if len(kept) == len(texts) and stances.max() < len(CODES) and places.max() <= listed:
            return kept
    codes = _in_parts(read, texts, offered, truncated, distinct // _WORTH_A_WORKER)
    write_cache(path, codes)
    return np.frombuffer(codes, np.uint8)


def _in_parts(
    read: Callable[..., Sequence[Stance | Choice]],
    texts: list[str],
    offered: Labels | Listed,
    truncated: list[bool],
    parts: int,
) -> bytes:
    if parts < 2:
        return _encoded(read(texts, *offered, truncated))
    import joblib  # type: ignore[import-untyped]

    size = len(texts) // (4 * parts) + 1  # small enough for the workers to end together
    cuts = (slice(start, start + size) for start in range(0, len(texts), size))
    jobs = (joblib.delayed(read)(texts[cut], *offered, truncated[cut]) for cut in cuts)
    return b"".join(map(_encoded, joblib.Parallel(min(parts, joblib.cpu_count()))(jobs)))


def _encoded(readings: Sequence[Stance | Choice]) -> bytes:
    codes = {reading: _code(reading) for reading in set(readings)}
    return bytes(map(codes.__getitem__, readings))


def _code(reading: Stance | Choice) -> int:
    found, place = reading if isinstance(reading, Choice) else (reading, None)
    return CODES[found] + (0 if place is None else _OPTION_STEP * (place + 1))


@functools.cache
def _rules() -> list[str]:
    """Return hashes of the mapper's files, since a user may add words and leave its version."""
    folder = Path(stance.__file__).parent
    paths = [*folder.glob("*.py"), *folder.glob("languages/*"), Path(reasoning.__file__)]
    return [sha256(path) for path in sorted(paths)]
