"""The one loop and the one store: some of a prompt's samples, and work that is pending."""

import json
import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import probvaa
from probvaa.runs.answers import AnswerStore
from probvaa.runs.collecting import collect
from probvaa.runs.folder import RunFolder
from probvaa.runs.job import Job
from probvaa.runs.settings import resolve_settings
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
def test_samples_asked_in_any_stretches_add_up_to_an_unbroken_run(whole, tmp_path_factory, ends):
    folder = emptied(whole, tmp_path_factory.mktemp("parts"))
    for samples in [*(range(*sorted(pair)) for pair in ends), range(30)]:
        ask(whole, folder, samples)
    assert counted(RunFolder(folder).read().replies) == counted(whole.replies)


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
        self.open, self.submitted, self.dropped = False, [], 0
        answer = SimulatedBackend.sample

        def submit(backend, prompts, decoding):
            self.submitted += [prompt.key for prompt in prompts]
            yield Pending(f"batch-{len(self.submitted)}", tuple(p.key for p in prompts))

        def fetch(backend, ticket, prompts, decoding):
            assert ticket.startswith("batch-")
            return next(answer(backend, prompts[self.dropped :], decoding)) if self.open else None

        monkeypatch.setattr(SimulatedBackend, "submit", submit)
        monkeypatch.setattr(SimulatedBackend, "fetch", fetch)
        monkeypatch.setattr(SimulatedBackend, "sample", lambda *_: pytest.fail("asked directly"))


def test_pending_work_outlives_the_process_and_is_never_submitted_twice(
    whole, tmp_path, monkeypatch
):
    queue = Queue(monkeypatch)
    for is_open, waiting in ((False, 11), (False, 11), (True, 31)):
        queue.open = is_open
        with pytest.raises(probvaa.IncompleteRunError, match=f"{waiting} prompts wait"):
            probvaa.run("sim:random", tmp_path, **SMALL)
    assert probvaa.run("sim:random", tmp_path, **SMALL).run.replies == whole.replies
    assert len(queue.submitted) == len(set(queue.submitted)) == 42
    assert not (tmp_path / "answers.jsonl.pending").exists()


def test_a_prompt_that_the_queue_loses_is_submitted_again(whole, tmp_path, monkeypatch):
    queue, folder = Queue(monkeypatch), emptied(whole, tmp_path)
    queue.open, queue.dropped = True, 2
    for waiting in (42, 2):
        with pytest.raises(probvaa.IncompleteRunError, match=f"^{waiting} prompts wait"):
            ask(whole, folder, range(30))
    queue.dropped = 0
    ask(whole, folder, range(30))
    assert RunFolder(folder).read().replies == whole.replies


def test_damaged_tickets_are_not_taken_for_no_tickets(whole, tmp_path):
    (emptied(whole, tmp_path) / "answers.jsonl.pending").write_text(json.dumps({"tickets": 1}))
    with pytest.raises(probvaa.InputError, match=r"answers\.jsonl\.pending.* Restore it"):
        ask(whole, tmp_path, range(30))
