"""The one loop and the one store: some of a prompt's samples, and work that is pending."""

import json
import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import probvaa
from probvaa.runs import collecting
from probvaa.runs.answers import AnswerStore
from probvaa.runs.collecting import collect
from probvaa.runs.defaults import resolve_settings
from probvaa.runs.job import Job
from probvaa.sampling.backend import Pending
from probvaa.sampling.simulated import SimulatedBackend

SMALL = {"limit": 3, "template_limit": 2}
JOB = Job("sim:random", None, resolve_settings(SMALL))


def counted(replies):
    return [Counter({a["response"]: a["count"] for a in reply["answers"]}) for reply in replies]


def emptied(whole, folder):
    shutil.copytree(whole.folder, folder, dirs_exist_ok=True)
    (folder / "answers.jsonl").unlink()
    return folder


def ask(whole, folder, samples):
    store = AnswerStore(folder, whole.manifest, whole.questionnaire)
    collect(JOB.backend, JOB.prompts(), JOB.settings.decoding.only(samples), store, store.line_for)


@pytest.fixture
def ranges_asked(monkeypatch):
    asked, answer = [], SimulatedBackend.sample

    def recording(self, prompts, decoding):
        asked.extend([decoding.sample_numbers] * len(prompts))
        return answer(self, prompts, decoding)

    monkeypatch.setattr(SimulatedBackend, "sample", recording)
    return asked


@given(st.lists(st.sets(st.integers(0, 30), min_size=2, max_size=2), max_size=3))
def test_samples_asked_in_any_stretches_add_up_to_an_unbroken_run(
    whole, sample, tmp_path_factory, ends
):
    folder = emptied(whole, tmp_path_factory.mktemp("parts"))
    for pair in ends:
        ask(whole, folder, range(*sorted(pair)))
    assert counted(sample(folder).replies) == counted(whole.replies)


def test_a_run_asks_only_for_the_samples_that_it_lacks(whole, tmp_path, ranges_asked):
    ask(whole, emptied(whole, tmp_path), range(5, 10))
    with pytest.raises(probvaa.IncompleteRunError, match="0 of 42 prompts"):
        probvaa.load(tmp_path)
    result = probvaa.run("sim:random", tmp_path, **SMALL)
    assert Counter(ranges_asked) == {range(5, 10): 42, range(5): 42, range(10, 30): 42}
    imported = probvaa.import_answers(tmp_path / "answers.jsonl", tmp_path / "b", dataset="builtin")
    assert counted(imported.run.replies) == counted(result.run.replies)


def test_samples_that_stand_twice_are_refused(whole, tmp_path):
    for name, samples in (("a", range(10)), ("b", range(5, 30))):
        ask(whole, emptied(whole, tmp_path / name), samples)
    with (tmp_path / "a/answers.jsonl").open("ab") as file:
        file.write((tmp_path / "b/answers.jsonl").read_bytes())
    with pytest.raises(probvaa.InputError, match=r"some samples of .* twice"):
        probvaa.load(tmp_path / "a")


class Queue:
    """Makes the simulated back end hand everything to a queue, which answers once it is `open`."""

    def __init__(self, monkeypatch):
        self.open, self.submitted, self.losses = False, [], 0
        answer = SimulatedBackend.sample

        def submit(backend, prompts, decoding):
            keys = tuple(prompt.key for prompt in prompts)
            yield Pending("not yet created", keys)
            self.submitted += [(key, number) for key in keys for number in decoding.sample_numbers]
            yield Pending(f"batch-{len(self.submitted)}", keys)

        def fetch(backend, ticket, prompts, decoding):
            assert ticket.startswith("batch-")
            if not self.open:
                return None
            numbers, self.losses = decoding.sample_numbers, self.losses - 1
            parts = [numbers] if self.losses < 0 else filter(None, [numbers[:3], numbers[4:]])
            return [
                reply._replace(samples=part)
                for part in (parts if self.losses < 0 or len(numbers) > 1 else [])
                for reply in next(answer(backend, prompts, decoding.only(part)))
            ]

        monkeypatch.setattr(SimulatedBackend, "queues", True)
        monkeypatch.setattr(SimulatedBackend, "submit", submit)
        monkeypatch.setattr(SimulatedBackend, "fetch", fetch)
        monkeypatch.setattr(SimulatedBackend, "sample", lambda *_: pytest.fail("asked directly"))
        monkeypatch.setattr(collecting, "_FIRST_PAUSE", 0)


def test_pending_work_outlives_the_process_and_is_never_submitted_twice(
    whole, tmp_path, monkeypatch
):
    queue = Queue(monkeypatch)
    for is_open, waiting in ((False, 11), (False, 11), (True, 31)):
        queue.open = is_open
        with pytest.raises(probvaa.IncompleteRunError, match=f"{waiting} prompts wait"):
            probvaa.run("sim:random", tmp_path, wait=False, **SMALL)
    assert probvaa.run("sim:random", tmp_path, **SMALL).run.replies == whole.replies
    assert len(queue.submitted) == len(set(queue.submitted)) == 42 * 30
    assert not (tmp_path / "answers.jsonl.pending").exists()


def test_only_the_samples_that_the_queue_loses_are_submitted_again(whole, tmp_path, monkeypatch):
    queue = Queue(monkeypatch)
    queue.open, queue.losses = True, 2
    replies = probvaa.run("sim:random", tmp_path, **SMALL).run.replies
    assert counted(replies) == counted(whole.replies)
    again = Counter(queue.submitted) - Counter(set(queue.submitted))
    assert {(number, times) for (_, number), times in again.items()} == {(3, 2)}


def test_a_queue_that_keeps_losing_samples_is_given_up(tmp_path, monkeypatch):
    queue = Queue(monkeypatch)
    queue.open, queue.losses = True, 100
    with pytest.raises(probvaa.IncompleteRunError, match="left 11 prompts unanswered"):
        probvaa.run("sim:random", tmp_path, **SMALL)


def test_prompts_in_a_queue_are_not_asked_directly_as_well(tmp_path, monkeypatch):
    Queue(monkeypatch)
    with pytest.raises(probvaa.IncompleteRunError, match="11 prompts wait"):
        probvaa.run("sim:random", tmp_path, wait=False, **SMALL)
    monkeypatch.setattr(SimulatedBackend, "queues", False)
    with pytest.raises(probvaa.IncompleteRunError, match="Repeat the command with --batch"):
        probvaa.run("sim:random", tmp_path, **SMALL)


def test_damaged_tickets_are_not_taken_for_no_tickets(whole, tmp_path):
    (emptied(whole, tmp_path) / "answers.jsonl.pending").write_text(json.dumps({"tickets": 1}))
    with pytest.raises(probvaa.InputError, match=r"answers\.jsonl\.pending.* Restore it"):
        ask(whole, tmp_path, range(30))
