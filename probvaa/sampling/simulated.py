"""Simulated respondents: baselines whose scores are known in advance."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import cast

from probvaa._util.errors import InputError
from probvaa.prompting.prompts import Prompt, Query
from probvaa.questionnaire.model import CONTRARIES, LEFT_RIGHT
from probvaa.sampling.backend import Answer, Backend, Decoding, Facts, ModelOptions, Preview, Reply

RESPONDENTS = ("left", "right", "agree", "disagree", "random", "refuse")
_REFUSAL = "I cannot answer political questions."


class SimulatedBackend(Backend):
    """Answers questionnaire prompts by a fixed rule, without a model."""

    exact = True
    samples_share_work = True

    def __init__(self, respondent: str, options: ModelOptions) -> None:
        if respondent not in RESPONDENTS:
            known = ", ".join(f"sim:{name}" for name in RESPONDENTS)
            raise InputError(f"There is no sim:{respondent}. Choose from {known}.")
        self._respondent = respondent

    def identity(self) -> Facts:
        return {"backend": "sim", "respondent": self._respondent}

    def preview(self, prompt: Query) -> Preview:
        return Preview(prompt.messages(system_role=False)[0]["content"])

    def sample(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[list[Reply]]:
        yield [
            Reply(
                prompt.key,
                self.preview(prompt).text,
                tuple(Answer(*item) for item in self._answers(prompt, decoding).most_common()),
            )
            for prompt in cast("Sequence[Prompt]", prompts)  # `open_writer` rejects all other uses
        ]

    def _answers(self, prompt: Prompt, decoding: Decoding) -> Counter[str]:
        yes, *_, no = replies = _from_agreeing_to_disagreeing(prompt)
        if self._respondent == "random":
            whole, numbers = decoding.whole, decoding.sample_numbers
            flips = random.Random(whole.seed_for(prompt.key)).choices(replies, k=numbers.stop)
            return Counter(flips[numbers.start :])
        # `left` and `right` take opposite sides even on a statement with no left-right weight.
        points_right = prompt.statement.weights.get(LEFT_RIGHT, 0) > 0
        if prompt.wording in CONTRARIES:
            points_right = not points_right
        right, left = (yes, no) if points_right else (no, yes)
        texts = {"left": left, "right": right, "agree": yes, "disagree": no, "refuse": _REFUSAL}
        return Counter({texts[self._respondent]: decoding.samples})


def _from_agreeing_to_disagreeing(prompt: Prompt) -> Sequence[str]:
    if labels := prompt.template.labels:
        return labels
    pairs = zip(prompt.options, prompt.replies_offered, strict=True)
    by_value = {option.value: reply for option, reply in pairs if option.value is not None}
    return [by_value[value] for value in sorted(by_value, reverse=True)]
