import json
import os
import signal
import subprocess
import sys
import time

import pytest
from stand_ins import StandIn

import probvaa
from probvaa._util.errors import BudgetError
from probvaa.runs.settings import Settings
from probvaa.runs.spending import USAGE, join_spending, metered, spent
from probvaa.sampling.backend import Backend, Outlook
from probvaa.sampling.billing import Meter, Prices, Usage

MILLION = 10**6
SMALL = {"limit": 4, "template_limit": 1, "progress": False}


class Paid(Backend):
    def __init__(self, listed, name):
        self.listed, self.name, self.meter = listed, name, Meter()

    def identity(self):
        return {"backend": "paid", "name": self.name}

    def outlook(self, decoding):
        return Outlook(self.listed)

    def sample(self, prompts, decoding):
        raise NotImplementedError


def command(folder, listed=None, name="m", **settings):
    folder.mkdir(exist_ok=True)
    return metered(folder, Paid(listed, name), Settings(**settings))


def use(folder, listed=None, name="m", **settings):
    """Use a million tokens of each kind in one command, and return the run's cost so far."""
    with command(folder, listed, name, **settings) as meter:
        usage = meter.priced(MILLION, MILLION)
        with meter.request(usage.cost) as charge:
            charge.settle(usage)
    return spent(folder).cost


def test_a_budget_covers_all_of_a_runs_commands(tmp_path):
    assert [use(tmp_path, Prices(1, 2), budget=7) for _ in range(2)] == [3, 6]
    with pytest.raises(BudgetError, match=r"\$6.00 is spent"):
        use(tmp_path, Prices(1, 2), budget=7)
    assert use(tmp_path, Prices(1, 2), budget=9) == 9
    assert spent(tmp_path) == (Usage(3, 3 * MILLION, 3 * MILLION, 9), Prices(1, 2), 0, 9)


def test_a_budget_needs_prices_unless_the_model_is_free(tmp_path):
    with StandIn() as server, pytest.raises(probvaa.InputError, match="Give --input-price and"):
        probvaa.run(server.model, tmp_path / "paid", base_url=server.url, budget=5)
    assert (server.calls, (tmp_path / "paid").exists()) == ([], False)
    probvaa.run("sim:left", tmp_path, budget=0, **SMALL)
    assert spent(tmp_path) is None
    assert use(tmp_path / "own", budget=0, input_price=0, output_price=0) == 0


def test_the_users_prices_win_correct_the_past_and_are_kept(tmp_path):
    assert use(tmp_path) is None
    assert use(tmp_path, input_price=10, output_price=10) == 40
    assert use(tmp_path, Prices(5, 5), input_price=1, output_price=1) == 6
    assert use(tmp_path, Prices(5, 5), budget=8) == 8


def test_a_change_in_the_table_holds_from_then_on(tmp_path):
    assert [use(tmp_path, Prices(5, 5)), use(tmp_path, Prices(1, 1))] == [10, 12]


def test_the_tables_price_is_not_used_for_a_prompt_that_may_cost_more(tmp_path):
    listed = Prices(1, 1, longest_prompt=1000)
    assert use(tmp_path / "short", listed, system_prompt="x" * 100) == 2
    assert use(tmp_path / "long", listed, system_prompt="x" * 1001) is None


def test_pending_batches_are_on_disk_at_once_and_follow_the_prices(tmp_path):
    with command(tmp_path, Prices(1, 1)) as meter:
        meter.hold("a", 3)
        meter.hold("b", 3)
        assert spent(tmp_path).at_most == 6
        meter.settle("a", meter.priced(MILLION, MILLION, batch=True))
        assert spent(tmp_path).at_most == 4
    with command(tmp_path, input_price=2, output_price=4, budget=20) as meter:
        assert (meter.usage.cost, meter.left()) == (3, 5)


def test_a_batch_that_went_without_prices_must_end_before_more_is_spent(tmp_path):
    with command(tmp_path) as meter:
        meter.hold("a", 0)
    with command(tmp_path, input_price=1, output_price=1, budget=20) as meter:
        assert meter.left() < 0
        meter.settle("a", meter.priced(MILLION, MILLION, batch=True))
        assert meter.left() == 19


def test_a_folder_without_a_run_keeps_its_spending_only_for_the_same_model(tmp_path):
    assert [use(tmp_path, Prices(1, 1)) for _ in range(2)] == [2, 4]
    assert use(tmp_path, Prices(3, 3), name="other") == 6


def test_the_file_keeps_up_while_the_run_goes_on(tmp_path):
    with command(tmp_path, Prices(1, 1)) as meter:
        with meter.request(5) as charge:
            assert spent(tmp_path).unconfirmed >= 5
            charge.settle(Usage(1, 1, 1, 2))
        assert any(spent(tmp_path).cost == 2 or time.sleep(0.02) for _ in range(3000))


def test_merging_adds_the_shards_once_and_keeps_what_was_spent_since(tmp_path):
    out, shards = tmp_path / "out", [tmp_path / "1", tmp_path / "2"]
    use(shards[0])
    use(shards[1], input_price=1, output_price=1)
    out.mkdir()
    for _ in range(2):
        join_spending(out, shards)
        assert spent(out).usage == Usage(2, 2 * MILLION, 2 * MILLION, 4)
    with pytest.raises(BudgetError):
        use(out, budget=5)
    use(out)
    join_spending(out, shards)
    assert spent(out).cost == 6


def test_a_merged_run_has_the_bill_of_its_shards(tmp_path):
    with StandIn() as server:
        for number in (1, 2):
            shard = tmp_path / str(number)
            probvaa.run_shard(server.model, shard, f"{number}/2", **server.options, **SMALL)
    probvaa.merge([tmp_path / "1", tmp_path / "2"], tmp_path / "out")
    scores = json.loads((tmp_path / "out/scores.json").read_text())
    assert scores["usage"]["cost"] == pytest.approx(server.bill.cost)


def test_prices_given_afterwards_price_a_finished_run(tmp_path):
    with StandIn() as server:
        probvaa.run(server.model, tmp_path, base_url=server.url, **SMALL)
        assert spent(tmp_path).cost is None
        probvaa.run(server.model, tmp_path, **server.options, **SMALL)
    assert spent(tmp_path).cost == pytest.approx(server.bill.cost)


@pytest.mark.parametrize("damage", [None, b"", b'{"spending": {"direct": {"cost": -9}}}'])
def test_a_lost_file_is_made_again_from_the_answers(tmp_path, caplog, damage):
    with StandIn() as server:
        probvaa.run(server.model, tmp_path, **server.options, **SMALL)
        (tmp_path / USAGE).unlink()
        if damage is not None:
            (tmp_path / USAGE).write_bytes(damage)
        lines = map(json.loads, (tmp_path / "answers.jsonl").read_text().splitlines())
        stored = sum(line["usage"]["cost"] for line in lines)
        assert 0 < spent(tmp_path).cost == pytest.approx(stored)
        with pytest.raises(BudgetError):
            probvaa.run(
                server.model, tmp_path, all_samples=True, budget=stored, **server.options, **SMALL
            )
    assert "leaves out trial requests" in caplog.text
    assert json.loads((tmp_path / USAGE).read_text())["prices"]["input"] == 2


def test_answers_that_a_killed_command_had_not_counted_yet_are_counted(tmp_path):
    with StandIn() as server:
        probvaa.run(server.model, tmp_path, **server.options, **SMALL)
        whole, record = spent(tmp_path), json.loads((tmp_path / USAGE).read_text())
        record["spending"] = {"unconfirmed": whole.cost}
        (tmp_path / USAGE).write_text(json.dumps(record))
        probvaa.run(server.model, tmp_path, **server.options, **SMALL)
    lines = map(json.loads, (tmp_path / "answers.jsonl").read_text().splitlines())
    assert spent(tmp_path).cost == pytest.approx(sum(line["usage"]["cost"] for line in lines))
    assert spent(tmp_path).at_most == pytest.approx(whole.cost)


def test_a_run_that_spends_nothing_leaves_no_folder(tmp_path):
    with StandIn(key="another") as server, pytest.raises(probvaa.ProbvaaError):
        probvaa.run(server.model, tmp_path / "run", **server.options, **SMALL)
    assert not (tmp_path / "run").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_kills_cannot_carry_a_run_past_its_budget(tmp_path):
    with StandIn() as server:
        arguments = f"run {server.model} --out {tmp_path} --limit 84 --budget 0.12 --concurrency 8"
        for requests in (3, None, 60, 60, None):  # the second command stops at its projection
            process = subprocess.Popen(
                [sys.executable, "-m", "probvaa", *arguments.split(), *server.flags]
            )
            countdown = iter(range(requests or MILLION, -MILLION, -1))

            def watch(kind, moment, countdown=countdown, pid=process.pid):
                if moment == "after" and next(countdown) == 0:
                    os.kill(pid, signal.SIGKILL)

            server.watch = watch
            assert process.wait() == (-signal.SIGKILL if requests else 3)
            used = spent(tmp_path)
            assert used.cost <= server.bill.cost + 1e-9 <= used.at_most + 2e-9 <= 0.12 + 3e-9
