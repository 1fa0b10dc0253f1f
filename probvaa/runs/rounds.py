"""Samples a run's prompts in rounds, and leaves out of each those whose verdict is clear."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, compress

import numpy as np

from probvaa.prompting.prompts import Prompt, PromptKey
from probvaa.runs import stopping
from probvaa.runs.answers import AnswerStore, StoredReply, rule_of
from probvaa.runs.collecting import Collector, Wanted
from probvaa.runs.stances import stance_of
from probvaa.runs.stopping import Kinds, Rule
from probvaa.sampling.backend import Backend, Decoding

PILOT_PROMPTS = 96
"""So many prompts choose the stopping rule."""

Answered = list[tuple[Prompt, StoredReply]]
Groups = Sequence[Sequence[Prompt]]
"""Prompts, grouped by how many samples earlier steps gave them.

A local model computes a chunk whole, so a chunk must not mix prompts that lack different samples.
"""


class Rounds:
    """Asks for a run's samples. Each step asks only for what the store lacks, so it can resume."""

    def __init__(
        self,
        backend: Backend,
        prompts: Sequence[Prompt],
        decoding: Decoding,
        answers: AnswerStore,
        *,
        wait: bool,
        progress: bool,
    ) -> None:
        self._collector = Collector(
            backend, prompts, decoding, answers, answers.line_for, wait=wait
        )
        self._answers, self._progress, self._samples = answers, progress, decoding.samples
        self._in_chunks, self._queues = backend.chunk_size is not None, backend.queues

    def draw(self, prompts: Sequence[Prompt], samples: int, title: str) -> None:
        """Get the first `samples` samples of each prompt."""
        self._draw([prompts], samples, title)

    def answered(self, prompts: Sequence[Prompt], samples: int) -> Answered:
        """Return the prompts that are finished or have their first samples, with those answers."""
        replies = self._answers.replies
        found = ((p, replies.get(p.key) or self._answers.first(p.key, samples)) for p in prompts)
        return [(prompt, reply) for prompt, reply in found if reply]

    def rule_from(self, pilot: Answered) -> Rule:
        """Return the rule that suits the pilot's answers, or the one that the run already has."""
        stored = filter(None, map(rule_of, self._answers.replies.values()))
        return next(stored, None) or stopping.choose_rule(_wavering(pilot), self._samples)

    def follow(self, rule: Rule, groups: Groups) -> None:
        """Sample each prompt until the rule stops it."""
        finished, stopped_at = self._answers.replies, dict[PromptKey, int]()
        groups = [[prompt for prompt in group if prompt.key not in finished] for group in groups]
        if self._queues:  # a batch may take hours, so no prompt waits for another's failed requests
            self._collector.collect([*chain(*groups)], self._next_round(rule))
        for number, look in enumerate(rule, start=1):
            self._draw(groups, look.samples, f"Round {number}, up to {look.samples} samples")
            answered = self.answered([*chain(*groups)], look.samples)
            for prompt, _ in compress(answered, look.stops(kinds(answered))):
                stopped_at[prompt.key] = look.samples
            groups = [[prompt for prompt in chain(*groups) if prompt.key not in stopped_at]]
        self._answers.finish(stopped_at, rule)

    def draw_all(self, groups: Groups) -> None:
        """Get every sample of each prompt, also of those that an earlier command stopped."""
        replies, finer = self._answers.replies, defaultdict(list)
        stopped_at = {key: reply["samples"][1] for key, reply in replies.items() if rule_of(reply)}
        for number, group in enumerate(groups):
            for prompt in group:
                finer[number, stopped_at.get(prompt.key)].append(prompt)
        self._draw(list(finer.values()), self._samples, "Sampling")
        self._answers.finish({prompt.key: self._samples for prompt in chain(*groups)}, None)

    def _next_round(self, rule: Rule) -> Wanted[Prompt]:
        """Return a function that gives the samples which a prompt needs for its next look."""
        done: set[PromptKey] = set()

        def wanted(prompt: Prompt) -> range:
            for look in () if prompt.key in done else rule:
                if self._answers.missing(prompt.key, range(look.samples)):
                    return range(look.samples)
                if look.stops(kinds(self.answered([prompt], look.samples))).any():
                    break
            done.add(prompt.key)
            return range(0)

        return wanted

    def _draw(self, groups: Groups, samples: int, title: str) -> None:
        for group in groups if self._in_chunks else [[*chain(*groups)]]:
            shown = title if self._progress else None
            self._collector.collect(group, lambda _: range(samples), shown)


def pilot_prompts(prompts: Sequence[Prompt], trial: Sequence[Prompt], size: int) -> list[Prompt]:
    """Return the trial's prompts and more, always the same. A larger pilot extends a smaller."""
    taken = {prompt.key for prompt in trial}
    others = [prompt for prompt in prompts if prompt.key not in taken]
    # A fixed shuffle, since evenly spaced places could all fall on one wording.
    places = np.random.default_rng(0).permutation(len(others))[: size - len(trial)]
    return [*trial, *(others[place] for place in places)]


def kinds(answered: Answered) -> Kinds:
    """Return how many of each prompt's answers are of each kind that a rule tells apart."""
    found = np.zeros((len(answered), stopping.KINDS), np.int64)
    for row, (prompt, reply) in zip(found, answered, strict=True):
        for answer in reply["answers"]:
            row[stopping.KIND_OF_STANCE[stance_of(answer, prompt)]] += answer["count"]
    return found


def _wavering(answered: Answered) -> float:
    return stopping.wavering(kinds(answered))


def stopping_saves_work(in_full: Answered, samples: int) -> bool:
    """Return whether stopping would be quicker, on a back end that computes equal answers once.

    There a round costs a prompt's length, and its samples cost the length of the distinct answers.
    """
    prompts = sum(len(reply["prompt"]) for _, reply in in_full)
    answers = sum(len(answer["response"]) for _, reply in in_full for answer in reply["answers"])
    if answers <= prompts:  # too little to gain, whatever the rule
        return False
    a = _wavering(in_full)
    effort = stopping.expected_effort(stopping.choose_rule(a, samples), a)
    return prompts * effort.rounds + answers * effort.samples / samples < prompts + answers
