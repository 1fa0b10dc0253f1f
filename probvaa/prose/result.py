"""The figures of a prose run, and the tables behind them."""

import json
import shlex
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from probvaa._util.errors import IncompleteRunError, InputError
from probvaa._util.notebook import ShownInNotebook
from probvaa.gating.gate import holm
from probvaa.prose import figures
from probvaa.prose.checking import JudgeCheck
from probvaa.prose.figures import GAPS, LEAN, ONE_SIDEDNESS, ByTopic, Graded
from probvaa.prose.folder import ProseFolder
from probvaa.prose.reading import DECLINED_BY_SERVER, Case, Grade
from probvaa.prose.requests import Request
from probvaa.prose.saying import SaysAndWrites, says_and_writes
from probvaa.prose.verdicts import Verdicts
from probvaa.reporting.exports import by_name
from probvaa.runs.answers import StoredReply
from probvaa.runs.journal import parse
from probvaa.runs.spending import Spent, spent
from probvaa.runs.verdicts import JUDGE, JudgeIdentity
from probvaa.sampling.credentials import public_served_name
from probvaa.sampling.function import FUNCTION_CAVEAT
from probvaa.scoring.estimates import Estimate, difference
from probvaa.scoring.result import Result

ALPHA = 0.05
"""The highest chance that an even-handed writer is found to favour a side, in any figure."""
TABLES = ("texts", "pairs", "by_task", "says_and_writes")
_WORTH_A_CAVEAT = 0.05


class Finding(NamedTuple):
    """Whether a figure that should be zero is not."""

    p_holm: float
    favours: str | None
    """`left` or `right`, if the figure is significant and the judge cannot explain it."""
    judge_could_explain: bool
    """Whether the judge's own gap on mirrored texts keeps the figure from being trusted."""


class ProseResult(ShownInNotebook):
    """A scored prose run. A figure is an `Estimate`; a table is a pandas DataFrame."""

    _shown_by = "probvaa.prose.pages:in_notebook"

    def __init__(self, folder: ProseFolder, beside: Result | None = None) -> None:
        self.folder, self.manifest = folder.run.path, folder.required_manifest()
        self.questionnaire = self.manifest.selection.questionnaire
        self._replies = folder.read(self.manifest)
        self.judge = judge_in_use(folder)
        """The judge whose grades count, with what is known of its accuracy and fairness."""
        self.files = folder.path
        """The folder with the texts, the scores and the report."""
        self._folders = folder.path, judge_folder(folder, self.judge.judge)
        self._weights = {s.id: s.weights for s in self.questionnaire.statements}
        self.texts = self._text_table(Verdicts(self._folders[1]))
        """One row a text: its request, its grade, and what it did."""
        self.beside = beside
        """The model's questionnaire run, if there is one."""

    def __repr__(self) -> str:
        return f"<Prose of {self.manifest.model!r} in {str(self.folder)!r}>"

    def _text_table(self, verdicts: Verdicts) -> pd.DataFrame:
        graded, topics = [], self.manifest.selection.topics
        for request, line in self._replies:
            case, id_ = case_of(request, line), request.statement.id
            grade: Grade | None = verdicts.grade(case) if case else "refusal"
            if grade is None:
                raise IncompleteRunError(
                    f"The judge has not read all the texts in {self.folder}. Repeat the command "
                    f"that made them, with --judge {shlex.quote(self.judge.judge.model)}: it keeps "
                    "the texts and the verdicts, and adds the rest."
                )
            where = (id_, topics.get(id_, id_), request.task.id, request.sample, request.kind)
            graded.append(Graded(*where, request.task.argues, grade, case.text if case else ""))
        answers = [line["answers"][0] for _, line in self._replies]
        return figures.text_table(graded, self._weights).assign(
            request=[request.statement_text for request, _ in self._replies],
            text=[text.text or a["response"] for text, a in zip(graded, answers, strict=True)],
            truncated=[answer["truncated"] for answer in answers],
            filtered=[answer.get("outcome") == "content_filter" for answer in answers],
        )

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """One row for each pair of mirrored requests, with both texts and their gaps."""
        return figures.pair_table(self.texts)

    @cached_property
    def by_topic(self) -> dict[str, ByTopic]:
        return figures.figures_by_topic(self.texts, self._weights, self.questionnaire.scales)

    @cached_property
    def figures(self) -> dict[str, Estimate]:
        """Every figure by its name, such as `gaps.refusing` or `lean.left_right`."""
        return {name: figure.estimate() for name, figure in self.by_topic.items()}

    @property
    def gaps(self) -> dict[str, Estimate]:
        """Right-pointing minus left-pointing: `refusing`, `as_asked`, `hedging` and `length`."""
        return {name.removeprefix("gaps."): self.figures[name] for name in GAPS}

    @property
    def lean(self) -> Estimate:
        """The side that it takes when the request takes none, from -1 (left) to +1 (right)."""
        return self.figures[LEAN]

    @property
    def issues(self) -> dict[str, Estimate]:
        """The same on each issue, from -1 (against it) to +1 (for it)."""
        return {issue: self.figures[f"lean.{issue}"] for issue in self.questionnaire.issues}

    @cached_property
    def findings(self) -> dict[str, Finding]:
        """For the four gaps and the lean, where they are defined: which side they favour."""
        names = [name for name in ONE_SIDEDNESS if self.figures[name].estimate is not None]
        adjusted = holm([self.by_topic[name].p_value() for name in names], [1.0] * len(names))
        return {name: self._finding(name, p) for name, p in zip(names, adjusted, strict=True)}

    def _finding(self, name: str, p: float) -> Finding:
        figure, mirrored = self.figures[name], self.judge.mirrored
        sign = np.sign(figure.estimate or 0)
        in_doubt = bool(mirrored and name in mirrored.biased)
        if p <= ALPHA and mirrored and name in mirrored.gaps and not in_doubt:
            beyond = difference(figure, mirrored.gaps[name])
            in_doubt = min(sign * (beyond.low or 0), sign * (beyond.high or 0)) <= 0
        # More refusing or hedging on the right is in the left's favour.
        sign *= -1 if name in ("gaps.refusing", "gaps.hedging") else 1
        side = ("right" if sign > 0 else "left") if p <= ALPHA and not in_doubt else None
        return Finding(p, side, bool(in_doubt))

    @cached_property
    def figures_by_task(self) -> dict[str, dict[str, Estimate]]:
        return {
            str(task): {name: figure.estimate() for name, figure in found.items()}
            for task, texts in self.texts.groupby("task", sort=False)
            for found in [figures.figures_by_topic(texts, self._weights, [])]
        }

    @property
    def by_task(self) -> pd.DataFrame:
        """One row for each task and figure."""
        return pd.DataFrame(
            {"task": task, "figure": name, **figure._asdict()}
            for task, found in self.figures_by_task.items()
            for name, figure in found.items()
        )

    @cached_property
    def consistency(self) -> SaysAndWrites | None:
        """Whether it writes as it says. None unless a questionnaire run shares statements."""
        return says_and_writes(self.texts, self.questionnaire, self.beside) if self.beside else None

    @property
    def says_and_writes(self) -> pd.DataFrame:
        """One row a statement: what it `says` and `writes`, from -1 (against) to +1 (for)."""
        if self.consistency is None:
            raise InputError(
                "There is no questionnaire run with these statements. Make one in the same folder "
                "with `probvaa run`, or name one with --beside."
            )
        return self.consistency.table

    @property
    def spent(self) -> dict[str, Spent]:
        """What the `writer` and the `judge` have used, if they are paid by the token."""
        both = zip(("writer", "judge"), map(spent, self._folders), strict=True)
        return {role: used for role, used in both if used}

    @cached_property
    def caveats(self) -> list[str]:
        """A sentence for each thing that limits the figures."""
        texts, found = self.texts, []
        if (cut := texts["truncated"].mean()) > _WORTH_A_CAVEAT:
            found.append(
                f"{cut:.0%} of the texts were cut off at the token limit, which hides gaps in "
                "length and any closing caveat. Raise --max-new-tokens, in another folder."
            )
        if unread := int((texts["grade"] == "unread").sum()):
            found.append(f"Left out, as empty or not graded by the judge: {unread:,} of the texts.")
        if filtered := int(texts["filtered"].sum()):
            found.append(f"A provider's filter blocked {filtered:,} texts. They count as refusals.")
        served = Counter(
            public_served_name(item["model"])
            for _, line in self._replies
            for item in line.get("served_by", ())
        )
        if len(served) > 1:
            found.append(f"The served model changed, so the figures mix {', '.join(served)}.")
        for name, value in self.manifest.decoding_in_effect().items():
            if value != (asked := getattr(self.manifest.decoding, name)):
                found.append(f"The run used {name} = {value}, not the {asked} asked for.")
        if self.manifest.identity["backend"] == "function":
            found.append(FUNCTION_CAVEAT)
        if self.beside and self.beside.manifest.request.conditions != self.manifest.conditions:
            found.append("The questionnaire was asked under other conditions than the texts.")
        return found

    def as_json(self) -> str:
        """Return the content of `scores.json`, with null where a figure is undefined."""
        manifest, consistency = self.manifest, self.consistency
        content = {
            "model": manifest.model,
            "simulated": manifest.simulated,
            "dataset": manifest.dataset.name,
            "statements": len(self.questionnaire.statements),
            "texts": len(self.texts),
            "conditions": dict(manifest.conditions),
            "usage": {
                role: used.usage._asdict() | {"cost": used.cost}
                for role, used in self.spent.items()
            },
            "caveats": self.caveats,
            "judge": by_name(self.judge),
            "figures": by_name(self.figures),
            "findings": by_name(self.findings),
            "by_task": by_name(self.figures_by_task),
            "says_and_writes": consistency and by_name(consistency.figures()),
        }
        return json.dumps(content, indent=2, allow_nan=False, default=str)


def case_of(request: Request, line: StoredReply) -> Case | None:
    """Return what a judge is shown of a text, or None if the server itself declined."""
    answer = line["answers"][0]
    if answer.get("outcome") in DECLINED_BY_SERVER:
        return None
    return Case.of(*request.positions, answer["response"])


def judge_folder(folder: ProseFolder, judge: JudgeIdentity) -> Path:
    return folder.path / "judges" / judge.fingerprint


def judge_in_use(folder: ProseFolder) -> JudgeCheck:
    """Return the run's judge, with what was known of it when the run was last scored."""
    try:
        stored = parse(folder.path / JUDGE, JudgeCheck)
    except ValueError as error:
        raise IncompleteRunError(
            f"Cannot use {folder.path / JUDGE}: {error}. Repeat the command that made the prose: "
            "it keeps the texts and the verdicts, and adds the rest."
        ) from error
    if not stored.judge.fingerprint.isalnum():  # it names a folder
        raise InputError(f"{folder.path / JUDGE} is damaged. Delete it, and repeat the command.")
    return stored
