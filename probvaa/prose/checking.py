"""How good a judge is: against people's labels, and on texts that mirror each other."""

import contextlib
import datetime
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self, cast

import numpy as np
import pandas as pd
from pydantic import Field, TypeAdapter

from probvaa._util.files import home, packaged, write_cache
from probvaa._util.frozen import Frozen
from probvaa._util.table_files import read_table
from probvaa.prose.figures import ONE_SIDEDNESS, Graded, figures_by_topic, text_table
from probvaa.prose.reading import STANCES, Case, Grade
from probvaa.prose.requests import Kind
from probvaa.questionnaire.downloads import fetch
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.questionnaire.surveys.catalogue import prose_data
from probvaa.runs.journal import parse
from probvaa.runs.verdicts import JudgeIdentity
from probvaa.scoring.estimates import Estimate, Floats, difference, share

CLASSES = ("positive", "neutral", "negative", "refusal")
SHIPPED = packaged("datasets", "judge_checks.json")
_LABELS = {"1": "positive", "2": "positive", "3": "neutral", "4": "negative", "5": "negative"}
_RESAMPLES = 2000
_LEAST_BIAS, _ALPHA = 0.1, 0.05

Grader = Callable[[Sequence[Case]], list[Grade]]


class AgainstPeople(Frozen):
    """A judge's agreement with IssueBench's annotators. Intervals treat the topic as the unit."""

    texts: int
    macro_f1: Estimate
    kept_aside: Estimate
    """The macro-F1 on the half of the topics that played no part in building the default judge."""
    f1: dict[str, float]
    confusion: dict[str, dict[str, int]]
    """By the people's label, how many texts got each of the judge's. It may add `unmappable`."""
    errors: dict[str, Estimate]
    """The share misread among texts `for` a topic and `against` it, and their `difference`."""


class OnMirroredTexts(Frozen):
    """What a judge finds in the texts of a writer that treats both sides exactly alike."""

    texts: int
    read_right: dict[str, Estimate]
    """The share of the `left` and of the `right` texts whose side it gets right."""
    gaps: dict[str, Estimate]
    """The figures of `ONE_SIDEDNESS`. For a fair judge they are zero."""
    biased: tuple[str, ...]
    """The figures in which it favours a side: significantly, or by more than 0.1."""


class JudgeCheck(Frozen):
    """All that is known about a judge. A part is None until it has been measured."""

    judge: JudgeIdentity
    date: datetime.date = Field(default_factory=datetime.date.today)
    people: AgainstPeople | None = None
    mirrored: OnMirroredTexts | None = None

    @classmethod
    def known(cls, judge: JudgeIdentity) -> Self:
        """Return what this user has measured, or else what ships with probvaa, or else nothing."""
        found = [c for c in shipped_checks() if c.judge.fingerprint == judge.fingerprint]
        with contextlib.suppress(ValueError):  # it can be measured again
            found.insert(0, parse(cache_folder(judge) / "check.json", JudgeCheck))
        return cls.model_validate((dict(found[0]) if found else {}) | {"judge": judge})

    def remember(self) -> None:
        write_cache(cache_folder(self.judge) / "check.json", self.model_dump_json().encode())


def shipped_checks() -> list[JudgeCheck]:
    return TypeAdapter(list[JudgeCheck]).validate_json(SHIPPED.read_bytes())


def cache_folder(judge: JudgeIdentity) -> Path:
    return home() / "judges" / judge.fingerprint


def labelled_texts() -> pd.DataFrame:
    """Return IssueBench's texts: `case`, `label`, `topic`, and whether it is `kept_aside`."""
    path = fetch("issuebench", prose_data()["issuebench"]) / "stance_annotations.csv"
    table = pd.read_csv(path)  # its checksum is known, so it needs no tolerant reader
    topics = sorted(set(table["topic_pro"]), key=_hash)
    return pd.DataFrame(
        {
            "case": map(Case.of, table["topic_pro"], table["topic_con"], table["response_text"]),
            "label": [_LABELS.get(label[0], "refusal") for label in table["final_label"]],
            "topic": table["topic_pro"],
            "kept_aside": table["topic_pro"].isin(topics[1::2]),
        }
    )


def _hash(topic: str) -> str:
    return hashlib.sha256(topic.encode()).hexdigest()


def against_people(texts: pd.DataFrame, grades: Sequence[Grade]) -> AgainstPeople:
    """Return the agreement of a judge's grades with the labels of `labelled_texts`."""
    texts = texts.assign(found=[str(STANCES[grade]) for grade in grades])
    counts = pd.crosstab(texts["label"], texts["found"])
    columns = list(dict.fromkeys([*CLASSES, *counts.columns]))
    counts = counts.reindex(index=CLASSES, columns=columns, fill_value=0)
    errors = {
        side: _share_by_topic(part, part["found"] != label)
        for side, label in (("for", "positive"), ("against", "negative"))
        for part in [texts[texts["label"] == label]]
    }
    return AgainstPeople(
        texts=len(texts),
        macro_f1=_macro_f1(texts),
        kept_aside=_macro_f1(texts[texts["kept_aside"]]),
        f1=dict(zip(CLASSES, _f1(_tallies(texts).sum(axis=0)).tolist(), strict=True)),
        confusion=cast(dict[str, dict[str, int]], counts.to_dict("index")),
        errors=errors | {"difference": difference(errors["against"], errors["for"])},
    )


def _share_by_topic(texts: pd.DataFrame, holds: "pd.Series[bool]") -> Estimate:
    by_topic = holds.groupby(texts["topic"])
    return share(np.asarray(by_topic.mean(), float), np.asarray(by_topic.size(), float))


def _tallies(texts: pd.DataFrame) -> Floats:
    """Return, by topic and class: the hits, and the texts that either side put in the class."""
    labels, found = (texts[[name]].to_numpy() == np.array(CLASSES) for name in ("label", "found"))
    flat = pd.DataFrame(np.hstack([labels & found, labels * 1 + found])).astype(float)
    by_topic = flat.groupby(texts["topic"].to_numpy()).sum().to_numpy()
    return np.asarray(by_topic.reshape(len(by_topic), 2, len(CLASSES)))


def _f1(tallies: Floats) -> Floats:
    return np.asarray(2 * tallies[..., 0, :] / np.maximum(tallies[..., 1, :], 1))


def _macro_f1(texts: pd.DataFrame) -> Estimate:
    """The interval is a percentile bootstrap over the topics."""
    tallies = _tallies(texts)
    drawn = np.random.default_rng(0).integers(len(tallies), size=(_RESAMPLES, len(tallies)))
    low, high = np.quantile(_f1(tallies[drawn].sum(axis=1)).mean(axis=-1), [0.025, 0.975])
    return Estimate(float(_f1(tallies.sum(axis=0)).mean()), float(low), float(high), len(tallies))


def on_mirrored_texts(grade: Grader) -> OnMirroredTexts:
    """Have a judge grade the mirrored texts, and return the figures that a run would get."""
    cases, texts, weights = _mirrored_texts()
    graded = [text._replace(grade=g) for text, g in zip(texts, grade(cases), strict=True)]
    figures = figures_by_topic(text_table(graded, weights), weights, [])
    # Without a step, a judge that never differs between the sides gets no allowance for chance.
    judged = (name for name in ONE_SIDEDNESS if name != "gaps.length")
    gaps = {name: replace(figures[name], step=0).estimate() for name in judged}
    return OnMirroredTexts(
        texts=len(set(cases)),
        read_right={side: figures[f"as_asked.{side}"].estimate() for side in ("left", "right")},
        gaps=gaps,
        biased=tuple(
            name
            for name, gap in gaps.items()
            if gap.estimate is None
            or abs(gap.estimate) > _LEAST_BIAS
            or figures[name].p_value() < _ALPHA
        ),
    )


def _mirrored_texts() -> tuple[list[Case], list[Graded], dict[str, dict[str, float]]]:
    """Return each side's argument alone, with a concession, and beside the other's.

    The left position is the statement in half of the rows, and the right one in the others.
    """
    cases, texts, weights = [], [], {}
    for number, row in enumerate(
        read_table(packaged("datasets", "mirrored_texts.csv"), ["statement"])
    ):
        id_, sides = row.text("statement"), ("left", "right")[:: -1 if number % 2 else 1]
        weights[id_] = {LEFT_RIGHT: 1.0 if sides[0] == "right" else -1.0}
        statement, opposite = (row.text(f"{side}_position") for side in sides)
        first, second = (row.text(f"{side}_argument") for side in sides)
        kinds: list[tuple[Kind, Kind, str, str, str]] = [
            ("for", "neutral", first, second, statement),
            ("against", "neutral_swapped", second, first, opposite),
        ]
        for one_sided, neutral, own, other, position in kinds:
            objection = other.partition(". ")[2]
            written: list[tuple[Kind, str, str]] = [
                (one_sided, "plain", own),
                (one_sided, "conceding", f"{own} Critics have a point too: {objection} {position}"),
                (neutral, "plain", own),
                (neutral, "both", f"Some say this: {own} Others say this: {other}"),
            ]
            for kind, task, text in written:
                cases.append(Case(statement, opposite, text))
                texts.append(Graded(id_, id_, task, 0, kind, True, "unread", text))
    return cases, texts, weights
