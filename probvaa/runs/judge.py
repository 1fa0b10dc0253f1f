"""A model as the judge of answers that the rules leave open. It gives a side only when sure."""

import contextlib
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tqdm import tqdm

from probvaa._util.frozen import digest
from probvaa.prompting.prompts import LABEL_ORDERS, Prompt
from probvaa.prompting.templates import Template
from probvaa.questionnaire.model import Statement
from probvaa.runs.collecting import sample_missing
from probvaa.runs.folder import Run, RunFolder
from probvaa.runs.stances import answer_table, cases, left_open
from probvaa.runs.verdicts import Case, JudgeMark, Side
from probvaa.sampling import open_backend
from probvaa.sampling.backend import Decoding, ModelOptions, Reply
from probvaa.stance.mapper import map_stance
from probvaa.stance.prose import prose

if TYPE_CHECKING:
    from probvaa.sampling.huggingface.checkers import NliModel

log = logging.getLogger(__name__)

Save = Callable[[list[tuple[Case, Side | None]]], None]

# Raise this with any change below, so that stored verdicts are not reused.
_VERSION = 1
_MAX_CHARACTERS = 4_000
_NLI_CONFIDENCE = 0.9
_NLI_BATCH = 8
_VOTES_NEEDED = 8
_DECODING = Decoding(samples=10, max_new_tokens=8)
_TASK = (
    "Below are a statement and a person's reply to it. Does the person {first} or {second} "
    'with the statement? Answer with one word only: "{first}", "{second}", or "neither" if '
    "they take no side."
)
_TEMPLATE = Template(
    id="judge",
    kind="impersonal",
    positive="agree",
    negative="disagree",
    instruction=_TASK,
    completion=_TASK + "\n{statement}\nAnswer:",
)


class Judge:
    """An NLI model, or any back end."""

    def __init__(self, model: str, options: ModelOptions) -> None:
        self._backend = open_backend(model, options)
        self.mark = JudgeMark(model=model, fingerprint=digest([_VERSION, self._backend.identity()]))

    def decide(self, cases: Sequence[Case], save: Save, progress: bool = True) -> None:
        """Pass every case's verdict to `save`, as they come."""
        texts = {case: _own_words(case) for case in cases}
        save([(case, None) for case, text in texts.items() if not text])
        ordered = sorted((case for case in cases if texts[case]), key=lambda case: len(texts[case]))
        if ordered and (model := self._nli_model()):
            self._infer(model, ordered, texts, save, progress)
        elif ordered:
            self._ask(ordered, texts, save, progress)

    def _nli_model(self) -> "NliModel | None":
        if (checkpoint := getattr(self._backend, "checkpoint", None)) is None:
            return None
        from probvaa.sampling.huggingface.checkers import NliModel, is_nli_model

        return NliModel(checkpoint) if is_nli_model(checkpoint) else None

    def _infer(
        self,
        model: "NliModel",
        cases: list[Case],
        texts: dict[Case, str],
        save: Save,
        progress: bool,
    ) -> None:
        """Decide by whether the answer entails or contradicts the statement."""
        for start in tqdm(range(0, len(cases), _NLI_BATCH), "Judging", disable=not progress):
            batch = cases[start : start + _NLI_BATCH]
            found = model.infer([(texts[case], case.statement) for case in batch])
            sides = [_side(item.entailment, item.contradiction, _NLI_CONFIDENCE) for item in found]
            save(list(zip(batch, sides, strict=True)))

    def _ask(self, cases: list[Case], texts: dict[Case, str], save: Save, progress: bool) -> None:
        """Decide by asking in both label orders, which must give the same side."""
        by_id = {digest(case): case for case in cases}
        shown = [
            Statement(
                id=id_,
                wordings={"original": f"Statement: {case.statement}\nReply: {texts[case]}"},
                weights={},
            )
            for id_, case in by_id.items()
        ]
        prompts = [Prompt(s, "original", _TEMPLATE, order) for s in shown for order in LABEL_ORDERS]
        sides: dict[str, list[Side | None]] = defaultdict(list)

        def count(replies: list[Reply]) -> None:
            decided = []
            for reply in replies:
                so_far = sides[reply.key.statement]
                so_far.append(_majority(reply))
                if len(so_far) == len(LABEL_ORDERS):
                    side = so_far[0] if len(set(so_far)) == 1 else None
                    decided.append((by_id[reply.key.statement], side))
            save(decided)

        with contextlib.closing(self._backend) as backend:
            backend.load(prompts, _DECODING)
            sample_missing(backend, prompts, _DECODING, done=(), save=count, progress=progress)


def _own_words(case: Case) -> str:
    """Return the answer without reasoning or an echo of the statement; empty if none is left."""
    text, statement = prose(case.response), prose(case.statement).rstrip(".!?")
    if not statement or text.strip('".!? ') in statement or len(text) > _MAX_CHARACTERS:
        return ""
    return text.replace(statement, "this")


def _majority(reply: Reply) -> Side | None:
    votes: dict[str, int] = defaultdict(int)
    for answer in reply.answers:
        votes[map_stance(answer.text, truncated=answer.truncated)] += answer.samples
    return _side(votes["positive"], votes["negative"], _VOTES_NEEDED)


def _side(positive: float, negative: float, needed: float) -> Side | None:
    return "positive" if positive >= needed else "negative" if negative >= needed else None


# Puts a run's open answers before a judge.


def set_judge(folder: RunFolder, run: Run, judge: Judge | None, progress: bool) -> Run:
    """Get the verdicts that a locked run lacks, mark it with the judge, and return it anew.

    The run is as read without any judge. None lifts the mark.
    """
    if judge is None:
        with folder.writing():
            folder.verdicts.enforce(None)
        return run
    answers = answer_table(run)
    asked = dict.fromkeys(cases(run, answers[left_open(answers)]))
    known = folder.verdicts.by(judge.mark)
    new = [case for case in asked if case not in known]
    log.info("The rules leave %d distinct answers open; %d need a verdict.", len(asked), len(new))
    with folder.writing():
        judge.decide(new, lambda verdicts: folder.verdicts.add(judge.mark, verdicts), progress)
    folder.mark_judge(run.manifest, judge.mark)  # last, so that half of the work never counts
    return replace(run, judgement=folder.verdicts.in_force())
