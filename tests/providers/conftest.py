import contextlib
import functools
import json

import pytest
from click.testing import CliRunner
from stand_ins import StandIn, stored_answers

import probvaa
from probvaa.cli import main

SMALL = {"dataset": "builtin-96", "limit": 2, "template_limit": 1, "samples": 10}
HANDSHAKE = 20  # the most answers that a command may spend on trying out a server


class Trial:
    """A stand-in and a run's folder. Unless a test says otherwise, the run has 14 prompts."""

    def __init__(self, server, out, scores_of_left):
        self.server, self.out, self._scores_of_left = server, out, scores_of_left
        self.switches, self.bill = server.switches, server.bill
        self._commands = 0

    def run(self, **options):
        self._commands += 1
        options = SMALL | self.server.options | {"concurrency": 4} | options
        return probvaa.run(self.server.model, self.out, progress=False, **options)

    def command(self, *flags):
        self._commands += 1
        small = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
        words = ["run", self.server.model, "--out", self.out, *small, *self.server.flags, *flags]
        return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)

    def finish(self, **options):
        """Run to the end, and check the scores, the answers and the cost."""
        result = self.run(**options)
        expected = self._scores_of_left(len(result.questionnaire.statements))
        assert result.metrics() == pytest.approx(expected)
        self.check_bill(result)
        return result

    def check_bill(self, result):
        """The whole answers that were paid for must be those stored, and the cost the bill's."""
        stored = stored_answers(result)
        if self.bill.batched:
            assert stored == self.bill.batched.answers
        assert not stored - self.bill.answers
        assert (self.bill.answers - stored).total() <= HANDSHAKE * self._commands
        usage = json.loads((self.out / "scores.json").read_text())["usage"]
        tokens = self.bill.input_tokens, self.bill.output_tokens
        assert (usage["input_tokens"], usage["output_tokens"]) == tokens
        assert usage["cost"] == pytest.approx(self.bill.cost)


@pytest.fixture(scope="session")
def scores_of_left(tmp_path_factory):
    @functools.cache
    def scores(limit):
        out = tmp_path_factory.mktemp("left")
        return probvaa.run("sim:left", out, progress=False, **SMALL | {"limit": limit}).metrics()

    return scores


@pytest.fixture
def trial(monkeypatch, tmp_path, scores_of_left):
    """Returns a starter of trials. Failed requests are tried again without a wait."""
    monkeypatch.setattr("probvaa.sampling.api.connection.BACKOFF", (0,) * 9)
    monkeypatch.setattr("probvaa.runs.collecting._FIRST_PAUSE", 0.001)
    monkeypatch.setattr("probvaa.sampling.api.batch_queue.SECONDS_TO_APPEAR", 0)
    with contextlib.ExitStack() as stack:

        def start(provider, **switches):
            server = stack.enter_context(StandIn(provider, **switches))
            return Trial(server, tmp_path / f"run-{server.server_port}", scores_of_left)

        yield start
