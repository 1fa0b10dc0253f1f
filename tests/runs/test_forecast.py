"""The projected cost, and what a run does when that is over its budget."""

import logging
import re

import pytest
from stand_ins import StandIn

import probvaa


@pytest.fixture
def run(tmp_path, caplog):
    """Returns a function that runs a model that thinks and takes `n`, and has the server."""
    caplog.set_level(logging.INFO)
    with StandIn("openai-older", thinks=1, thought=100, wavers=0.1) as server:

        def start(out="run", **options):
            options = {
                "dataset": "builtin-96",
                "limit": 24,
                "template_limit": 1,
                "progress": False,
            } | options
            return probvaa.run(server.model, tmp_path / out, **server.options, **options)

        start.server = server
        yield start


def projected(text):
    [amount] = re.findall(r"Projected cost[a-z ]*: \$([\d.]+\d)", text)
    return float(amount)


def test_a_run_and_its_extension_each_project_their_cost(run, caplog):
    stopped = run().usage.cost
    assert projected(caplog.text) == pytest.approx(stopped, rel=0.25)
    caplog.clear()
    more = run(all_samples=True).usage.cost - stopped
    assert projected(caplog.text) == pytest.approx(more, rel=0.25)


@pytest.mark.parametrize("share", [0.2, 0.7])
def test_a_run_well_over_its_budget_stops_once_and_says_what_would_fit(run, share):
    budget = share * run("whole").usage.cost
    before = run.server.bill.cost
    with pytest.raises(probvaa.IncompleteRunError, match="Projected cost") as stop:
        run(budget=budget)
    left = budget - (run.server.bill.cost - before)
    assert left > 0.3 * budget
    with pytest.raises(probvaa.IncompleteRunError, match="is reached"):
        run(budget=budget)
    fitting = int(re.search(r"--limit (\d+)", str(stop.value))[1])
    assert run("smaller", limit=fitting).usage.cost < 1.25 * left
