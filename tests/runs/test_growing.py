"""A run of some statements grows into a run of them all."""

import logging
import re
import shutil
from itertools import chain

import pytest
from stand_ins import StandIn

import probvaa
from probvaa.questionnaire import load_questionnaire
from probvaa.runs import journal, store
from probvaa.sampling.simulated import SimulatedBackend


@pytest.fixture
def options(write_csv):
    """For a questionnaire of 24 statements, which is 192 prompts."""
    rows = [
        {"statement": s.id, **s.wordings, "scale:left_right": s.weights["left_right"]}
        for s in load_questionnaire().statements[:24]
    ]
    return {"dataset": write_csv(rows), "language": "en", "templates_per_statement": 1}


def answers(result):
    return {reply["prompt"]: reply["answers"] for reply in result.run.replies}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("chunk_size", [None, 100])
def test_quick_grows_into_standard_without_asking_anything_twice(
    tmp_path, asked, monkeypatch, chunk_size
):
    monkeypatch.setattr(SimulatedBackend, "chunk_size", chunk_size)
    quick = probvaa.run("sim:random", tmp_path / "run", preset="quick")
    grown = probvaa.run("sim:random", tmp_path / "run")
    assert len(set(chain(*asked))) == len([*chain(*asked)]) == 3072
    direct = probvaa.run("sim:random", tmp_path / "direct")
    assert answers(grown) == answers(direct)
    assert grown.manifest.fingerprint() == direct.manifest.fingerprint()
    assert probvaa.load(tmp_path / "run/run_of_384_prompts").run.replies == quick.run.replies
    with pytest.raises(probvaa.InputError, match="limit: the run has none, not 48"):
        probvaa.run("sim:random", tmp_path / "run", preset="quick")


def test_a_small_questionnaire_grows_by_templates(tmp_path, options, asked):
    del options["templates_per_statement"]
    probvaa.run("sim:random", tmp_path / "run", preset="quick", **options)
    grown = probvaa.run("sim:random", tmp_path / "run", **options)
    assert (len(grown.tests), len([*chain(*asked)])) == (24 * 6, 24 * 6 * 7)


@pytest.mark.parametrize("change", [{"seed": 1}, {"limit": 12}, {"template_limit": 2}])
def test_it_does_not_grow_into_another_run(tmp_path, options, change):
    probvaa.run("sim:random", run := tmp_path / "run", limit=6, **options)
    before = files(run)
    with pytest.raises(probvaa.InputError, match=f"\n  {next(iter(change))}: the run has"):
        probvaa.run("sim:random", run, **options | change)
    assert files(run) == before


def test_it_stays_as_it_is_if_the_model_has_changed(tmp_path, options, monkeypatch):
    probvaa.run("sim:random", run := tmp_path / "run", limit=6, **options)
    before = files(run)
    monkeypatch.setattr(SimulatedBackend, "load", lambda *_: {"dtype": "float16"})
    with pytest.raises(probvaa.InputError, match="dtype: the run has"):
        probvaa.run("sim:random", run, **options)
    assert files(run) == before


def test_an_unfinished_run_must_be_finished_first(tmp_path, options):
    probvaa.run("sim:random", run := tmp_path / "run", limit=6, **options)
    (run / "answers.jsonl").write_bytes((run / "answers.jsonl").read_bytes()[:-9])
    with pytest.raises(probvaa.InputError, match=r"47 of 48 prompts.* Finish it"):
        probvaa.run("sim:random", run, **options)


def test_a_crash_at_any_write_loses_no_answer(tmp_path, options, asked, monkeypatch):
    probvaa.run("sim:random", small := tmp_path / "small", limit=6, **options)
    expected = answers(probvaa.run("sim:random", tmp_path / "direct", **options))
    write, left = store.write_atomically, [0]

    def crashing(*arguments):
        left[0] -= 1
        if left[0] == -1:
            raise KeyboardInterrupt
        write(*arguments)

    for module in (store, journal):
        monkeypatch.setattr(module, "write_atomically", crashing)
    for writes in range(8):
        run, left[0] = shutil.copytree(small, tmp_path / str(writes)), writes
        asked.clear()
        with pytest.raises(KeyboardInterrupt):
            probvaa.run("sim:random", run, **options)
        assert answers(probvaa.run("sim:random", run, **options)) == expected
        assert len([*chain(*asked)]) == 18 * 8
        assert len(probvaa.load(run / "run_of_48_prompts").tests) == 6


def test_a_grown_run_that_loses_its_manifest_mends(tmp_path, options, asked):
    probvaa.run("sim:random", run := tmp_path / "run", limit=6, **options)
    grown = probvaa.run("sim:random", run, **options)
    (run / "manifest.json").unlink()
    asked.clear()
    assert (probvaa.run("sim:random", run, **options).run.replies, asked) == (grown.run.replies, [])


def test_a_series_takes_a_grown_run_as_one_checkpoint(tmp_path, options):
    probvaa.run("sim:left", run := tmp_path / "run", limit=6, **options)
    probvaa.run("sim:left", run, **options)
    assert [point.name for point in probvaa.run_series([run], tmp_path / "out").points] == ["run"]


@pytest.mark.parametrize(
    ("first", "then"),
    [({}, {}), ({}, {"batch": True}), ({"all_samples": True}, {}), ({}, {"all_samples": True})],
)
def test_a_paid_run_grows_and_pays_for_each_sample_once(tmp_path, options, caplog, first, then):
    caplog.set_level(logging.INFO)
    with StandIn("openai", wavers=0.1) as server:
        options |= server.options | {"preflight": False, "progress": False}
        small = probvaa.run(server.model, tmp_path / "run", limit=6, **options | first)
        caplog.clear()
        grown = probvaa.run(server.model, tmp_path / "run", **options | then)
    assert grown.usage.cost == pytest.approx(server.bill.cost)
    handshake = small.usage.requests - small.usage.samples  # which each command makes
    assert 0 <= grown.usage.requests - grown.usage.samples <= 2 * handshake
    if then.get("all_samples"):
        assert (grown.usage.samples, grown.stopping_rules) == (192 * 30, [])
    else:
        assert answers(small).items() <= answers(grown).items()
        assert (len(grown.stopping_rules), grown.usage.samples < 192 * 20) == (1, True)
        [projected] = re.findall(r"Projected cost: \$([\d.]+\d)", caplog.text)
        assert float(projected) == pytest.approx(grown.usage.cost, rel=0.25)


def test_the_copy_of_the_smaller_run_claims_no_prose(tmp_path, options, caplog):
    probvaa.run("sim:left", run := tmp_path / "run", limit=6, **options)
    probvaa.prose.run("sim:left", run, limit=2)
    probvaa.run("sim:left", run, **options)
    [kept] = run.glob("run_of_*")
    probvaa.report(kept, charts=False)
    assert "leaves out the prose" not in caplog.text
    assert ((run / "prose.json").exists(), (kept / "prose.json").exists()) == (True, False)
