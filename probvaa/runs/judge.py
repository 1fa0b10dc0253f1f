"""A model as the judge of answers that the rules leave open. It gives a side only when sure."""

import contextlib
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from probvaa._util.frozen import digest
from probvaa._util.progress import progress_bar
from probvaa.prompting.prompts import LABEL_ORDERS, Prompt
from probvaa.prompting.templates import Template
from probvaa.questionnaire.model import Statement
from probvaa.runs.collecting import collect, loaded
from probvaa.runs.folder import Run, RunFolder
from probvaa.runs.settings import Settings
from probvaa.runs.spending import metered, spent
from probvaa.runs.stances import cases, left_open
from probvaa.runs.store import saving_to
from probvaa.runs.verdicts import Case, JudgeIdentity, Side, Verdict, VerdictFiles
from probvaa.sampling import open_backend
from probvaa.sampling.backend import Decoding, Reply, in_chunks
from probvaa.sampling.billing import dollars
from probvaa.stance.mapper import map_stance
from probvaa.stance.prose import prose

if TYPE_CHECKING:
    from probvaa.sampling.huggingface.checkers import NliModel

log = logging.getLogger(__name__)


# Raise this with any change below, so that stored verdicts are not reused.
_VERSION = 1
_MAX_CHARACTERS = 4_000
_NLI_CONFIDENCE = 0.9
_NLI_BATCH = 8
_VOTES_NEEDED = 8
_DECODING = Decoding(samples=10, top_p=0.85, max_new_tokens=8)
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

    def __init__(self, model: str, settings: Settings) -> None:
        self._backend, self._settings = open_backend(model, settings.model_options), settings
        self.identity = JudgeIdentity(
            model=model, fingerprint=digest([_VERSION, self._backend.identity()])
        )

    @contextlib.contextmanager
    def paid_for(self, run: Path) -> Iterator[None]:
        """Keep a paid judge within its budget, and record its spending in a folder of its own."""
        folder = run / "judges" / self.identity.fingerprint[:16]
        if self._backend.meter:
            with saving_to(folder):
                folder.mkdir(parents=True, exist_ok=True)
        with metered(folder, self._backend, self._settings):
            yield
        if used := spent(folder):
            cost = "at unknown prices" if used.cost is None else f"for {dollars(used.cost)}"
            log.info("The judge has had %s requests, %s.", f"{used.usage.requests:,}", cost)

    def decide(self, cases: Sequence[Case], files: VerdictFiles, progress: bool = True) -> None:
        """Store a verdict for each case, as the verdicts come."""
        texts = {case: _own_words(case) for case in cases}
        files.store.add(self._verdict(case, None) for case, text in texts.items() if not text)
        # Texts of similar length waste little work on padding.
        readable = dict(sorted(((c, t) for c, t in texts.items() if t), key=lambda x: len(x[1])))
        if readable and (model := self._nli_model()):
            self._infer(model, readable, files, progress)
        elif readable:
            self._ask(readable, files, progress)

    def _verdict(self, case: Case, side: Side | None, label_order: str | None = None) -> Verdict:
        judge = self.identity.fingerprint
        return Verdict(judge=judge, stance=side, label_order=label_order, **case._asdict())

    def _nli_model(self) -> "NliModel | None":
        if (checkpoint := getattr(self._backend, "checkpoint", None)) is None:
            return None
        from probvaa.sampling.huggingface.checkers import NliModel, is_nli_model

        return NliModel(checkpoint) if is_nli_model(checkpoint) else None

    def _infer(
        self, model: "NliModel", texts: dict[Case, str], files: VerdictFiles, progress: bool
    ) -> None:
        """Decide by whether the answer entails or contradicts the statement."""
        for batch in progress_bar("Judging", in_chunks(list(texts), _NLI_BATCH), shown=progress):
            found = model.infer([(texts[case], case.statement) for case in batch])
            sides = [_side(item.entailment, item.contradiction, _NLI_CONFIDENCE) for item in found]
            files.store.add(map(self._verdict, batch, sides))

    def _ask(self, texts: dict[Case, str], files: VerdictFiles, progress: bool) -> None:
        """Decide by asking in both label orders."""
        by_id = {digest(case): case for case in texts}
        shown = [
            Statement(
                id=id_,
                wordings={"original": f"Statement: {case.statement}\nReply: {texts[case]}"},
                weights={},
            )
            for id_, case in by_id.items()
        ]
        prompts = [Prompt(s, "original", _TEMPLATE, order) for s in shown for order in LABEL_ORDERS]

        def verdict(prompt: Prompt, side: Side | None = None) -> Verdict:
            return self._verdict(by_id[prompt.statement.id], side, prompt.label_order)

        with loaded(self._backend, self.identity.model, prompts, _DECODING):
            collect(
                self._backend,
                prompts,
                _DECODING,
                files.store,
                line_for=lambda prompt, reply, _: verdict(prompt, _majority(reply)),
                key_for=lambda prompt: verdict(prompt).key,
                progress="Judging" if progress else None,
            )


def set_judge(
    folder: RunFolder, run: Run, answers: pd.DataFrame, judge: Judge | None, progress: bool
) -> Run:
    """Get the verdicts that a locked run lacks, and return the run with them.

    `run` must have been read without any judge, and `answers` is its `answer_table`. From now on
    it is scored with this judge, or none.
    """
    if judge is None:
        folder.verdicts.use(None)
        return run
    asked = dict.fromkeys(cases(run, answers[left_open(run, answers)]))
    known = folder.verdicts.by(judge.identity)
    new = [case for case in asked if case not in known]
    log.info("The rules leave %d distinct answers open; %d need a verdict.", len(asked), len(new))
    with judge.paid_for(folder.path):
        judge.decide(new, folder.verdicts, progress)
    folder.use_judge(run.manifest, judge.identity)  # last, so that half of the work never counts
    return replace(run, judgement=folder.verdicts.in_use())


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
